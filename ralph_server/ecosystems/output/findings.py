"""Reading failures out of a check's output. The exit code alone decides whether it passed."""

import functools

from ralph_server.core.results.checks import Finding, Tally
from ralph_server.ecosystems import table
from ralph_server.ecosystems.output import compilers
from ralph_server.ecosystems.output.lines import Printout
from ralph_server.ecosystems.row import Reader

MAX_FINDINGS = 200

# Test runners go first: what a test prints can look like any other tool's output.
_READERS: tuple[Reader, ...] = (
    *table.every(lambda row: row.results.test_readers if row.results.captures_output else ()),
    *table.every(lambda row: () if row.results.captures_output else row.results.test_readers),
    *table.every(lambda row: row.results.lint_readers),
    functools.partial(
        compilers.read, totals="|".join(table.every(lambda row: row.results.lint_totals))
    ),
)


def read_findings(output: str) -> tuple[int | None, list[Finding]]:
    """The number of failures, or None if it cannot be read, and the first 200 of them."""
    unread = Printout(output)
    reports = [read(unread) for read in _READERS]
    counts = [report.count for report in reports if report.count is not None]
    findings = [finding for report in reports for finding in report.findings]
    if not findings and not any(counts):
        findings = _read_hints(unread)
    return sum(counts) if counts else None, findings[:MAX_FINDINGS]


def read_tally(output: str) -> Tally | None:
    """How many tests a check ran, and how many it skipped, by its runners' own summaries."""
    lines = Printout(output)
    found = [
        tally for row in table.ECOSYSTEMS for read in row.results.tallies for tally in read(lines)
    ]
    if not found:
        return None
    return Tally(ran=sum(t.ran for t in found), skipped=sum(t.skipped for t in found))


def _read_hints(output: Printout) -> list[Finding]:
    """For output that names no failure: a crash's place, or whatever else has one."""
    for row in table.ECOSYSTEMS:
        if row.results.read_crash and (found := row.results.read_crash(output)) is not None:
            return found
    return compilers.read_places(output)
