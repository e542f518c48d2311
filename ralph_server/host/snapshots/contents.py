"""What a snapshot holds of a folder, and what it leaves out."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ralph_server.core.results.changes import EXECUTABLE, LINK, Change, Entry
from ralph_server.host.fs.files import TEMP_PREFIX
from ralph_server.host.storage.places import MIRROR

MAX_FILE_BYTES = 20 * 1024 * 1024
_LITTER = (f"/{MIRROR}/", f"{TEMP_PREFIX}*", ".DS_Store", ".*.sw[a-p]")


@dataclass(frozen=True)
class Coverage:
    """Which files of a folder its snapshots hold. Rules are written as in .gitignore."""

    workdir: Path
    caches: Sequence[str] = ()
    cache_marks: tuple[str, ...] = ()
    """A folder that holds a file of such a name is a cache too."""
    always: Sequence[str] = ()
    """Kept even if ignored, unless a folder around them is."""
    protected: Sequence[str] = ()
    """Kept even inside an ignored folder."""
    forget_compiled: Callable[[Path], None] = lambda path: None
    """Called for each file that a store writes or deletes."""
    run_id: str | None = None
    """What was ignored when this run started stays out, even if a rule is dropped."""

    @property
    def left_out(self) -> list[str]:
        """The rules for caches and litter, which no snapshot holds."""
        return [*_LITTER, *self.caches]

    def is_cache_mark(self, path: str) -> bool:
        """Return whether this file shows that its folder is a cache."""
        return path.rpartition("/")[2] in self.cache_marks


class SnapshotError(Exception):
    """Git failed, or a store lacks what it was asked for."""


def blob_id(data: bytes) -> str:
    """Return the id that git gives to this content."""
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


UNSTORABLE = Entry(mode="", blob="")
"""Stands for anything at a path that no snapshot could hold."""


def entry_at(path: Path) -> Entry | None:
    """Return what is at a path now, in a snapshot's terms. A folder is no entry."""
    try:
        info = path.lstat()
        if stat.S_ISLNK(info.st_mode):
            return Entry(mode=LINK, blob=blob_id(os.fsencode(os.readlink(path))))
        if stat.S_ISDIR(info.st_mode):
            return None
        if not stat.S_ISREG(info.st_mode) or info.st_size > MAX_FILE_BYTES:
            return UNSTORABLE
        executable = os.name != "nt" and info.st_mode & stat.S_IXUSR
        return Entry(mode=EXECUTABLE if executable else "100644", blob=blob_id(path.read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return UNSTORABLE


def is_large(path: Path) -> bool:
    """Return whether this is a file that is too large for a snapshot."""
    return path.is_file() and path.lstat().st_size > MAX_FILE_BYTES


def blobs_of(changes: Iterable[Change]) -> set[str]:
    """Return the blob ids on both sides of the changes."""
    return {entry.blob for change in changes for entry in (change.before, change.after) if entry}
