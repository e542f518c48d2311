"""Moving files for an undo, or to set work aside and bring it back.

The move is on record first, so that it is finished after a kill.
"""

import contextlib
from collections.abc import Sequence

import anyio
import anyio.to_thread

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.text import plural
from ralph_server.core.results.changes import Change
from ralph_server.core.run import events as ev
from ralph_server.host.snapshots import stores, surroundings
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.storage import run_folders
from ralph_server.host.writing import folders
from ralph_server.host.writing.writer import WorkdirWriter
from ralph_server.runner.plan import ticks
from ralph_server.runner.run import Run
from ralph_server.verify import backups

_WORDS = {
    "undo": "An undo",
    "aside": "Setting work aside",
    "back": "Merging work back",
    "apply": "An apply",
}


async def move_files(
    run: Run,
    store: SnapshotStore,
    changes: list[Change],
    to_round: int | None,
    purpose: ev.MovePurpose = "undo",
    item: str | None = None,
) -> list[Change]:
    """Make the changes in the workdir. Return those that were left, as their files had changed."""
    before = await store.take(also=[change.path for change in changes])
    await store.keep(changes)
    head = await surroundings.head(run.workdir)
    run_folders.note_work(run.folder, run.workdir)
    stores.mark_swapping(store, run.workdir)
    run.emit(
        ev.UndoStarted(
            before=before, to_round=to_round, changes=changes, head=head, purpose=purpose, item=item
        )
    )
    run.flush(to_disk=True)
    return await _carry_out(run, store, changes)


async def recover(run: Run, store: SnapshotStore) -> None:
    """Finish a move that a kill cut short."""
    if (undo := run.state.files.undoing) is None:
        return
    with anyio.CancelScope(shield=True):
        head_moved = undo.head is not None and undo.head != await surroundings.head(run.workdir)
        left = await _carry_out(run, store, [] if head_moved else undo.changes)
    why = "HEAD has moved" if head_moved else "they have changed"
    rest = f", but for {plural(len(left), 'file')}, as {why} since" if left else ""
    run.emit(ev.Notice(message=f"{_WORDS[undo.purpose]} was cut short. It is finished now{rest}."))


async def _carry_out(run: Run, store: SnapshotStore, changes: Sequence[Change]) -> list[Change]:
    undo, unkept = run.state.files.undoing, tuple(run.state.files.unkept)
    assert undo is not None
    try:
        with backups.recording(run) as shelf:
            writer = WorkdirWriter(
                store, shelf, folder_stays=lambda name: f"{name}/".startswith(unkept)
            )
            await anyio.to_thread.run_sync(writer.recover, undo.changes)
            await writer.apply(changes)
    except Exception:  # Not Ctrl-C, which is like a kill: the next look finishes the job.
        await _record(run, store, undo)
        raise
    left = await _record(run, store, undo)
    if (
        run.state.is_plan
        and undo.purpose == "undo"
        and (to_round := run.state.files.undone_to) is not None
    ):
        with contextlib.suppress(Refusal):
            await ticks.untick(run, run.state.plan.finished_after(to_round))
    return left


async def _record(run: Run, store: SnapshotStore, undo: ev.UndoStarted) -> list[Change]:
    """Returns the changes that have not been made."""
    left = await anyio.to_thread.run_sync(folders.pending, run.workdir, undo.changes)
    paths = {change.path for change in left}
    made = [change for change in undo.changes if change.path not in paths]
    done = [change.path for change in made]
    back = [c.reversed() for c in made if undo.purpose == "aside" and c.path != run.plan_path]
    after = await store.take(also=done)
    run.emit(
        ev.Undone(
            before=undo.before,
            after=after,
            to_round=undo.to_round,
            files=done,
            purpose=undo.purpose,
            item=undo.item,
            back=back,
        )
    )
    stores.mark_swapping(store, None)
    return left
