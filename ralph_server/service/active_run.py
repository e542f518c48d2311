"""A run that this process is driving."""

from pathlib import Path
from typing import cast

import anyio

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import PAUSED, Ending
from ralph_server.core.view.status import Status
from ralph_server.host.processes.successor import Successor
from ralph_server.host.storage.inbox import Inbox, Message
from ralph_server.host.storage.lock import WorkspaceLock
from ralph_server.runner import outer_loop
from ralph_server.runner.agent.preflight import Backends
from ralph_server.runner.authors import saves
from ralph_server.runner.context import Driver
from ralph_server.runner.run import HANDING_OVER, Run
from ralph_server.service.detached.starting import ready_successor
from ralph_server.service.frontend import Frontend
from ralph_server.service.requests import settling

PROMPT_IS_CLOSED = "That prompt is no longer open."
_CANNOT_DETACH = (
    "A verify, an apply, a recheck or a Python program's run cannot be detached. "
    "This one goes on as it is."
)


class ActiveRun:
    """Connects a run's outer loop to the front end: its prompts, messages, saves and stop."""

    def __init__(
        self, run: Run, lock: WorkspaceLock, driver: Driver, backends: Backends, frontend: Frontend
    ) -> None:
        self.run = run
        self.done = anyio.Event()
        """Set once the run has ended, or has been handed over."""
        self.is_under_way = anyio.Event()
        """Set once it is settled which process begins the work."""
        self.inbox = Inbox(run.folder)
        self.announced = saves.AnnouncedSaves()
        self._lock = lock
        self._driver = driver
        self._backends = backends
        self._frontend = frontend
        self._prompt = anyio.CancelScope()
        self._answer: ev.Answer | None = None
        self._prompt_closed = anyio.Event()
        self._successor: Successor | None = None
        self._is_successor = lock.of_successor
        self._detaching = anyio.Lock()
        self._left_with: Ending | None = None

    async def conduct(self) -> None:
        """Take the run to its end, or until it is handed over."""
        run, frontend = self.run, self._frontend
        asker = self._ask if frontend.can_ask else None
        # A list to pick from cannot wait for somebody to attach.
        picker = frontend.pick if frontend.can_ask and not self._is_successor else None
        try:
            await outer_loop.conduct(
                run, self._lock, self._driver, self._backends, asker, picker, self._read_inbox
            )
        finally:
            self._release_successor()

    async def conduct_detached(self, early: Successor | None) -> None:
        """Hand the run over before any work, or end it as failed. If the user is to pick old
        failures, it stays here until its first round."""
        stays = self._frontend.can_ask and self.run.state.spec.old_failures == "ask"
        try:
            self.inbox.open()
            with anyio.CancelScope(shield=True):
                await self.detach(early, has_begun=stays)
        except (Refusal, OSError) as error:
            self.run.stop(outer_loop.failure_of(self.run, error))
            if early:
                early.dismiss()
        if self._successor and not (stays or self.run.stopped_by):
            self.run.close()
            self._lock.close()
            self._release_successor()
            return
        if not self.run.stopped_by:
            self.is_under_way.set()
        await self.conduct()

    async def detach(self, early: Successor | None = None, *, has_begun: bool = True) -> None:
        """Have another process stand by, to take over before the next round or when this ends."""
        try:
            async with self._detaching:
                if not self.run.state.detached:
                    await self._start_successor(early, has_begun=has_begun)
        finally:
            if self._left_with:
                self.leave(self._left_with)

    def leave(self, ending: Ending) -> None:
        """Stop the run, as its front end is closing. One that is detached, or is just being
        detached, is handed over instead."""
        self._left_with = ending
        if not self._detaching.locked():
            self.run.stop(HANDING_OVER if self._successor else ending)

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
            case "detach":
                await self.detach()
            case "will_save":
                self.announced.note(Path(message.text))
            case "saved":
                self.note_save(Path(message.text))
            case "answer":
                await self._answer_prompt(message.about, cast(ev.Answer, message.text))
            case _:
                self.run.emit(settling.event_for(self.run, message))

    def observe(self, run: Run, event: ev.Event) -> None:
        """Tell the processes that follow the run of an event."""
        self.inbox.wake_followers()

    def note_save(self, path: Path) -> None:
        """Record that the user has saved a file in an editor."""
        saves.note(self.run, path, self.announced.take(path))
        self._driver.note_save(path)

    async def _read_inbox(self) -> None:
        if self._is_successor:
            self.inbox.take_over()
        else:
            self.inbox.open()
        await self.inbox.serve(self.take)

    async def _start_successor(self, early: Successor | None, *, has_begun: bool) -> None:
        run = self.run
        if not (run.state.can_detach and self._frontend.can_detach):
            raise Refusal(_CANNOT_DETACH, Code.WRONG_STATE)
        successor = await ready_successor(run, self._backends, early, has_begun=has_begun)
        if run.stopped_by or run.state.ending:
            successor.dismiss()
            raise Refusal("The run has stopped, so it was not detached.", Code.WRONG_STATE)
        self._successor, run.shared.has_successor = successor, True
        run.emit(ev.Detached())

    def _release_successor(self) -> None:
        if self._successor and self.run.state.ending:
            self._successor.dismiss()
        elif self._successor:
            self._successor.hand_over()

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
        in_dialog = None
        try:
            with anyio.CancelScope() as self._prompt:
                in_dialog = await self._frontend.ask(asked)
            return self._answer or in_dialog  # The sender of the first is told that it counts.
        finally:
            self._prompt_closed.set()
