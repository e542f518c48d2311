"""Snapshots of a run's workspace, and the events that record them."""

import contextlib
import functools
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import anyio.to_thread
from anyio.abc import TaskGroup

from ralph_server.core.results.changes import LISTED_FILES, Change
from ralph_server.core.run import events as ev
from ralph_server.ecosystems.table import forget_compiled, is_code, is_report
from ralph_server.host.fs.files import written_at
from ralph_server.host.snapshots import stores
from ralph_server.host.snapshots.contents import SnapshotError, blobs_of
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.runner.files.ignored_tracker import IgnoredTracker
from ralph_server.runner.run import Run

Finished = TypeVar("Finished", ev.AgentFinished, ev.ChangesSubmitted)
_UNKEPT = 1_000


class Tracker:
    """Takes a run's snapshots, and tells a round's changes from those made between rounds."""

    def __init__(self, run: Run, store: SnapshotStore) -> None:
        self.run = run
        self.store = store
        self.ignored = IgnoredTracker(run, store)
        self._cost = 0.0
        self._called_at = 0.0
        self._tidying = False
        self._skipped_snapshot = False
        self._checks_write: bool | None = None
        self._checked: str | None = None
        self._saved: set[str] = set()
        self._outputs: set[str] = set()
        self._just_changed: set[str] = set()

    async def snapshot(self, *, tick: bool = False) -> bool:
        """Take a snapshot between agent calls, and return whether any file had changed."""
        state = self.run.state
        known = dict(state.work.start.saved)
        tree = await self._take()
        moved, self._skipped_snapshot = tree != state.files.tree, False
        self._saved |= state.files.saved
        if moved or state.work.first_tree is None or state.files.store != self.store.folder.name:
            unkept = []
            if state.files.start_tree is None:
                unkept = sorted(await self.store.unkept(), key=len)[:_UNKEPT]
            name = self.store.folder.name
            self.run.emit(ev.SnapshotTaken(tree=tree, store=name, tick=tick, unkept=unkept))
            # The snapshot may have missed a save that came while it was being taken.
            saves = state.work.start.saved.items()
            if late := {path: save[0] for path, save in saves if known.get(path) != save}:
                self.run.emit(ev.UserSaved(paths=list(late), blobs=late))
        return moved

    def before_checks(self) -> None:
        """Note which snapshot the checks are about to see."""
        self._checked, self._saved = self.run.state.files.tree, set()

    async def after_checks(self, seconds: float, *, passed: bool) -> list[str]:
        """Return the `edits` made while the checks ran. Its snapshot keeps a check's report from
        looking like the agent's progress, and is skipped after quick, failed checks that write
        nothing."""
        quiet = self._checks_write is False and not self.run.state.files.saved
        if quiet and not passed and seconds <= 10 * self._cost:
            self._skipped_snapshot = True
            return []
        before = self.run.state.files.tree
        edited = await self.edits()
        self._checks_write = self.run.state.files.tree != before or bool(self._checks_write)
        return edited

    async def edits(self) -> list[str]:
        """The files that the latest checks may not have seen as they are now. Left out is the
        checks' own output: reports, new files that are no code, and what they change each time."""
        await self.snapshot()
        before, now = self._checked, self.run.state.files.tree or ""
        self._checked = now
        (changes,) = await self.store.changes([(before, now)]) if before and before != now else [[]]
        paths = {change.path for change in changes} - self._saved
        self._outputs |= paths & self._just_changed
        self._just_changed = paths
        new = {change.path for change in changes if not (change.before or is_code(change.path))}
        own = {p for p in paths if p in new or p in self._outputs or is_report(p)}
        return [change.path for change in changes if change.path not in own]

    async def changed_since(self, tree: str) -> list[str]:
        """The files that differ now, but for reports."""
        changed = await self.store.changed_paths(tree, await self._take())
        return [path for path in changed if not is_report(path)]

    async def changes_from(self, tree: str) -> list[Change]:
        """Return the changes from a tree to the latest snapshot, but for those to the plan."""
        (changes,) = await self.store.changes([(tree, self.run.state.files.tree or "")])
        return [change for change in changes if change.path != self.run.plan_path]

    async def can_restore(self, changes: Sequence[Change]) -> bool:
        """Return False if these changes need content that the run's snapshots never held."""
        lacks_content = self.run.state.files.lacks_content
        return not (lacks_content and await self.store.missing(blobs_of(changes)))

    def open_call(self) -> None:
        """Note when a call begins. File times lag the clock, so the moment is taken from a file."""
        with contextlib.suppress(OSError):
            os.utime(self.run.folder)
            self._called_at = self.run.folder.stat().st_ctime

    async def record_work(self, call: Finished, users_since: float | None = None) -> Finished:
        """Record and return a call, or submitted work, with the files that it changed.

        Files written after `users_since` may be the user's work, which undo must leave alone.
        """
        run, self._just_changed = self.run, set()
        tree = await self._take()
        try:
            files = await self.store.changed_paths(run.state.files.tree or tree, tree)
        except SnapshotError as error:
            run.emit(ev.Notice(message=f"What this round changed cannot be told: {error}."))
            files = []
        many = len(files) > 100
        look = functools.partial(self._look_over, files, users_since)
        others = await anyio.to_thread.run_sync(look) if many else look()
        if others:
            run.emit(ev.UserSaved(paths=others))
        facts = {
            "tree": tree,
            "files": files[:LISTED_FILES],
            "file_count": len(files),
        }
        recorded = run.emit(call.model_copy(update=facts))
        if isinstance(call, ev.AgentFinished):
            await self.ignored.after_call(call, files, after_crash=users_since is not None)
        return recorded

    def start_housekeeping(self, background: TaskGroup) -> None:
        """Start the housekeeping that can go on while the agent works."""
        if not self._tidying:
            self._tidying = True
            background.start_soon(self._tidy)

    async def _tidy(self) -> None:
        from ralph_server.host.checkouts import pool

        with contextlib.suppress(OSError, SnapshotError):
            await self.store.copy_borrowed_objects(self.run.state.files.seen_trees)
            await anyio.to_thread.run_sync(stores.prune, self.store.folder, abandon_on_cancel=True)
            await anyio.to_thread.run_sync(pool.prune, abandon_on_cancel=True)

    def _look_over(self, files: list[str], users_since: float | None) -> list[str]:
        """The changed files that are not the call's work."""
        workdir = self.run.workdir
        for name in files:
            forget_compiled(workdir / name)
        return [
            f
            for f in files
            if self._before_call(f) or (users_since and self._after(f, users_since))
        ]

    def _before_call(self, name: str) -> bool:
        """It was edited during checks that were too quick to be worth a snapshot of their own."""
        if not self._skipped_snapshot:
            return False
        try:
            # A file that moved with its folder has no new time of its own.
            times = [
                (self.run.workdir / path).lstat().st_ctime
                for path in (Path(name), *Path(name).parents[:-1])
            ]
        except OSError:
            return False
        return not times[0].is_integer() and max(times) < self._called_at

    def _after(self, name: str, moment: float) -> bool:
        try:
            info = (self.run.workdir / name).lstat()
            return max(written_at(info), info.st_ctime) > moment
        except OSError:
            return False

    async def _take(self) -> str:
        start = time.monotonic()
        tree = await self.store.take()
        self._cost = time.monotonic() - start
        while self.store.mended:
            self.run.emit(
                ev.Notice(message=f"The snapshot store is mended: {self.store.mended.pop(0)}.")
            )
        if new := sorted(self.store.skipped.keys() - self.run.state.files.skipped):
            self.run.emit(ev.FilesSkipped(files={name: self.store.skipped[name] for name in new}))
        return tree
