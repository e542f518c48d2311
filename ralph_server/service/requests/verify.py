"""Holding a branch to the rule, with no agent: its merge base is the start, and the working tree
the end."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import anyio.to_thread

from ralph_server.core.base import advice
from ralph_server.core.base.errors import Mend, Refusal
from ralph_server.core.base.text import one_line
from ralph_server.core.base.wire import validate
from ralph_server.core.results import failure_list
from ralph_server.core.results.checks import all_pass
from ralph_server.core.rules import verdict
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.settings.spec import overlay
from ralph_server.core.view import requests as rq
from ralph_server.host.fs import redirects
from ralph_server.host.snapshots import branch
from ralph_server.host.snapshots.gitstore import GitStore
from ralph_server.runner.agent import preflight
from ralph_server.runner.round import InnerLoop
from ralph_server.service.input import resolve
from ralph_server.service.requests import report
from ralph_server.service.service import GoalService
from ralph_server.verify import swap

NO_AGENT = "none"


async def verify(goals: GoalService, request: Mapping[str, Any]) -> rq.Report:
    """Answers when the judgement is done."""
    params = validate(rq.VerifyParams, overlay(request))
    fields = {key: value for key, value in request.items() if key != "base"}
    objective = f"The changes since {one_line(params.base, 80)}"
    fixed = {"objective": objective, "agent": NO_AGENT, "flow": "stateful_ralph"} | resolve.IN_PLACE
    once = {"maxTurns": 1, "maxIterations": 1, "verify": {"runOnEachIteration": True}}
    resolved = await resolve.resolve(
        goals.frontend, overlay({"prove": True}, fields, fixed, once), 1
    )
    spec = resolved.spec
    if not spec.verify.commands:
        raise Refusal(
            f"verify: there is no check. {advice.GIVE_CHECK()}", mend=Mend("verify.commands")
        )
    base = await branch.merge_base(spec.project, params.base)
    await resolve.confirm(goals.frontend, resolved)
    message = f"Base: {base[:12]}.\nChecks: {'; '.join(spec.verify.commands)}."
    started = ev.RunStarted(spec=spec, message=message, base=base)
    active = await goals.launch(started, preflight.without_agent(spec), _judge)
    await active.done.wait()
    return await report.report(goals, rq.RunParams(run_id=active.run.state.run_id))


async def _judge(loop: InnerLoop) -> Ending:
    run, state, store = loop.run, loop.state, loop.tracker.store
    assert isinstance(store, GitStore)
    changes = await branch.back_to(store, state.started.base or "")
    # Once swapped out, the file of `verify | tee report.md` would get nothing that we print.
    logs = await anyio.to_thread.run_sync(redirects.outputs, run.workdir, changes)
    changes = [change for change in changes if change not in logs]
    async with swap.swapped(run, store, changes, "base") as disturbed:
        await loop.tracker.mark()  # The start is the base, whatever is saved during its checks.
        ending = await loop.prepare()
    if ending:
        return ending
    if edited := [path for path, data in disturbed.items() if data is None]:
        raise Refusal(f"{edited[0]} changed while the base was being checked. Run verify again.")
    run.emit(ev.TurnStarted(turn=1))
    run.emit(ev.RoundStarted(round=1))
    await loop.tracker.close_call(ev.AgentFinished(tree=""))
    ending = await loop.conclude(state.work.rounds[-1])
    if ending and ending.evidence == "no_change":
        return dataclasses.replace(ending, evidence="still_passing")
    if ending and all_pass(state.work.checks):
        return ending
    ages = failure_list.aged(list(state.starting_tests.checks.values()), [])
    detail = failure_list.digest(state.work.checks, ages) + verdict.old_failures(state)
    return Ending("failed", "checks_failed", detail)
