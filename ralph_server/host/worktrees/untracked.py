"""What lies in a checkout and not in an index, be it ignored or not."""

import fnmatch
import os
import re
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
    rules = [*coverage.left_out, f"{places.MIRROR}/"]
    matches = GitIgnoreSpec.from_lines(rules).match_file
    # Most names are ruled out by their last part, which is much quicker.
    ends = re.compile("|".join(fnmatch.translate(_last_part(rule)) for rule in rules))
    state, found = places.state_dir().resolve(), Untracked()
    waiting = [(name, matches(name)) for name in names]
    while waiting:
        name, is_named = waiting.pop()
        if is_named:
            found.caches.add(name)
        elif not name.endswith("/"):
            found.files.add(name)
        elif name[:-1] not in but and top / name != state:
            inside = _names_in(top, name)
            if any(map(coverage.is_cache_mark, inside)):
                found.caches.add(name)
            elif inside:
                waiting += [(n, bool(ends.match(_last_part(n))) and matches(n)) for n in inside]
            else:
                found.empty.add(name)
    return found


def _last_part(name: str) -> str:
    return name.removesuffix("/").rpartition("/")[2]


def _names_in(top: Path, folder: str) -> list[str]:
    try:
        entries = [entry for entry in os.scandir(top / folder) if entry.name != ".git"]
    except OSError:  # It is gone, or not the user's to read.
        return []
    return [folder + e.name + ("/" if e.is_dir(follow_symlinks=False) else "") for e in entries]
