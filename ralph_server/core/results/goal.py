"""What shows that a goal was met, beyond the fact that nothing broke."""

from pydantic import Field

from ralph_server.core.base.text import plural
from ralph_server.core.base.wire import Wire

_NOTHING = "No test shows the goal"


class GoalEvidence(Wire):
    """The tests and checks that show the goal, and those that only seem to."""

    new: list[str] = Field(default_factory=list)
    """The ids of the first 100 new or changed tests that fail on the old code and pass now."""
    new_count: int = 0
    fixed: list[str] = Field(default_factory=list)
    """The ids of the first 100 starting tests that failed at the start and pass now."""
    fixed_count: int = 0
    checks: list[str] = Field(default_factory=list)
    """The checks that failed at the start with no failed test, and pass now."""
    hollow: list[str] = Field(default_factory=list)
    """The first 100 new or changed tests that fail on the old code, but assert nothing."""
    passing: list[str] = Field(default_factory=list)
    """The first 100 new tests that pass on the old code too."""
    suppressed: list[str] = Field(default_factory=list)
    """The checks that would be in `checks`, but that the work adds suppression comments."""
    untried: str = ""
    """Why new or changed tests were not run on the old code, if they were not."""
    items: int = 0
    """For a whole plan: how many items the run has finished."""
    items_shown: int = 0
    """How many of those have their goal shown."""

    @property
    def is_shown(self) -> bool:
        """Whether something shows the goal or, in a plan, that of every finished item."""
        return bool(self.new or self.fixed or self.checks) and self.items_shown == self.items

    def phrase(self) -> str:
        """Return the strongest evidence in words, or that there is none."""
        if self.items_shown < self.items:
            some = f"Tests show only {self.items_shown} of {self.items} items"
            return some if self.items_shown else _NOTHING
        if self.new_count == 1:
            return "1 new test fails on the old code and passes now"
        if self.new_count:
            return f"{self.new_count} new tests fail on the old code and pass now"
        count, noun = (self.fixed_count, "test") if self.fixed else (len(self.checks), "check")
        passes = "passes" if count == 1 else "pass"
        return f"{plural(count, f'failing {noun}')} now {passes}" if count else _NOTHING
