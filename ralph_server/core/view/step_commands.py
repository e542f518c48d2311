"""A step as the command that takes it in a terminal."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from ralph_server.core.base.text import inert
from ralph_server.core.settings.spec import SETTINGS
from ralph_server.core.view.step import Ask, Step

_FLAGS = {
    **{s.key: s.flags[0].names.split()[0] for s in SETTINGS.values() if s.flags},
    **{name: f"--{name}" for name in ("item", "message", "fresh", "file", "base", "workspace")},
    "agent.command": "--agent-command",
    "agent.acp": "--agent-acp",
    "prove": "--no-prove",
    "runId": "--run",
}
_BLANKS = {"verify.commands": "COMMAND", "baseUrl": "URL"}
_MESSAGES = {"answer": "ANSWER", "hint": "HINT"}


def sending(
    id: str, title: str, request: str, params: dict[str, Any], asks: Sequence[Ask] = ()
) -> Step:
    """A step whose request has the name of its command."""
    blanks = {**_BLANKS, "message": _MESSAGES.get(id, "MESSAGE")}
    # To run it again with the old checks or address would mend nothing.
    asked = {
        ask.field: ask.proposed
        if ask.proposed and ask.field not in _BLANKS
        else blanks.get(ask.field, "AGENT")
        for ask in asks
    }
    typed = command(request, params | asked)
    return Step(id=id, title=title, request=request, params=params, asks=[*asks], command=typed)


def command(verb: str, params: Mapping[str, Any]) -> str:
    """A switch may be among the params only with the value that its flag gives."""
    words = ["ralph-server", verb]
    for key, value in _flat(params).items():
        if isinstance(value, bool):
            words.append(_FLAGS[key])
            continue
        values = [shlex.join(value)] if key.startswith("agent.") else value
        for one in map(str, values if isinstance(values, list) else [values]):
            words.append(f"{_FLAGS[key]}{'=' if one.startswith('-') else ' '}{shlex.quote(one)}")
    return inert(" ".join(words))


def _flat(params: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in params.items():
        is_group = isinstance(value, dict)
        flat |= {f"{key}.{name}": v for name, v in value.items()} if is_group else {key: value}
    return flat
