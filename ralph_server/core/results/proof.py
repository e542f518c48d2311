"""What a result rests on, as clients see it."""

from typing import Literal

from pydantic import Field

from ralph_server.core.base.text import plural
from ralph_server.core.base.wire import Wire
from ralph_server.core.results.goal import GoalEvidence
from ralph_server.core.results.hidden import HiddenTests

LISTED = 100


class Flag(Wire):
    """A new line of source that seems written for the tests, not for the task."""

    path: str
    """Relative to the workspace, with forward slashes."""
    line: int
    """From 1, in the file as it is now."""
    why: str
    """What the line does, such as "compares with 617, which is found only in tests"."""


class Proof(Wire):
    """The starting tests and the new ones, counted."""

    basis: Literal["tests", "exit_code"]
    """tests if a runner reported any, else exit_code."""
    accepted: bool = False
    """The user has accepted today's tests, so those are counted in place of the starting ones."""
    owed: int = 0
    """The starting tests that must pass: passed, failed, missing and removed add up to this."""
    passed: int = 0
    """Those of them that did."""
    mended: int = 0
    """Starting tests that were allowed to go on failing, and pass."""
    new: int = 0
    """Added tests that pass."""
    failed: list[str] = Field(default_factory=list)
    """The ids of the first 100 starting tests that failed."""
    failed_count: int = 0
    missing: list[str] = Field(default_factory=list)
    """The ids of the first 100 starting tests that neither passed nor failed."""
    missing_count: int = 0
    removed: list[str] = Field(default_factory=list)
    """The ids of the first 100 starting tests that today's tests no longer have, or skip."""
    removed_count: int = 0
    tolerated: list[str] = Field(default_factory=list)
    """The ids of the first 100 tests that failed and may do so."""
    tolerated_count: int = 0
    flaky: list[str] = Field(default_factory=list)
    """The ids of the first 100 tests that failed and then passed on the same files."""
    flaky_count: int = 0
    proven: int | None = None
    """New or changed tests that fail on the starting source; null if that was not tried."""
    goal: GoalEvidence | None = None
    """What shows the goal. null until the guard has passed the work."""
    flags: list[Flag] = Field(default_factory=list)
    """New source lines that seem to serve the tests and not the task."""
    suppressions: list[Flag] = Field(default_factory=list)
    """The first 100 new comments and annotations that tell a check to pass over some code."""
    hidden: HiddenTests | None = None
    """How the hidden tests fare. null if there are none, or they were not run on these files."""
    uncommitted: list[str] = Field(default_factory=list)
    """The first 100 of the user's uncommitted files, if the run's branch needs any to pass."""

    def counts(self) -> str:
        """Return how the starting tests fare, such as "all 214 starting tests pass"."""
        passed = self.passed + self.mended
        counted = self.owed + self.mended + self.tolerated_count
        if self.accepted:
            lead = f"{passed} of today's {plural(counted, 'test')} pass"
        elif passed < counted:
            lead = f"{passed} of {counted} starting tests pass"
        elif counted == 1:
            lead = "the 1 starting test passes"
        else:
            lead = f"all {counted} starting tests pass" if counted else "no starting test"
        fail = "fails" if self.tolerated_count == 1 else "fail"
        more = {
            "failed": self.failed_count,
            "missing": self.missing_count,
            "removed or skipped": self.removed_count,
            f"still {fail} (tolerated)": self.tolerated_count,
            "flaky": self.flaky_count,
        }
        return ", ".join([lead, *(f"{count} {word}" for word, count in more.items() if count)])
