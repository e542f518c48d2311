"""Which failing tests the user is offered to tolerate."""

from collections.abc import Sequence

from ralph_server.core.results import tolerance
from ralph_server.core.results.ledger import without_case
from ralph_server.core.rules import claims
from ralph_server.core.run.kind import RunKind
from ralph_server.core.state.run import RunState


def tolerable(state: RunState) -> list[str]:
    """Return the failing tests if the user may be offered to tolerate them, or else none.

    They must all have failed at the start, and none may look like the goal's own: the offer
    takes one click, and the run is then verified. A branch is judged with no goal.
    """
    failed = [check for check in state.work.checks if not check.passed]
    if not all(check.report and check.report.old == check.failing for check in failed):
        return []
    names = list(dict.fromkeys(name for check in failed for name in check.failed_tests))
    if state.kind is RunKind.VERIFY:
        return names
    all_listed = all(len(check.failed_tests) == check.failing for check in failed)
    return names if all_listed and _are_beside_the_goal(state, names) else []


def _are_beside_the_goal(state: RunState, failing: Sequence[str]) -> bool:
    """Whether the agent claims the goal, and other tests than these turned green to show it."""
    work = state.work
    red_at_start = {name for check in work.baseline or [] for name in check.failed_tests}
    not_passing = [*work.proof.missing, *work.proof.tolerated] if work.proof else []
    fixed = red_at_start.difference(failing, not_passing)
    if not (fixed and claims.is_made(state)):
        return False
    half_fixed = set(map(without_case, fixed)) & set(map(without_case, failing))
    return not (half_fixed or any(tolerance.is_named(test, work.objective) for test in failing))
