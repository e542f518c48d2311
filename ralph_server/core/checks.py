"""The result of running one of the user's checks."""

from collections.abc import Sequence

from pydantic import Field

from ralph_server.core.wire import Wire


class Finding(Wire):
    """One failure that a check's output reports."""

    message: str
    name: str | None = None
    """A failing test's id, as its runner prints it."""
    path: str | None = None
    """As the tool printed it."""
    line: int | None = None
    """From 1."""
    column: int | None = None
    """From 1."""


class Tally(Wire):
    """What the summaries of a check's test runners add up to."""

    ran: int
    """Tests that passed or failed. For go, packages that ran any."""
    skipped: int
    """Tests that were skipped, or expected to fail."""


class CheckSummary(Wire):
    command: str
    passed: bool
    """Exit code 0, in time. Nothing in the output changes this."""
    exit_code: int | None = None
    """null after a timeout."""
    timed_out: bool = False
    seconds: float = 0
    failing: int | None = None
    """The number of failures that the output reports, if it could be read."""
    tests: Tally | None = None
    """null if the output has no summary of a known test runner."""

    @property
    def ran_no_test(self) -> bool:
        return self.tests is not None and not self.tests.ran

    def verdict(self) -> str:
        if self.passed:
            return "passed without running a test" if self.ran_no_test else "passed"
        if self.timed_out:
            return "timed out"
        count = f", {self.failing} failing" if self.failing else ""
        return f"failed (exit {self.exit_code}{count})"


class CheckResult(CheckSummary):
    output: str = ""
    """Head and tail of stdout and stderr together."""
    findings: list[Finding] = Field(default_factory=list)

    def summary(self) -> CheckSummary:
        return CheckSummary(**{name: getattr(self, name) for name in CheckSummary.model_fields})


def all_pass(results: Sequence[CheckSummary]) -> bool:
    return all(result.passed for result in results)


def count_failing(results: Sequence[CheckSummary]) -> int:
    """Failures over all checks. A failed check whose output gives no count is one failure."""
    return sum(result.failing or 1 for result in results if not result.passed)
