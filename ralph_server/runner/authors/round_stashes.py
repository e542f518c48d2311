"""The stash entries that were made in a round's time. The record outlasts a pause and a pop."""

import contextlib
from collections.abc import Collection

from ralph_server.core.results.changes import Change
from ralph_server.host.fs.files import write_atomic
from ralph_server.host.snapshots import incoming
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.runner.run import Run

_RECORD = "stashes"


def read(run: Run) -> list[str]:
    """Return their commits, oldest first."""
    with contextlib.suppress(FileNotFoundError):
        return (run.folder / _RECORD).read_text(errors="replace").split()
    return []


def add(run: Run, entries: Collection[str]) -> None:
    """Record more of them."""
    write_atomic(run.folder / _RECORD, "\n".join(dict.fromkeys([*read(run), *entries])).encode())


async def changes(run: Run, store: SnapshotStore, tree: str) -> list[Change]:
    """Return the changes that they hold, as far as git still has them. `tree` is a snapshot."""
    found = []
    for entry in read(run):
        with contextlib.suppress(SnapshotError):
            found += await incoming.stashed(store, tree, entry)
    return found
