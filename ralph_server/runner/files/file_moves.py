"""Moving files for an undo or an apply, or to set work aside and bring it back.

The move is on record first, so that it is finished after a kill. One that cannot be written, as on
a full disk, is taken back. Ignored files move in the same step as the others.
"""

import contextlib
from collections.abc import AsyncIterator, Mapping, Sequence

import anyio
import anyio.to_thread

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.text import listing, plural
from ralph_server.core.results.changes import Change, Traits
from ralph_server.core.run import events as ev
from ralph_server.core.state.items import finished_items, reopened_items
from ralph_server.host.snapshots import head, patches, stores
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.storage import run_folders
from ralph_server.host.writing import folders
from ralph_server.host.writing.writer import Unwritable, WorkdirWriter
from ralph_server.runner.files import backups, rebase
from ralph_server.runner.plan import ticks
from ralph_server.runner.run import Run

_WORDS = {
    "undo": "An undo",
    "aside": "Setting work aside",
    "back": "Merging work back",
    "apply": "An apply",
}


async def move_files(run: Run, store: SnapshotStore, move: ev.UndoStarted) -> list[str]:
    """Make a move in the workdir, and return the files that were edited in that moment so that
    they conflict. An undo or an apply has then changed nothing, and other moves the rest.

    Refuse, with the files as they were, if one cannot be written. The move's `before` and `head`
    are filled in here. Once begun, it is not cancelled.
    """
    with anyio.CancelScope(shield=True):
        before = await store.take(also=[change.path for change in move.changes])
        await store.keep(move.changes)
        position = await head.position(run.workdir)
        run_folders.note_work(run.folder, run.workdir)
        stores.mark_swapping(store, run.workdir)
        move = run.emit(move.model_copy(update={"before": before, "head": position}))
        run.flush(to_disk=True)
        async with _taken_back_on_failure(run, store, move) as traits:
            left = await _write(run, store, move.all_changes)
        if left and move.purpose in ("undo", "apply"):
            await _take_back(run, store, [c for c in move.all_changes if c not in left], traits)
        else:
            await _record(run, store, move, left)
    return [change.path for change in left]


async def recover(run: Run, store: SnapshotStore) -> None:
    """Finish a move that a kill cut short, or take it back if it cannot be written."""
    if (move := run.state.files.undoing) is None:
        return
    cut_short, changes = f"{_WORDS[move.purpose]} was cut short.", move.all_changes
    with anyio.CancelScope(shield=True):
        with backups.recording(run) as shelf:
            await anyio.to_thread.run_sync(WorkdirWriter(store, shelf).recover, changes)
        head_moved = move.head is not None and move.head != await head.position(run.workdir)
        if head_moved:
            left = await anyio.to_thread.run_sync(folders.pending, run.workdir, changes)
        else:
            try:
                async with _taken_back_on_failure(run, store, move):
                    left = await _write(run, store, changes)
            except Refusal as refusal:
                run.emit(ev.Notice(message=f"{cut_short} {refusal}"))
                return
        await _record(run, store, move, left)
    why = "HEAD has moved" if head_moved else "they have changed"
    names = listing([change.path for change in left])
    rest = f", but for {plural(len(left), 'file')}, as {why} since: {names}" if left else ""
    run.emit(ev.Notice(message=f"{cut_short} It is finished now{rest}."))


async def _write(
    run: Run,
    store: SnapshotStore,
    changes: Sequence[Change],
    traits: Mapping[str, Traits] | None = None,
) -> list[Change]:
    """Make changes of the move that is on record, and return those that conflict.

    An edit since they were planned is merged, unless its file is ignored: no store may hold that.
    `traits` are those of the files and folders to bring back, when a move is taken back.
    """
    assert run.state.files.undoing is not None
    unkept, known = tuple(run.state.files.unkept), traits or {}
    ignored = {change.path for change in run.state.files.undoing.ignored}

    def stays(folder: str) -> bool:
        return folder in known if traits is not None else f"{folder}/".startswith(unkept)

    with backups.recording(run) as shelf:
        writer = WorkdirWriter(store, shelf, known, stays, ignored)
        missed = await writer.apply(changes)
        unmerged = ignored | shelf.in_use
        edited = [change for change in missed if change.path not in unmerged]
        merged, conflicts = await rebase.rebase_changes(store, edited)
        left = {*conflicts, *(change.path for change in await writer.apply(merged)), *unmerged}
    return [change for change in missed if change.path in left]


@contextlib.asynccontextmanager
async def _taken_back_on_failure(
    run: Run, store: SnapshotStore, move: ev.UndoStarted
) -> AsyncIterator[dict[str, Traits]]:
    """Yield the traits of the move's files and folders. If a file cannot be written, take back
    what has been, and refuse. If that fails too, the move stays on record for `recover`."""
    paths = [change.path for change in move.all_changes]
    traits = await anyio.to_thread.run_sync(folders.traits_around, run.workdir, paths)
    try:
        yield traits
    except Unwritable as error:
        undone = [change.reversed() for change in move.all_changes]
        made = await anyio.to_thread.run_sync(folders.pending, run.workdir, undone)
        await _take_back(run, store, [change.reversed() for change in made], traits)
        raise Refusal(
            f"Cannot write {error.filename}: {error.strerror}. Nothing was changed. Free some "
            f"space on the disk that holds {run.workdir}, or fix the permissions, and try again.",
            Code.STORAGE,
        ) from error


async def _take_back(
    run: Run, store: SnapshotStore, made: Sequence[Change], traits: Mapping[str, Traits]
) -> None:
    """In the opposite order, each file needs no more room than there was when it was written."""
    back = [change.reversed() for change in reversed(made)]
    if left := await _write(run, store, back, traits):
        names = listing([change.path for change in left])
        run.emit(ev.Notice(message=f"Not put back, as you have just edited it: {names}"))
    run.emit(ev.UndoAbandoned())
    stores.mark_swapping(store, None)


async def _record(
    run: Run, store: SnapshotStore, move: ev.UndoStarted, left: Sequence[Change]
) -> None:
    left_paths = {change.path for change in left}
    made = [change for change in move.changes if change.path not in left_paths]
    ignored = [change for change in move.ignored if change.path not in left_paths]
    back = [c.reversed() for c in made if move.purpose == "aside" and c.path != run.plan_path]
    await store.take(also=[change.path for change in made])
    were_open = reopened_items(run.state)
    run.emit(
        ev.Undone(
            before=move.before,
            # Not the snapshot: what the user saved meanwhile is no part of the move.
            after=await patches.overlay(store.folder, move.before, made),
            to_round=move.to_round,
            files=[change.path for change in (*made, *ignored)],
            purpose=move.purpose,
            item=move.item,
            back=back,
            mixed=move.mixed or bool(left),
            ignored=ignored,
            file_to_round=move.file_to_round,
            emptied=move.emptied,
        )
    )
    stores.mark_swapping(store, None)
    if run.state.is_plan and move.purpose == "undo":
        back_again = finished_items(run.state).intersection(were_open)
        with contextlib.suppress(Refusal):
            await ticks.follow_undo(run, reopened_items(run.state), back_again)
