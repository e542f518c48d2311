"""`ralph/recheck`: a stopped run's files are judged again, as the user has left them.

It is a resume that plays no round, so the same checks, guard and verdict hold.
"""

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.rules import recheck as rules
from ralph_server.core.run import events as ev
from ralph_server.core.state.run import RunState
from ralph_server.core.view import requests as rq
from ralph_server.core.view.status import Status
from ralph_server.runner.agent import preflight
from ralph_server.runner.files import workdir
from ralph_server.service.active_run import ActiveRun
from ralph_server.service.service import Service


async def recheck(service: Service, params: rq.RunParams) -> Status:
    """Judge a stopped run's files again. Answers with the verdict."""
    active = await begin(service, params)
    await active.done.wait()
    return active.run.status()


async def begin(service: Service, params: rq.RunParams) -> ActiveRun:
    """Start a recheck, or refuse one that would have nothing to judge."""
    state = (await service.view(params, cleared_too=False)).state
    workdir.require(state)
    return await service.reactivate(state, preflight.without_agent(state.spec), _opening)


def _opening(state: RunState) -> ev.RunResumed:
    if why := rules.obstacle(state):
        raise Refusal(why, Code.WRONG_STATE)
    return ev.RunResumed(
        max_turns=state.spec.max_turns,
        max_iterations=state.spec.max_iterations,
        budget=state.spec.budget,
        fresh=False,
        message="Judging the files again, with no agent.",
        items=rules.parked_in_place(state),
        recheck=True,
    )
