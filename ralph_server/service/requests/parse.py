"""`ralph/parse`: a typed line as a request's params, for a client that has a command line."""

from ralph_server.core.view import requests as rq
from ralph_server.service.input import grammar, resolve
from ralph_server.service.input.flags import PLAN_FLAGS, RESUME_FLAGS, VERIFY_FLAGS
from ralph_server.service.service import GoalService

_LINES = {
    "resume": (RESUME_FLAGS, "message"),
    "plan": (PLAN_FLAGS, "objective"),
    "verify": (VERIFY_FLAGS, "base"),
}


async def parse(goals: GoalService, params: rq.ParseParams) -> rq.Parsed:
    """Return a typed line as the params of its request."""
    if params.request == "goal":
        line = grammar.parse(params.line)
    else:
        fields = grammar.fields_of(params.line.strip(), *_LINES[params.request])
        line = grammar.Line(params.request, fields)
    workspace = resolve.workspace_of(goals.frontend, line.fields.get("workspace", params.workspace))
    found = resolve.with_budget_file(line.fields, workspace)
    return rq.Parsed(verb=line.verb, params=found | {"workspace": str(workspace)})
