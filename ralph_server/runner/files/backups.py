"""Keeping the versions of files that gave way to others, and naming each copy in the log."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from ralph_server.core.base.text import listing
from ralph_server.core.results.changes import Change
from ralph_server.core.run import events as ev
from ralph_server.host.snapshots.contents import blob_id
from ralph_server.host.writing.writer import Backups
from ralph_server.runner.run import Run

_FILE_TIME_SLACK = 2


@contextlib.contextmanager
def recording(run: Run) -> Iterator[Backups]:
    """Yield a place for backups, and afterwards tell the user of each one that was made."""
    shelf = Backups(run.folder / "kept")
    try:
        yield shelf
    finally:
        for name, copy in shelf.kept:
            _announce(run, name, copy)
        if shelf.in_use:
            names = listing(sorted(shelf.in_use))
            message = f"Open in another program, and so not replaced: {names}."
            run.emit(ev.Notice(message=message))


def aside_place(run: Run, work: Sequence[Change]) -> Path:
    """Return where work that is set aside is kept. Snapshots are pruned in time, and it is not."""
    name = blob_id(json.dumps([change.model_dump() for change in work]).encode())[:10]
    return run.folder / "aside" / name


def announce_since(run: Run, moment: float) -> None:
    """Tell of the backups made after a moment. A kill may have come before they were named."""
    for copy in sorted((run.folder / "kept").glob("*/*")):
        if copy.lstat().st_ctime > moment - _FILE_TIME_SLACK:
            _announce(run, copy.name, copy)


def _announce(run: Run, name: str, copy: Path) -> None:
    run.emit(ev.Notice(message=f"Another version of {listing([name])} is kept in {copy}"))
