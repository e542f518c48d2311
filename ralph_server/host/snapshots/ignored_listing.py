"""Finding a folder's ignored files, within limits that keep a huge data folder from costing time.

A name that ends in / is a folder.
"""

import fnmatch
import functools
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from ralph_server.host.snapshots.contents import Coverage
from ralph_server.host.storage import places

FOLDER_ENTRIES = 1_000
ASK_GIT = ("ls-files", "-z", "--others", "--ignored", "--directory", "--exclude-standard")
"""Lists what `Listing.expand` takes. Git does not look inside an ignored folder for it."""


@dataclass(frozen=True)
class Listing:
    """Tells the ignored files that may be somebody's work from dependencies, caches and reports."""

    coverage: Coverage
    is_report: Callable[[str], bool]

    def expand(self, name: str) -> list[str]:
        """Return the files at or under an ignored name. A folder with too many stands for them."""
        if self._is_left_out(name):
            return []
        if not name.endswith("/"):
            return [name]
        files, waiting, room = list[str](), [name], FOLDER_ENTRIES
        while waiting:
            folder = waiting.pop()
            names = self._names_in(folder, room + 1)
            room -= len(names)
            if room < 0:
                return [name]
            for inner in names:
                (waiting if inner.endswith("/") else files).append(inner)
        return files

    def _names_in(self, folder: str, most: int) -> list[str]:
        path, names = self.coverage.workdir / folder, list[str]()
        if path == places.state_dir() or _has_any(path, self.coverage.cache_marks):
            return []
        try:
            with os.scandir(path) as entries:
                for entry in entries:
                    slash = "/" if entry.is_dir(follow_symlinks=False) else ""
                    if not self._is_left_out(name := f"{folder}{entry.name}{slash}"):
                        names.append(name)
                    if len(names) == most:
                        break
        except OSError:
            return []
        return names

    def _is_left_out(self, name: str) -> bool:
        # A rule for folders applies to a file too: it may be a link to the dependencies.
        is_cache = self._caches.match(f"/{name}/")
        return bool(is_cache) or self.is_report(name)

    @functools.cached_property
    def _caches(self) -> re.Pattern[str]:
        rules = (rule.removeprefix("**").strip("/") for rule in [".git", *self.coverage.left_out])
        return re.compile("|".join(fnmatch.translate(f"*/{rule}/*") for rule in rules))


def ignored_themselves(listed: list[str]) -> list[str]:
    """Return git's list without the folders that it names only because all in them is ignored."""
    parents = {name.rstrip("/").rpartition("/")[0] + "/" for name in listed}
    return [name for name in listed if name not in parents]


def nearest_first(names: Iterable[str]) -> list[str]:
    """Return names by depth, files before folders, so that `.env` is never what a limit drops."""
    return sorted(names, key=lambda name: (name.rstrip("/").count("/"), name.endswith("/"), name))


def _has_any(folder: Path, names: Iterable[str]) -> bool:
    return any(os.path.lexists(folder / name) for name in names)
