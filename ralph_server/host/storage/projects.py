"""Recognising a project whose folder was renamed or moved, and moving its history after it.

Nothing is written into a project to mark it. It is known by its folder's inode and by when some of
its files were written, to the nanosecond: a move keeps those times, and no clone or download has
them. They are only ever compared for equality. Content would not do, as a clone has that too.
"""

import contextlib
import itertools
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from ralph_server.host.fs.files import remove_folder, write_atomic
from ralph_server.host.storage import damage, places

_NOTE = "project.json"
_MOST_FILES = 32
_MOST_ENTRIES = 500
_MOST_NEARBY = 20_000


@dataclass(frozen=True)
class _Note:
    """Where a project was last seen, and how to know it again."""

    path: str
    inode: int
    written: dict[str, int]
    """When each of some files was written, in nanoseconds."""
    came_from: str = ""
    """The path from which its history was being moved here."""

    def describes(self, folder: Path) -> bool:
        """Return whether this is the project. A move to another disk changes the inode, and then
        half of the files must be as they were."""
        same = 0
        for name, moment in self.written.items():
            with contextlib.suppress(OSError, ValueError):
                same += os.lstat(folder / name).st_mtime_ns == moment
        return same > 0 and (self.has_inode_of(folder) or 2 * same >= len(self.written))

    def has_inode_of(self, folder: Path) -> bool:
        """Return whether the folder has the project's inode. A new one can be given a used one."""
        return os.path.isdir(folder) and folder.stat().st_ino == self.inode

    def has_moved_to(self, folder: Path) -> bool:
        """Return whether the project has left its path for this folder. A copy has the same times,
        so it counts only if it is no project of its own, and the original is not found nearby."""
        if not (self.has_left() and self.describes(folder)):
            return False
        if self.has_inode_of(folder):
            return True
        own = _read(places.home_of(folder))
        is_another = own and own.came_from != self.path and not own.has_left()
        return not is_another and self.find_nearby() is None

    def find_nearby(self) -> Path | None:
        """Return the project's very folder, if it is near the path at which it was last seen."""
        around = next(filter(os.path.isdir, Path(self.path).parents), Path(self.path))
        entries = itertools.islice(_entries(around), _MOST_NEARBY)
        folders = (Path(entry.path) for entry in entries if entry.is_dir(follow_symlinks=False))
        return next((f for f in folders if self.has_inode_of(f) and self.describes(f)), None)

    def has_left(self) -> bool:
        """Return whether the project is no longer at its path."""
        folder = Path(self.path)
        is_there = self.has_inode_of(folder) or self.describes(folder)
        return not is_there or folder.resolve() != folder


def note(project: Path, came_from: str = "") -> None:
    """Record how to know a project again, unless it is gone."""
    with contextlib.suppress(OSError):
        written = dict(itertools.islice(_written_at(project), _MOST_FILES))
        noted = _Note(str(project), project.stat().st_ino, written, came_from)
        home = places.make_private(places.home_of(project))
        write_atomic(home / _NOTE, json.dumps(asdict(noted)).encode(), 0o600)


def path_of(home: Path) -> Path | None:
    """Return the project whose history a folder of the state holds, if that is on record."""
    noted = _read(home)
    return Path(noted.path) if noted else None


def former_paths(project: Path) -> list[Path]:
    """Return the paths at which this project has left a history behind."""
    if project.is_relative_to(places.state_dir()):  # A worktree's files have the user's times.
        return []
    notes = filter(None, map(_read, places.state_dir().glob("workspaces/*")))
    others = (noted for noted in notes if noted.path != str(project))
    return [Path(noted.path) for noted in others if noted.has_moved_to(project)]


def moved_from(path: Path) -> Path | None:
    """Return where the project whose history is kept under this path has gone, if that is near."""
    noted = _read(places.home_of(path))
    return noted.find_nearby() if noted and noted.has_left() else None


def move_history(old: Path, new: Path) -> None:
    """Move a project's runs and snapshots to its new path. Called again, it finishes a move that
    was cut short."""
    source, target = places.home_of(old), places.home_of(new)
    note(new, came_from=str(old))
    for entry in (*source.glob("runs/*"), *source.glob("snapshots/*")):
        entry.rename(places.make_private(target / entry.parent.name) / entry.name)
    for pointer in (source / "latest", source / "last-here"):
        if _written(pointer) > _written(target / pointer.name):
            pointer.replace(target / pointer.name)
    remove_folder(source)


def _written(file: Path) -> float:
    return file.stat().st_mtime if file.exists() else 0


def _written_at(project: Path) -> Iterator[tuple[str, int]]:
    """Yield the files nearest to the top. Archives keep whole seconds, so those show nothing."""
    for entry in itertools.islice(_entries(project), _MOST_ENTRIES):
        if entry.is_file(follow_symlinks=False):
            with contextlib.suppress(FileNotFoundError):
                if (moment := entry.stat().st_mtime_ns) % 10**9:
                    yield os.path.relpath(entry.path, project), moment


def _entries(project: Path) -> Iterator[os.DirEntry[str]]:
    """Yield what is below a folder, level by level, without hidden folders and Python's caches."""
    folders = [str(project)]
    for folder in folders:
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                yield entry
                if entry.is_dir(follow_symlinks=False) and not entry.name.startswith((".", "__")):
                    folders.append(entry.path)


def _read(home: Path) -> _Note | None:
    try:
        stored = json.loads((home / _NOTE).read_bytes())
        came_from = stored.get("came_from", "")
        noted = _Note(stored["path"], stored["inode"], dict(stored["written"]), came_from)
        if places.home_of(Path(noted.path)) == home:
            return noted
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        pass
    damage.warn(home / _NOTE, "The next run of that project writes it again.")
    return None
