"""What the agent wrote into caches and among the dependencies, where no snapshot looks.

A name or a mark only says that a folder is kept out of commits. It does not show that a clone could
do without what is in it, since the agent can make either.
"""

import bisect
import contextlib
import os
import stat
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ralph_server.ecosystems import dependencies, table
from ralph_server.ecosystems.installed import LAG_SECONDS
from ralph_server.host.writing.folders import above

Calls = Sequence[tuple[float, float]]
"""When each call began and ended, in order."""


@dataclass
class CachedWork:
    """Paths are from the top of the repository."""

    caches: set[str] = field(default_factory=set)
    """The caches that the agent wrote to."""
    strays: set[str] = field(default_factory=set)
    """Its files among the dependencies that no install in a clone would bring."""


def find(top: Path, caches: Iterable[str], calls: Calls, committed: Collection[str]) -> CachedWork:
    """Return what was written in these caches during the agent's calls.

    `committed` are the files of the commit, among which an install needs a manifest.
    """
    work = CachedWork()
    for name in (name.removesuffix("/") for name in caches):
        if not (written := _written_in(top / name, calls)):
            continue
        around = (top / folder for folder in (name, *above(name)))
        if folder := next((path for path in around if dependencies.is_folder(str(path))), None):
            for row in table.ECOSYSTEMS:
                strays = row.packages.strays(folder, written, committed)
                work.strays.update(path.relative_to(top).as_posix() for path in strays)
        else:
            work.caches.add(name)
    return work


def is_any(top: Path, names: Iterable[str], calls: Calls) -> bool:
    """Return whether a check could read anything that a call has left at these paths."""
    paths = (top / name for name in names if not table.is_tools_memory(name.removesuffix("/")))
    return any(_written_in(path, calls) or _is_empty_folder(path) for path in paths)


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())


def _written_in(root: Path, calls: Calls) -> list[Path]:
    """The files that a call wrote at or below a path, or moved there with their folder."""

    def is_in_call(moment: float) -> bool:
        begun = bisect.bisect(calls, (moment + LAG_SECONDS,))
        return begun > 0 and moment <= calls[begun - 1][1]

    written, waiting = [], [(str(root), False)]
    while waiting:
        path, is_moved = waiting.pop()
        with contextlib.suppress(OSError):  # It is gone, or not the user's to read.
            info = os.lstat(path)
            if stat.S_ISDIR(info.st_mode):
                is_moved |= info.st_ctime > info.st_mtime and is_in_call(info.st_ctime)
                waiting += [(f"{path}/{name}", is_moved) for name in os.listdir(path)]
            elif is_moved or is_in_call(info.st_ctime) or is_in_call(info.st_mtime):
                written.append(Path(path))
    return [path for path in written if not _is_never_read(path)]


def _is_never_read(path: Path) -> bool:
    """Python loads a __pycache__ only beside its source, and most caches have git ignore them."""
    return path.name == ".gitignore" or path.match("__pycache__/*.pyc")
