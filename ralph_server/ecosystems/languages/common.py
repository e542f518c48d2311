"""The customs that belong to no one language."""

from ralph_server.ecosystems import row
from ralph_server.ecosystems.reports.reporter import Reporter
from ralph_server.ecosystems.row import in_any_case, lazily, words

ECOSYSTEM = row.Ecosystem(
    name="common",
    files=row.FileRules(
        test_names=("*.feature",),
        test_folders=in_any_case("test/ tests/ e2e/ step_definitions/"),
        test_data=in_any_case("testdata/ test_data/ fixtures/ *.golden"),
        settings=("runtests.*",),
        tools_memory=words(".DS_Store .*.sw[a-p]"),
        cache_marks=("CACHEDIR.TAG",),
        always_kept=in_any_case("/tests/ /test/"),
        reports=words("*.log *.lcov *.sarif *coverage*.xml *junit*.xml *report*.xml *result*.xml"),
    ),
    programs=row.Programs(lint_tasks=words("lint fmt format type-?check")),
    results=row.ResultReaders(
        reporters=(Reporter(collect=lazily(Reporter.__module__, "report_files.collect_named")),)
    ),
)
