"""With tests first: the tests that are written and approved before a piece of work begins."""

from dataclasses import dataclass, field

from ralph_server.core.results.checks import CheckSummary
from ralph_server.core.run import events as ev


@dataclass
class Proposal:
    """Where the tests of one piece of work stand."""

    latest: ev.TestsProposed | None = None
    is_with_user: bool = False
    """The run stopped for the user to look at the tests, and no rewrite has been asked for."""
    approved: ev.TestsApproved | None = None
    approved_after: int = 0
    """The round that wrote the approved tests."""
    earlier: ev.TestsApproved | None = None
    """From an earlier try at the item, whose work may come back."""
    baseline: list[CheckSummary] = field(default_factory=list)
    """What the checks gave without the approved tests."""

    def apply(self, event: ev.Event, number: int) -> None:
        """Fold in the next event. `number` is the run's round."""
        match event:
            case ev.TestsProposed():
                self.latest = event
            case ev.TestsApproved():
                self.approved, self.approved_after, self.is_with_user = event, number, False
            case ev.RunEnded(reason="tests_proposed" | "goal_not_shown"):
                self.is_with_user = self.latest is not None and self.approved is None
            case ev.Steered() | ev.RoundStarted() | ev.Undone(purpose="undo"):
                self.is_with_user = False
            case ev.RunResumed() if event.answers:
                self.is_with_user = False

    def for_next_try(self) -> "Proposal":
        """Return what a new try at the same item knows of this one."""
        return Proposal(earlier=self.approved or self.earlier)
