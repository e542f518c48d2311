"""One writer per workspace, by an OS lock that dies with its holder."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.hints import Advice
from ralph_server.host.storage import places

if TYPE_CHECKING:
    from filelock import FileLock

# An editor that restarts its server starts the new one while the old one is still cleaning up.
PATIENCE_SECONDS = 2.5


@dataclass(frozen=True)
class Holder:
    """Who has the lock, and on which folder."""

    who: str
    workspace: Path


def overlap(one: Path, other: Path) -> bool:
    """Return whether one folder is the other, or lies inside it."""
    return one.is_relative_to(other) or other.is_relative_to(one)


class WorkspaceLock:
    """The lock on a folder, the folders inside it and the folders around it."""

    def __init__(self, workspace: Path, *, of_successor: bool = False) -> None:
        self.workspace = workspace
        self.of_successor = of_successor
        self._folder = places.state_dir() / "locks"
        name = places.key_of(workspace) + (".successor" if of_successor else "")
        self._note = self._folder / f"{name}.json"
        self._lock = file_lock(self._note.with_suffix(".lock"))

    async def acquire(self, who: str) -> None:
        """Take the lock, or refuse after a short wait."""
        deadline = anyio.current_time() + PATIENCE_SECONDS
        while holder := self.try_acquire(who):
            if anyio.current_time() > deadline:
                raise Refusal(
                    f"{holder.who} is already running a goal in {holder.workspace}.",
                    Code.BUSY,
                    hint=Advice.WORK_BESIDE(),
                )
            await anyio.sleep(0.05)

    def try_acquire(self, who: str) -> Holder | None:
        """Take the lock, or say who is in the way."""
        with self._gate():
            for holder in self._holders():
                if overlap(holder.workspace, self.workspace):
                    return holder
            self._take(who)
        return None

    def share(self, who: str) -> None:
        """Hold a successor's lock beside the holder's, so that the folder is never free between
        the two."""
        with self._gate():
            self._take(who)

    def close(self) -> None:
        """Release the lock, if it was taken."""
        self._lock.release()

    def _gate(self) -> "FileLock":
        """It keeps another process's look from being mistaken for a holder."""
        return file_lock(places.make_private(self._folder) / "gate")

    def _take(self, who: str) -> None:
        note = {"who": f"{who} (process {os.getpid()})", "workspace": str(self.workspace)}
        self._note.touch(mode=0o600)
        self._note.write_text(json.dumps(note))
        self._lock.acquire(blocking=False)

    def _holders(self) -> list[Holder]:
        holders = []
        for note in sorted(self._folder.glob("*.json")):  # A holder comes before its successor.
            try:
                with file_lock(note.with_suffix(".lock")).acquire(blocking=False):
                    note.unlink()
            except TimeoutError:
                holders += self._read(note)
        return holders

    def _read(self, note: Path) -> list[Holder]:
        """Return a note's holder. If the note is damaged, its name still shows whether the lock is
        on this folder or on one around it."""
        try:
            data = json.loads(note.read_bytes())
            return [Holder(str(data["who"]), Path(data["workspace"]))]
        except (OSError, ValueError, TypeError, KeyError):
            folders = (self.workspace, *self.workspace.parents)
            who = f"Another ralph-server, whose note {note} is damaged,"
            key = note.name.partition(".")[0]
            return [Holder(who, path) for path in folders if places.key_of(path) == key]


def file_lock(path: Path) -> "FileLock":
    """Return an OS lock on a file, which any thread may release."""
    from filelock import FileLock

    return FileLock(path, timeout=5, mode=0o600, thread_local=False)
