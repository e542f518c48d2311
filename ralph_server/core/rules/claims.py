"""Whether the work is said to be done. A claim starts the guard, and proves nothing itself."""

from ralph_server.core.run.kind import RunKind
from ralph_server.core.state.run import RunState
from ralph_server.core.state.work import Round


def is_optional(state: RunState) -> bool:
    """Return whether checks that turn from red to green may stand in for the agent's claim."""
    required = state.spec.completion_promise or state.is_plan or state.flow.reviewed
    return not (required or state.work.follows_up) and began_red(state)


def began_red(state: RunState) -> bool:
    """Return whether a check failed at the baseline, for more than its flaky tests."""
    return any(not check.passes_but_for(state.flaky) for check in state.work.baseline or [])


def is_made_in(state: RunState, current: Round) -> bool:
    """Return whether a round has a claim: the agent's word or, with a reviewer, its approval.

    Whoever asks for a recheck says that the work is done.
    """
    if state.jobs.landing:
        return bool(current.call and current.call.claim)
    return state.recheck is not None or _is_made_by_agent(state, current)


def _is_made_by_agent(state: RunState, current: Round) -> bool:
    if state.flow.reviewed:
        return bool(current.review and current.review.done)
    return bool(current.call and (current.call.claim or _stands_from_before(state, current)))


def _stands_from_before(state: RunState, current: Round) -> bool:
    """A claim stands if the agent was then asked for a test, and has changed nothing since."""
    call, asked_after = current.call, state.work.first_unshown
    if not call or call.file_count or call.question or asked_after != current.number - 1:
        return False
    return any(r.number == asked_after and r.call and r.call.claim for r in state.work.rounds)


def is_made(state: RunState) -> bool:
    """Return whether the run's work is said to be done.

    Whoever asks for a branch to be verified says so. In a complete plan, each item was claimed or
    ticked by the user. A merge that needed no agent is of work that was claimed.
    """
    if state.kind is RunKind.MERGE and not state.calls:
        return True
    if state.kind is RunKind.VERIFY or (state.is_plan and state.ending and state.ending.evidence):
        return state.round > 0
    return state.work.latest is not None and _is_made_by_agent(state, state.work.latest)
