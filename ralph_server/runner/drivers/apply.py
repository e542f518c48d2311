"""The driver of `apply`: it merges a worktree's work into the workspace, and runs the checks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ralph_server.core.base.hints import Advice, Fact, as_facts
from ralph_server.core.base.text import listing, plural
from ralph_server.core.results.changes import Change
from ralph_server.core.results.checks import CheckResult
from ralph_server.core.results.merge import Conflict
from ralph_server.core.rules import merging, verdict
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.state.run import RunState
from ralph_server.host.snapshots import patches
from ralph_server.host.snapshots.contents import blobs_of
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.storage import run_folders
from ralph_server.host.worktrees import ports, records
from ralph_server.runner import outer_loop
from ralph_server.runner.context import Driver, RunContext
from ralph_server.runner.files import file_moves
from ralph_server.runner.merge import markers
from ralph_server.runner.plan.plan_merge import rebase_with_plan
from ralph_server.runner.run import Run

_NAMED = 50


@dataclass
class ApplyDriver(Driver):
    """Brings the work of the run `source` home, whole or not at all."""

    source: Run
    worked: RunState
    """The run whose finished items are ticked in the user's plan."""
    store: SnapshotStore
    """The snapshots of the worktree."""
    tree: str
    candidates: list[list[Change]]
    """All of the work, and then only what is new since it was last applied."""
    notes: list[str]
    marks_conflicts: bool = False
    """Conflicts are written into the files, for the user to settle."""
    files: list[str] = field(default_factory=list)
    """Once it has run: what it changed."""
    conflicts: list[str] = field(default_factory=list)
    """Once it has run: what kept it from changing anything."""
    unmerged: list[Change] = field(default_factory=list)
    """Once it has run: the work, if it conflicts, without what an earlier apply has settled."""
    is_applied: bool = False
    """Once it has run: the workspace has the work."""

    async def drive(self, context: RunContext) -> Ending:
        """Merge the work, unless it conflicts, and end as the checks say."""
        context.run.variables = _variables(self.source)
        # Which tests are old failures is a fact of the workspace, not of the worktree.
        needs_baseline = context.state.spec.tolerate_failing
        if needs_baseline and (
            check_error := (await outer_loop.take_baseline(context)).check_error
        ):
            return check_error
        await context.tracker.snapshot()
        if left := self._markers_left(context.state):
            self.conflicts = left
            way_on = "Settle them, and apply again."
            return Ending.of("failed", "conflict", merging.unsettled({}, left), way_on)
        changes = await self._merge(context.tracker.store)
        marked: dict[str, Conflict] = {}
        if self.conflicts and self.marks_conflicts:
            store = context.tracker.store
            changes, marked = await markers.merge_marking(store, self.unmerged, self.worked)
        elif self.conflicts:
            what = (
                f"Nothing was changed, as these files conflict: {listing(self.conflicts, _NAMED)}."
            )
            fact = Fact(what, Advice.RESOLVE())
            if self.source.state.started.merge:
                fact = Fact(f"{what} Discard run {self.source.state.run_id}, and apply again.")
            return Ending.of("failed", "conflict", fact, *self.notes)
        self.conflicts = []
        if changes:
            await self._write(context, changes)
        elif marked:
            self.source.emit(ev.Applied(by=context.state.run_id, tree=self.tree, is_empty=True))
        if self.conflicts:
            message = f"Nothing was changed, as you just edited {listing(self.conflicts)}."
            return Ending.of("failed", "conflict", f"{message} Apply again.")
        self.files, self.is_applied = [change.path for change in changes], True
        await context.tracker.record_work(ev.ChangesSubmitted(tree=""))
        if marked:
            self.conflicts = sorted(marked)
            return self._left_to_user(marked)
        checked = await context.suite.run()
        return self._ending([run.result for run in checked.runs])

    def _markers_left(self, state: RunState) -> list[str]:
        """Return the files that still have the conflict markers of an earlier apply."""
        paths = [change.path for change in self.candidates[0]] if self.candidates[1:] else []
        return markers.left_by_user(state.workdir, paths)

    async def _merge(self, store: SnapshotStore) -> list[Change]:
        """Return the changes that bring in all of the work, or else what is new of it."""
        whole, *newer = self.candidates
        changes, conflicts = await self._rebase(store, whole)
        work, first_conflicts = whole, conflicts
        if conflicts and newer:
            changes, conflicts = await self._rebase(store, newer[0])
        if conflicts and newer:  # A conflict that the user has settled does not come back.
            work = [change for change in whole if change.path not in first_conflicts]
            work += [change for change in newer[0] if change.path in first_conflicts]
            changes, conflicts = await self._rebase(store, work)
        if conflicts:
            self.unmerged, self.conflicts = work, conflicts
            return []
        if yours := listing(first_conflicts, _NAMED):
            self.notes.append(
                f"Your edits stay, as you changed them since an earlier apply: {yours}."
            )
        return changes

    async def _rebase(
        self, store: SnapshotStore, work: Sequence[Change]
    ) -> tuple[list[Change], list[str]]:
        await patches.copy_blobs(self.store, store, blobs_of(work))
        return await rebase_with_plan(store, work, self.worked)

    async def _write(self, context: RunContext, changes: list[Change]) -> None:
        run, store = context.run, context.tracker.store
        self.source.emit(ev.Applied(by=run.state.run_id, tree=self.tree))
        self.source.flush(to_disk=True)
        run_folders.make_latest(self.source.folder, self.source.workdir)
        move = ev.UndoStarted(before="", to_round=None, changes=changes, purpose="apply")
        self.conflicts = await file_moves.move_files(run, store, move)

    def _left_to_user(self, conflicts: Mapping[str, Conflict]) -> Ending:
        state = self.source.state
        return Ending.of(
            "failed",
            "conflict",
            f"Applied {plural(len(self.files), 'file')}, with conflicts for you to settle.",
            merging.describe(conflicts, "your files"),
            f"The run's own versions are on {state.branch_name}.",
            *self.notes,
            "Then apply again, to run the checks.",
            Fact("", Advice.UNDO_APPLY(state.run_id)) if self.files else None,
        )

    def _ending(self, results: Sequence[CheckResult]) -> Ending:
        if self.files:
            applied = f"Applied {plural(len(self.files), 'file')}, uncommitted."
            merge = self.source.state.started.merge
            undo = Fact("", Advice.UNDO_APPLY(merge.source if merge else self.source.state.run_id))
        else:
            applied, undo = "There is nothing new to apply.", None
        return verdict.decide_apply(results, as_facts(applied, *self.notes)).adding(undo)


def _variables(source: Run) -> dict[str, str]:
    """The checks may count on what they had in the worktree."""
    worktree = records.at(source.workdir)
    taken = {other.port for other in records.every()}
    port = worktree.port if worktree else ports.choose(source.workdir, taken)
    return records.variables(source.state.project, port)
