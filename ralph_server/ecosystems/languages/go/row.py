"""Go. Its compiler's errors are read with the other compilers'."""

import re
from collections import defaultdict

from ralph_server.core.results.checks import Finding, Tally
from ralph_server.ecosystems import row
from ralph_server.ecosystems.languages.go.reporting import REPORTER
from ralph_server.ecosystems.output.lines import (
    Printout,
    ToolFindings,
    finding,
    first_of_users,
    place,
)
from ralph_server.ecosystems.row import TEST_TASK, lazily, loader
from ralph_server.ecosystems.syntax.source import TestFunction, posix, same_file

_HEADER = r"\s*(?:--- (FAIL|PASS|SKIP):|=== (?:RUN|CONT|NAME|PAUSE)) +(\S+)|(?:FAIL|ok  )\t"
_LOGGED = r"\s+([^\s:]+\.go):(\d{1,9}):(?: (.*))?$"
_FRAME = r"\t((?:[A-Za-z]:)?[^:]+\.go):(\d{1,9})(?: \+0x\w+)?$"


def _read(output: Printout) -> ToolFindings:
    if not output.matches(r"\s*--- FAIL: \S+ \(|ok  \t"):
        return ToolFindings([])
    findings = []
    logs: dict[str, list[str]] = defaultdict(list)
    failed: dict[str, None] = {}
    for match, body in output.take(_HEADER, r"FAIL$|PASS$|# \S|[^\s:]+:\d+:\d+: "):
        if match[2] is None:
            # The end of a package; the next may use the same names.
            findings += _failures(failed, logs)
            logs, failed = defaultdict(list), {}
            output.lines += body
            continue
        logs[match[2]] += body
        if match[1] == "FAIL":
            failed[match[2]] = None
    return ToolFindings(findings + _failures(failed, logs), 0)


def _failures(failed: dict[str, None], logs: dict[str, list[str]]) -> list[Finding]:
    """A test that fails only through its subtests is not a failure of its own."""
    parents = {name.rpartition("/")[0] for name in failed}
    return [_failure(name, logs[name]) for name in failed if name not in parents]


def _failure(name: str, lines: list[str]) -> Finding:
    if panic := next((line for line in lines if line.startswith("panic: ")), None):
        frames = [place(*match.groups()) for match in map(re.compile(_FRAME).match, lines) if match]
        roots = (at.path.rpartition("testing/testing.go")[0] for at in frames)
        library = next(filter(None, roots), "\n")
        at = first_of_users(at for at in frames if not at.path.startswith(library))
        return finding(panic.partition(" [recovered")[0], at, name)
    logged = [(n, match) for n, line in enumerate(lines) if (match := re.match(_LOGGED, line))]
    if not logged:
        return finding("", None, name)
    # t.Log and t.Error print alike, and a fatal one is the last.
    index, last = logged[-1]
    below = [line for line in lines[index + 1 : index + 5] if "Error Trace:" not in line]
    return finding(last[3] or " ".join(below), place(last[1], last[2]), name)


def _tally(output: Printout) -> list[Tally]:
    """go reports on packages, so one that ran any test counts as one."""
    packages = output.matches(r"(?:ok  |FAIL|\?   )\t\S+\t(.+)")
    return [Tally(ran=int("[no test" not in match[1]), skipped=0) for match in packages]


def _reported_as(test: TestFunction, path: str, finding: Finding) -> bool:
    package, name = re.findall(r"(?s)(?:(\S+?)::)?([^/]*)", finding.name or "")[0]
    file = finding.path
    if name != test.name:
        return False
    if not (file and file.endswith("_test.go")):
        return True
    # A report gives whole paths, and its place may be a helper in another file of the package.
    return posix(file).parent == posix(path).parent if package else same_file(file, path)


ECOSYSTEM = row.Ecosystem(
    name="go",
    files=row.FileRules(suffixes=(".go",), test_names=("*_test.go",), settings=("go.work",)),
    programs=row.Programs(
        harmless=loader(__name__, "commands.RUNNERS"),
        linters=("gofmt",),
        task_runners=("go",),
        lint_tasks=("vet",),
    ),
    source=row.SourceReaders(
        signs=loader(__name__, "source.LANGUAGE"),
        find_tests=lazily(__name__, "source.find_tests"),
        reported_as=_reported_as,
    ),
    results=row.ResultReaders(
        reporters=(REPORTER,),
        test_readers=(_read,),
        tallies=(_tally,),
        printed_without_folder=("*_test.go",),
    ),
    suggestions=row.Suggestions(
        suggest_tests=lazily(__name__, "commands.tests"),
        single_test=lazily(__name__, "commands.single_test"),
        test_commands=(f"go{TEST_TASK}",),
    ),
)
