"""LSP frames on stdio, served by threads so that a slow client never blocks the event loop."""

import asyncio
import contextlib
import os
import queue
import re
import threading
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

_MAX_MESSAGE_BYTES = 32 * 1024**2
_MAX_HEADER_BYTES = 64 * 1024
_CONGESTED_BYTES = 1024**2
_ABANDONED_BYTES = 128 * 1024**2
_LENGTH = re.compile(rb"content-length:[ \t]*(\d{1,9})\r?\n", re.I)


class BadFrame(NamedTuple):
    """Stands for a frame that could not be read."""

    cause: str


def claim_stdio() -> tuple[BinaryIO, int]:
    """Move the protocol to private descriptors, so that a stray print cannot reach it."""
    incoming, outgoing = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return os.fdopen(incoming, "rb"), outgoing


class FrameReader:
    """Reads the client's frames on a thread, at most 16 ahead."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._loop = asyncio.get_running_loop()
        self._frames: asyncio.Queue[bytes | BadFrame | None] = asyncio.Queue()
        self._room = threading.Semaphore(16)
        threading.Thread(target=self._serve, daemon=True).start()

    async def next(self) -> bytes | BadFrame | None:
        """Return a frame, or None once the client has gone or is out of step for good."""
        frame = await self._frames.get()
        self._room.release()
        return frame

    def _serve(self) -> None:
        with contextlib.suppress(RuntimeError):  # The loop may have closed.
            with contextlib.suppress(OSError):
                while (length := self._read_header()) is not None:
                    self._deliver(self._read_body(length))
            self._deliver(None)

    def _deliver(self, frame: bytes | BadFrame | None) -> None:
        self._room.acquire()
        self._loop.call_soon_threadsafe(self._frames.put_nowait, frame)

    def _read_header(self) -> int | None:
        header = b""
        while len(header) < _MAX_HEADER_BYTES:
            line = self._stream.readline(_MAX_HEADER_BYTES)
            if not line:
                return None
            if not line.strip() and header.strip():
                break
            header += line
        # Searched for, not matched: that gets back in step after a length that was too short.
        if match := _LENGTH.search(header):
            return int(match[1])
        self._deliver(BadFrame("A frame has no usable Content-Length, so the server is stopping."))
        return None

    def _read_body(self, length: int) -> bytes | BadFrame:
        if length <= _MAX_MESSAGE_BYTES:
            return self._stream.read(length)
        while length and (skipped := self._stream.read(min(length, 1 << 16))):
            length -= len(skipped)
        return BadFrame("A message is larger than 32 MB, and was skipped.")


class Outbox:
    """Writes to the client on a thread. `on_lost` is called if it goes or stops reading."""

    def __init__(self, descriptor: int, on_lost: Callable[[], None]) -> None:
        self._descriptor = descriptor
        self._on_lost = on_lost
        self._loop = asyncio.get_running_loop()
        self._chunks: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._queued = self._written = 0  # Each is written by one thread only.
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    @property
    def congested(self) -> bool:
        """Whether the client is behind, so that what it can ask for later should wait."""
        return self._queued - self._written > _CONGESTED_BYTES

    def write(self, data: bytes) -> None:
        """Queue bytes for the client."""
        if self._queued - self._written > _ABANDONED_BYTES:
            self._on_lost()
            return
        self._queued += len(data)
        self._chunks.put(data)

    def close(self) -> None:
        """Give the last messages a moment to leave."""
        self._chunks.put(None)
        self._thread.join(0.5)

    def _serve(self) -> None:
        try:
            while (chunk := self._chunks.get()) is not None:
                rest = memoryview(chunk)
                while rest:
                    rest = rest[os.write(self._descriptor, rest) :]
                self._written += len(chunk)
        except OSError:
            with contextlib.suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._on_lost)
