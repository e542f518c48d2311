"""A conversation, in terms that no one API dictates."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """As the model wrote them, which need not be JSON."""
    cut_off: bool = False
    native: Json = field(default_factory=dict)
    """What the API wants to see again with this call."""

    def parsed(self) -> Json | None:
        try:
            value = json.loads(self.arguments.strip() or "{}", strict=False)
        except (ValueError, RecursionError):
            return None
        return value if isinstance(value, dict) else None


@dataclass(frozen=True)
class Prompt:
    text: str
    role: Literal["user"] = "user"


@dataclass(frozen=True)
class Answer:
    text: str
    calls: tuple[ToolCall, ...] = ()
    cut_off: bool = False
    native: Json = field(default_factory=dict)
    """What the API wants to see again with this answer, such as the model's thinking."""
    role: Literal["assistant"] = "assistant"


@dataclass(frozen=True)
class Result:
    call_id: str
    text: str
    failed: bool = False
    role: Literal["tool"] = "tool"


Message = Prompt | Answer | Result

# Several APIs turn down a conversation that holds an empty message.
BLANK = "(nothing)"


@dataclass(frozen=True)
class Offer:
    """A tool, as the model is told of it."""

    name: str
    description: str
    schema: Json


@dataclass(frozen=True)
class Question:
    """All that one model call is sent."""

    system: str
    messages: list[Message]
    tools: list[Offer]
