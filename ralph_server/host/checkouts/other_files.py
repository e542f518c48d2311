"""Giving a checkout the files that no snapshot holds: ignored ones, and those around the project.

Both sides are listed by one rule and compared by size and date, so a warm checkout copies little.
Caches and build folders are listed on neither side, and so each side keeps its own.
"""

import contextlib
import functools
import os
import stat
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import anyio.to_thread
from pathspec import GitIgnoreSpec

from ralph_server.host.fs.files import remove, remove_folder
from ralph_server.host.snapshots.contents import Coverage
from ralph_server.host.storage import places
from ralph_server.host.worktrees import file_copies
from ralph_server.host.writing.folders import above

MOST_BYTES = 1024**3
MOST_FILES = 50_000
"""A file or folder that is over either limit is left out whole."""
_NEVER = (".git", places.MIRROR)


@dataclass
class Listing:
    """What a folder holds besides a snapshot's files. Paths are from its top."""

    files: dict[str, str | tuple[int, int, int]] = field(default_factory=dict)
    """Each with what tells its versions apart: a link's target, or else size, date and mode."""
    folders: set[str] = field(default_factory=set)
    dependencies: set[str] = field(default_factory=set)
    too_large: list[str] = field(default_factory=list)

    def links(self) -> list[str]:
        """Return those of the files that are links."""
        return [name for name, version in self.files.items() if isinstance(version, str)]

    def dates(self) -> list[int]:
        """Return the dates of the other files, in nanoseconds."""
        return [version[1] for version in self.files.values() if not isinstance(version, str)]


class Lister:
    """Lists an original or its copy. The project lies at `prefix` in both."""

    def __init__(
        self,
        coverage: Coverage,
        objects: Iterable[str],
        prefix: PurePosixPath,
        is_dependency: Callable[[str], bool],
    ) -> None:
        """`objects` are rules for further files of which each side keeps its own."""
        self._is_cache = GitIgnoreSpec.from_lines([*coverage.left_out, *objects]).match_file
        self._marks = coverage.cache_marks
        self._prefix = prefix
        self._is_dependency = is_dependency
        self._state = places.state_dir().resolve()

    def list(self, top: Path, in_project: Iterable[str]) -> Listing:
        """List these files and folders of the project, and all that lies around the project."""
        listing, names = Listing(), [str(self._prefix / name) for name in in_project]
        for inner in (self._prefix, *self._prefix.parents)[:-1]:
            beside = set(os.listdir(top / inner.parent)) - {inner.name}
            names += [str(inner.parent / name) for name in beside]
        for name in names:
            if part := self._list_one(top, name):
                listing.files |= part.files
                listing.folders |= part.folders
                listing.dependencies |= part.dependencies
            else:
                listing.too_large.append(name)
        return listing

    def _list_one(self, top: Path, first: str) -> Listing | None:
        part, size, waiting = Listing(), 0, [first]
        while waiting:
            name = waiting.pop()
            path = f"{top}/{name}"
            with contextlib.suppress(OSError):  # It is gone, or not the user's to read.
                info = os.lstat(path)
                if name.rpartition("/")[2] in _NEVER:
                    continue
                if not stat.S_ISREG(info.st_mode) and self._is_dependency(path):
                    part.dependencies.add(name)
                elif stat.S_ISDIR(info.st_mode):
                    inside = os.listdir(path)
                    if not self._is_own_folder(name, Path(path), inside):
                        part.folders.add(name)
                        waiting += [f"{name}/{one}" for one in inside]
                elif stat.S_ISLNK(info.st_mode):
                    if not any(os.path.exists(f"{path}/{mark}") for mark in self._marks):
                        part.files[name] = os.readlink(path)
                elif stat.S_ISREG(info.st_mode) and self._is_copied(name, path):
                    part.files[name] = (info.st_size, info.st_mtime_ns, info.st_mode)
                    size += info.st_size
            if size > MOST_BYTES or len(part.files) > MOST_FILES:
                return None
        return part

    def _is_own_folder(self, name: str, path: Path, inside: Iterable[str]) -> bool:
        is_marked = any(one in self._marks for one in inside)
        return is_marked or self._is_cache(f"{name}/") or path == self._state

    def _is_copied(self, name: str, path: str) -> bool:
        return not self._is_cache(name) and os.access(path, os.R_OK)


async def mirror(original: Path, wanted: Listing, root: Path, present: Listing) -> None:
    """Make the copy at `root`, which has `present`, hold what the original has."""
    missing = await anyio.to_thread.run_sync(_make_way, wanted, root, present)
    await file_copies.copy_files(original, root, missing)


def _make_way(wanted: Listing, root: Path, present: Listing) -> list[str]:
    """Delete what is stale, make the folders, and return the files that are to be copied."""
    parents = {name.rpartition("/")[0] for name in (*wanted.files, *wanted.dependencies)}
    folders = wanted.folders | parents
    folders |= {outer for name in folders for outer in above(name)}
    for name in (*(present.folders - folders), *present.too_large):
        if (root / name).is_dir():
            remove_folder(root / name)
    for name, version in present.files.items():
        if wanted.files.get(name) != version:
            remove(root / name)

    @functools.cache
    def make_folder(name: str) -> bool:
        """The snapshot may have a file or a link in its place, and nothing is written through."""
        if name and not make_folder(name.rpartition("/")[0]):
            return False
        if not os.path.lexists(root / name):
            (root / name).mkdir()
        return (root / name).is_dir() and not (root / name).is_symlink()

    for name in folders:
        make_folder(name)
    stale = (name for name, version in wanted.files.items() if present.files.get(name) != version)
    # What is still there is the snapshot's own version.
    return [n for n in stale if make_folder(n.rpartition("/")[0]) and not os.path.lexists(root / n)]
