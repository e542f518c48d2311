"""A run's secrets: what masks them, and what its journal and its diffs become."""

import functools
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import BaseModel

from ralph_server.core.base.hints import Fact, Hint
from ralph_server.core.results.changes import FileDiff
from ralph_server.core.run import events as ev
from ralph_server.core.settings.spec import RunSpec
from ralph_server.core.state.run import RunState
from ralph_server.host.secrets import commands, committed, env_files
from ralph_server.host.secrets.masking import MASK
from ralph_server.host.secrets.redactor import Redactor
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.storage import run_folders

Recorded = TypeVar("Recorded", bound=ev.Event)
Stored = TypeVar("Stored")
# Fields that name files, snapshots and items. Masked, they would name something else.
_NAMES = frozenset(
    """committed emptied history ignored mixed replaced trees
    after back before blobs branch changes commit conversation done drafts file files head id
    item items job kept_on key ledger parent paths renamed starting_tree store traits tree unkept
    users vanished workdir workspace""".split()  # noqa: SIM905
)
_OF_JOBS = ev.JobStarted | ev.JobEnded | ev.LandingStarted


def redactor_of(state: RunState, redact: Redactor | None = None) -> Redactor:
    """Return what masks a run's secrets. `redact` is what has masked its first event, if at hand.

    Dummies are looked for in the commit that the run began on, as the agent can make later ones.
    """

    def held(texts: Collection[bytes]) -> set[bytes]:
        first = state.files.first_commit
        commit = state.started.base or ("HEAD" if first is None else first)
        return committed.held(state.project, commit, texts)

    if redact is None:
        redact = Redactor((), (state.workdir, state.project))
        redact.commands = commands.load(run_folders.of(state.project, state.run_id))
        redact.add_passwords_in(redact.commands.values())
    redact.held = held
    return redact


def redactor_for_start(started: ev.RunStarted, key: str | None) -> Redactor:
    """Return what masks a new run's first event.

    A command that is masked already comes from an earlier run, as for an apply or a drafted plan.
    """
    project = started.spec.project
    held = functools.partial(committed.held, project, started.base or "HEAD")
    redact = Redactor([key], (started.works_in, project), held)
    if masked := [command for command in _commands_in(started) if MASK in command]:
        source = run_folders.of(project, started.applies or "")
        earlier = commands.load(source) if started.applies else commands.of_runs_in(source)
        redact.commands = {command: earlier[command] for command in masked if command in earlier}
        redact.add_passwords_in(redact.commands.values())
    keep_commands(started, redact)
    return redact


def keep_commands(event: ev.RunStarted | ev.RunResumed, redact: Redactor) -> bool:
    """Learn the passwords in an event's commands. Return whether a new command holds a secret."""
    given = _commands_in(event)
    redact.add_passwords_in(given)
    layers = (_settings_in(event), *event.layers.values())
    keys = ("agent", "reviewer", "fallback", "race", "baseUrl")
    agents = [layer.get(key) for layer in layers for key in keys]
    return redact.keep([*given, *_strings_in(agents)])


def _settings_in(event: ev.RunStarted | ev.RunResumed) -> dict[str, Any]:
    return event.spec.to_json() if isinstance(event, ev.RunStarted) else event.settings


def _commands_in(event: ev.RunStarted | ev.RunResumed) -> list[str]:
    settings = _settings_in(event)
    found = [event.item_checks, settings.get("verify", {}).get("commands")]
    found += [event.plan_checks] if isinstance(event, ev.RunStarted) else []
    for layer in (settings, *event.layers.values()):
        found += [layer.get(key) for key in ("verify.commands", "setup", "notify", "allow")]
    return _strings_in(found)


def _strings_in(value: object) -> list[str]:
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [text for part in parts for text in _strings_in(part)]
    return [value] if isinstance(value, str) else []


def mask_event(event: Recorded, redact: Redactor, in_use: Collection[str] = ()) -> Recorded:
    """Return an event without secrets. The commands `in_use` stay as they are stored already,
    since results are matched to checks by them. So do those of an item that starts."""
    if not redact.has_secrets():
        return event
    in_use = event.commands if isinstance(event, ev.ItemStarted) else in_use
    kept = {real: masked for masked, real in redact.commands.items()}

    def mask(value: Any) -> Any:
        if isinstance(value, str):
            return value if value in in_use else kept.get(value) or redact.mask(value)
        if isinstance(value, BaseModel):
            names = _NAMES | {"name"} if isinstance(value, _OF_JOBS) else _NAMES
            return value.model_copy(update={k: mask(v) for k, v in value if k not in names})
        if isinstance(value, Fact | Hint):
            return type(value)(*map(mask, vars(value).values()))
        if isinstance(value, dict):
            return {key: mask(inner) for key, inner in value.items()}
        return type(value)(map(mask, value)) if type(value) in (list, tuple) else value

    return cast(Recorded, mask(event))


def as_given(state: RunState, stored: Stored) -> Stored:
    """Return a run's stored settings with their real commands, to compare them with new ones."""
    kept = commands.load(run_folders.of(state.project, state.run_id))

    def restore(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: restore(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [restore(inner) for inner in value]
        return kept.get(value, value) if isinstance(value, str) else value

    return cast(Stored, restore(stored)) if kept else stored


def real_spec(state: RunState) -> RunSpec:
    """Return a run's spec with its real commands."""
    return RunSpec.model_validate(as_given(state, state.spec.to_json()))


def watch_ignored_files(redact: Redactor, store: SnapshotStore) -> None:
    """Also mask what the user's ignored env files hold, and what they held before any round."""
    for name, version in store.withheld.users_versions():
        if env_files.is_env_file(name):
            copy = store.ignored_copies.place_of(name, version.entry)
            redact.watch([Path(store.workdir, name), copy])


def redactor_for_diffs(
    state: RunState, store: SnapshotStore, diffs: Sequence[FileDiff]
) -> Redactor:
    """Return what masks a run's diffs. By now, a round may have moved or emptied an env file."""
    redact = redactor_of(state)
    watch_ignored_files(redact, store)
    for diff in diffs:
        if env_files.is_env_file(diff.path):
            redact.add(
                env_files.secrets_in(diff.before or "") + env_files.secrets_in(diff.after or "")
            )
    redact.refresh()
    return redact


def mask_diffs(state: RunState, store: SnapshotStore, diffs: Sequence[FileDiff]) -> list[FileDiff]:
    """Return diffs without secrets. Every line keeps its number."""
    redact = redactor_for_diffs(state, store, diffs)

    def mask(diff: FileDiff) -> FileDiff:
        texts = {"before": diff.before, "after": diff.after, "patch": diff.patch}
        return diff.model_copy(update={k: text and redact.mask(text) for k, text in texts.items()})

    return [mask(diff) for diff in diffs]
