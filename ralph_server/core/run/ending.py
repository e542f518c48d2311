"""The states of a run, and how one ends."""

from dataclasses import dataclass
from typing import Literal

from ralph_server.core.results.proof import Proof

State = Literal[
    "idle", "active", "complete", "failed", "budget_limited", "stalled", "needs_review", "paused"
]
Reason = Literal[
    "accepted",
    "agent_error",
    "auth",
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
    "user",
    "editor_closed",
    "crashed",
    "needs_input",
]
Evidence = Literal["fixed", "still_passing", "agent_tests", "no_change", "none"]
Phase = Literal["starting", "agent", "checks", "guard", "review", "waiting", "permission"]


@dataclass(frozen=True)
class Ending:
    state: State
    reason: Reason | None = None
    detail: str = ""
    """What happened and what to do next, for the user."""
    evidence: Evidence | None = None
    proof: Proof | None = None
    for_parked: bool = False
    """A plan has only parked items left, or stopped early because of them."""
