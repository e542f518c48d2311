"""An agent program that speaks one JSON object per line on its stdio."""

import asyncio
import contextlib
import json
import os
import re
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from typing import Any

import anyio
import anyio.lowlevel

from ralph_server.core.agent.ports import Environment, SessionContext, Trouble
from ralph_server.core.base.text import inert
from ralph_server.host.processes import programs
from ralph_server.host.processes.capture import Capture

Message = dict[str, Any]

LINE_BYTES = 64 << 20
START_SECONDS = 120
"""On a busy machine some agents need most of a minute to start."""
_EXIT_SECONDS = 3
_INTERRUPT_SECONDS = 0.6
_UNREAD_CHUNKS = 64


def users_program(argv: Sequence[str], environment: Environment) -> list[str]:
    """Return the argv with its program found on the user's own PATH, if it is there.

    The environment's PATH begins with the project's tools, which must not stand in for the agent.
    """
    name, own_path = argv[0], environment.bare().variables.get("PATH")
    program = None if os.path.dirname(name) else programs.find(name, path=own_path)
    return [program or name, *argv[1:]]


class Channel:
    """A running agent program. Whoever creates one must `stop` it."""

    def __init__(
        self, title: str, argv: Sequence[str], context: SessionContext, env: Mapping[str, str]
    ) -> None:
        self._title = title
        self._loop = asyncio.get_running_loop()
        self._chunks: asyncio.Queue[bytes] = asyncio.Queue()
        self._room = threading.Semaphore(_UNREAD_CHUNKS)
        self._buffer = bytearray()
        self._searched = 0
        self._ended = False
        self._overlong = False
        self._discarding = False
        self._errors = Capture(8_000)
        self._stopping: asyncio.Task[None] | None = None
        argv = users_program(argv, context.environment)
        try:
            self._child = context.environment.with_variables(env).start(
                argv, stdout=self._on_output, stderr=self._errors.feed
            )
        except OSError as error:
            raise Trouble("error", f"{title} could not start: {error.strerror}") from error
        self._watcher = asyncio.create_task(self._reap_on_exit())

    def send(self, message: Message) -> None:
        """Write one message to the program."""
        self._child.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Message:
        """Return the next message, skipping other output. Raise `Trouble` at the end."""
        while (line := await self._line()) is not None:
            with contextlib.suppress(ValueError, RecursionError):
                if isinstance(message := json.loads(line.decode(errors="replace")), dict):
                    return message
        raise await self.crash()

    async def expect(self, pattern: re.Pattern[str]) -> re.Match[str]:
        """Skip output up to a line of plain text that holds the pattern."""
        while (line := await self._line()) is not None:
            if match := pattern.search(line.decode(errors="replace")):
                return match
        raise await self.crash()

    async def drain(self) -> None:
        """Skip all output, and raise `Trouble` at its end."""
        while True:
            await self.receive()

    async def crash(self) -> Trouble:
        """Stop the program, and return why its output ended."""
        if self._overlong:
            return Trouble("error", f"{self._title} sent a line of over {LINE_BYTES >> 20} MB.")
        with anyio.move_on_after(1):
            await self._child.wait()
        await self.stop()
        return self._with_stderr(f"exited with code {self._child.exit_code}")

    @contextlib.asynccontextmanager
    async def starting(self) -> AsyncIterator[None]:
        """Raise `Trouble` if the block takes longer than a start may."""
        with anyio.move_on_after(START_SECONDS) as deadline:
            yield
        if deadline.cancelled_caught:
            raise self._with_stderr(f"was not ready after {START_SECONDS} seconds")

    @contextlib.asynccontextmanager
    async def interrupted_by(self, interrupt: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
        """If the block fails or is cancelled, let the agent save and report, then stop it."""
        try:
            yield
        except BaseException:
            try:
                with anyio.move_on_after(_INTERRUPT_SECONDS, shield=True):
                    with contextlib.suppress(Trouble):
                        await interrupt()
                    await self.finish()
            finally:
                await self.stop()
            raise

    async def finish(self) -> None:
        """Let an idle agent save its conversation and exit, then end all that it left running."""
        self._discard()
        self._child.close_stdin()
        try:
            with anyio.move_on_after(_EXIT_SECONDS):
                await self._child.wait()
        finally:
            await self.stop()

    async def stop(self) -> None:
        """End the program and all its descendants."""
        self._discard()
        with anyio.CancelScope(shield=True):
            await asyncio.shield(self._reaping())

    def _with_stderr(self, what: str) -> Trouble:
        stderr = inert(self._errors.text()).strip()[-2_000:]
        return Trouble("error", f"{self._title} {what}" + (f": {stderr}" if stderr else "."))

    def _discard(self) -> None:
        self._discarding = True
        self._room.release()
        self._chunks.put_nowait(b"")

    def _reaping(self) -> asyncio.Task[None]:
        # One task, so that every caller waits until the whole tree is gone.
        self._stopping = self._stopping or asyncio.create_task(self._child.stop())
        return self._stopping

    async def _reap_on_exit(self) -> None:
        """A descendant that inherited stdout would otherwise hide the agent's death."""
        await self._child.wait()
        await self._reaping()

    def _on_output(self, chunk: bytes) -> None:
        # Blocking this thread fills the pipe, which holds back an agent that outruns its reader.
        if not self._discarding:
            self._room.acquire()
            with contextlib.suppress(RuntimeError):  # The loop may have closed.
                self._loop.call_soon_threadsafe(self._chunks.put_nowait, chunk)

    async def _line(self) -> bytearray | None:
        await anyio.lowlevel.checkpoint()
        while (end := self._buffer.find(b"\n", self._searched)) < 0:
            self._searched = len(self._buffer)
            self._overlong = self._searched > LINE_BYTES
            if self._ended or self._overlong:
                return None
            chunk = await self._chunks.get()
            self._room.release()
            self._ended = not chunk
            self._buffer += chunk or b"\n"
        line = self._buffer[:end]
        del self._buffer[: end + 1]
        self._searched = 0
        return line
