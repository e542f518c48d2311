"""The `ralph/*` requests. The server's commands and the schema are made from this table.

Rows hold names, since the server lists the requests before it has loaded a model or a handler.
"""

import pkgutil
from collections.abc import Mapping
from typing import Any, NamedTuple


class Method(NamedTuple):
    """One request: the models of its params and result, and its handler in this package."""

    params: str
    result: str
    handler: str
    layered: bool = False
    """The params lie over settings, so the handler gets them as sent and validates the sum."""
    is_view: bool = False
    """It only looks, and so waits its turn for a thread."""

    async def serve(self, service: object, fields: Mapping[str, Any]) -> Any:
        """Validate the fields, and return what the handler makes of them."""
        from ralph_server.core.base.wire import validate

        handler = pkgutil.resolve_name(f"ralph_server.service.{self.handler}")
        params = fields if self.layered else validate(model(self.params), fields)
        return await handler(service, params)


def model(name: str) -> Any:
    """Return the model that a row names."""
    return pkgutil.resolve_name(f"ralph_server.core.view.requests:{name}")


METHODS = {
    "start": Method("Spec", "Status", "service:Service.start", layered=True),
    "goal": Method("GoalParams", "Status", "requests.options:goal", layered=True),
    "offer": Method("Spec", "Status", "requests.proposals:offer", layered=True),
    "init": Method("InitParams", "Init", "requests.init:init", layered=True),
    "status": Method("StatusParams", "Status", "service:Service.status"),
    "pause": Method("RunParams", "Status", "service:Service.pause"),
    "resume": Method("ResumeParams", "Status", "service:Service.resume"),
    "detach": Method("RunParams", "Status", "service:Service.detach"),
    "attach": Method("RunParams", "Status", "service:Service.attach"),
    "clear": Method("RunParams", "Status", "service:Service.clear"),
    "accept": Method("ItemParams", "Status", "service:Service.accept"),
    "skip": Method("SkipParams", "Status", "service:Service.skip"),
    "plan": Method("PlanParams", "Status", "requests.draft:plan", layered=True),
    "steer": Method("SteerParams", "Status", "service:Service.steer"),
    "answer": Method("AnswerParams", "Status", "service:Service.answer"),
    "runs": Method("WorkspaceParams", "Runs", "requests.history:runs", is_view=True),
    "events": Method("EventsParams", "Events", "requests.history:events", is_view=True),
    "report": Method("RunParams", "Report", "requests.report:report", is_view=True),
    "verify": Method("VerifyParams", "Report", "requests.verify:verify", layered=True),
    "rounds": Method("RoundsParams", "Rounds", "requests.rounds:rounds", is_view=True),
    "output": Method("OutputParams", "Output", "requests.rounds:output", is_view=True),
    "review": Method("ItemParams", "Reviewing", "requests.review:review", is_view=True),
    "parse": Method("ParseParams", "Parsed", "requests.options:parse"),
    "keys": Method("KeysParams", "Keys", "requests.options:keys"),
    "diff": Method("DiffParams", "Diff", "requests.diff:diff", is_view=True),
    "undo": Method("UndoParams", "Undo", "requests.undo:undo"),
    "recheck": Method("RunParams", "Status", "requests.recheck:recheck"),
    "sync": Method("SyncParams", "Status", "requests.merging:sync"),
    "apply": Method("ApplyParams", "Apply", "requests.apply:apply"),
    "discard": Method("DiscardParams", "Discard", "requests.discard:discard"),
    "options": Method("WorkspaceParams", "Options", "requests.options:options", is_view=True),
}
NOTIFICATIONS = {"didChangeStatus": "Status", "event": "EventNotice"}
