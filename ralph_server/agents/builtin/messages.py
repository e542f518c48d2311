"""A conversation, in terms that no one API dictates."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    """The model's request to use a tool."""

    id: str
    name: str
    arguments: str
    """As the model wrote them, which need not be JSON."""
    cut_off: bool = False
    native: Json = field(default_factory=dict)
    """What the API wants to see again with this call."""

    def parsed(self) -> Json | None:
        """Return the arguments, or None if they are no JSON object."""
        try:
            value = json.loads(self.arguments.strip() or "{}", strict=False)
        except (ValueError, RecursionError):
            return None
        return value if isinstance(value, dict) else None

    def valid_arguments(self) -> str:
        """Return the arguments as JSON. Servers fail on broken ones in the history."""
        return json.dumps(self.parsed() or {}, ensure_ascii=False)


@dataclass(frozen=True)
class Prompt:
    """A message from the user, or from the agent itself."""

    text: str
    role: Literal["user"] = "user"


@dataclass(frozen=True)
class ModelAnswer:
    """A message from the model."""

    text: str
    calls: tuple[ToolCall, ...] = ()
    cut_off: bool = False
    native: Json = field(default_factory=dict)
    """What the API wants to see again with this answer, such as the model's thinking."""
    role: Literal["assistant"] = "assistant"
    framing: str | None = None
    """The `Query.framing` that it answered. None if it has been changed since."""


@dataclass(frozen=True)
class Result:
    """What a tool call gave."""

    call_id: str
    text: str
    failed: bool = False
    role: Literal["tool"] = "tool"
    seen: dict[str, str] = field(default_factory=dict)
    """What the call added to `Workspace.seen`, so that a reopened conversation still knows it."""


Message = Prompt | ModelAnswer | Result


@dataclass(frozen=True)
class Offer:
    """A tool, as the model is told of it."""

    name: str
    description: str
    schema: Json

    def as_function(self) -> Json:
        """Return the tool in the form that OpenAI and Ollama take."""
        return {"name": self.name, "description": self.description, "parameters": self.schema}


@dataclass(frozen=True)
class Query:
    """All that one model call is sent."""

    system: str
    messages: list[Message]
    tools: list[Offer]
    conversation: str

    @property
    def framing(self) -> str:
        """A digest of all that comes before the messages."""
        return hashlib.sha256(ascii((self.system, self.tools)).encode()).hexdigest()[:16]

    @property
    def signed_from(self) -> int:
        """The first message whose thinking may go back to Claude.

        Claude's thinking is signed together with all that came before it. So after a change, such
        as an edit of AGENTS.md or a masked key, the thinking up to that point is left out for good.
        """
        framing = self.framing
        stale = (
            place + 1
            for place, message in enumerate(self.messages)
            if isinstance(message, ModelAnswer) and message.framing != framing
        )
        return max(stale, default=0)
