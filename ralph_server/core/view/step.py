"""Something that the user can do next, worded once for every editor and the terminal."""

from typing import Any, Literal

from pydantic import Field

from ralph_server.core.base.wire import Wire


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
