"""Whether a run can be resumed, under which terms, and with which of its parked items."""

import copy
import dataclasses
from dataclasses import dataclass, field
from typing import Any

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.hints import Advice
from ralph_server.core.base.text import listing, one_line
from ralph_server.core.rules import limits, verdict
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.run.kind import RunKind
from ralph_server.core.run.plan import Plan
from ralph_server.core.run.spend import exhausted
from ralph_server.core.settings.agent_ref import parse_agent
from ralph_server.core.settings.spec import RunSpec, overlay
from ralph_server.core.state.items import parked_items, reopened_items
from ralph_server.core.state.run import RunState
from ralph_server.core.view import log_lines, needs
from ralph_server.core.view.requests import ResumeParams
from ralph_server.host.storage import places
from ralph_server.host.taskfiles import task_file
from ralph_server.runner import secrets
from ralph_server.runner.authors import instructions
from ralph_server.service.frontend import Frontend
from ralph_server.service.input import corrections, item_names, resolve

_JUDGING = {"verify", "tolerate", "tolerateFailing", "oldFailures", "unprotect", "passEnv"}


@dataclass(frozen=True)
class ResumeTerms:
    """What a resume changes."""

    settings: dict[str, Any]
    item_checks: dict[str, str] | None = None
    plan: Plan | None = None
    """As its file reads now."""
    notes: list[str] = field(default_factory=list)
    layers: corrections.Layers = field(default_factory=dict)
    names_tokens: bool = False
    """The request gives a token cap."""
    detach: bool = False
    """The request asks for it, or else the settings do. How the run was started does not count."""


def require_agent(state: RunState) -> None:
    """Refuse a run that only judged a branch."""
    if state.kind is RunKind.VERIFY:
        message = "That run only judged a branch. It has no work to resume or undo."
        raise Refusal(message, Code.WRONG_STATE)


def require_resumable(state: RunState) -> None:
    """Refuse a run that had no agent."""
    require_agent(state)
    if (merge := state.started.merge) and state.branch.removed:
        raise Refusal(f"That merge is over. Resume run {merge.source} instead.", Code.WRONG_STATE)
    if state.kind is RunKind.APPLY:
        message = f"That run only applied run {state.started.applies}. Resume that one instead."
        raise Refusal(message, Code.WRONG_STATE)


def as_before(state: RunState) -> ResumeParams:
    """Return a resume that changes nothing. A run that was detached is detached again."""
    detach = {"detach": True} if state.detached else {}
    return ResumeParams.model_validate({"runId": state.run_id, **detach})


async def terms(frontend: Frontend, state: RunState, params: ResumeParams) -> ResumeTerms:
    """Return what a resume changes: the request's settings, and the user's edits since."""
    given = corrections.values_of(overlay(params.settings()))
    layers, corrected = await _corrected(frontend, state, given)
    settings = corrected | given
    if freed := settings.get("unprotect"):
        settings["unprotect"] = [resolve.anchored(glob, state.project) for glob in freed]
    for key in corrections.ADDED_TO:
        if given.get(key):
            known = (corrections.values_of(state.spec.to_json()) | corrected)[key]
            settings[key] = list(dict.fromkeys([*known, *settings[key]]))
    found = await _terms(frontend, state, corrections.as_spec(settings))
    names = [key for key in corrected if key not in given]
    notes = [f"Changed in the settings, and in force: {listing(names)}."] if names else []
    return dataclasses.replace(
        found,
        layers=layers,
        notes=[*notes, *found.notes],
        names_tokens="budget.outputTokens" in given,
        detach=bool(overlay(*layers.values(), given).get("detach")),
    )


async def _corrected(
    frontend: Frontend, state: RunState, given: corrections.Values
) -> tuple[corrections.Layers, corrections.Values]:
    """The layers of settings that are read again, and what the user has changed in them."""
    then, spec = secrets.as_given(state, state.layers), secrets.real_spec(state)
    if not then:
        return {}, {}
    is_users = instructions.is_users(state, state.project / places.WORKSPACE_FILE)
    found = await resolve.settings_layers(frontend, state.project, workspace_too=is_users)
    now = corrections.resumable_layers(frontend.who, *found)
    corrected = corrections.changed_since(then, now, spec)
    if state.kind is RunKind.DRAFT:  # Its only check is that the file reads as a plan.
        corrected.pop("verify.commands", None)
    agent = (corrected | given).get("agent", spec.agent)
    if corrected.get("baseUrl") and not corrections.is_endpoint_of(agent, then, now, spec):
        del corrected["baseUrl"]
    own = {who: layer for who, layer in then.items() if who != corrections.WORKSPACE}
    unaided = {k: v for k, v in corrections.changed_since(own, now, spec).items() if k in corrected}
    await _confirm(frontend, spec, corrected | given, unaided | given)
    return now, corrected


async def _confirm(
    frontend: Frontend, spec: RunSpec, values: corrections.Values, unaided: corrections.Values
) -> None:
    """`unaided` is what the resume would change if the workspace had no file of its own."""
    new, without = (spec.changed(corrections.as_spec(one)) for one in (values, unaided))
    concerns = resolve.concerns_of(new, without)
    # At a start the file may name an agent, but there it gives way to a flag.
    if new.agent != without.agent:
        concerns.append(f"{places.WORKSPACE_FILE} changes the agent to {parse_agent(new.agent)}")
    await resolve.confirm(frontend, resolve.Resolved(spec, None, concerns))


async def _terms(frontend: Frontend, state: RunState, settings: dict[str, Any]) -> ResumeTerms:
    if not state.spec.file:
        return ResumeTerms(settings)
    path = state.task_file
    try:
        task = await task_file.read(path, state.started.typed or "", plain=not state.is_plan)
    except Refusal as refusal:  # A plan's loop says so itself, or lets the agent mend it.
        notes = [] if state.is_plan else [f"{refusal} The task stays as it was."]
        return ResumeTerms(settings, notes=notes)
    if not state.is_plan:
        if task.objective == state.spec.objective or not task.objective.strip():
            return ResumeTerms(settings)
        notes = [f"{path.name} has changed, and is read again."]
        return ResumeTerms(settings | {"objective": task.objective}, notes=notes)
    # What the agent wrote into the plan stays unconfirmed.
    if task.plan is None or not instructions.is_users(state, path):
        return ResumeTerms(settings, plan=task.plan)
    checks = secrets.as_given(state, state.plan.checks)
    was, now = set(checks.values()), set((task.item_checks or {}).values())
    concerns = [f"{path.name} now runs `{check}`" for check in sorted(now - was)]
    # The user may have edited something else, so a check that is gone may be the agent's doing.
    concerns += [
        f"{path.name} no longer has `{check}` as the check of {one_line(item.title)}"
        for known, item in item_names.as_known(state, task.plan).items()
        if (check := checks.get(known)) not in (None, item.check)
    ]
    await resolve.confirm(frontend, resolve.Resolved(state.spec, None, concerns))
    notes = [f"{task.reading}.", *(f"Warning: {warning}" for warning in task.warnings)]
    if dropped := sorted(was - now):
        notes.append(f"No longer run: {listing(dropped)}.")
    return ResumeTerms(settings, task.item_checks, task.plan, notes)


def resumption(state: RunState, params: ResumeParams, given: ResumeTerms) -> ev.RunResumed:
    """Return the event that resumes a run, or refuse a resume that could do nothing."""
    ending = state.ending
    is_complete = ending is None or ending.state == "complete"
    asks_more = params.message or params.item or state.agent.undelivered
    if ending is None or (is_complete and not (asks_more or _has_open_item(state, given.plan))):
        message = "The run is complete. Resume with a message for a follow-up, or start a new goal."
        raise Refusal(message, Code.WRONG_STATE)
    after = copy.copy(state)
    before = secrets.real_spec(state)
    after.spec = spec = before.changed(given.settings)
    interrupted = limits.was_interrupted(state)
    if (cap := exhausted(spec.budget, state.spent())) and not interrupted:
        raise _refusal(verdict.out_of_budget(after, cap))
    # Other checks may pass the last round's work as it is.
    rejudged = given.settings.keys() & _JUDGING
    if not (limits.has_turns_on_resume(after) or interrupted or rejudged):
        raise _refusal(verdict.out_of_rounds(after))
    item = _addressed(state, params, given)
    fresh = params.fresh or state.worker != parse_agent(state.spec.changed(given.settings).agent)
    kept = state.work.conversation.id and not fresh and not state.is_plan
    how = ", in the same conversation" if kept else ", from the task and the memory"
    lines = [
        f"Resuming at round {state.round + 1}{'' if state.is_plan else how}.",
        *given.notes,
        *(line for line in _agents_and_checks(spec) if line not in _agents_and_checks(before)),
        f"Limits: {log_lines.describe_limits(spec)}.",
    ]
    return ev.RunResumed(
        max_turns=spec.max_turns,
        max_iterations=spec.max_iterations,
        budget=spec.budget,
        settings=given.settings,
        layers=given.layers,
        fresh=fresh,
        message="\n".join(lines),
        item_checks=given.item_checks,
        items=[item] if item else _taken_up(state, params, given),
        answers={item: params.message} if item and params.message else {},
    )


def _has_open_item(state: RunState, plan: Plan | None) -> bool:
    """As a complete plan has after an undo, or after an edit."""
    if reopened_items(state):
        return True
    if plan and state.spec.item:
        item = plan.find(state.spec.item)
        return bool(item and not item.done and item.id not in state.plan.skipped)
    return bool(plan and plan.next_item(state.plan.skipped))


def _addressed(state: RunState, params: ResumeParams, given: ResumeTerms) -> str | None:
    """The item that the resume is about, if it is about one."""
    items = item_names.as_known(state, given.plan) if given.plan else {}
    if params.item:
        typed = next((known for known, one in items.items() if one.id == params.item), params.item)
        item = item_names.item_of(state, typed, {known: one.title for known, one in items.items()})
    elif params.message and (asker := only_asker(state)):
        item = asker
    else:
        return None
    now, hint = items.get(item), None
    title = one_line(now.title if now else state.titles.get(item, item))
    is_done = now.done and item not in state.plan.doubt.ticked if now else item in state.plan.done
    if is_done:
        way_on = "For a follow-up, give only a message." if params.item else "Untick it first."
        why = f"is done. {way_on}"
    elif items and now is None:
        new = [one.id for known, one in items.items() if known not in state.plan.required]
        hint = Advice.NEW_ID(listing(new)) if new else None
        why = "is no longer in the plan." if new else "is no longer in the plan. Put it back first."
    elif state.spec.item not in (None, item):
        why = f"is no part of this run, which works on {state.spec.item} alone. Start another."
    else:
        return item
    closed = "" if params.item else " Its question is closed, so a resume needs no message."
    raise Refusal(f"item: {title} {why}{closed}", Code.WRONG_STATE, hint=hint)


def only_asker(state: RunState) -> str | None:
    """Return the item whose question is open. With several, the user must name one."""
    asking = [item for item, why in parked_items(state).items() if why.kind == "question"]
    item = state.work.item_id  # The run may have stopped at the question of the item in hand.
    asking += [item] if item and needs.question(state) else []
    if len(asking) > 1:
        raise Refusal("", hint=Advice.WHICH_QUESTION(listing(asking)))
    return next(iter(asking), None)


def _taken_up(state: RunState, params: ResumeParams, given: ResumeTerms) -> list[str]:
    """Asking again what the user has not answered is the last resort."""
    parked = state.plan.parked
    if not (parked and state.ending and state.ending.for_parked):
        return []
    retried = [item for item, why in parked.items() if why.kind in ("failing", "permission")]
    plan = None if state.spec.item else given.plan
    other_work = retried or (plan and plan.next_item({*parked, *state.plan.skipped}))
    return list(parked) if params.message or not (other_work or state.plan.settled) else retried


def _agents_and_checks(spec: RunSpec) -> list[str]:
    checks = "; ".join(spec.verify.commands) or "none"
    return [log_lines.describe_agents(spec), f"Checks: {checks}."]


def _refusal(limit: Ending) -> Refusal:
    """Return the refusal of a resume that would at once reach the same limit again."""
    return Refusal(limit.facts[0].text, Code.WRONG_STATE, hint=limit.facts[0].hint)
