"""What comes before a start: the choices to offer, keys, and typed lines."""

import os
from collections.abc import Mapping
from typing import Any

from ralph_server.agents import registry
from ralph_server.core.base.wire import validate
from ralph_server.core.settings.flows import FLOWS
from ralph_server.core.settings.spec import GOAL_TURNS, Settings, overlay
from ralph_server.core.view import requests as rq
from ralph_server.core.view.status import Status
from ralph_server.ecosystems.commands.suggestions import suggest_checks
from ralph_server.host.snapshots import branch
from ralph_server.host.storage import places
from ralph_server.host.threads import computed
from ralph_server.service.input import grammar, resolve
from ralph_server.service.input.flags import PLAN_FLAGS, RESUME_FLAGS, VERIFY_FLAGS
from ralph_server.service.methods import METHODS
from ralph_server.service.requests import proposals
from ralph_server.service.service import Service


async def options(service: Service, params: rq.WorkspaceParams) -> rq.Options:
    """Return a workspace's settings, suggested checks, installed agents and likely base."""
    workspace = resolve.workspace_of(service.frontend, params.workspace)
    places.require_folder(workspace)
    layers = await resolve.settings_layers(service.frontend, workspace)
    return rq.Options(
        workspace=str(workspace),
        settings=validate(Settings, overlay({"maxTurns": GOAL_TURNS}, *filter(None, layers))),
        checks=await computed(suggest_checks, workspace),
        agents=[rq.Choice(name=n, about=registry.BACKENDS[n].title) for n in registry.installed()],
        flows=[rq.Choice(name=name, about=flow.about) for name, flow in FLOWS.items()],
        base=await branch.likely_base(workspace),
    )


_AT_START: dict[str, str | None] = {}


async def keys(service: Service, params: rq.KeysParams) -> rq.Keys:
    """Put keys into the server's environment, where every agent looks for its own."""
    for name, key in params.keys.items():
        value = key.strip() if key else _AT_START.get(name, os.environ.get(name))
        _AT_START.setdefault(name, os.environ.get(name))
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    service.mask_new_keys()
    return rq.Keys(names=sorted(name for name in os.environ if name.endswith("_API_KEY")))


_LINES = {
    "resume": (RESUME_FLAGS, "message"),
    "plan": (PLAN_FLAGS, "objective"),
    "verify": (VERIFY_FLAGS, "base"),
}


async def parse(service: Service, params: rq.ParseParams) -> rq.Parsed:
    """Return a typed line as the params of its request."""
    if params.request == "goal":
        line = grammar.parse(params.line)
    else:
        fields = grammar.fields_of(params.line.strip(), *_LINES[params.request])
        line = grammar.Line(params.request, fields)
    workspace = resolve.workspace_of(
        service.frontend, line.fields.get("workspace", params.workspace)
    )
    found = resolve.with_budget_file(line.fields, workspace)
    return rq.Parsed(verb=line.verb, params=found | {"workspace": str(workspace)})


async def goal(service: Service, request: Mapping[str, Any]) -> Status:
    """Do what a `/goal` line says."""
    given = validate(rq.GoalParams, overlay(request))
    typed = rq.ParseParams(request="goal", line=given.line, workspace=given.workspace)
    line = await parse(service, typed)
    if line.verb == "start":
        defaults = {key: value for key, value in request.items() if key != "line"}
        return await proposals.start(service, overlay(defaults, line.params))
    status: Status = await METHODS[line.verb].serve(service, line.params)
    return status
