"""The result of running one of the user's checks."""

from collections.abc import Sequence, Set

from pydantic import Field

from ralph_server.core.base.text import listing, one_line
from ralph_server.core.base.wire import Wire

NOT_FOUND = (127, 9009)
"""The exit codes of sh and of cmd.exe for a program that is not there."""


class Finding(Wire):
    """One failure that a check's output reports."""

    message: str
    name: str | None = None
    """A failing test's id, as in the check's report, or else as its runner prints it."""
    path: str | None = None
    """As the tool printed it."""
    file: str | None = None
    """The absolute path of that file, where `ralph/rounds` or `ralph/review` finds it."""
    line: int | None = None
    """From 1."""
    column: int | None = None
    """From 1."""
    alike: int | None = None
    """How many more failures have the same cause, and are left out of the list."""

    @property
    def key(self) -> str:
        """An identity that is the same for the same failure in another round."""
        return self.name or f"{self.path}: {self.message}"

    @property
    def place(self) -> str:
        """`path:line`, as far as those are known."""
        return ":".join(str(part) for part in (self.path, self.line) if part)


class Cause(Wire):
    """Failed tests that have one cause."""

    count: int
    tests: list[str]
    """The first 3."""
    message: str
    """The first one's, on one line."""
    place: str = ""
    """The first one's `path:line`, as far as those are known."""


class Vanished(Wire):
    """Starting tests that no longer run: they are gone, are skipped or do not load."""

    count: int
    tests: list[str] = Field(default_factory=list)
    """The first 5, if a runner reported them."""
    files: int = 0
    """How many of the check's failures are their files, which do not load."""


class Tally(Wire):
    """What a check's reports add up to or, with none, its runners' summaries."""

    ran: int
    """Tests that passed or failed. From go's summary, packages that ran any."""
    skipped: int
    """Tests that were skipped, or expected to fail."""


class Reported(Wire):
    """A check's ledger in short."""

    runners: list[str]
    ledger: str
    """The name under which the whole ledger is stored."""
    failed: int = 0
    old: int = 0
    """How many of the failed tests failed at the run's start too."""
    unreached: int = 0
    """How many tests that failed at the start were not tried, as the runner stopped early."""
    tolerated: list[str] = Field(default_factory=list)
    """The first 50."""
    tolerated_count: int = 0
    problems: list[str] = Field(default_factory=list)
    """Why the report cannot be relied on."""


class CheckSummary(Wire):
    """How one run of a check went, without its output."""

    command: str
    passed: bool
    """Exit code 0, in time, and no test reported as failed."""
    exit_code: int | None = None
    """null after a timeout."""
    timed_out: bool = False
    hanging: list[str] = Field(default_factory=list)
    """After a timeout: the ids of the tests that were still running, or else of their files."""
    seconds: float = 0
    failing: int | None = None
    """The number of failures, if the report or the output tells it."""
    failed_tests: list[str] = Field(default_factory=list)
    """The ids of up to 50 tests that failed: one of each cause, then a second, and so on."""
    causes: list[Cause] = Field(default_factory=list)
    """The 5 commonest causes of those failures. Empty if no two tests have the same."""
    vanished: Vanished | None = None
    unloaded: int = 0
    """How many test files that did not load at the start still show no test."""
    exit_is_unsure: bool = False
    """It has no report, and a pipe or a loop in it may have dropped a failure's exit code."""
    tests: Tally | None = None
    """null if there is no report, and the output has no summary of a known test runner."""
    report: Reported | None = None
    """null if no runner reported, so that the exit code alone judges the check."""
    partial: bool = False
    """Only the files whose tests were failing were run."""

    @property
    def ran_no_test(self) -> bool:
        """Whether a runner is known to have run no test."""
        return self.tests is not None and not self.tests.ran

    @property
    def was_excused(self) -> bool:
        """Whether it passed only because its exit code or a failure was tolerated."""
        return self.passed and bool(self.exit_code or (self.report and self.report.tolerated))

    @property
    def doubt(self) -> str:
        """The sentence that says why its pass may be none, if there is a reason."""
        if not (self.passed and self.exit_is_unsure):
            return ""
        return (
            f"`{one_line(self.command)}` has a pipe or a loop that may hide a failure, and no "
            "runner reported. Give each command as a check of its own, with no pipe."
        )

    def passes_but_for(self, tests: Set[str]) -> bool:
        """Return whether it passed, or all that went wrong in it is among these tests."""
        named = {*self.failed_tests, *self.hanging}
        lists_all = len(self.failed_tests) >= (self.failing or 0)
        return self.passed or (bool(named) and lists_all and named <= tests)

    def verdict(self) -> str:
        """Return the result in words, such as "failed (exit 1, 3 failing)"."""
        if self.passed and self.exit_code:
            return f"passed by its tests (exit {self.exit_code})"
        if self.passed:
            return "passed without running a test" if self.ran_no_test else "passed"
        if self.timed_out:
            names = listing([one_line(test, 200) for test in self.hanging], 3)
            return f"timed out while running {names}" if names else "timed out"
        count = f", {self.failing} failing" if self.failing else ""
        count += f", {self.vanished.count} no longer run" if self.vanished else ""
        scope = ", only the failing tests' files were run" if self.partial else ""
        return f"failed (exit {self.exit_code}{count}{scope})"


class CheckResult(CheckSummary):
    """How one run of a check went, with its output and its failures."""

    output: str = ""
    """Of stdout and stderr together: the head, the tail, and errors from between them."""
    stored_output: str | None = None
    """The name under which more of it is kept, if it is cut here. `ralph/output` reads that."""
    findings: list[Finding] = Field(default_factory=list)
    tolerated_findings: list[Finding] = Field(default_factory=list)
    """The first 50 failures that do not count against it."""

    @property
    def lacks_program(self) -> bool:
        """Whether the shell gave up on a name. cmd.exe ends with 9009, or else with 1."""
        unknown = self.exit_code == 1 and "' is not recognized as an internal or" in self.output
        return unknown or self.exit_code in NOT_FOUND

    def summary(self) -> CheckSummary:
        """Return the result without its output and findings."""
        return CheckSummary(**{name: getattr(self, name) for name in CheckSummary.model_fields})


def all_pass(results: Sequence[CheckSummary]) -> bool:
    """Return whether every check passed."""
    return all(result.passed for result in results)


def count_failing(results: Sequence[CheckSummary]) -> int:
    """Return the number of failures over all checks.

    A failed check with no count is one failure. A test goes on counting until it is tried again,
    and a starting test that no longer runs counts too.
    """
    return sum(map(_count_failing, results))


def _count_failing(result: CheckSummary) -> int:
    unreached = result.report.unreached if result.report else 0
    if vanished := result.vanished:
        return max((result.failing or 0) - vanished.files, 0) + vanished.count + unreached
    return 0 if result.passed else (result.failing or 1) + unreached
