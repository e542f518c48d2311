"""Runs that this process is not driving: past ones, crashed ones, and other editors'."""

import contextlib
import copy
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import anyio
import anyio.lowlevel
from anyio.abc import TaskGroup

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.hints import Front
from ralph_server.core.base.text import inert, listing
from ralph_server.core.results.merge import Standing
from ralph_server.core.run.ending import CRASHED
from ralph_server.core.state.run import RunState
from ralph_server.core.view.status import Status, status_of
from ralph_server.host.snapshots import stores
from ralph_server.host.storage import journal, places, run_folders
from ralph_server.host.storage.inbox import Inbox
from ralph_server.host.storage.lock import WorkspaceLock
from ralph_server.host.threads import computed
from ralph_server.runner import recovery
from ralph_server.runner.branch import standing
from ralph_server.service.frontend import Frontend

LOOK_SECONDS = 1
"""Between two looks at whether a followed run's process is still there."""
_KEPT = 8
log = logging.getLogger(__name__)


def folder_of(state: RunState) -> Path:
    """Return the folder that holds a run's journal."""
    return run_folders.of(state.project, state.run_id)


@dataclass
class StoredRun:
    """A `View` of a run that this process is not driving."""

    replay: journal.Replay
    front: Front
    holder: str | None = None
    watched: bool = False
    trouble: str = ""
    """Why what a kill left undone cannot be finished."""
    standing: Standing | None = None

    @property
    def state(self) -> RunState:
        return self.replay.state

    def status(self) -> Status:
        state = copy.copy(self.state)
        if state.ending is None and self.holder is None:
            # It crashed, and the journal could not be told so yet.
            state.ending = CRASHED
        if state.files.store and stores.is_lost(state.workdir, state.files.store):
            # Nor is it told when the snapshots are pruned, and then no step may need them.
            state.files = replace(state.files, store=None)
        return status_of(state, self.front, None, self.holder, self.trouble, self.standing)


class StoredRuns:
    """Reads stored runs, recovers crashed ones, and follows those of other processes."""

    def __init__(
        self, frontend: Frontend, tasks: TaskGroup, is_ours: Callable[[str], bool]
    ) -> None:
        self._frontend = frontend
        self._tasks = tasks
        self._is_ours = is_ours
        self._records: dict[Path, StoredRun] = {}
        # One look mends a crashed run under the workdir's lock; a second would see a holder.
        self._looking = anyio.Lock()

    def keep(self, replay: journal.Replay) -> StoredRun:
        """Remember a run's state, so that its journal need not be read again."""
        idle = [folder for folder, record in self._records.items() if not record.watched]
        for folder in idle[: 1 - _KEPT]:
            del self._records[folder]
        record = self._records[replay.folder] = StoredRun(replay, self._frontend.front)
        return record

    def detached(self) -> list[StoredRun]:
        """Return the detached runs that are being followed."""
        return [one for one in self._records.values() if one.holder and one.state.detached]

    async def get(self, folder: Path) -> StoredRun:
        """The run as it stands now. While another process drives it, its events are passed on."""
        if (record := self._records.get(folder)) is None:
            replay = await computed(journal.Replay, folder)
            record = self._records.get(folder) or self.keep(replay)
        async with self._looking:
            await self._refresh(record)
        record.standing = await standing.of(record.state)
        self._ensure_watched(record)
        return record

    def follow(self, replay: journal.Replay, holder: str) -> None:
        """Pass on the events of a run that this process has just handed over."""
        record = self.keep(replay)
        record.holder = holder
        self._ensure_watched(record)

    def _ensure_watched(self, record: StoredRun) -> None:
        if record.holder and not record.watched:
            record.watched = True
            self._tasks.start_soon(self._watch, record)

    async def _watch(self, record: StoredRun) -> None:
        bell = Inbox(record.replay.folder).follow()
        next_look = anyio.current_time() + LOOK_SECONDS
        with contextlib.closing(bell), contextlib.suppress(Refusal, OSError):
            while record.holder and not self._is_ours(record.state.run_id):
                async with self._looking:
                    await self._catch_up(record)
                    if record.state.ending or anyio.current_time() >= next_look:
                        await self._refresh(record)
                        next_look = anyio.current_time() + LOOK_SECONDS
                if record.holder:
                    with anyio.CancelScope(deadline=next_look):
                        await bell.wait()
        record.watched = False

    async def _refresh(self, record: StoredRun) -> None:
        await self._catch_up(record)
        state, holder, trouble = record.state, None, ""
        if state.ending is None or state.files.swap or state.files.undoing:
            lock = WorkspaceLock(state.workdir)
            try:
                with contextlib.closing(lock):
                    holder = lock.try_acquire(self._frontend.who)
                    if holder is None:
                        await recovery.after_crash(record.replay.folder, state.workdir)
            except (OSError, Refusal) as error:
                trouble = _unmended(state, error)
            holder = holder if holder and holder.workspace == state.workdir else None
            await self._catch_up(record)
        if trouble and trouble != record.trouble:
            log.warning("%s", trouble)  # Whoever looks may be asking about another run.
        record.trouble = trouble
        record.holder = holder.who if holder and state.ending is None else None

    async def _catch_up(self, record: StoredRun) -> None:
        for event in record.replay.catch_up():
            if record.watched:
                if record.state.ending:
                    record.standing = await standing.of(record.state)
                self._frontend.observe(record, event)
            await anyio.lowlevel.checkpoint()


def _unmended(state: RunState, error: OSError | Refusal) -> str:
    cause = places.storage_refusal(error) if isinstance(error, OSError) else error
    said = [f"Run {state.run_id} was cut short, and cannot be put right. {str(cause).rstrip('.')}."]
    if cut_short := state.files.swap or state.files.undoing:
        what = "swapped out" if state.files.swap else "half undone"
        ignored = state.files.undoing.ignored if state.files.undoing else []
        paths = [change.path for change in (*cut_short.changes, *ignored)]
        said.append(f"These files may still be {what}: {listing(paths)}.")
    return inert(" ".join([*said, "Each look at the status tries again."]))
