"""The `ralph/*` requests. The schema is generated from this table."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from ralph_server.core import requests as rq
from ralph_server.core.spec import Spec
from ralph_server.core.status import Status
from ralph_server.core.wire import Input, Wire
from ralph_server.goal import looking, offers, options, undoing
from ralph_server.goal.control import Goals


@dataclass(frozen=True)
class Method:
    params: type[Input]
    result: type[Wire]
    serve: Callable[[Goals, Any], Awaitable[Wire]]
    layered: bool = False
    """The params lie over settings, so the handler gets them as sent and validates the sum."""


METHODS = {
    "start": Method(Spec, Status, Goals.start, layered=True),
    "goal": Method(rq.GoalParams, Status, Goals.goal, layered=True),
    "offer": Method(Spec, Status, offers.offer, layered=True),
    "status": Method(rq.RunParams, Status, Goals.status),
    "pause": Method(rq.RunParams, Status, Goals.pause),
    "resume": Method(rq.ResumeParams, Status, Goals.resume),
    "clear": Method(rq.RunParams, Status, Goals.clear),
    "accept": Method(rq.RunParams, Status, Goals.accept),
    "steer": Method(rq.SteerParams, Status, Goals.steer),
    "answer": Method(rq.AnswerParams, Status, Goals.answer),
    "runs": Method(rq.WorkspaceParams, rq.Runs, looking.runs),
    "events": Method(rq.EventsParams, rq.Events, looking.events),
    "rounds": Method(rq.RunParams, rq.Rounds, looking.rounds),
    "diff": Method(rq.DiffParams, rq.Diff, undoing.diff),
    "undo": Method(rq.UndoParams, rq.Undo, undoing.undo),
    "options": Method(rq.WorkspaceParams, rq.Options, options.options),
}
NOTIFICATIONS: dict[str, type[Wire]] = {"didChangeStatus": Status, "event": rq.EventNotice}
