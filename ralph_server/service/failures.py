"""What is known to fail in a folder, over all the runs that have worked in it.

A goal for one test runs that test alone, and the other failures are still there.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from ralph_server.core.base.text import one_line
from ralph_server.core.results.checks import CheckResult, Finding
from ralph_server.core.state.run import RunState
from ralph_server.ecosystems.output.findings import located
from ralph_server.host.storage import ledgers
from ralph_server.service.stored_runs import folder_of

_FEW = 500


@dataclass(frozen=True)
class Failures:
    """The failures to show as diagnostics in one folder."""

    latest: dict[str, list[Finding]] = field(default_factory=dict)
    """By command, from the latest run of the checks."""
    older: dict[str, list[Finding]] = field(default_factory=dict)
    """From other commands, and not heard of since."""
    objections: list[Finding] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        """Every failure of a check, the latest first."""
        return [found for by in (self.latest, self.older) for of in by.values() for found in of]

    def checked(self, state: RunState, results: Sequence[CheckResult]) -> Self:
        """Return the failures after these results."""
        latest = {r.command: located(state.workdir, r.command, _with_count(r)) for r in results}
        others = {c: of for c, of in (self.older | self.latest).items() if of and c not in latest}
        tried = _tried(state, results) if others else None
        older = {
            command: [found for found in findings if found.name not in tried]
            for command, findings in others.items()
            if tried is not None
        }
        return type(self)(latest, older)

    def objected(self, state: RunState, found: Sequence[Finding]) -> Self:
        """Return the failures with these objections from the guard."""
        commands = " ; ".join(self.latest)
        return replace(self, objections=located(state.workdir, commands, found))

    def edited(self, state: RunState, paths: Sequence[str]) -> Self:
        """Return the failures without the older linters' findings in files that have changed."""
        files = {str(state.workdir / path) for path in paths}
        older = {
            command: [found for found in findings if found.name or found.file not in files]
            for command, findings in self.older.items()
        }
        return replace(self, older=older)


def _tried(state: RunState, results: Sequence[CheckResult]) -> set[str] | None:
    """The tests that those checks ran. None if no runner reported, or if they ran so many that
    they count as the whole suite."""
    if sum(result.tests.ran + result.tests.skipped for result in results if result.tests) > _FEW:
        return None
    folder = folder_of(state)
    stored = (ledgers.load(folder, result.report.ledger) for result in results if result.report)
    found = [ledger for ledger in stored if ledger]
    ran = ("passed", "failed", "tolerated", "expected_failure")
    tests = {test for ledger in found for test, how in ledger.outcomes.items() if how in ran}
    return tests if found else None


def _with_count(result: CheckResult) -> list[Finding]:
    """Where the list of failures is cut, it ends in a finding that says so."""
    shown, placed = len(result.findings), [found for found in result.findings if found.path]
    if not placed or (result.failing or 0) <= shown:
        return result.findings
    message = f"`{one_line(result.command)}` has {result.failing} failures. {shown} are listed."
    return [*result.findings, Finding(message=message, path=placed[-1].path, line=placed[-1].line)]
