"""Opening a run, mending one that crashed, and seeing to it that each ends in one state."""

import contextlib
import logging
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

import anyio
import anyio.to_thread

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.view import log_lines
from ralph_server.host import threads
from ralph_server.host.fs import drafts
from ralph_server.host.processes import awake
from ralph_server.host.secrets import Redactor
from ralph_server.host.snapshots import stores
from ralph_server.host.snapshots.base import SnapshotError
from ralph_server.host.snapshots.gitstore import GitStore
from ralph_server.host.storage import journal, places, run_folders
from ralph_server.host.storage.inbox import Inbox
from ralph_server.host.storage.lock import WorkspaceLock, overlap
from ralph_server.runner.agent.preflight import Backends
from ralph_server.runner.files import workdir
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.round import Hooks, InnerLoop
from ralph_server.runner.run import Run, masked

Drive = Callable[[InnerLoop], Awaitable[Ending]]

CRASHED = Ending("paused", "crashed", "Its process ended without warning. Resume to go on.")
PAUSED = Ending("paused", "user", "Resume to go on.")
HEARTBEAT_SECONDS = 30
_MAIL_SECONDS = 0.2
# Editors kill a server two seconds after asking it to stop.
_LAST_SNAPSHOT_SECONDS = 0.7
log = logging.getLogger(__name__)


@contextlib.asynccontextmanager
async def taking(folder: Path, who: str) -> AsyncIterator[WorkspaceLock]:
    """Lock a workdir and mend the run that last had it. The lock is let go if the block fails."""
    await threads.load("filelock")
    lock = WorkspaceLock(folder)
    try:
        await lock.acquire(who)
        around = {other for other in stores.swapping() if overlap(other, folder)}
        for place in around | {folder}:
            for record in run_folders.last_in(place):
                await recover(record, place)
        yield lock
    except BaseException as error:
        lock.close()
        if isinstance(error, OSError):
            raise places.storage_refusal(error) from error
        raise


def create(started: ev.RunStarted, redact: Redactor) -> Run:
    clean = masked(started.model_copy(update={"has_ledger": True}), redact)
    assert isinstance(clean, ev.RunStarted)
    return Run(journal.Replay(journal.create(clean)), redact)


async def reopen(folder: Path) -> Run:
    return Run(await anyio.to_thread.run_sync(journal.Replay, folder))


async def recover(folder: Path, locked: Path) -> None:
    """Finish what a killed process left undone of a run, if it works in the `locked` folder."""
    try:
        replay = await anyio.to_thread.run_sync(journal.Replay, folder)
    except Refusal:
        return  # Damaged or newer: it is left untouched, and status says why.
    if replay.state.workdir != locked:
        return
    with contextlib.closing(Run(replay)) as run:
        run.observers.append(_warn_of_notice)
        drafts.clear(folder)
        try:
            said = await _put_right(run)
            await _close_call(run, None)
        except SnapshotError as error:
            message = f"Cannot put back the files of run {folder.name}: {error}"
            raise Refusal(message, Code.STORAGE) from error
        if run.state.unreported:
            run.record(ev.Spent(usage=run.state.unreported))
        if run.state.ending is None:
            detail = "\n".join(
                [*said, "Run verify again." if run.state.started.base else CRASHED.detail]
            )
            run.record(ev.RunEnded(state=CRASHED.state, reason=CRASHED.reason, detail=detail))
        run.flush()


def _warn_of_notice(run: Run, event: ev.Event) -> None:
    """Whoever came next may be asking about another run, and never read this one's log."""
    if isinstance(event, ev.Notice):
        log.warning("%s", log_lines.describe(event).rstrip())


async def conduct(
    run: Run, lock: WorkspaceLock, backends: Backends, hooks: Hooks, drive: Drive
) -> None:
    """Drive an inner loop. Whatever happens, the run ends, and frees its lock before saying so."""
    ending: Ending | None = None
    run.start_clock()
    try:
        with run.scope:
            async with anyio.create_task_group() as group:
                group.start_soon(_beat, run)
                Inbox(run.folder).open()
                group.start_soon(_read_mail, run)
                try:
                    loop = InnerLoop(run, backends, hooks, group)
                    async with contextlib.aclosing(loop):
                        ending = await drive(loop)
                except Exception as error:
                    ending = _failure(run, error)
                group.cancel_scope.cancel()
    except Exception as error:  # From the background, and it must not take the server along.
        ending = ending or _failure(run, error)
    finally:
        ending = ending or run.stopped_by or Ending("paused", "user")
        try:
            with anyio.CancelScope(shield=True), contextlib.suppress(OSError, SnapshotError):
                await _put_right(run)
                await _close_call(run, _LAST_SNAPSHOT_SECONDS)
        finally:
            ended = run.record(ev.RunEnded.model_validate(ending, from_attributes=True))
            run.close()
            lock.close()
            run.announce(ended)


async def _put_right(run: Run) -> list[str]:
    """See to the files that a swap, an undo or a tick was moving. Returns what it did."""
    files = run.state.files
    if not ((files.swap or files.undoing or run.state.is_plan) and run.workdir.is_dir()):
        return []
    from ralph_server.host.writing import writer
    from ralph_server.runner.files import file_moves
    from ralph_server.verify import backups, swap

    if cut_short := files.swap or files.undoing:
        backups.tell_since(run, cut_short.at)
    if run.state.is_plan:
        with backups.told(run) as shelf:
            writer.settle_one(run.state.task_file.resolve(), shelf)
    store = workdir.existing_store(run.state)
    if isinstance(store, GitStore):
        await file_moves.recover(run, store)
    return await swap.recover(run, store) if store else []


async def _close_call(run: Run, patience: float | None) -> None:
    """Record what an interrupted call did to the files.

    With `patience`, the call has only just been stopped; without, time has passed since.
    """
    state = run.state
    if (
        state.work.call_is_open
        and run.workdir.is_dir()
        and (store := workdir.existing_store(state))
    ):
        with anyio.move_on_after(patience), contextlib.suppress(SnapshotError):
            await Tracker(run, store).close_call(
                ev.AgentFinished(tree="", interrupted=True),
                users_since=None if patience else state.last.at,
            )


async def _beat(run: Run) -> None:
    await anyio.sleep(HEARTBEAT_SECONDS)
    with awake.kept():
        while True:
            run.emit(ev.Heartbeat(unreported=run.estimate))
            await anyio.sleep(HEARTBEAT_SECONDS)


async def _read_mail(run: Run) -> None:
    inbox = Inbox(run.folder)
    while True:
        await anyio.sleep(_MAIL_SECONDS)
        for message in inbox.take():
            if message.verb == "pause":
                run.stop(PAUSED)
            else:
                run.emit(ev.Steered(message=message.text))


def _failure(run: Run, error: Exception) -> Ending:
    if not run.workdir.is_dir():
        detail = f"The workspace {run.workdir} is gone. Bring it back, then resume."
    elif isinstance(error, Refusal):
        detail = str(error)
    elif isinstance(error, OSError):
        detail = str(places.storage_refusal(error))
    elif isinstance(error, SnapshotError):
        detail = f"The workspace could not be snapshotted: {error}. Fix that, then resume."
    else:
        log.error("Run %s failed: %s", run.state.run_id, run.redact(traceback.format_exc()))
        detail = f"{type(error).__name__}: {error}. The run can be resumed."
    return Ending("failed", "internal", detail)
