"""The folders around files that come and go."""

import contextlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from ralph_server.core.results.changes import Change, Entry, Traits
from ralph_server.host.fs import spelling
from ralph_server.host.snapshots.contents import entry_at
from ralph_server.host.writing.replacement import set_traits, traits_of


def above(name: str) -> list[str]:
    """Return the folders around a path, innermost first."""
    return [folder.as_posix() for folder in PurePosixPath(name).parents[:-1]]


def traits_around(workdir: Path, names: Iterable[str]) -> dict[str, Traits]:
    """Return the owner and permissions of those files and folders above them that exist."""
    wanted = {path for name in names for path in (name, *above(name))}
    return {name: traits_of(workdir / name) for name in wanted if os.path.lexists(workdir / name)}


def entry(workdir: Path, name: str) -> Entry | None:
    """Return what is at a path. Nothing is, if it leads through a link or is in another case."""
    is_there = spelling.is_exact(workdir, name) and not _blocking(workdir, name)
    return entry_at(workdir / name) if is_there else None


def in_the_way(workdir: Path, name: str) -> set[Path]:
    """Return what would have to go before a file could be written at this path."""
    path = workdir / name
    if blocking := _blocking(workdir, name):
        return blocking
    if path.is_symlink() or not path.is_dir():
        listed = spelling.Listings(workdir).spell(name)
        return {workdir / listed} if listed != name and os.path.lexists(path) else set()
    return {inner for inner in path.rglob("*") if inner.is_symlink() or not inner.is_dir()}


def pending(workdir: Path, changes: Sequence[Change]) -> list[Change]:
    """Return the changes whose files do not yet hold their `after`."""
    return [change for change in changes if entry(workdir, change.path) != change.after]


def conflicts(workdir: Path, changes: Sequence[Change]) -> set[str]:
    """Return the paths at which these changes cannot be made."""
    left = {c.path for c in changes if entry(workdir, c.path) not in (c.before, c.after)}
    going = {workdir / c.path for c in changes if c.after is None and c.path not in left}
    return left | {c.path for c in changes if c.after and in_the_way(workdir, c.path) - going}


def make_room(workdir: Path, name: str, known: Mapping[str, Traits]) -> None:
    """Make or respell the folders above a file. One not `known` is like the one around it."""
    path = workdir / name
    if path.is_dir() and not path.is_symlink():
        for empty, _, _ in os.walk(path, topdown=False):
            os.rmdir(empty)
    for folder in reversed(above(name)):
        if not (workdir / folder).is_dir():
            (workdir / folder).mkdir()
            set_traits(workdir / folder, known.get(folder) or traits_of((workdir / folder).parent))
        elif (listed := spelling.Listings(workdir).spell(folder)) != folder:
            os.rename(workdir / listed, workdir / folder)


def remove_emptied(workdir: Path, name: str, stays: Callable[[str], bool]) -> None:
    """Remove the empty folders above a deleted file, up to one that `stays`."""
    with contextlib.suppress(OSError):
        for folder in above(name):
            if stays(folder):
                return
            (workdir / folder).rmdir()


def _blocking(workdir: Path, name: str) -> set[Path]:
    parents = (workdir / folder for folder in above(name))
    return {path for path in parents if path.is_symlink() or (path.exists() and not path.is_dir())}
