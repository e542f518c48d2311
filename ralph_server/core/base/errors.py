"""Why a request is turned down."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from ralph_server.core.base.hints import Fact, Hint


class Code(IntEnum):
    """Stable JSON-RPC error codes; protocol/README.md documents them."""

    INVALID_PARAMS = -32602
    BUSY = 1001
    NO_RUN = 1002
    WRONG_STATE = 1003
    AGENT_UNAVAILABLE = 1004
    NO_WORKSPACE = 1005
    UNTRUSTED = 1006
    BAD_FILE = 1007
    STORAGE = 1008
    NEWER_FORMAT = 1009
    NO_SNAPSHOTS = 1010
    NO_SANDBOX = 1011


@dataclass(frozen=True)
class Mend:
    """Where a refusal's cause can be mended, so that an editor can lead there."""

    setting: str | None = None
    in_settings: bool = False
    key: str | None = None
    retry: tuple[str, dict[str, Any]] | None = None
    """A button's title, and the params with which the same request may succeed."""


IN_PLACE = Mend(retry=("Work in Place", {"worktree": False, "commit": False}))
IN_WORKTREE = Mend(retry=("Start in a Worktree", {"worktree": True}))


class Refusal(Exception):
    """A request that cannot be served. The message names the cause, and it or the hint the fix.

    As a string it has a terminal's words.
    """

    def __init__(
        self,
        message: str,
        code: Code = Code.INVALID_PARAMS,
        mend: Mend | None = None,
        hint: Hint | None = None,
    ) -> None:
        self.fact = Fact(message, hint)
        super().__init__(self.fact.worded("terminal"))
        self.code = code
        self.mend = mend or Mend("agent" if code == Code.AGENT_UNAVAILABLE else None)


class FileProblem(Refusal):
    """A fault at a known place in one of the user's files. `line` counts from 1."""

    def __init__(self, name: str, line: int, cause: str, hint: Hint | None = None) -> None:
        super().__init__(f"{name}:{line}: {cause}", Code.BAD_FILE, hint=hint)
        self.name = name
        self.line = line
        self.cause = Fact(cause, hint).worded("terminal")
