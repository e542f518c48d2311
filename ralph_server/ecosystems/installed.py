"""What a language is given to look at a project's installed dependencies, and how it says so."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

# File times lag the clock.
LAG_SECONDS = 0.02


@dataclass(frozen=True)
class Installation:
    """A workdir whose dependencies may have been installed, or edited, by an agent."""

    workdir: Path
    ignored: Sequence[str]
    """The ignored paths, among them the folders of dependencies."""
    variables: Mapping[str, str]
    """The checks' environment."""
    calls: Sequence[tuple[float, float]]
    """When each of the agent's calls began and ended."""

    def call_that_wrote(self, info: os.stat_result) -> float | None:
        """Return when the call began in which a file was last written, if that was in one."""
        for began, ended in reversed(self.calls):
            if info.st_mtime >= began - LAG_SECONDS:
                return began - LAG_SECONDS if info.st_mtime <= ended else None
        return None


@dataclass(frozen=True)
class LockChange:
    """A lock file that the work has changed."""

    path: Path
    before: str
    """Empty for a new file."""
    after: str


def files_under(folder: Path, wanted: Callable[[str], bool]) -> Iterator[os.DirEntry[str]]:
    """Yield the files below a folder. A file or folder whose name is not `wanted` is left out."""
    waiting = [os.fspath(folder)]
    while waiting:
        for entry in entries_of(waiting.pop()):
            if not wanted(entry.name) or entry.is_symlink():
                continue
            if entry.is_dir():
                waiting.append(entry.path)
            else:
                yield entry


def entries_of(folder: Path | str) -> list[os.DirEntry[str]]:
    """Return what is in a folder, or nothing if it cannot be read."""
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def difference(name: str, locked: str | None, installed: str | None) -> str:
    """Return how a package differs between a lock file and the environment."""
    in_lock = f"is locked at {locked}" if locked else "is no longer locked"
    in_place = f"{installed} is installed" if installed else "is not installed"
    return f"{name} {in_lock}, but {in_place}"
