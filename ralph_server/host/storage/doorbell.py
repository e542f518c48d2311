"""Waking another process when there is something for it to read, so that it need not poll.

A bell is a named pipe in the state folder. It carries no content. Where there are no named pipes,
as on Windows, the listener looks at intervals instead.
"""

import contextlib
import errno
import os
import sys
from pathlib import Path

import anyio

_POLL_SECONDS = 0.05


class Doorbell:
    """The listening end of a bell. Whoever makes one must `close` it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._pipe: int | None = None
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                # Until it is open, `ring` would take it for a dead process's.
                os.mkfifo(draft := path.with_name(f".{path.name}"), 0o600)
                pipe = os.open(draft, os.O_RDWR | os.O_NONBLOCK)
                draft.replace(path)
                self._pipe = pipe

    async def wait(self, poll_seconds: float = _POLL_SECONDS) -> None:
        """Return once the bell has rung since the last call, or without a pipe after
        `poll_seconds`. It may also return sooner."""
        if self._pipe is None:
            await anyio.sleep(poll_seconds)
            return
        await anyio.wait_readable(self._pipe)
        with contextlib.suppress(BlockingIOError):
            os.read(self._pipe, 1 << 16)

    def close(self) -> None:
        """Take the bell away."""
        if self._pipe is not None:
            with contextlib.suppress(OSError):
                self._path.unlink()
            os.close(self._pipe)


def ring(path: Path) -> None:
    """Ring a bell, if it is there. One that nobody listens to any more is removed."""
    if sys.platform == "win32":
        return
    with contextlib.suppress(OSError):
        try:
            pipe = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno == errno.ENXIO:
                path.unlink()
            return
        try:
            os.write(pipe, b".")
        finally:
            os.close(pipe)


def ring_all(folder: Path) -> None:
    """Ring each bell in a folder."""
    with contextlib.suppress(OSError):
        for name in os.listdir(folder):
            if not name.startswith("."):
                ring(folder / name)
