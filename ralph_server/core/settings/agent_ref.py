"""How a spec names an agent."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from ralph_server.core.base.wire import Input

BUILT_IN = ("openai", "anthropic", "ollama")
"""The backends that take an endpoint, and send it their provider's key."""
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
Argv = Annotated[list[str], Field(min_length=1)]


class CommandAgent(Input):
    """Any program: the prompt on stdin, the answer on stdout."""

    command: Argv


class AcpAgent(Input):
    """A program that speaks the Agent Client Protocol."""

    acp: Argv


def _shape(value: Any) -> Any:
    if isinstance(value, CommandAgent | AcpAgent) or (isinstance(value, str) and value.strip()):
        return value
    if isinstance(value, dict) and value.keys() in ({"command"}, {"acp"}):
        (argv,) = value.values()
        words = isinstance(argv, list) and all(isinstance(w, str) and "\0" not in w for w in argv)
        if words and argv and argv[0]:
            return value
    raise ValueError(
        'should be "backend[/model[:effort]]", {"command": ["program", ...]} '
        'or {"acp": ["program", ...]}.'
    )


AgentChoice = Annotated[str | CommandAgent | AcpAgent, BeforeValidator(_shape)]


@dataclass(frozen=True)
class AgentRef:
    """An agent's name in parts. `argv` is for a command or ACP program."""

    backend: str
    model: str | None = None
    effort: str | None = None
    argv: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.argv:
            return f"{self.backend} ({self.argv[0]})"
        model = f"/{self.model}" if self.model else ""
        return self.backend + model + (f":{self.effort}" if self.effort else "")


def parse_agent(choice: str | CommandAgent | AcpAgent) -> AgentRef:
    """Split `backend[/model[:effort]]`. Model names may hold slashes and colons of their own."""
    if isinstance(choice, CommandAgent):
        return AgentRef("command", argv=tuple(choice.command))
    if isinstance(choice, AcpAgent):
        return AgentRef("acp", argv=tuple(choice.acp))
    name, colon, effort = choice.strip().rpartition(":")
    if not colon or effort not in EFFORTS:
        name, effort = choice.strip(), ""
    backend, _, model = name.partition("/")
    return AgentRef(backend.lower(), model or None, effort or None)
