"""Bounded memory for unbounded output."""

import re
from collections import deque
from collections.abc import Sequence

_NOTABLE_BYTES = 32 * 1024
_COLOUR = re.compile(rb"\x1b\[[0-9;]{0,20}m")


class Capture:
    """Keeps the first and the last `limit / 2` bytes of a stream, and from between them the first
    lines that hold one of `words`, in any case."""

    def __init__(self, limit: int = 256 * 1024, words: Sequence[str] = ()) -> None:
        self._words = [word.encode() for word in words]
        self._notable = bytearray()
        self._half = limit // 2
        self._head = bytearray()
        self._tail: deque[bytes] = deque()
        self._tail_size = 0
        self.total = 0

    @property
    def is_cut(self) -> bool:
        """Whether the middle of the stream was dropped."""
        return self.total > 2 * self._half

    def feed(self, chunk: bytes) -> None:
        """Take the stream's next bytes."""
        self.total += len(chunk)
        room = self._half - len(self._head)
        self._head += chunk[:room]
        if rest := chunk[room:]:
            self._tail.append(rest)
            self._tail_size += len(rest)
            while self._tail_size - len(self._tail[0]) >= self._half:
                dropped = self._tail.popleft()
                self._tail_size -= len(dropped)
                if len(self._notable) < _NOTABLE_BYTES:
                    self._notable += self._notable_in(dropped)

    def text(self) -> str:
        """Return what was kept, with a line that says how much was cut."""
        rest = b"".join(self._tail.copy())
        tail = rest[-self._half :]
        cut = self.total - len(self._head) - len(tail)
        gap = f"\n[... {cut} bytes cut ...]\n".encode() if cut else b""
        if notable := self._notable + self._notable_in(rest[: -self._half]):
            gap += notable[:_NOTABLE_BYTES] + b"[... cut ...]\n"
        return (self._head + gap + tail).decode(errors="replace")

    def _notable_in(self, data: bytes) -> bytes:
        lower = data.lower() if self._words else b""
        words = [word for word in self._words if word in lower]
        lines = data.split(b"\n") if words else []
        return b"".join(x[:600] + b"\n" for x in lines if any(w in x.lower() for w in words))


class LineFilter:
    """Keeps the lines of a stream that a pattern finds, wherever in the stream they are."""

    _LINE_BYTES = 2_000

    def __init__(self, pattern: str, limit: int) -> None:
        """The pattern sees each line with the line break before it, and without colours."""
        self._search = re.compile(pattern.encode()).search
        self._room = limit
        self._rest = b"\n"
        self.lines: list[str] = []

    @property
    def is_full(self) -> bool:
        """Whether the limit is reached, so that later lines are dropped."""
        return self._room < 0

    def feed(self, chunk: bytes) -> None:
        """Take the stream's next bytes. An empty chunk ends it."""
        text, ending, rest = (self._rest + (chunk or b"\n")).rpartition(b"\n")
        self._rest = ending + rest[: self._LINE_BYTES]
        text, at = _COLOUR.sub(b"", text) + b"\n", 0
        while not self.is_full and (match := self._search(text, at)):
            start = text.rfind(b"\n", 0, match.start() + 1) + 1
            at = text.find(b"\n", start)
            if at < 0:
                break
            line = text[start:at][: self._LINE_BYTES]
            self._room -= len(line) + 1
            self.lines.append(line.decode(errors="replace").rstrip())
