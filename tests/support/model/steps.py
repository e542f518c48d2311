"""What a scripted model can answer."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Say:
    """Text, and perhaps one tool call."""

    text: str = ""
    tool: str | None = None
    arguments: Mapping[str, Any] | str = field(default_factory=dict)
    """A string is sent as it is, valid JSON or not."""
    namespace: str | None = None
    """The tool's namespace, in the Responses API."""
    input_tokens: int = 100
    output_tokens: int = 10
    cut_off: bool = False
    """End as a model does when it reaches its length limit."""
    drop_after: int | None = None
    """Hang up after this many events."""
    thinking: str | None = None
    """Sent as the request's model would send it, with a signature where it has one."""
    stopped_by: Literal["refusal", "content_filter"] | None = None
    """With a refusal, the text is its explanation."""


@dataclass(frozen=True)
class Fail:
    """An HTTP error."""

    status: int
    message: str = "scripted failure"
    type: str = "api_error"
    code: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    more: Mapping[str, Any] = field(default_factory=dict)
    """Further fields of the error object."""


@dataclass(frozen=True)
class Hold:
    """Set `reached`, and answer only once `release` is set."""

    then: Say | Fail = field(default_factory=Say)
    reached: threading.Event = field(default_factory=threading.Event)
    release: threading.Event = field(default_factory=threading.Event)


Step = Say | Fail | Hold


def use(tool: str, /, **arguments: Any) -> Say:
    """Return the step that calls a tool."""
    return Say(tool=tool, arguments=arguments)


def claim(text: str = "Done.") -> Say:
    """Return the step that says the task is complete."""
    return Say(f"{text}\n<promise>COMPLETE</promise>")
