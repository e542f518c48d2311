"""Writing an agent's file so that a kill leaves no draft among the user's files for long."""

import contextlib
import os
from pathlib import Path

from ralph_server.host.fs.files import remove, temp_beside, write_atomic

_NOTE = "writing"


def write(path: Path, data: bytes, run_folder: Path) -> None:
    """Write a file. The run's folder names it for as long as its draft may exist."""
    write_atomic(run_folder / _NOTE, os.fsencode(path), 0o600)
    write_atomic(path, data)
    remove(run_folder / _NOTE)


def clear(run_folder: Path) -> None:
    """Delete a draft that a kill left. The file itself is whole, as it was or as it was to be."""
    with contextlib.suppress(OSError):
        remove(temp_beside(Path(os.fsdecode((run_folder / _NOTE).read_bytes()))))
        remove(run_folder / _NOTE)
