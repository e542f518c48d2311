"""Bounded memory for unbounded output."""

from collections import deque


class Capture:
    """Keeps the first and the last `limit / 2` bytes of a stream."""

    def __init__(self, limit: int = 256 * 1024) -> None:
        self._half = limit // 2
        self._head = bytearray()
        self._tail: deque[bytes] = deque()
        self._tail_size = 0
        self.total = 0

    def feed(self, chunk: bytes) -> None:
        self.total += len(chunk)
        room = self._half - len(self._head)
        self._head += chunk[:room]
        if rest := chunk[room:]:
            self._tail.append(rest)
            self._tail_size += len(rest)
            while self._tail_size - len(self._tail[0]) >= self._half:
                self._tail_size -= len(self._tail.popleft())

    def text(self) -> str:
        tail = b"".join(self._tail.copy())[-self._half :]
        cut = self.total - len(self._head) - len(tail)
        gap = f"\n[... {cut} bytes cut ...]\n".encode() if cut else b""
        return (self._head + gap + tail).decode(errors="replace")
