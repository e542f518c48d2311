"""Settings that the user has corrected since a run read them. A resume takes those up."""

from collections.abc import Mapping
from typing import Any

from ralph_server.core.base.wire import validate
from ralph_server.core.settings.agent_ref import BUILT_IN, parse_agent
from ralph_server.core.settings.spec import SETTINGS, RunSpec, Settings, overlay

Values = dict[str, Any]
"""Of settings that a resume takes, by keys such as `budget.hours`."""
Layers = dict[str, Values]
"""Weakest first: the user's file, the workspace's, and each editor's by its name."""
WORKSPACE = "workspace"
ADDED_TO = ("allow", "passEnv", "sandboxWrite", "unprotect")
"""Lists that a resume adds to, where it replaces any other value."""
_FILES = ("user", WORKSPACE)
_RESUMABLE = {setting.key: setting for setting in SETTINGS.values() if setting.on_resume}
# Their defaults depend on how the run was started, so the run keeps its own.
_NO_DEFAULT = ("agent", "maxTurns")


def resumable_layers(who: str, *layers: Mapping[str, Any] | None) -> Layers:
    """Return the resumable settings of the user, the workspace and the editor, by source. A layer
    that is None was not read."""
    named = zip((*_FILES, f"editor {who}"), layers, strict=True)
    return {name: _read(layer) for name, layer in named if layer is not None}


def changed_since(then: Layers, now: Layers, spec: RunSpec) -> Values:
    """Return the settings that the user has changed; None unsets one. An editor that is new to the
    run changes nothing, and one that is absent counts as it was."""
    order = sorted(then, key=lambda who: who in now and who not in _FILES)
    before = {key: value for who in order for key, value in then[who].items()}
    after = {key: value for who in order for key, value in now.get(who, then[who]).items()}
    written = {
        k for who in order for k, v in now.get(who, {}).items() if then[who].get(k, ...) != v
    }
    in_force, changed = values_of(spec.to_json()), {}
    for key, setting in _RESUMABLE.items():
        old, new = before.get(key, ...), after.get(key, ...)
        if old == new or (key in _NO_DEFAULT and key not in after):
            continue
        if key in ADDED_TO:
            was, is_now = before.get(key, []), after.get(key, [])
            kept = [one for one in in_force[key] if one in is_now or one not in was]
            changed[key] = kept + [one for one in is_now if one not in (*was, *kept)]
        elif key in written or in_force[key] == old:  # To take a setting out undoes no flag.
            changed[key] = after.get(key, setting.default)
    return changed


def is_endpoint_of(agent: Any, then: Layers, now: Layers, spec: RunSpec) -> bool:
    """Whether the settings' endpoint is meant for that agent, which would send its key there."""

    def backend(choice: Any) -> str | None:
        return parse_agent(choice).backend if isinstance(choice, str) else None

    had = spec.base_url and any(layer.get("baseUrl") == spec.base_url for layer in then.values())
    if had and backend(agent) == backend(spec.agent):
        return True
    named = backend({k: v for layer in now.values() for k, v in layer.items()}.get("agent"))
    return backend(agent) == (named if named in BUILT_IN else backend(spec.agent))


def values_of(spec: Mapping[str, Any]) -> Values:
    """Return the resumable settings that a partial spec gives."""
    found = {}
    for key, setting in _RESUMABLE.items():
        *group, name = setting.path
        if name in (table := spec.get(group[0], {}) if group else spec):
            found[key] = table[name]
    return found


def as_spec(values: Values) -> dict[str, Any]:
    """Return the settings as a partial spec."""
    spec: dict[str, Any] = {}
    for key, value in values.items():
        *group, name = _RESUMABLE[key].path
        (spec.setdefault(group[0], {}) if group else spec)[name] = value
    return spec


def _read(layer: Mapping[str, Any]) -> Values:
    """As a spec stores them: 1.5 for `90m`."""
    given = overlay(layer)
    if not given:
        return {}
    stored = values_of(validate(Settings, given).to_json())
    return {key: stored[key] for key in values_of(given)}
