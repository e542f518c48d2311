"""The ignored files in an item's work, when that is set aside or comes back."""

from collections.abc import Sequence

from ralph_server.core.base.text import listing
from ralph_server.core.results.changes import Change, Span
from ralph_server.host.fs.files import write_atomic
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.storage import places
from ralph_server.host.writing import folders
from ralph_server.runner.files import backups
from ralph_server.runner.ignored import ignored_undo
from ralph_server.runner.run import Run


def prepare(
    run: Run, store: SnapshotStore, spans: Sequence[Span]
) -> tuple[list[Change], list[str]]:
    """Return the changes that take the spans out of the ignored files, and what to tell the user.

    The item's versions are first kept in the run's folder, which is not pruned. So the files that
    the agent added can go too.
    """
    reversal = ignored_undo.plan(run, store, spans, lambda path: True)
    obstacles = ignored_undo.Obstacles(run, store)
    added = [change for change in reversal.added if not obstacles.to(change)]
    reversal.added = [change for change in reversal.added if change not in added]
    changes, notes = [*reversal.changes, *added], reversal.notes
    if versions := {change.path: change.before for change in changes if change.before}:
        work = [change.reversed() for change in changes]
        folder = places.make_private(backups.aside_place(run, work))
        for name, version in versions.items():
            data = store.ignored_copies.place_of(name, version).read_bytes()
            write_atomic(folder / name, data, 0o600)
        notes.append(f"That work's ignored files are also kept in {folder}")
    return changes, notes


def changes_to_restore(run: Run, store: SnapshotStore, item: str) -> tuple[list[Change], str]:
    """Return the changes that bring an item's ignored files back, and a note on those that stay.

    A database that every check rewrites must not keep the rest of the work from coming back.
    """
    plan = run.state.plan
    work = plan.ignored_aside[item] if item in plan.aside else []
    pending, obstacles = folders.pending(run.workdir, work), ignored_undo.Obstacles(run, store)
    left = [change.path for change in pending if obstacles.to(change)]
    note = f"Not brought back, as it has changed, is in use or has no copy: {listing(left)}."
    if any(change.after for change in work if change.path in left):
        note += f" The item's version is in {backups.aside_place(run, work)}"
    return [change for change in pending if change.path not in left], note if left else ""
