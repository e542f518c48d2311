"""Something that the user can do next, worded once for every editor and the terminal."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import Field

from ralph_server.core.base.text import inert
from ralph_server.core.base.wire import Wire
from ralph_server.core.settings.spec import SETTINGS

_NAMED_AS_FLAGS = ("item", "message", "fresh", "file", "base", "workspace", "id", "resolve")
_FLAGS = {
    **{s.key: s.flags[0].names.split()[0] for s in SETTINGS.values() if s.flags},
    **{name: f"--{name}" for name in _NAMED_AS_FLAGS},
    "agent.command": "--agent-command",
    "agent.acp": "--agent-acp",
    "prove": "--no-prove",
    "runId": "--run",
    "answer": "--with",
}
_EDITOR_ONLY = ("clear",)
_BLANKS = {"verify.commands": "COMMAND", "baseUrl": "URL"}
_MESSAGES = {"answer": "ANSWER", "hint": "HINT"}


class Ask(Wire):
    """A value to get from the user before a step's request is sent."""

    field: str
    """Where it goes in the params. A dot leads into a group, as in `budget.dollars`."""
    prompt: str
    kind: Literal["text", "number", "checks", "agent", "agents"] = "text"
    """Send `text` and `agent` as a string, `number` as a number, and the others as lists of
    strings. `ralph/options` has checks and agents to offer."""
    proposed: list[str] = Field(default_factory=list)
    """What to fill in beforehand. Only `checks` and `agents` may have more than one."""


class Step(Wire):
    """Something that the user can do next."""

    id: str
    """Says which step it is. protocol/README.md lists them."""
    title: str
    """For a button or a menu."""
    request: str | None = None
    """The `ralph/*` request that takes it, such as "resume". null if the client takes it alone."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Whole, but for what `asks` adds."""
    asks: list[Ask] = Field(default_factory=list)
    command: str = ""
    """The same step in a terminal, if it has one there. Words in capitals are to fill in."""


def request_step(
    id: str, title: str, request: str, params: dict[str, Any], asks: Sequence[Ask] = ()
) -> Step:
    """Return a step that sends a request. Its command, if any, has the request's name."""
    blanks = {**_BLANKS, "message": _MESSAGES.get(id, "MESSAGE")}
    # To run it again with the old checks or address would mend nothing.
    asked = {
        ask.field: ask.proposed
        if ask.proposed and ask.field not in _BLANKS
        else blanks.get(ask.field, "AGENT")
        for ask in asks
    }
    typed = "" if request in _EDITOR_ONLY else command(request, params | asked)
    return Step(id=id, title=title, request=request, params=params, asks=[*asks], command=typed)


def command(verb: str, params: Mapping[str, Any]) -> str:
    """Return the terminal's command. A switch in the params must have its flag's value."""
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
