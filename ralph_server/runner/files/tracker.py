"""Snapshots of a run's workspace, and the events that record them."""

import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Literal, NamedTuple, TypeVar

import anyio.to_thread
from anyio.abc import TaskGroup

from ralph_server.core.results.changes import LISTED_FILES, Change
from ralph_server.core.run import events as ev
from ralph_server.core.run.kind import RunKind
from ralph_server.ecosystems.table import forget_compiled, is_code, is_report
from ralph_server.host.snapshots import patches, stores
from ralph_server.host.snapshots.contents import SnapshotError, blobs_of
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.runner.authors import authorship, call_watch
from ralph_server.runner.authors.authorship import Share
from ralph_server.runner.authors.check_output import CheckOutput
from ralph_server.runner.authors.head_watch import HeadWatch, Movement
from ralph_server.runner.authors.stash_watch import StashWatch
from ralph_server.runner.ignored.ignored_tracker import IgnoredTracker
from ralph_server.runner.run import Run

Finished = TypeVar("Finished", ev.AgentFinished, ev.ChangesSubmitted)
_UNKEPT = 1_000
_TRIES = 5
_FEW_FILES = 100


_Activity = Literal["none", "checks", "round"]
"""What has gone on since the latest snapshot: nothing of the run's, checks that follow no round,
or a round's checks or review."""


class _Stretch(NamedTuple):
    """What has happened to the files since the latest snapshot."""

    tree: str
    share: Share | None
    """None if it was no round's time."""
    movement: Movement


class Tracker:
    """Takes a run's snapshots. `authorship.py` has the rule on whose changes lie between them."""

    def __init__(self, run: Run, store: SnapshotStore) -> None:
        self.run = run
        self.store = store
        self.ignored = IgnoredTracker(run, store)
        self.head = HeadWatch(run, store)
        self._stash = StashWatch(run, store)
        self._cost = 0.0
        self._tidying = False
        self._activity: _Activity = "none"
        self._checks_write: bool | None = None
        self._checked: str | None = None
        self._output = CheckOutput()

    async def snapshot(self, *, tick: bool = False) -> bool:
        """Take a snapshot between agent calls, and return whether any file had changed."""
        state, name = self.run.state, self.store.folder.name
        tree, share, movement = await self._end_stretch(self._share_of_checks)
        if movement.pause and not share:  # Another branch's files must not become a start.
            self.head.record(movement)
            return False
        unkept = []
        if state.files.start_tree is None:
            unkept = sorted(await self.store.unkept(), key=len)[:_UNKEPT]
        moved, self._activity = tree != state.files.tree, "none"
        taken = ev.SnapshotTaken(tree=tree, store=name, tick=tick, unkept=unkept)
        taken = taken.model_copy(update=_commits(movement))
        if share and share.files:
            facts = {"before": share.before, "mixed": share.mixed, **_listed(share.files)}
            self.run.emit(taken.model_copy(update=facts))
        elif moved or taken.committed or state.work.first_tree is None or state.files.store != name:
            self.run.emit(taken)
        self.head.record(movement)
        return moved

    async def record_fixes(self) -> None:
        """Take a snapshot in which all that has changed is the round's work, as a hook's fixes."""
        tree, share, movement = await self._end_stretch(self._share_of_call)
        assert share is not None
        files = await self._changed_paths(share.before, tree)
        facts = {"before": share.before, "mixed": share.mixed, **_listed(files)}
        taken = ev.SnapshotTaken(tree=tree, store=self.store.folder.name)
        self.run.emit(taken.model_copy(update=facts | _commits(movement)))
        self.head.record(movement)

    @contextlib.asynccontextmanager
    async def observing_baseline(self) -> AsyncIterator[None]:
        """Learn the checks' output from a baseline, which ends with a snapshot."""
        await self.close_round()
        files = self.run.state.files
        before = await self._take() if self.run.state.work.commands else None
        first_save = len(files.saves)
        yield
        if before and files.tree:
            with contextlib.suppress(SnapshotError):
                self._output.add(await self.store.changed_paths(before, files.tree))
            self._output.discard(save.path for save in files.saves[first_save:])

    def open_review(self) -> None:
        """Count what changes until the next snapshot as the round's."""
        self._activity = "round"

    def before_checks(self) -> None:
        """Note which snapshot the checks are about to see, and whether they are a round's."""
        state = self.run.state
        self._checked, self._output.latest = state.files.tree, set()
        is_in_round = state.phase != "starting" and state.work.latest is not None
        # After a switch, the way back to the run's branch would look like the round's work.
        is_rounds = is_in_round and self.head.pause is None and state.kind is not RunKind.VERIFY
        self._activity = "round" if is_rounds else "checks"

    async def after_checks(self, seconds: float, *, passed: bool) -> list[str]:
        """Return the `edits` made while the checks ran.

        Quick, failed checks that have never written a file get no snapshot of their own. Anything
        that they do write goes with the next call.
        """
        is_quiet = self._checks_write is False and not self.run.state.files.saved
        is_quick = not passed and seconds <= 10 * self._cost
        if is_quiet and is_quick and not self.head.has_changed():
            return []
        before = self.run.state.files.tree
        edited = await self.edits()
        self._checks_write = self.run.state.files.tree != before or bool(self._checks_write)
        return edited

    async def close_round(self) -> None:
        """Record what a round's checks have written, if no snapshot has yet."""
        if self._activity == "round":
            await self.snapshot()

    async def edits(self) -> list[str]:
        """Return the files that the latest checks may not have seen, but for their own output."""
        await self.snapshot()
        before, now = self._checked, self.run.state.files.tree or ""
        output, self._checked, self._output.latest = self._output.latest, now, set()
        changed = await self.store.changes([(before, now)]) if before and before != now else [[]]
        return [c.path for c in changed[0] if c.path not in output and not is_report(c.path)]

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

    async def record_work(self, call: Finished, *, is_late: bool = False) -> Finished:
        """Record and return a call, or submitted work, with the files that it changed.

        If the record `is_late`, as after a crash, the user may have changed files since.
        """
        run, last = self.run, self.run.state.files.tree
        stretch = await self._end_stretch(self._share_of_call)
        tree, share = stretch.tree, stretch.share
        assert share is not None
        changed = await self._changed_paths(last or tree, tree)
        is_shared = last is not None and share.before != last
        files = await self._changed_paths(share.before, tree) if is_shared else changed
        if len(changed) > _FEW_FILES:
            await anyio.to_thread.run_sync(self._forget_compiled, changed)
        else:
            self._forget_compiled(changed)
        facts = {"tree": tree, **_listed(files), **_commits(stretch.movement)}
        unseen = await self._not_seen_in_call(share.before, tree) if is_late and files else []
        mixed = sorted(set(share.mixed).union(unseen))
        if is_shared or mixed or run.state.files.saved:
            facts |= {"before": share.before, "mixed": mixed}
        self._output.discard(changed)
        self._activity = "none"
        recorded = run.emit(call.model_copy(update=facts))
        self.head.record(stretch.movement)
        if isinstance(call, ev.AgentFinished):
            await self.ignored.after_call(call, changed, after_crash=is_late)
        return recorded

    def start_housekeeping(self, background: TaskGroup) -> None:
        """Start the housekeeping that can go on while the agent works."""
        if not (self._tidying or self.run.state.is_job):
            self._tidying = True
            background.start_soon(self._tidy)
            background.start_soon(call_watch.watch, self.run, self.store)

    async def _tidy(self) -> None:
        from ralph_server.host.checkouts import pool

        with contextlib.suppress(OSError, SnapshotError):
            await self.store.copy_borrowed_objects(self.run.state.files.seen_trees)
            await anyio.to_thread.run_sync(stores.prune, self.store.folder, abandon_on_cancel=True)
            await anyio.to_thread.run_sync(pool.prune, abandon_on_cancel=True)

    async def _end_stretch(
        self, share_of: Callable[[str, Movement], Awaitable[Share | None]]
    ) -> _Stretch:
        """Take a snapshot, and take it again if a save or a move of HEAD came meanwhile."""
        files = self.run.state.files
        is_rounds = self._activity == "round" or self.run.state.work.call_is_open
        for _ in range(_TRIES):
            reported = files.reported
            movement = await self.head.look()
            stash, tree = self.head.stash(), await self._take()
            stretch = _Stretch(tree, await share_of(tree, movement), movement)
            is_still = stash == self.head.stash() and not self.head.has_changed()
            if reported == files.reported and is_still:
                break
        share = await self._stash.settle(stash, stretch.share, tree, is_rounds=is_rounds)
        return stretch._replace(share=share)

    async def _share_of_call(self, tree: str, movement: Movement) -> Share:
        try:
            return await authorship.share_of_round(self.run, self.store, tree, movement)
        except SnapshotError:
            before = self.run.state.files.tree or tree
            return Share(before, await self._changed_paths(before, tree))

    async def _share_of_checks(self, tree: str, movement: Movement) -> Share | None:
        """Their output is left out, unless it is code: it is no work to show, commit or undo."""
        files = self.run.state.files
        if files.tree is None or (tree == files.tree and not files.saved):
            return None
        try:
            share = Share(tree)
            if self._activity != "none":
                share = await authorship.share_of_round(self.run, self.store, tree, movement)
            pairs = [(files.tree, share.before), (share.before, tree)]
            by_others, by_checks = await self.store.changes(pairs)
        except SnapshotError:  # The earlier snapshot is lost.
            return None
        if by_checks:
            self._output.note(by_checks)
        self._output.discard([*(change.path for change in by_others), *share.mixed])
        if self._activity != "round":
            return None
        data = {path for path in self._output.latest if not is_code(path)}
        before = share.before
        if left_out := [change for change in by_checks if change.path in data]:
            before = await patches.overlay(self.store.folder, before, left_out)
        return Share(before, share.mixed, [c.path for c in by_checks if c.path not in data])

    async def _not_seen_in_call(self, before: str, after: str) -> list[str]:
        (changes,) = await self.store.changes([(before, after)])
        written = self.run.state.files.written
        return [c.path for c in changes if (c.path, c.after and c.after.blob) not in written]

    async def _changed_paths(self, before: str, after: str) -> list[str]:
        try:
            return await self.store.changed_paths(before, after)
        except SnapshotError as error:
            self.run.emit(ev.Notice(message=f"What this round changed cannot be told: {error}."))
            return []

    def _forget_compiled(self, changed: list[str]) -> None:
        for name in changed:
            forget_compiled(self.run.workdir / name)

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


def _commits(movement: Movement) -> dict[str, object]:
    return {"committed": movement.committed, "commits_in_doubt": movement.commits_in_doubt}


def _listed(files: list[str]) -> dict[str, object]:
    return {"files": files[:LISTED_FILES], "file_count": len(files)}
