"""Whether a piece of work has turns, rounds and budget left."""

from ralph_server.core.run.spend import exhausted
from ralph_server.core.state.run import RunState


def turn_left(state: RunState) -> bool:
    """Return whether another turn may start."""
    return state.spec.max_turns == "unlimited" or state.work.turn < state.spec.max_turns


def round_left_in_turn(state: RunState) -> bool:
    """Return whether a turn has begun and has room for another round."""
    return state.work.turn > 0 and state.work.iteration < state.spec.max_iterations


def round_left(state: RunState) -> bool:
    """Return whether the limits and the budget allow another round, in this turn or a new one."""
    if state.only_judges and state.ending is None:
        return False
    within_limits = round_left_in_turn(state) or turn_left(state)
    return within_limits and not exhausted(state.spec.budget, state.spent())


def was_interrupted(state: RunState) -> bool:
    """Return whether the run was stopped from outside. Its last round can then still be judged,
    whatever has been spent."""
    ending = state.ending
    return ending is not None and ending.state == "paused" and ending.reason != "needs_input"


def has_turns_on_resume(state: RunState) -> bool:
    """Return whether a resume needs no more turns. A follow-up and a new item get their own."""
    is_complete = state.ending is not None and state.ending.state == "complete"
    counts_anew = is_complete or (state.is_plan and state.work.item is None)
    return counts_anew or round_left_in_turn(state) or turn_left(state)
