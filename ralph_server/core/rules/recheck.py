"""Whether a stopped run has work that can be judged again with no agent."""

from ralph_server.core.rules import tests_first
from ralph_server.core.run.kind import RunKind
from ralph_server.core.state.items import item_in_hand, parked_items, reopened_items
from ralph_server.core.state.run import RunState

_NO_WORK = {
    RunKind.DRAFT: "That run only wrote a plan.",
    RunKind.VERIFY: "That run only judged a branch. Run verify again.",
    RunKind.APPLY: "That run only applied another. Apply again to run the checks.",
}


def obstacle(state: RunState) -> str:
    """Return why the run cannot be rechecked, or nothing if it can."""
    if state.kind in _NO_WORK:
        return _NO_WORK[state.kind]
    if state.spec.worktree and not state.branch.is_set_up:
        return "The run's worktree is gone. Resume the run to make it again."
    if state.round == 0:
        return "The run has played no round, so there is no work to judge. Resume it."
    if tests_first.is_writing(state):
        return "The tests have not been approved, so there is no work to judge. Resume it."
    if not state.work.commands:
        return "The run has no checks. Resume it with one."
    if state.is_plan and not _has_work_in_files(state):
        return "No unfinished item has its work in the files. Resume to go on with the plan."
    return ""


def parked_in_place(state: RunState) -> list[str]:
    """Return the parked item whose work is still in the files, if there is one."""
    return [item for item in parked_items(state) if item == state.plan.in_place]


def _has_work_in_files(state: RunState) -> bool:
    """That is the work on one item or, once all are done, on the whole plan."""
    plan, item = state.plan, item_in_hand(state)
    if reopened_items(state):
        return False
    if parked_in_place(state) or (item and not state.work.is_unbegun):
        return True
    return not state.spec.item and plan.required.keys() <= {*plan.done, *plan.skipped}
