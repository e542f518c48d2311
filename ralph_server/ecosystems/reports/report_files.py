"""Looking for the report files that one run of a check wrote. Most checks write none, so this
keeps to plain strings and single system calls."""

import os
import stat
import time

from ralph_server.host.fs.files import written_at

_CLOCK_SKEW_SECONDS = 60


def is_fresh(path: str, started: float) -> bool:
    """Whether the file was written since `started`, and is not dated in the future."""
    try:
        info = os.stat(path)
    except OSError:
        return False
    latest = time.time() + _CLOCK_SKEW_SECONDS
    return stat.S_ISREG(info.st_mode) and started <= written_at(info) and info.st_mtime <= latest


def holds(folder: str, *names: str) -> bool:
    """Whether it has any of them."""
    return any(os.access(f"{folder}/{name}", os.F_OK) for name in names)


def names_in(folder: str) -> list[str]:
    """Returns the folder's entries, sorted, or none if it cannot be read."""
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def subfolders(folder: str) -> list[str]:
    """Returns the names of its folders, without links, which may lead to another checkout."""
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.name for entry in entries if entry.is_dir(follow_symlinks=False))
    except OSError:
        return []
