"""Reading failures out of a check's output. The exit code alone decides whether it passed."""

from ralph_server.core.checks import Finding, Tally
from ralph_server.core.findings import (
    cargo,
    compilers,
    go,
    javascript,
    node,
    pytest,
    tally,
    unittest,
)
from ralph_server.core.findings.output import Output

MAX_FINDINGS = 200

# Test runners go first: what a test prints can look like any other tool's output.
_READERS = (
    pytest.read,
    unittest.read,
    cargo.read,
    javascript.read_mocha,
    node.read_tap,
    node.read_spec,
    javascript.read_vitest,
    javascript.read_jest,
    go.read,
    compilers.read_eslint,
    compilers.read,
)


def read_findings(output: str) -> tuple[int | None, list[Finding]]:
    """The number of failures, or None if it cannot be read, and the first 200 of them."""
    unread = Output(output)
    reports = [read(unread) for read in _READERS]
    counts = [report.count for report in reports if report.count is not None]
    findings = [finding for report in reports for finding in report.findings]
    if not findings and not any(counts):
        findings = compilers.read_hints(unread)
    return sum(counts) if counts else None, findings[:MAX_FINDINGS]


def read_tally(output: str) -> Tally | None:
    return tally.read(Output(output))
