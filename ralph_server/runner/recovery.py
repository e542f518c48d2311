"""Finishing what a stop or a kill left undone: a call's record, and files that were being moved."""

import contextlib
import logging
from collections.abc import AsyncIterator
from pathlib import Path

import anyio
import anyio.to_thread

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.text import inert
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import CRASHED, Ending
from ralph_server.core.run.kind import RunKind
from ralph_server.host import threads
from ralph_server.host.fs.files import remove_noted_draft
from ralph_server.host.snapshots import stores
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.storage import journal, places, projects, run_folders
from ralph_server.host.storage.inbox import Inbox
from ralph_server.host.storage.lock import WorkspaceLock, overlap
from ralph_server.runner.files import workdir
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.run import Run

# Editors kill a server two seconds after asking it to stop.
_LAST_SNAPSHOT_SECONDS = 0.7
log = logging.getLogger(__name__)


@contextlib.asynccontextmanager
async def locking(folder: Path, who: str) -> AsyncIterator[WorkspaceLock]:
    """Lock a workdir, and recover the run that last had it. If the block fails, unlock it."""
    await threads.load("filelock")
    lock = WorkspaceLock(folder)
    try:
        await lock.acquire(who)
        around = {other for other in stores.swapping() if overlap(other, folder)}
        for place in around | {folder}:
            for record in run_folders.last_in(place):
                await after_crash(record, place)
        yield lock
    except BaseException as error:
        lock.close()
        if isinstance(error, OSError):
            raise places.storage_refusal(error) from error
        raise


async def after_stop(run: Run) -> None:
    """Tidy up after a run that this process has just stopped. What fails is left for later."""
    projects.note(run.state.project)
    with anyio.CancelScope(shield=True), contextlib.suppress(OSError, SnapshotError):
        await _finish_file_moves(run)
        with anyio.move_on_after(_LAST_SNAPSHOT_SECONDS):
            await _close_call(run, is_late=False)
        await _keep_jobs_work(run)


async def close_round(tracker: Tracker) -> None:
    """Record what a round's checks wrote before they were stopped, if that is quick."""
    limit = anyio.move_on_after(_LAST_SNAPSHOT_SECONDS, shield=True)
    with limit, contextlib.suppress(OSError, SnapshotError):
        if not tracker.run.state.work.call_is_open:
            await tracker.close_round()


async def after_crash(folder: Path, locked: Path) -> None:
    """Tidy up after a run whose process was killed, if it works in the `locked` folder."""
    try:
        replay = await anyio.to_thread.run_sync(journal.Replay, folder)
    except Refusal:
        return  # Damaged or newer: it is left untouched, and status says why.
    if replay.state.workdir != locked:
        return
    with contextlib.closing(Run(replay, "terminal")) as run:
        run.observers.append(_warn_of_notice)
        messages = await after_kill(run)
        if run.state.ending is None:
            what_next = ["Run verify again."] if run.state.kind is RunKind.VERIFY else CRASHED.facts
            run.record(ev.RunEnded.of(Ending.of("paused", "crashed", *messages, *what_next)))
        run.flush()


async def after_kill(run: Run, *, is_late: bool = True) -> list[str]:
    """Finish what a run's killed process left undone. Return what the user must be told.

    With `is_late`, the user may have changed files since the kill."""
    remove_noted_draft(run.folder)
    Inbox(run.folder).drop_dead_bells()
    try:
        messages = await _finish_file_moves(run)
        await _close_call(run, is_late=is_late)
        await _keep_jobs_work(run)
    except SnapshotError as error:
        message = f"Cannot put back the files of run {run.folder.name}: {error}"
        raise Refusal(message, Code.STORAGE) from error
    if run.state.unreported:
        run.record(ev.Spent(usage=run.state.unreported))
    return messages


def _warn_of_notice(run: Run, event: ev.Event) -> None:
    """Whoever came next may be asking about another run, and never read this one's log."""
    if isinstance(event, ev.Notice):
        log.warning("%s", inert(event.message))


async def _finish_file_moves(run: Run) -> list[str]:
    """Finish a swap, an undo or a tick that was cut short. Return what the user must be told."""
    state, files = run.state, run.state.files
    if not ((files.swap or files.undoing or state.is_plan) and run.workdir.is_dir()):
        return []
    from ralph_server.host.writing import writer
    from ralph_server.runner.files import backups, file_moves, old_swaps

    if cut_short := files.swap or files.undoing:
        backups.announce_since(run, cut_short.at)
    if state.is_plan:
        with backups.recording(run) as shelf:
            writer.recover_rewrite(state.task_file.resolve(), shelf)
    if (store := workdir.existing_store(state)) is None:
        return []
    await file_moves.recover(run, store)
    return await old_swaps.recover(run, store, files.swap) if files.swap else []


async def _close_call(run: Run, *, is_late: bool) -> None:
    """Record what an interrupted call did."""
    if not (run.state.work.call_is_open and run.workdir.is_dir()):
        return
    if store := workdir.existing_store(run.state):
        with contextlib.suppress(SnapshotError):
            call = ev.AgentFinished(tree="", interrupted=True)
            await Tracker(run, store).record_work(call, is_late=is_late)


async def _keep_jobs_work(run: Run) -> None:
    if run.state.jobs.open:
        from ralph_server.runner.jobs import handover

        await handover.end_open_jobs(run)
