"""The driver of a merge. Its worktree starts as the base, so the base's tests are the starting
tests, and the other run's work lands on it like an item of a plan."""

from dataclasses import replace

import anyio
import anyio.to_thread

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.text import listing
from ralph_server.core.results.merge import Conflict, Merge
from ralph_server.core.rules import merging, verdict
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import ACCEPTED, Ending
from ralph_server.core.state.run import RunState
from ralph_server.host.snapshots import patches
from ralph_server.host.snapshots.contents import blobs_of
from ralph_server.host.storage import journal, run_folders
from ralph_server.host.writing.writer import WorkdirWriter
from ralph_server.runner import outer_loop
from ralph_server.runner.context import Driver, RunContext
from ralph_server.runner.files import backups, workdir
from ralph_server.runner.merge import delivery, git_merge, markers
from ralph_server.runner.round import judge
from ralph_server.runner.run import Run

_CUT_SHORT = Ending.of("failed", "conflict", "The merge was not made. Discard this run.")
_REVIEWED = ACCEPTED.adding("The changes to tests were reviewed before.")
_NO_AGENT = Ending.of("paused", "needs_input", "The merge needs an agent. Resume with one.")


class MergeDriver(Driver):
    """Merges the work in, and calls the agent only if that conflicts or fails."""

    def __init__(self, run: Run, merge: Merge) -> None:
        self._run, self._state, self._merge = run, run.state, merge
        self._red_before: list[str] = []

    async def drive(self, context: RunContext) -> Ending:
        """Take the merge to a verdict. The other run's branch and files are not touched."""
        state = self._state
        if state.round and state.branch.conflicts is None:
            return _CUT_SHORT
        folder = run_folders.of(state.project, self._merge.source)
        source = (await anyio.to_thread.run_sync(journal.Replay, folder)).state
        first = source.starting_tests.checks
        self._red_before = [command for command in first if not first[command].passed]
        if check_error := (await outer_loop.take_baseline(context)).check_error:
            return check_error
        if state.branch.conflicts is None:
            await self._merge_in(context, source)
        self._note_markers()
        if ending := await self._judge_as_it_is(context) or await self.before_round():
            return ending
        if context.worker is None and not state.recheck:
            return _NO_AGENT
        return await outer_loop.take_turns(context)

    async def before_round(self) -> Ending | None:
        """Stop if all that fails is the base's own, unless the user has resumed from that."""
        state, last = self._state, self._state.work.latest
        was_told = state.resumed_from and state.resumed_from.reason == "checks_failed"
        if was_told or state.branch.unsettled or not (last and last.checks):
            return None
        failing = merging.failures_of_base(state, self._red_before)
        return verdict.base_fails(state, self._merge.base, failing) if failing else None

    async def after_call(self, answer: str) -> bool:
        """See which markers the agent has left."""
        self._note_markers()
        return False

    async def conclude(self, ending: Ending) -> Ending:
        """Put a complete sync on the other run's branch."""
        return await delivery.deliver(self._run, ending)

    async def _merge_in(self, context: RunContext, source: RunState) -> None:
        run = self._run
        await context.tracker.ignored.before_call()
        with anyio.CancelScope(shield=True):
            run.emit(ev.RoundStarted(round=1, lands=True))
            if self._merge.is_sync:
                conflicts = await git_merge.merge_in(run.workdir, self._merge, source)
            else:
                conflicts = await self._merge_files(context, source)
            await context.tracker.record_work(ev.AgentFinished(tree=""))
            run.emit(ev.WorkMerged(conflicts=conflicts))

    async def _merge_files(self, context: RunContext, source: RunState) -> dict[str, Conflict]:
        store, work = context.tracker.store, self._merge.changes
        if (theirs := workdir.existing_store(source)) is None:
            raise Refusal(f"The snapshots of run {source.run_id} are gone.", Code.NO_SNAPSHOTS)
        await patches.copy_blobs(theirs, store, blobs_of(work))
        changes, conflicts = await markers.merge_marking(store, work, source)
        with backups.recording(self._run) as shelf:
            if missed := await WorkdirWriter(store, shelf).apply(changes):
                raise Refusal(f"{listing([c.path for c in missed])} changed during the merge.")
        return conflicts

    def _note_markers(self) -> None:
        if (left := markers.unsettled(self._state)) != self._state.branch.unsettled:
            self._run.emit(ev.MarkersFound(files=left))

    async def _judge_as_it_is(self, context: RunContext) -> Ending | None:
        """Judge a merge with no conflict, or the files of an agent that said it was done."""
        state, last = self._state, self._state.work.latest
        assert last is not None
        is_rejected = state.resumed_from and state.resumed_from.state == "needs_review"
        if state.recheck or is_rejected or state.agent.undelivered or not last.call:
            return None
        is_untouched = not (state.branch.conflicts or state.calls or self._was_edited(last.call))
        is_done = last.call.claim if state.calls else not state.branch.conflicts
        if not is_done:
            return None
        claimed = replace(last, call=last.call.model_copy(update={"claim": True}), guard=None)
        ending = await judge(context, claimed)
        is_known = is_untouched and self._merge.was_reviewed
        return _REVIEWED if ending and ending.reason == "tests_changed" and is_known else ending

    def _was_edited(self, merged: ev.AgentFinished) -> bool:
        return self._state.resumed_from is not None and self._state.files.tree != merged.tree
