"""Why a request is turned down."""

from enum import IntEnum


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


class Refusal(Exception):
    """A request that cannot be served. The message names the cause and the fix."""

    def __init__(self, message: str, code: Code = Code.INVALID_PARAMS) -> None:
        super().__init__(message)
        self.code = code


class FileProblem(Refusal):
    """A fault at a known place in one of the user's files. `line` counts from 1."""

    def __init__(self, name: str, line: int, cause: str) -> None:
        super().__init__(f"{name}:{line}: {cause}", Code.BAD_FILE)
        self.line = line
        self.cause = cause
