"""In a slow suite, running the files of the failing tests before all the rest."""

import re
from dataclasses import dataclass, field

from ralph_server.host.threads import computed
from ralph_server.verify.checks.check import Check
from ralph_server.verify.checks.check_run import CheckRun
from ralph_server.verify.checks.check_runner import CheckRunner

SLOW_SECONDS = 3
_MOST_FILES = 200


@dataclass
class _Known:
    """About one check. A failure is its test and its message, less the numbers in that."""

    files: list[str] = field(default_factory=list)
    """Those to run first; none if the next run must be whole."""
    in_whole_run: set[str] = field(default_factory=set)
    only_apart: set[str] = field(default_factory=set)
    """Failures that a partial run showed and no whole run has."""
    lacks_tests: bool = False
    """Starting tests had vanished in the last whole run. A partial run would not count them."""


class FailingFirst:
    """Runs checks, and learns from their results which files to try first the next time."""

    def __init__(self, runner: CheckRunner) -> None:
        self._runner = runner
        self._known: dict[str, _Known] = {}

    async def run(self, check: Check) -> CheckRun:
        """Return a partial result if a test fails in it, or else a whole one."""
        known = self._known.setdefault(check.command, _Known())
        if known.files and not known.lacks_tests:
            first = await self._runner.run(check, only=known.files)
            if not first.result.partial or _failures(first) - known.only_apart:
                return first
        whole = await self._runner.run(check)
        known.lacks_tests = not whole.result.passed and bool(
            whole.reports and await computed(whole.vanished_tests, check.starting)
        )
        return whole

    def note(self, checked: CheckRun) -> None:
        """Learn from a result, however it was run."""
        known = self._known.setdefault(checked.result.command, _Known())
        ledger, failures = checked.ledger, _failures(checked)
        if checked.result.partial:
            # The test may need others to run before it. A whole run will tell.
            if unconfirmed := failures - known.in_whole_run:
                known.only_apart |= unconfirmed
                known.files = []
            return
        known.in_whole_run, known.files = failures, []
        known.only_apart -= failures
        if checked.result.seconds > SLOW_SECONDS and not checked.result.timed_out:
            files = {ledger.files.get(test, "") for test in ledger.having("failed")}
            if "" not in files and len(files) <= _MOST_FILES and files != {*ledger.files.values()}:
                known.files = sorted(files)


def _failures(checked: CheckRun) -> set[str]:
    named = (found for found in checked.result.findings if found.name in checked.ledger.outcomes)
    return {
        f"{f.name} {re.sub(r'-?[0-9][0-9a-fx.]*', '', f.message.partition(chr(10))[0])}"
        for f in named
    }
