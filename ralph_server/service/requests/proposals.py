"""`ralph/offer`: a goal that is shown in full before it starts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ralph_server.core.base.text import one_line, spelled_out
from ralph_server.core.settings.spec import GOAL_TURNS, overlay
from ralph_server.core.view import log_lines
from ralph_server.core.view.requests import RunParams
from ralph_server.core.view.status import OBJECTIVE_CHARS, Status
from ralph_server.ecosystems.commands.suggestions import suggest_checks
from ralph_server.host.settings import trust
from ralph_server.host.threads import computed
from ralph_server.service.input import resolve
from ralph_server.service.service import Service

START, UNCHECKED, CHECKED, CANCEL = "Start", "Start unchecked", "Start with this check", "Cancel"


async def offer(service: Service, request: Mapping[str, Any]) -> Status:
    """Show all that the run would do, and start only if the user says so. That one answer also
    confirms what the workspace's own files ask for."""
    resolved = await resolve.resolve(service.frontend, request, GOAL_TURNS)
    spec, concerns = resolved.spec, resolve.unconfirmed(resolved)
    what = f"item {spec.item} of {Path(spec.file or '').name}" if spec.item else spec.objective
    # A file is open in front of the user; any other objective can be read only here.
    shown = one_line(what, 300 if spec.file else OBJECTIVE_CHARS)
    lines = [
        f"Goal: {shown}",
        log_lines.start_message(spec, resolved.item_checks, resolved.reading),
        *(f"Warning: {warning}" for warning in resolved.warnings),
        *([f"Starting allows this in {spec.project.name}: {concerns}."] if concerns else []),
    ]
    choices = [START]
    suggested = [] if spec.verify.commands else (await computed(suggest_checks, spec.project))[:1]
    if suggested:
        lines.append(f"Suggested check: {spelled_out(suggested[0])}")
        choices = [CHECKED, START if resolved.item_checks else UNCHECKED]
    choice = await service.frontend.choose("\n".join(lines), [*choices, CANCEL], "Start this goal?")
    if choice in (None, CANCEL):
        return await service.status(RunParams(workspace=spec.workspace))
    if concerns:
        trust.remember(spec.project, concerns)
    checks = {"verify": {"commands": suggested}} if choice == CHECKED else {}
    return await service.start(overlay(request, checks), GOAL_TURNS)
