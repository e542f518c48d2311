"""`go test`. The compiler's errors are read with the other compilers'."""

import re
from collections import defaultdict

from ralph_server.core.checks import Finding
from ralph_server.core.findings.output import Output, Report, finding, first_of_users, place

_HEADER = r"\s*(?:--- (FAIL|PASS|SKIP):|=== (?:RUN|CONT|NAME|PAUSE)) +(\S+)|(?:FAIL|ok  )\t"
_LOGGED = re.compile(r"\s+([^\s:]+\.go):(\d{1,9}):(?: (.*))?$")
_FRAME = re.compile(r"\t((?:[A-Za-z]:)?[^:]+\.go):(\d{1,9})(?: \+0x\w+)?$")


def read(output: Output) -> Report:
    if not output.matches(r"\s*--- FAIL: \S+ \(|ok  \t"):
        return Report([])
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
    return Report(findings + _failures(failed, logs), 0)


def _failures(failed: dict[str, None], logs: dict[str, list[str]]) -> list[Finding]:
    """A test that fails only through its subtests is not a failure of its own."""
    parents = {name.rpartition("/")[0] for name in failed}
    return [_failure(name, logs[name]) for name in failed if name not in parents]


def _failure(name: str, lines: list[str]) -> Finding:
    if panic := next((line for line in lines if line.startswith("panic: ")), None):
        frames = [place(*match.groups()) for match in map(_FRAME.match, lines) if match]
        roots = (at.path.rpartition("testing/testing.go")[0] for at in frames)
        library = next(filter(None, roots), "\n")
        at = first_of_users(at for at in frames if not at.path.startswith(library))
        return finding(panic.partition(" [recovered")[0], at, name)
    logged = [(n, match) for n, line in enumerate(lines) if (match := _LOGGED.match(line))]
    if not logged:
        return finding("", None, name)
    # t.Log and t.Error print alike, and a fatal one is the last.
    index, last = logged[-1]
    below = [line for line in lines[index + 1 : index + 5] if "Error Trace:" not in line]
    return finding(last[3] or " ".join(below), place(last[1], last[2]), name)
