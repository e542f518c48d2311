"""What lies in a checkout and not in an index, be it ignored or not."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pathspec import GitIgnoreSpec

from ralph_server.host.snapshots.contents import Coverage
from ralph_server.host.snapshots.git import Git
from ralph_server.host.storage import places


@dataclass
class Untracked:
    """Paths are from the top, and a folder's ends in /."""

    files: set[str] = field(default_factory=set)
    empty: set[str] = field(default_factory=set)
    """The folders with nothing in them."""
    caches: set[str] = field(default_factory=set)
    """What is named or marked as a cache or as dependencies. A folder stands for all in it."""


async def roots(git: Git) -> list[str]:
    """Return what the index lacks. A folder stands for all in it."""
    return await git.names("ls-files", "-zo", "--directory")


def walk(top: Path, names: Iterable[str], coverage: Coverage, but: Collection[str]) -> Untracked:
    """Return what is at and below these roots, `but` for some folders.

    Git would not look into another repository, and knows no marks.
    """
    is_named = GitIgnoreSpec.from_lines([*coverage.left_out, f"{places.MIRROR}/"]).match_file
    state, found, waiting = places.state_dir().resolve(), Untracked(), list(names)
    while waiting:
        name = waiting.pop()
        if is_named(name):
            found.caches.add(name)
        elif not name.endswith("/"):
            found.files.add(name)
        elif name[:-1] not in but and top / name != state:
            inside = _names_in(top, name)
            if any(map(coverage.is_cache_mark, inside)):
                found.caches.add(name)
            elif inside:
                waiting += inside
            else:
                found.empty.add(name)
    return found


def _names_in(top: Path, folder: str) -> list[str]:
    try:
        entries = [entry for entry in os.scandir(top / folder) if entry.name != ".git"]
    except OSError:  # It is gone, or not the user's to read.
        return []
    return [folder + e.name + ("/" if e.is_dir(follow_symlinks=False) else "") for e in entries]
