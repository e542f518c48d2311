"""Setting an item's work aside, and bringing it back."""

from collections.abc import Collection
from pathlib import Path

import anyio

from ralph_server.core.base.text import listing
from ralph_server.core.results.changes import Change, Span, spans_after
from ralph_server.core.run import events as ev
from ralph_server.host.fs.files import write_atomic
from ralph_server.host.secrets.masking import MASK
from ralph_server.host.snapshots import head, patches
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.storage import places
from ralph_server.host.threads import computed
from ralph_server.runner.files import backups, file_moves, rebase, reversal
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.ignored import ignored_aside
from ralph_server.runner.run import Run


class Conflict(Exception):
    """Set-aside work no longer merges. The message says where, and where it is kept."""


async def set_aside(tracker: Tracker, item: str | None, but: Collection[str]) -> None:
    """Take the work in hand out of the files. What the user changed meanwhile stays."""
    from ralph_server.runner.branch import outside_work

    state = tracker.run.state
    if item:
        await outside_work.set_aside(tracker, item)
    if state.files.undone_to is None or state.files.undone_to >= state.work.first_round:
        await tracker.ignored.after_checks()
        await _take_out(tracker, item, state.spans_of(item), but)


async def set_aside_partly_undone(tracker: Tracker) -> None:
    """Set aside the work that an undo into the middle of an item left in the files."""
    run = tracker.run
    for item, to_round in run.state.plan.rewound.items():
        spans = run.state.spans_of(item)
        if left := spans[: len(spans) - len(spans_after(spans, to_round))]:
            await _take_out(tracker, item, left, [run.plan_path] if run.plan_path else [])


async def _take_out(
    tracker: Tracker, item: str | None, spans: list[Span], but: Collection[str]
) -> None:
    run, store = tracker.run, tracker.store
    state = run.state
    steps = await store.changes_in(spans)
    if not await tracker.can_restore([change for _, step in steps for change in step]):
        run.emit(ev.Notice(message="The earlier files were never stored, so the work stays in."))
        return
    planned = await reversal.plan(run, store, spans, lambda path: path not in but)
    moves = planned.changes
    kept = await keep_patch(run, store, [c.reversed() for c in moves if c.path != run.plan_path])
    # Only for the next item's sake, as a change to an ignored file may be the user's.
    ignored, notes = await computed(ignored_aside.prepare, run, store, spans if item else [])
    missed = await move(tracker, item, "aside", moves, ignored)
    left = sorted({*planned.conflicts, *planned.spared, *missed})
    moved_on = state.work.head and state.work.head != await head.position(run.workdir)
    for message in (
        kept,
        *notes,
        planned.note_on_commits,
        left and f"Left in place, as it may hold work of yours: {listing(left, len(left))}",
        moved_on and "HEAD has moved during this item, as by a commit. It stays where it is.",
    ):
        if message:
            run.emit(ev.Notice(message=message))


async def set_aside_current(tracker: Tracker) -> None:
    """Set aside whichever item's work is in the files, before they are needed for another's."""
    state, plan_path = tracker.run.state, tracker.run.plan_path
    if item := state.plan.in_place or state.work.item_id:
        await set_aside(tracker, item, [plan_path] if plan_path else [])


async def changes_to_restore(tracker: Tracker, item: str) -> list[Change]:
    """The changes that would bring an item's work back now."""
    from ralph_server.runner.branch import outside_work

    run, store = tracker.run, tracker.store
    if (outside := await outside_work.plan_return(run, item)) and outside.conflicts:
        raise Conflict(
            "The item's earlier work cannot be merged back: it conflicts with later changes to "
            f"{listing(outside.conflicts)}. That part is kept in {outside.kept_in}"
        )
    work = run.state.plan.aside.get(item)
    if not work:
        return []
    try:
        await store.keep(work)
        changes, conflicts = await rebase.rebase_changes(store, work)
        why = f"it conflicts with later changes to {listing(conflicts)}" if conflicts else ""
    except SnapshotError as error:
        why = str(error)
    if why:
        raise Conflict(
            f"The item's earlier work cannot be merged back: {why}. "
            f"It is kept as a patch: {patch_file(run, work)}"
        )
    return changes


async def restore(tracker: Tracker, item: str) -> bool:
    """Bring an item's work back, and return whether that changed a file. Raises `Conflict`."""
    from ralph_server.runner.branch import outside_work

    run = tracker.run
    changes = await changes_to_restore(tracker, item)
    ignored, note = await computed(ignored_aside.changes_to_restore, run, tracker.store, item)
    if note:
        run.emit(ev.Notice(message=note))
    has_outside_work = await outside_work.restore(run, item)
    if not (changes or ignored):
        return has_outside_work
    if missed := await move(tracker, item, "back", changes, ignored):
        run.emit(ev.Notice(message=f"Not merged back, as it was just changed: {listing(missed)}"))
    return True


async def move(
    tracker: Tracker,
    item: str | None,
    purpose: ev.MovePurpose,
    changes: list[Change],
    ignored: list[Change],
) -> list[str]:
    """Make these changes to the files, and return the files that were edited in that moment."""
    started = ev.UndoStarted(
        before="", to_round=None, changes=changes, ignored=ignored, purpose=purpose, item=item
    )
    with anyio.CancelScope(shield=True):
        missed = await file_moves.move_files(tracker.run, tracker.store, started)
        await tracker.ignored.after_move(ignored)
    return missed


def patch_file(run: Run, work: list[Change]) -> Path:
    """Return where work that is set aside is kept as a patch."""
    return backups.aside_place(run, work).with_suffix(".patch")


async def keep_patch(run: Run, store: SnapshotStore, work: list[Change]) -> str:
    """Return what the user is told of it. The work itself comes back from the snapshots."""
    if not work:
        return ""
    file = patch_file(run, work)
    places.make_private(file.parent)
    patch = await patches.exact(store.folder, work, run.workdir)
    masked = await computed(run.redact.mask_bytes, patch)
    write_atomic(file, masked, 0o600)
    how = "" if masked == patch else f", with {MASK} in place of its secrets"
    return f"That work is also kept as a patch{how}: {file}"
