"""The run's own folder for versions of files that gave way, each of them named in the log."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from ralph_server.core.base.text import listing
from ralph_server.core.run import events as ev
from ralph_server.host.writing.writer import Shelf
from ralph_server.runner.run import Run

_FILE_TIME_SLACK = 2


@contextlib.contextmanager
def told(run: Run) -> Iterator[Shelf]:
    shelf = Shelf(run.folder / "kept")
    try:
        yield shelf
    finally:
        for name, copy in shelf.kept:
            _tell(run, name, copy)
        if shelf.in_use:
            names = listing(sorted(shelf.in_use))
            run.emit(ev.Notice(message=f"Open in another program, and so not replaced: {names}."))


def tell_since(run: Run, moment: float) -> None:
    """A kill may have come between the making of a copy and the word of it."""
    for copy in sorted((run.folder / "kept").glob("*/*")):
        if copy.lstat().st_ctime > moment - _FILE_TIME_SLACK:
            _tell(run, copy.name, copy)


def _tell(run: Run, name: str, copy: Path) -> None:
    run.emit(ev.Notice(message=f"Another version of {listing([name])} is kept in {copy}"))
