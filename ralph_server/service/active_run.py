"""A run that this process is driving."""

from pathlib import Path

import anyio

from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.view.status import Status
from ralph_server.host.storage.lock import WorkspaceLock
from ralph_server.runner import outer_loop
from ralph_server.runner.agent.preflight import Backends
from ralph_server.runner.authors import saves
from ralph_server.runner.context import Driver
from ralph_server.runner.run import Run
from ralph_server.service.frontend import Frontend


class ActiveRun:
    """Connects a run's outer loop to the front end: its prompts, its saves and its stop."""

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
                self.run, self._lock, self._driver, self._backends, asker, picker
            )
        finally:
            self.done.set()

    async def stop(self, ending: Ending) -> Status:
        """Interrupt the run, and return its status once it has ended."""
        self.run.stop(ending)
        await self.done.wait()
        return self.run.status()

    async def answer(self, prompt_id: str, answer: ev.Answer) -> bool:
        """Answer a permission prompt without the front end's dialog. False if it is not open."""
        asked = self.run.state.permissions.asked
        if asked is None or asked.id != prompt_id:
            return False
        self._answer = answer
        self._prompt.cancel()
        await self._prompt_closed.wait()
        return True

    def note_save(self, path: Path) -> None:
        """Record that the user has saved a file in an editor."""
        saves.note(self.run, path, self.announced.take(path))
        self._driver.note_save(path)

    async def _ask(self, asked: ev.PermissionAsked) -> ev.Answer | None:
        self._answer, self._prompt_closed = None, anyio.Event()
        try:
            with anyio.CancelScope() as self._prompt:
                return await self._frontend.ask(asked)
            return self._answer
        finally:
            self._prompt_closed.set()
