"""The states of a run, how one ends, and why an item of a plan is parked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from pydantic import computed_field

from ralph_server.core.base.hints import Fact, as_facts, worded
from ralph_server.core.base.wire import Wire
from ralph_server.core.results.goal import GoalEvidence
from ralph_server.core.results.proof import Proof
from ralph_server.core.results.review import Review

State = Literal[
    "idle", "active", "complete", "failed", "budget_limited", "stalled", "needs_review", "paused"
]
Reason = Literal[
    "accepted",
    "agent_error",
    "auth",
    "cap_unenforceable",
    "check_error",
    "checks_failed",
    "conflict",
    "internal",
    "max_iterations",
    "max_turns",
    "hours",
    "tokens",
    "dollars",
    "empty_rounds",
    "no_progress",
    "tests_changed",
    "guard_inconclusive",
    "dependencies_differ",
    "commit_unverified",
    "goal_not_shown",
    "tests_proposed",
    "user",
    "editor_closed",
    "crashed",
    "needs_input",
    "head_moved",
]
Evidence = Literal["fixed", "still_passing", "agent_tests", "no_change", "none"]
VERIFIED: tuple[Evidence, ...] = ("fixed", "still_passing", "agent_tests")
Phase = Literal["starting", "agent", "checks", "guard", "review", "waiting", "permission"]


def shows_goal(evidence: Evidence | None, goal: GoalEvidence | None) -> bool:
    """Return whether work shows its goal. With no finding of the guard, only a fix does."""
    return evidence in VERIFIED and (goal.is_shown if goal else evidence == "fixed")


@dataclass(frozen=True)
class Ending:
    """How a run, or the work on one item, ends. `core/view` words it on the way out."""

    state: State
    reason: Reason | None = None
    facts: Sequence[Fact] = ()
    """What happened, with hints on what to do next."""
    evidence: Evidence | None = None
    proof: Proof | None = None
    for_parked: bool = False
    """A plan has only parked items left, or stopped early because of them."""
    parked_list: Sequence[Fact] = ()
    """Then: those items as they stood, for the log. A status lists them as they are now."""

    @classmethod
    def of(cls, state: State, reason: Reason | None, *facts: Fact | str | None) -> Self:
        """Return an ending with those of the facts that are not empty."""
        return cls(state, reason, as_facts(*facts))

    @property
    def goal_shown(self) -> bool:
        """Whether it is verified, and a test or a check shows that the goal was met."""
        return shows_goal(self.evidence, self.proof.goal if self.proof else None)

    def adding(self, *facts: Fact | str | None) -> Self:
        """Return the same ending with more to tell the user."""
        return replace(self, facts=[*self.facts, *as_facts(*facts)])


ACCEPTED = Ending("complete", "accepted")
PAUSED = Ending.of("paused", "user", "Resume to go on.")
CRASHED = Ending.of("paused", "crashed", "Its process ended without warning. Resume to go on.")


ParkedFor = Literal["question", "review", "permission", "failing"]


class Parked(Wire):
    """An item that waits for the user, and why."""

    title: str
    kind: ParkedFor
    state: State
    """With `reason`: how a goal that is no plan would have ended here."""
    reason: Reason | None = None
    facts: list[Fact]
    question: str | None = None
    allow: str | None = None
    """The `allow` entry that would grant the permission."""
    review: Review | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def why(self) -> str:
        """The facts, in a terminal's words."""
        return worded(self.facts, "terminal")
