"""`ralph/plan`: from a goal to a plan."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

import anyio.to_thread

from ralph_server.core.agent import plan_forms
from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.hints import Advice
from ralph_server.core.base.wire import validate
from ralph_server.core.settings.spec import overlay
from ralph_server.core.view import requests as rq
from ralph_server.core.view.commit_message import title_of
from ralph_server.core.view.status import Status
from ralph_server.host.storage import places
from ralph_server.service.input import resolve
from ralph_server.service.service import Service


async def plan(service: Service, request: Mapping[str, Any]) -> Status:
    """Start a run that writes a plan. Answers at once."""
    from ralph_server.ecosystems.commands.suggestions import suggest_checks

    params = validate(rq.PlanParams, overlay(request))
    fields = {key: value for key, value in request.items() if key != "out"}
    resolved = await resolve.resolve(
        service.frontend, overlay(fields, resolve.IN_PLACE, {"flow": "stateful_ralph"}), 1
    )
    spec = resolved.spec
    path = places.real_entry(spec.project / os.path.expanduser(params.out))
    if not path.is_relative_to(spec.project):
        raise Refusal(f"out: {path} is outside the workspace. Name a file in {spec.project}.")
    name = path.relative_to(spec.project).as_posix()
    if os.path.lexists(path):
        raise Refusal(f"out: {name} exists already.", hint=Advice.OTHER_NAME())
    if (form := plan_forms.form_of(name)) is None:
        advice = "Name a file such as PLAN.md, prd.json, tasks.json or tasks.yaml."
        raise Refusal(f"out: a plan cannot be written in the format of {name}. {advice}")
    checks = spec.verify.commands or await anyio.to_thread.run_sync(suggest_checks, spec.project)
    owed = spec.verify.commands or checks[:1]
    task = {"objective": plan_forms.objective(params.objective, name, form, checks)}
    spec = spec.changed(task | {"verify": {"commands": []}})
    title = title_of(f"Plan: {params.objective.strip()}")
    drafting_run = dataclasses.replace(
        resolved, spec=spec, drafts=name, plan_checks=owed, title=title
    )
    return await service.begin(drafting_run)
