"""A conversation on disk: one JSON line for each message, only ever appended to."""

import contextlib
import dataclasses
import functools
import json
import os
import re
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from ralph_server.agents.builtin.messages import Message, ModelAnswer, Result
from ralph_server.core.agent.ports import SessionContext, Trouble

KEPT = 4
"""How many conversations of the worker's, and of the reviewer's, stay on disk."""
_ID = re.compile(r"(work|review)-[0-9a-f]{32}")
_INTERRUPTED = (
    "The session was interrupted before this call returned. It may have run in full, in part "
    "or not at all, so look before you repeat it."
)


class Transcript:
    """The messages so far, and the open file that stores them."""

    def __init__(self, context: SessionContext, redact: Callable[[str], str]) -> None:
        """Reopen the conversation that the context names, or else begin a new one."""
        folder = context.folder / "conversations"
        self.id = context.conversation or _begin(folder, "review" if context.read_only else "work")
        self._redact = redact
        try:
            if not _ID.fullmatch(self.id):
                raise ValueError(self.id)
            self._load(folder / f"{self.id}.jsonl")
        except (OSError, ValueError) as error:
            raise Trouble(
                "conversation_lost", "The stored conversation is missing or damaged."
            ) from error

    def _load(self, path: Path) -> None:
        data = path.read_bytes()
        whole = data[: data.rfind(b"\n") + 1]
        self.messages = [_reader().validate_python(json.loads(line)) for line in whole.splitlines()]
        self.size = len(whole)
        # A crash can leave half a line, which would spoil the next one.
        os.truncate(path, self.size)
        self._file = path.open("ab")
        for call_id in _unanswered(self.messages):
            self.add(Result(call_id, _INTERRUPTED, failed=True))

    def add(self, message: Message) -> None:
        """Store a message, masked. The model is sent that too, so reopening keeps its cache."""
        given = dataclasses.asdict(message)
        record = self._masked(given)
        if isinstance(message, ModelAnswer) and record != given:
            record["framing"] = None
        line = json.dumps(record).encode() + b"\n"
        self._file.write(line)
        self._file.flush()
        self.size += len(line)
        self.messages.append(_reader().validate_python(record))

    def close(self) -> None:
        """Close the file."""
        with contextlib.suppress(OSError):  # `add` has already reported a full disk.
            self._file.close()

    def _masked(self, value: Any) -> Any:
        if isinstance(value, str):
            # Half of a surrogate pair is not valid in any API's JSON.
            return self._redact(value.encode(errors="replace").decode())
        if isinstance(value, dict):
            return {name: self._masked(inner) for name, inner in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(self._masked(inner) for inner in value)
        return value


def _begin(folder: Path, kind: str) -> str:
    """Store an empty conversation in place of the oldest, and return its id."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with contextlib.suppress(OSError):
        earlier = sorted(folder.glob(f"{kind}-*.jsonl"), key=lambda p: -p.stat().st_mtime_ns)
        for stale in earlier[KEPT - 1 :]:
            stale.unlink()
    path = folder / f"{kind}-{uuid.uuid4().hex}.jsonl"
    path.touch(mode=0o600, exist_ok=False)
    return path.stem


@functools.cache
def _reader() -> TypeAdapter[Message]:
    return TypeAdapter(Message)


def _unanswered(messages: list[Message]) -> list[str]:
    waiting: list[str] = []
    for message in messages:
        if isinstance(message, ModelAnswer):
            waiting = [call.id for call in message.calls]
        elif isinstance(message, Result):
            waiting.remove(message.call_id)
    return waiting
