"""Snapshots of a run's workspace, and the events that record them."""

import contextlib
import time

import anyio.to_thread

from ralph_server.core import events as ev
from ralph_server.host.files import drop_bytecode
from ralph_server.host.snapshots import stores
from ralph_server.host.snapshots.base import SnapshotError, Store
from ralph_server.host.snapshots.gitstore import GitStore
from ralph_server.runner.run import Run

_LISTED_FILES = 200


class Tracker:
    def __init__(self, run: Run, store: Store) -> None:
        self.run = run
        self.store = store
        self._cost = 0.0
        self._checks_write: bool | None = None

    async def mark(self, *, tick: bool = False) -> bool:
        """Snapshot between agent calls, so that what has changed is not put down to a round."""
        state = self.run.state
        tree = await self._take()
        moved = tree != state.tree
        if moved or state.work.first_tree is None or state.store != self.store.folder.name:
            self.run.emit(ev.SnapshotTaken(tree=tree, store=self.store.folder.name, tick=tick))
        return moved

    async def after_checks(self, seconds: float) -> list[str]:
        """A report file that a check rewrites must not look like the agent's progress. The extra
        snapshot is skipped only where it would show: after quick checks not seen to write.

        Returns the files that the user saved with new content meanwhile."""
        state = self.run.state
        before, saved = state.tree or "", state.saved
        if self._checks_write is False and not saved and seconds <= 10 * self._cost:
            return []
        moved = await self.mark()
        self._checks_write = moved or bool(self._checks_write)
        changed = await self.store.changed_paths(before, state.tree or "") if saved else []
        return [path for path in changed if path in saved]

    async def close_call(self, call: ev.AgentFinished, users_since: float | None = None) -> None:
        """Record a call with the files that it changed. Files written after `users_since` may be
        the user's work, which undo must leave alone."""
        run = self.run
        tree = await self._take()
        files = await self.store.changed_paths(run.state.tree or tree, tree)
        for name in files:
            drop_bytecode(run.workspace / name)
        if users_since is not None and (late := [f for f in files if self._after(f, users_since)]):
            run.emit(ev.UserSaved(paths=late))
        facts = {"tree": tree, "files": files[:_LISTED_FILES], "file_count": len(files)}
        run.emit(call.model_copy(update=facts))

    async def tidy(self) -> None:
        """Housekeeping that can go on while the agent works."""
        with contextlib.suppress(OSError, SnapshotError):
            if isinstance(self.store, GitStore):
                await self.store.stand_alone(self.run.state.seen_trees)
            await anyio.to_thread.run_sync(stores.prune, self.store.folder, abandon_on_cancel=True)

    def _after(self, name: str, moment: float) -> bool:
        try:
            info = (self.run.workspace / name).lstat()
            return max(info.st_mtime, info.st_ctime) > moment
        except OSError:
            return False

    async def _take(self) -> str:
        start = time.monotonic()
        tree = await self.store.take()
        self._cost = time.monotonic() - start
        if new := sorted(self.store.skipped.keys() - self.run.state.skipped):
            self.run.emit(ev.FilesSkipped(files={name: self.store.skipped[name] for name in new}))
        return tree
