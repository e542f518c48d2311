"""From a request, settings and files to the frozen spec of a run."""

import itertools
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ralph_server.agents import registry
from ralph_server.core.base.errors import IN_WORKTREE, Code, Mend, Refusal
from ralph_server.core.base.hints import Advice
from ralph_server.core.base.text import listing, spelled_out
from ralph_server.core.base.wire import FieldRefusal, nearest, validate
from ralph_server.core.run import events as ev
from ralph_server.core.run.plan import Item, Plan
from ralph_server.core.settings.spec import SETTINGS, RunSpec, Settings, Spec, overlay, setting_at
from ralph_server.host.settings import budget_yaml, config_files, trust
from ralph_server.host.storage import places
from ralph_server.host.taskfiles import task_file
from ralph_server.host.taskfiles.file_text import read_text
from ralph_server.host.taskfiles.task_file import TaskFile
from ralph_server.host.threads import computed
from ralph_server.service.frontend import Frontend
from ralph_server.service.input import corrections
from ralph_server.service.input.flags import BUDGET_FILE

ALLOW = "Allow"
IN_PLACE = {"worktree": False, "commit": False, "jobs": 1, "attempts": 1, "race": []}
"""For runs that are about the workspace itself, whatever the user's settings say."""
_ABOUT_OLD_FAILURES = {"tolerate", "tolerate_failing", "old_failures"}


@dataclass(frozen=True)
class Resolved:
    """A request to start, with the settings and the task file read in."""

    spec: RunSpec
    item_checks: dict[str, str] | None
    """Not None for a plan."""
    concerns: list[str]
    """What the workspace's own files would have the run do, which needs the user's word."""
    reading: str = ""
    """How the task file was read. Empty if there is none."""
    warnings: tuple[str, ...] = ()
    typed: str | None = None
    """With a task file: the objective that was given beside it."""
    layers: dict[str, dict[str, Any]] = field(default_factory=dict)
    """As in `RunStarted`, like the rest."""
    drafts: str | None = None
    plan_checks: list[str] = field(default_factory=list)
    title: str = ""
    """Where the objective's first line would not do."""
    names_tokens: bool = False
    """The token cap was given, and is not only the default."""
    names_checks: bool = False
    """The checks were given, if only as an empty list."""
    names_old_failures: bool = False
    """What to tolerate was given, if only as nothing."""


def workspace_of(frontend: Frontend, given: str | None) -> Path:
    """Return the folder that a request names, or else the front end's own."""
    default = frontend.default_workspace()
    if given and not given.startswith(("file:", "~")):
        given = os.path.join(default, given)
    return places.workspace_path(given or default)


def with_budget_file(fields: Mapping[str, Any], base: Path) -> dict[str, Any]:
    """Replace `-c PATH` by the caps that the file gives; budget flags win over it."""
    rest = dict(fields)
    if (name := rest.pop(BUDGET_FILE, None)) is None:
        return rest
    caps = config_files.parse(budget_yaml.read, name, read_text(base / os.path.expanduser(name)))
    return overlay({"budget": caps}, rest)


async def settings_layers(
    frontend: Frontend, workspace: Path, *, workspace_too: bool = True
) -> list[dict[str, Any] | None]:
    """The user's config file, the workspace's and the editor's settings: weakest first.
    None stands for one that was not read."""
    answer = await frontend.settings(workspace)
    editor = overlay(answer or {})
    try:
        validate(Settings, editor)
    except FieldRefusal as refusal:
        mend = Mend(setting_at(refusal.path), in_settings=True)
        raise Refusal(f"In the editor's settings, {refusal}", mend=mend) from None
    user, project = places.user_config(), workspace / places.WORKSPACE_FILE
    return [
        _settings_in(user, str(user), config_files.read_user),
        _settings_in(project, project.name, config_files.read_workspace) if workspace_too else None,
        None if answer is None else editor,
    ]


def _settings_in(file: Path, name: str, read: config_files.SettingsReader) -> dict[str, Any]:
    return config_files.parse(read, name, read_text(file)) if file.exists() else {}


def _at_once(spec: Spec, request: Mapping[str, Any], *, is_plan: bool) -> dict[str, Any]:
    """Return how jobs and attempts apply to a task. A setting for the other kind is passed over."""
    if is_plan and ((request.get("attempts") or 1) != 1 or request.get("race")):
        raise Refusal("attempts: tries race at one goal, and this is a plan.", hint=Advice.JOBS())
    if not is_plan and (request.get("jobs") or 1) != 1:
        raise Refusal("jobs: there is no plan to take items from.", hint=Advice.GIVE_PLAN())
    terms: dict[str, Any] = {"attempts": 1, "race": []} if is_plan else {}
    terms |= {"jobs": 1} if spec.item or not is_plan else {}
    if not spec.model_copy(update=terms).has_jobs:
        return terms | ({"worktree": True} if request.get("jobs") and is_plan else {})
    if spec.tests_first and not spec.approve_tests:
        message = "testsFirst: several agents at once cannot each pause for their tests."
        raise Refusal(message, hint=Advice.APPROVE_UNASKED())
    return terms | {"worktree": True}


async def resolve(frontend: Frontend, request: Mapping[str, Any], default_turns: int) -> Resolved:
    """Lay a request over the settings, read its task file, and validate the whole."""
    workspace = workspace_of(frontend, (await computed(_checked, request)).workspace)
    places.require_folder(workspace)
    layers = await settings_layers(frontend, workspace)
    user, project, editor = (layer or {} for layer in layers)
    defaults = {"maxTurns": default_turns}
    spec = _laid_over(overlay(defaults, user, project, editor), request)
    unaided = _laid_over(overlay(defaults, user, editor), request) if project else spec
    concerns = concerns_of(spec, unaided)
    update: dict[str, Any] = {"workspace": str(workspace)}
    for name in ("protect", "unprotect"):
        update[name] = [anchored(glob, workspace) for glob in getattr(spec, name)]
    task = TaskFile(spec.objective)
    if spec.file:
        given = places.from_uri(spec.file) if spec.file.startswith("file:") else Path(spec.file)
        path = Path(os.path.abspath(workspace / os.path.expanduser(given)))
        task = await task_file.read(path, spec.objective, plain=bool(spec.plain))
        if task.plan:
            checks = {item.check for item in task.plan.items if item.check}
            concerns += [f"{path.name} runs `{check}`" for check in checks]
            only = item_named(task.plan, spec.item, path.name) if spec.item else None
            _require_work(task.plan, only, path.name)
            update["item"] = only and only.id
        update |= {"file": str(path), "objective": task.objective}
    if spec.item and task.plan is None:
        raise Refusal("item: there is no plan to take it from.", hint=Advice.GIVE_PLAN())
    if not task.objective.strip():
        what = f"{spec.file} is empty" if spec.file else "none was given"
        raise Refusal(f"objective: {what}. Say what the agent should achieve.")
    update |= _at_once(spec, request, is_plan=task.plan is not None)
    if spec.worktree or update.get("worktree"):
        update["commit"] = True
    elif request.get("setup"):
        raise Refusal(
            "setup: it prepares a worktree.", hint=Advice.ADD_WORKTREE(), mend=IN_WORKTREE
        )
    if spec.branch and not update.get("commit"):
        update |= {"branch": None} if request.get("commit") is False else {"commit": True}
    update["agent"] = spec.agent or registry.default_agent()
    resolved = RunSpec.of(validate(Spec, spec.to_json() | update))
    return Resolved(
        resolved,
        task.item_checks,
        sorted(concerns),
        task.reading,
        task.warnings,
        spec.objective if spec.file else None,
        corrections.resumable_layers(frontend.who, *layers),
        title="" if spec.objective else task.title,
        names_tokens="output_tokens" in spec.budget.model_fields_set,
        names_checks="commands" in spec.verify.model_fields_set,
        names_old_failures=bool(_ABOUT_OLD_FAILURES & spec.model_fields_set),
    )


def _laid_over(settings: Mapping[str, Any], request: Mapping[str, Any]) -> Spec:
    merged = overlay(settings, request)
    if request.get("oneTest"):
        checks = (layer.get("verify", {}).get("commands", []) for layer in (merged, settings))
        commands = list(dict.fromkeys(itertools.chain(*checks)))
        merged = overlay(merged, {"verify": {"commands": commands}})
    return validate(Spec, merged)


def unconfirmed(resolved: Resolved) -> str:
    """Return what the workspace's own files ask for, unless the user has confirmed it."""
    workspace = resolved.spec.project
    foreign = (what for what in resolved.concerns if not trust.is_own(workspace, what))
    concerns = "; ".join(map(spelled_out, foreign))
    return "" if not concerns or trust.is_confirmed(workspace, concerns) else concerns


async def confirm(frontend: Frontend, resolved: Resolved) -> None:
    """Ask the user, once, about what the workspace's own files would run. Refuse without a yes."""
    workspace = resolved.spec.project
    if not (concerns := unconfirmed(resolved)):
        return
    question = f"{concerns}. Allow this in {workspace.name}?"
    if await frontend.choose(question, [ALLOW, "Cancel"], "Allow this?") != ALLOW:
        raise Refusal(f"Not confirmed: {concerns}.", Code.UNTRUSTED, hint=Advice.CONFIRM())
    trust.remember(workspace, concerns)


def anchored(glob: str, workspace: Path) -> str:
    """An absolute path into the workspace, as the glob that means it."""
    path = Path(os.path.expanduser(glob))
    real = places.real_entry(path)
    if not (path.is_absolute() and real.is_relative_to(workspace)):
        return glob
    return f"/{real.relative_to(workspace).as_posix()}" if real != workspace else "*"


def item_named(plan: Plan, typed: str, name: str) -> Item:
    """The one item of the file `name` that the user means by `--item`."""
    found = plan.named(typed)
    if not found:
        hint = nearest(typed, [item.id for item in plan.items][:50])
        raise Refusal(f"item: {name} has no item {typed[:60]!r}. {hint}")
    if len(found) > 1:
        ids = listing([item.id for item in found])
        raise Refusal(f"item: {typed[:60]!r} fits several items of {name}. Give one of: {ids}.")
    return found[0]


def _checked(request: Mapping[str, Any]) -> Spec:
    """The first request also builds the validators that a start needs, which takes a while."""
    for model in (Settings, RunSpec, ev.RunStarted):
        model.model_rebuild()
    return validate(Spec, overlay(request))


def _require_work(plan: Plan, only: Item | None, name: str) -> None:
    if only:
        if only.done:
            raise Refusal(f"item: {only.title} is already ticked in {name}.", Code.WRONG_STATE)
    elif plan.next_item() is None:
        done, total = sum(item.done for item in plan.required), len(plan.required)
        problem = f"{name}: {done} of {total} done, and no item is open to work on. Add one, or"
        raise Refusal(
            "\n".join([*plan.warnings, problem]),
            Code.WRONG_STATE,
            Mend(retry=("Use It as a Prompt", {"plain": True})),
            Advice.AS_PROMPT(),
        )


def concerns_of(spec: Settings | RunSpec, unaided: Settings | RunSpec) -> list[str]:
    """What is in force only because the workspace's file says so, and could cost the user."""
    found = (what for setting in SETTINGS.values() for what in setting.concerns(spec, unaided))
    return [f"{places.WORKSPACE_FILE} {what}" for what in found]
