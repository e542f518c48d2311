"""The one question before a start: for `ralph/offer`, and for a goal that has no check.

No suggested check runs before the user agrees, so the tests that already fail are not yet known.
The answer therefore says what is to become of them, and the run settles their names.
"""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ralph_server.core.base.errors import Code, Mend, Refusal
from ralph_server.core.base.hints import Advice
from ralph_server.core.base.text import one_line, spelled_out
from ralph_server.core.rules import old_failures
from ralph_server.core.settings.spec import GOAL_TURNS, RunSpec, overlay
from ralph_server.core.view import log_lines
from ralph_server.core.view.requests import RunParams
from ralph_server.core.view.status import OBJECTIVE_CHARS, Status
from ralph_server.ecosystems.commands.suggestions import suggest_checks
from ralph_server.host.settings import trust
from ralph_server.host.threads import computed
from ralph_server.runner import secrets
from ralph_server.service.frontend import Frontend
from ralph_server.service.input import resolve
from ralph_server.service.service import Service

START, UNCHECKED, CHECKED, CANCEL = "Start", "Start unchecked", "Start with this check", "Cancel"
PICK, STRICT, ALONE = "Pick old failures", "Every test must pass", "Only this test"
OTHERS = "Other checks"
_TOLERATING = "Tests that already fail may go on failing, unless the goal names them."
_TOLERATING_NONE = "Every test must pass in the end, unless you pick old failures."

Terms = dict[str, Any]
"""What an answer lays over the request."""


async def offer(service: Service, request: Mapping[str, Any]) -> Status:
    """Show all that the run would do, and start only if the user says so."""
    resolved = await resolve.resolve(service.frontend, request, GOAL_TURNS)
    spec = resolved.spec
    what = f"item {spec.item} of {Path(spec.file or '').name}" if spec.item else spec.objective
    # A file is open in front of the user; any other objective can be read only here.
    shown = one_line(what, 300 if spec.file else OBJECTIVE_CHARS)
    lines = [
        f"Goal: {shown}",
        log_lines.start_message(spec, resolved.item_checks, resolved.reading),
        *(f"Warning: {warning}" for warning in resolved.warnings),
    ]
    suggested = [] if spec.verify.commands else await computed(suggest_checks, spec.project)
    if spec.one_test and spec.verify.commands == (request.get("verify") or {}).get("commands"):
        suggested = await _suite(service, spec)
    terms = await _ask(service.frontend, resolved, lines, suggested)
    if terms is None:
        return await service.status(RunParams(workspace=spec.workspace))
    return await service.start(overlay(request, terms), GOAL_TURNS)


async def start(service: Service, request: Mapping[str, Any]) -> Status:
    """Start a typed goal. If it has no check and somebody can be asked, offer the project's."""
    frontend = service.frontend
    resolved = await resolve.resolve(frontend, request, GOAL_TURNS)
    is_open = frontend.can_offer and not (resolved.names_checks or resolved.item_checks)
    suggested = await computed(suggest_checks, resolved.spec.project) if is_open else []
    if not suggested:
        return await service.begin(resolved)
    await service.require_startable(resolved)
    terms = await _ask(frontend, resolved, ["No check was given."], suggested)
    if terms is None:
        message = "Not started, as no check was chosen."
        raise Refusal(
            message, Code.UNTRUSTED, Mend("verify.commands"), Advice.ADD_CHECK(suggested[0])
        )
    return await service.start(overlay(request, terms), GOAL_TURNS)


async def _suite(service: Service, spec: RunSpec) -> list[str]:
    """Return checks for the other tests: the latest run's that ran tests, then suggested ones."""
    used = []
    with contextlib.suppress(Refusal):  # There may be no run.
        state = (await service.view(RunParams(workspace=spec.workspace))).state
        reporting = [check.command for check in state.work.checks if check.report]
        used = secrets.as_given(state, reporting[1:] if state.spec.one_test else reporting)
    found = dict.fromkeys([*used, *await computed(suggest_checks, spec.project)])
    return [check for check in found if check not in spec.verify.commands]


async def _ask(
    frontend: Frontend, resolved: resolve.Resolved, lead: Sequence[str], suggested: Sequence[str]
) -> Terms | None:
    """Return the terms that the user agrees to. That also confirms the workspace's own files."""
    spec, concerns = resolved.spec, resolve.unconfirmed(resolved)
    checks = list(suggested[:1])
    while True:
        choices = _choices(resolved, checks, has_others=len(suggested) > 1)
        first = next(iter(choices))
        lines = [*lead, *(f"Suggested check: {spelled_out(check)}" for check in checks)]
        if PICK in choices:
            lines.append(_TOLERATING if STRICT in choices else _TOLERATING_NONE)
        if concerns:
            lines.append(f"Starting allows this in {spec.project.name}: {concerns}.")
        text, titles = "\n".join(lines), [*choices, CANCEL]
        choice = await frontend.choose(text, titles, "Start this goal?", default=first)
        if choice != OTHERS:
            break
        checks = await frontend.pick("Which checks should pass?", suggested) or checks
    if choice not in choices:
        return None
    if concerns:
        trust.remember(spec.project, concerns)
    return choices[choice]


def _choices(
    resolved: resolve.Resolved, checks: Sequence[str], *, has_others: bool
) -> dict[str, Terms]:
    """Return the answers with their terms, the default first."""
    spec = resolved.spec
    if not (checks or spec.one_test):
        return {START: {}}
    checked: Terms = {"verify": {"commands": [*spec.verify.commands, *checks]}} if checks else {}
    first = CHECKED if checks and not spec.one_test else START
    choices = {first: checked}
    if spec.verify.test_reports and (spec.one_test or not resolved.names_old_failures):
        choices[PICK] = checked | {"oldFailures": "ask"}
        # The tests that fail before a plan is worked are often the ones that it is written for.
        is_plan = resolved.item_checks is not None
        if spec.one_test or not (is_plan or old_failures.is_about_failures(spec.objective)):
            choices |= {first: checked | {"oldFailures": "tolerate"}, STRICT: checked}
    if has_others:
        choices[OTHERS] = {}
    if spec.one_test and spec.verify.commands:
        return choices | {ALONE: {"oneTest": False}}
    return choices | {"Only the plan's checks" if resolved.item_checks else UNCHECKED: {}}
