"""The `ralph/*` requests. The schema is generated from this table."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from ralph_server.core.base.wire import Input, Wire
from ralph_server.core.settings.spec import Spec
from ralph_server.core.view import requests as rq
from ralph_server.core.view.status import Status
from ralph_server.service.requests import (
    diff_undo,
    draft,
    history,
    options,
    proposals,
    report,
    review,
    rounds,
    verify,
)
from ralph_server.service.service import Service


@dataclass(frozen=True)
class Method:
    """One request: its params, its result and its handler."""

    params: type[Input]
    result: type[Wire]
    serve: Callable[[Service, Any], Awaitable[Wire]]
    layered: bool = False
    """The params lie over settings, so the handler gets them as sent and validates the sum."""


async def _apply(service: Service, params: rq.RunParams) -> rq.Apply:
    from ralph_server.service.requests import apply

    return await apply.apply(service, params)


async def _discard(service: Service, params: rq.DiscardParams) -> rq.Discard:
    from ralph_server.service.requests import discard

    return await discard.discard(service, params)


METHODS = {
    "start": Method(Spec, Status, Service.start, layered=True),
    "goal": Method(rq.GoalParams, Status, Service.goal, layered=True),
    "offer": Method(Spec, Status, proposals.offer, layered=True),
    "status": Method(rq.StatusParams, Status, Service.status),
    "pause": Method(rq.RunParams, Status, Service.pause),
    "resume": Method(rq.ResumeParams, Status, Service.resume),
    "clear": Method(rq.RunParams, Status, Service.clear),
    "accept": Method(rq.ItemParams, Status, Service.accept),
    "skip": Method(rq.SkipParams, Status, Service.skip),
    "plan": Method(rq.PlanParams, Status, draft.plan, layered=True),
    "steer": Method(rq.SteerParams, Status, Service.steer),
    "answer": Method(rq.AnswerParams, Status, Service.answer),
    "runs": Method(rq.WorkspaceParams, rq.Runs, history.runs),
    "events": Method(rq.EventsParams, rq.Events, history.events),
    "report": Method(rq.RunParams, rq.Report, report.report),
    "verify": Method(rq.VerifyParams, rq.Report, verify.verify, layered=True),
    "rounds": Method(rq.RoundsParams, rq.Rounds, rounds.rounds),
    "output": Method(rq.OutputParams, rq.Output, rounds.output),
    "review": Method(rq.ItemParams, rq.Reviewing, review.review),
    "parse": Method(rq.ParseParams, rq.Parsed, options.parse),
    "keys": Method(rq.KeysParams, rq.Keys, options.keys),
    "diff": Method(rq.DiffParams, rq.Diff, diff_undo.diff),
    "undo": Method(rq.UndoParams, rq.Undo, diff_undo.undo),
    "apply": Method(rq.RunParams, rq.Apply, _apply),
    "discard": Method(rq.DiscardParams, rq.Discard, _discard),
    "options": Method(rq.WorkspaceParams, rq.Options, options.options),
}
NOTIFICATIONS: dict[str, type[Wire]] = {"didChangeStatus": Status, "event": rq.EventNotice}
