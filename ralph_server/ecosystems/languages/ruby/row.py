"""Ruby, with RSpec, Minitest and rake."""

from ralph_server.ecosystems import row
from ralph_server.ecosystems.row import TEST_TASK, loader, words

ECOSYSTEM = row.Ecosystem(
    name="ruby",
    files=row.FileRules(
        suffixes=(".rb",),
        test_names=("*[_.]spec.rb",),
        test_folders=("**/features/support/*.rb",),
        settings=words("[Rr]akefile .rspec .rspec-local"),
    ),
    programs=row.Programs(interpreters=("ruby",), shebangs=("ruby",)),
    source=row.SourceReaders(
        signs=loader(__name__, "source.LANGUAGE"),
        assertions=loader(__name__, "source.ASSERTIONS"),
        suppressions=(
            r"#[ \t]*+(?:rubocop|standard) ?: ?(?:disable|todo)(?:[ ,]+[A-Za-z][\w/]*)*",
            r"#[ \t]*+(?::nocov:|steep:ignore|typed: ignore)",
        ),
    ),
    suggestions=row.Suggestions(
        launchers=("bundle exec",), test_commands=(f"rspec|rake{TEST_TASK}",)
    ),
)
