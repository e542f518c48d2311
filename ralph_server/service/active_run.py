"""A run that this process is driving."""

from pathlib import Path
from typing import cast

import anyio

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import PAUSED, Ending
from ralph_server.core.view.status import Status
from ralph_server.host.storage.inbox import Inbox, Message
from ralph_server.host.storage.lock import WorkspaceLock
from ralph_server.runner import outer_loop
from ralph_server.runner.agent.preflight import Backends
from ralph_server.runner.authors import saves
from ralph_server.runner.context import Driver
from ralph_server.runner.run import Run
from ralph_server.service.frontend import Frontend
from ralph_server.service.requests import settling

PROMPT_IS_CLOSED = "That prompt is no longer open."
_INBOX_SECONDS = 0.2


class ActiveRun:
    """Connects a run's outer loop to the front end: its prompts, messages, saves and stop."""

    def __init__(
        self, run: Run, lock: WorkspaceLock, driver: Driver, backends: Backends, frontend: Frontend
    ) -> None:
        self.run = run
        self.done = anyio.Event()
        self.announced = saves.AnnouncedSaves()
        self._lock = lock
        self._driver = driver
        self._backends = backends
        self._frontend = frontend
        self._prompt = anyio.CancelScope()
        self._answer: ev.Answer | None = None
        self._prompt_closed = anyio.Event()

    async def conduct(self) -> None:
        """Take the run to its end."""
        asker, picker = (self._ask, self._frontend.pick) if self._frontend.can_ask else (None, None)
        try:
            await outer_loop.conduct(
                self.run, self._lock, self._driver, self._backends, asker, picker, self._read_inbox
            )
        finally:
            self.done.set()

    async def stop(self, ending: Ending) -> Status:
        """Interrupt the run, and return its status once it has ended."""
        self.run.stop(ending)
        await self.done.wait()
        return self.run.status()

    async def take(self, message: Message) -> None:
        """Act on a message, from this process or another. One that comes too late is refused."""
        match message.verb:
            case "pause":
                self.run.stop(PAUSED)
            case "steer":
                self.run.emit(ev.Steered(message=message.text))
            case "answer":
                await self._answer_prompt(message.about, cast(ev.Answer, message.text))
            case _:
                self.run.emit(settling.event_for(self.run, message))

    def note_save(self, path: Path) -> None:
        """Record that the user has saved a file in an editor."""
        saves.note(self.run, path, self.announced.take(path))
        self._driver.note_save(path)

    async def _read_inbox(self) -> None:
        inbox = Inbox(self.run.folder)
        inbox.open()
        while True:
            await anyio.sleep(_INBOX_SECONDS)
            await inbox.deliver(self.take)

    async def _answer_prompt(self, prompt_id: str, answer: ev.Answer) -> None:
        """Without the front end's dialog."""
        asked = self.run.state.permissions.asked
        if asked is None or asked.id != prompt_id or self._prompt_closed.is_set() or self._answer:
            raise Refusal(PROMPT_IS_CLOSED, Code.WRONG_STATE)
        self._answer = answer
        self._prompt.cancel()
        await self._prompt_closed.wait()

    async def _ask(self, asked: ev.PermissionAsked) -> ev.Answer | None:
        self._answer, self._prompt_closed = None, anyio.Event()
        try:
            with anyio.CancelScope() as self._prompt:
                return await self._frontend.ask(asked)
            return self._answer
        finally:
            self._prompt_closed.set()
