"""The TOML files that configure a run. Each is read as a partial spec of the keys that it gives."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from ralph_server.core.base.text import one_line
from ralph_server.core.base.wire import FieldRefusal, validate
from ralph_server.core.settings.spec import GROUPS, SETTINGS, Settings, overlay
from ralph_server.host.settings import located_toml
from ralph_server.host.settings.located_toml import KeyPath
from ralph_server.host.taskfiles.source import Source, fold

_SPELLINGS = {tuple(map(fold, known)): known[-1] for p in SETTINGS for known in (p[:1], p)}
_SECRET = re.compile(r".*(?:key|secret|password|(?:auth|api|access)token)|token")
_SCALAR = re.compile(r"true|false|(?:0|[1-9][0-9]{0,8})(?:\.[0-9]+)?")
_ELSEWHERE = (
    "a workspace's file may not set this, as it could come with a cloned repository. "
    "Set it in your editor's user settings, in your own config.toml or with a flag."
)

SettingsReader = Callable[[Source], dict[str, Any]]
_LineKeysValue = tuple[int, KeyPath, Any]


def parse(read: SettingsReader, name: str, text: str) -> dict[str, Any]:
    """Return what a reader finds in a file's text. Raises FileProblem for the first fault."""
    source = Source(name, text)
    values = read(source)
    source.raise_first()
    return values


def read_user(source: Source) -> dict[str, Any]:
    """Return the settings in the user's own file, and report every fault to `source`."""
    return _validated(source, list(_settings(source)))


def read_workspace(source: Source) -> dict[str, Any]:
    """Like `read_user`, for a workspace's file. It may not choose what runs or where keys go."""
    allowed = []
    for line, path, value in _settings(source):
        if forbidden := _user_only(path, value):
            source.report(line, f"{forbidden}: {_ELSEWHERE}")
        else:
            allowed.append((line, path, value))
    return _validated(source, allowed)


def _user_only(path: KeyPath, value: Any) -> str | None:
    """What a workspace may not set here. An unknown key is left for validation to refuse."""
    if (setting := SETTINGS.get(path)) is None:
        return None
    if setting.workspace is None:
        return setting.key
    if setting.workspace.only_by_name and isinstance(value, dict | list):
        return f"{setting.key} as a command line"
    return None


def _settings(source: Source) -> Iterator[_LineKeysValue]:
    """Each value, with its line and its keys in camelCase."""
    source.require_config_size()
    data, lines = located_toml.parse(source)
    seen: dict[KeyPath, int] = {}
    for typed, path, value in _leaves(data):
        line = lines.get(typed) or lines.get(typed[:1], 1)
        cause = _mistake(path, value)
        if path in seen:
            cause = f"this is already given on line {seen[path]}. Keep one."
        seen.setdefault(path, line)
        if cause:
            source.report(line, f"{one_line('.'.join(typed), 60)}: {cause}")
        else:
            yield line, path, value


def _leaves(data: dict[str, Any]) -> Iterator[tuple[KeyPath, KeyPath, Any]]:
    for key, value in data.items():
        name = _spelled(key)
        if name in GROUPS and isinstance(value, dict):
            for inner, leaf in value.items():
                path: KeyPath = (name, _spelled(name, inner))
                yield (key, inner), path, _meant(path, leaf)
        else:
            path = ("verify", "commands") if name == "verify" else (name,)
            yield (key,), path, _meant(path, value)


def _spelled(*typed: str) -> str:
    """The last of the keys, as the spec spells it."""
    return _SPELLINGS.get(tuple(map(fold, typed)), typed[-1])


def _meant(path: KeyPath, value: Any) -> Any:
    if (setting := SETTINGS.get(path)) is None:
        return value
    if isinstance(value, str) and setting.is_list:
        return [value]
    scalar = setting.is_number or setting.is_switch
    if isinstance(value, str) and scalar and _SCALAR.fullmatch(value.lower()):
        value = json.loads(value.lower())
    # TOML has no null.
    return None if setting.null_is_a_value and value is False else value


def _mistake(path: KeyPath, value: Any) -> str | None:
    """The slips for which naming the nearest key would not help."""
    if _SECRET.fullmatch(fold(path[-1])) and path != ("budget", "token"):
        return "keys are never read from files. Set it in the environment, as in OPENAI_API_KEY."
    if path == ("budget",):
        return "should say what it limits: a [budget] table with hours, outputTokens or dollars."
    if path[0] == "budget" and fold(path[-1]) == "tokens":
        return 'is called outputTokens here, and is a count, like 500000 or "10m".'
    top = {fold(name) for name in Settings.model_fields}
    if len(path) > 1 and fold(path[1]) in top:
        return f"this is not part of [{path[0]}]. Move it above the first [table]."
    if path == ("budget", "outputTokens") and isinstance(value, float):
        return f'is a whole count. For millions, write "{value:g}m".'
    return None


def _validated(source: Source, settings: list[_LineKeysValue]) -> dict[str, Any]:
    """One value at a time, so that every fault is found and has its line."""
    good: dict[str, Any] = {}
    for line, path, value in sorted(settings, key=lambda setting: setting[0]):
        layer = {path[0]: {path[1]: value} if len(path) > 1 else value}
        # A plain overlay would let flow and executionMode replace, not contradict, each other.
        trial = good | overlay(good, layer)
        try:
            validate(Settings, trial)
        except FieldRefusal as error:
            source.report(line, str(error))
        else:
            good = trial
    return validate(Settings, good).model_dump(mode="json", exclude_unset=True)
