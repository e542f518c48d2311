"""Replacing and deleting files. A crash leaves the old content or the new, never a mix."""

import contextlib
import hashlib
import os
import shutil
import stat
import time
from collections.abc import Callable
from pathlib import Path

TEMP_PREFIX = ".ralph-tmp-"
_NOTE = "writing"
# Windows's errors for a file that is open elsewhere: denied, sharing violation, lock violation.
_IN_USE = (5, 32, 33)
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.3, 0.5)


def temp_beside(path: Path) -> Path:
    """Return a file's draft. The name is fixed, so a write clears what a killed one left."""
    return path.with_name(TEMP_PREFIX + hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12])


def write_atomic(path: Path, data: bytes, mode: int | None = None) -> None:
    """Replace a file's content. Without `mode`, an existing file keeps its own."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if mode is None and path.is_file():
        mode = stat.S_IMODE(path.stat().st_mode)
    temp = temp_beside(path)
    remove(temp)
    try:
        with temp.open("xb") as file:
            if mode is not None:
                temp.chmod(mode)
            file.write(data)
        retry_if_in_use(lambda: temp.replace(path))
    except OSError:
        remove(temp)
        raise


def write_noted(path: Path, data: bytes, run_folder: Path) -> None:
    """Write an agent's file. The run's folder names it for as long as its draft may exist, so that
    a kill leaves no draft among the user's files for long."""
    write_atomic(run_folder / _NOTE, os.fsencode(path), 0o600)
    write_atomic(path, data)
    remove(run_folder / _NOTE)


def remove_noted_draft(run_folder: Path) -> None:
    """Delete a draft that a kill left. The file itself is whole, as it was or as it was to be."""
    with contextlib.suppress(OSError):
        remove(temp_beside(Path(os.fsdecode((run_folder / _NOTE).read_bytes()))))
        remove(run_folder / _NOTE)


def written_at(info: os.stat_result) -> float:
    """Return when a file was written. Any program can date a file ahead, and the swap, undo and
    ticks do. None can set the time of its last change, which Windows does not give."""
    return info.st_mtime if os.name == "nt" else min(info.st_mtime, info.st_ctime)


def is_real(path: Path) -> bool:
    """Return whether neither an absolute path nor a folder on the way to it is a link.

    In a copy of a project, a link could lead a write to the user's own files.
    """
    return Path(os.path.realpath(path)) == path


def is_in_use(error: OSError) -> bool:
    """Return whether Windows refused because the file is open elsewhere."""
    return getattr(error, "winerror", None) in _IN_USE


def retry_if_in_use(move: Callable[[], object]) -> None:
    """Move a file, retrying while it is open on Windows, as in a virus scanner."""
    for pause in _PAUSES:
        try:
            move()
            return
        except OSError as error:
            if not is_in_use(error):
                raise
        time.sleep(pause)
    move()


def remove(path: Path) -> None:
    """Delete a file if it is there, even one that is read-only on Windows, as git's objects are."""
    if os.name == "nt" and path.is_file() and not path.is_symlink():
        path.chmod(stat.S_IWRITE)
    retry_if_in_use(lambda: path.unlink(missing_ok=True))


def remove_folder(folder: Path) -> None:
    """Delete a folder, read-only parts too. A link's target is left alone."""
    if folder.is_symlink():
        folder.unlink()
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        folder.chmod(stat.S_IRWXU)
        for parent, folders, names in os.walk(folder):
            for name in (*folders, *(names if os.name == "nt" else ())):
                if not os.path.islink(path := os.path.join(parent, name)):
                    os.chmod(path, stat.S_IRWXU)
        retry_if_in_use(lambda: shutil.rmtree(folder))
