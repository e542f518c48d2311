"""Messages for a run that another process drives: one file each, in the run's folder.

A bell tells the driver of a message, and others tell the run's followers of an event.
"""

import contextlib
import json
import os
import shutil
import time
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.host.fs.files import remove, write_atomic
from ralph_server.host.processes import process
from ralph_server.host.storage import damage, doorbell, places


class Message(NamedTuple):
    """A request to whoever drives a run."""

    verb: Literal[
        "pause", "steer", "resume", "accept", "skip", "answer", "detach", "will_save", "saved"
    ]
    text: str = ""
    """The user's words, or the path of a file that an editor saves."""
    about: str = ""
    """The id of an item, or for `answer`, of a permission prompt."""
    allow: Sequence[str] = ()


class Inbox:
    """One run's messages."""

    def __init__(self, run_folder: Path) -> None:
        self._folder = run_folder / "inbox"
        self._driver = self._folder / "driver"
        self._bell = self._folder / "bell"
        self._followers = run_folder / "followers"

    def open(self) -> None:
        """Empty the inbox, and record this process as the one that drives the run."""
        shutil.rmtree(self._folder, ignore_errors=True)
        self.take_over()

    def take_over(self) -> None:
        """Record this process as the one that drives the run. The waiting messages are its own."""
        places.make_private(self._folder)
        write_atomic(self._driver, str(process.owner()).encode(), 0o600)

    async def serve(self, take: Callable[[Message], Awaitable[None]]) -> None:
        """Deliver each message as it comes, until cancelled."""
        with contextlib.closing(doorbell.Doorbell(self._bell)) as bell:
            while True:
                await self._deliver(take)
                await bell.wait()

    def follow(self) -> doorbell.Doorbell:
        """Return a bell that rings when the run has a new event."""
        with contextlib.suppress(OSError):  # Without a folder, the bell polls.
            places.make_private(self._followers)
        return doorbell.Doorbell(self._followers / os.urandom(8).hex())

    def wake_followers(self) -> None:
        """Ring the bell of each process that follows the run."""
        doorbell.ring_all(self._followers)

    def drop_dead_bells(self) -> None:
        """Remove the bells of killed processes, since a tool that copies a pipe may hang on it."""
        doorbell.ring(self._bell)
        self.wake_followers()

    async def _deliver(self, take: Callable[[Message], Awaitable[None]]) -> None:
        """Hand each message to `take`. Its file is then removed, which tells its sender."""
        for path in sorted(self._folder.glob("*.json")):
            try:
                with contextlib.suppress(FileNotFoundError, ValueError, TypeError):
                    await take(Message(*json.loads(path.read_bytes())))
            except Refusal as refusal:
                write_atomic(path.with_suffix(".refused"), str(refusal).encode(), 0o600)
            remove(path)

    def raise_any_refusal(self, posted: Path) -> None:
        """Raise what the driver has said against a message that it took."""
        if (reply := posted.with_suffix(".refused")).exists():
            raise Refusal(reply.read_text("utf-8"), Code.WRONG_STATE)

    @property
    def is_open(self) -> bool:
        """Whether a driver has ever opened it."""
        return self._driver.exists()

    @property
    def is_own_driver(self) -> bool:
        """Whether this process was started, at whatever remove, by the one that drives the run."""
        try:
            return process.descends_from(int(self._driver.read_text()))
        except FileNotFoundError:
            return False
        except ValueError:
            damage.warn(self._driver, "The run's next resume writes it again.")
            return False

    def post(self, message: Message) -> Path:
        """Leave a message, and return its file."""
        path = self._folder / f"{time.time_ns()}-{os.getpid()}.json"
        write_atomic(path, json.dumps(message).encode(), 0o600)
        doorbell.ring(self._bell)
        return path
