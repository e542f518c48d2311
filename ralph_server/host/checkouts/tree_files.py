"""Writing a snapshot's files into a checkout, dated so that no build takes them for old ones."""

import contextlib
import functools
import os
import re
import stat
import time
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import anyio.to_thread

from ralph_server.host.fs.files import is_real
from ralph_server.host.snapshots import git
from ralph_server.host.snapshots.snapshot_store import SnapshotStore

_OTHER_OR_LINK = re.compile(rb"\0(?:\? ([^\0]+)|\w 120000 [^\t]+\t([^\0]+))")


class Survey(NamedTuple):
    """What needs a closer look in a folder that holds a snapshot."""

    others: list[str]
    """All that is there besides the snapshot. A folder stands for all in it."""
    links: list[str]
    """The snapshot's links."""


async def survey_original(store: SnapshotStore) -> Survey:
    """Return the survey of a store's workdir, as of its latest snapshot."""
    return await _survey(git.for_store(store.folder, store.workdir))


async def _survey(in_folder: git.Git) -> Survey:
    listed = await in_folder("ls-files", "-zt", "--stage", "--others", "--directory")
    rows = _OTHER_OR_LINK.findall(b"\0" + listed)
    others = [os.fsdecode(other) for other, _ in rows if other]
    return Survey(others, [os.fsdecode(link) for _, link in rows if link])


class TreeFiles:
    """The files of a checkout that come from a snapshot. Git writes only those that differ."""

    def __init__(self, store: SnapshotStore, folder: Path, index: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # The checkout is locked, so this is left from a git that was killed.
        index.with_suffix(".lock").unlink(missing_ok=True)
        self._is_first = not index.exists() and not any(folder.iterdir())
        self._store = store
        self._folder = folder
        self._git = git.for_store(store.folder, folder).with_index(index)
        self._has_written = False
        self._replaced: dict[str, float] = {}

    async def differing(self, tree: str) -> list[str]:
        """Return the files that are not as in a snapshot, whatever a check has done to them."""
        return await self._git.names("diff-index", "-z", "--name-only", tree, "--")

    async def write(self, tree: str, names: Collection[str]) -> None:
        """Make the files those of a snapshot, given the names of those that are `differing`."""
        if names:
            self._has_written = True
            if not self._is_first:
                self._replaced = await anyio.to_thread.run_sync(self._make_way, names)
            await self._git("read-tree", "--reset", "-u", tree)
            modes = {name: mode for name in names if (mode := self._store.permissions(name))}
            for name, _ in self._files(modes):
                (self._folder / name).chmod(modes[name])
            if self._is_first:
                await anyio.to_thread.run_sync(self._date_as_original, names)

    async def survey(self) -> Survey:
        """Return the survey of the checkout."""
        return await _survey(self._git)

    async def date_last(self, names: Collection[str], newest_other: int) -> None:
        """Make these files newer than any other, and so than whatever was built from others.

        `newest_other` is the latest date of what no snapshot holds, in nanoseconds. If nothing was
        written, a file that is newer already keeps its date, so that it is not built again.
        """
        if names and not self._has_written:
            files = await anyio.to_thread.run_sync(list, self._files(names))
            names = names if any(info.st_mtime_ns <= newest_other for _, info in files) else ()
        if names or self._has_written:
            await anyio.to_thread.run_sync(self._date, {*names, *self._replaced})
            await self._git("update-index", "-q", "--refresh", fine=(0, 1))

    def _make_way(self, names: Iterable[str]) -> dict[str, float]:
        """Drop what was compiled from the files that are there, and return their dates."""
        dates = {name: info.st_mtime for name, info in self._files(names)}
        for name in dates:
            self._store.coverage.forget_compiled(self._folder / name)
        return dates

    def _date_as_original(self, names: Iterable[str]) -> None:
        """Or make would take the generated files that come from the original for outdated."""
        for name in names:
            with contextlib.suppress(OSError):
                theirs = os.lstat(f"{self._store.workdir}/{name}")
                if stat.S_ISREG(os.lstat(path := f"{self._folder}/{name}").st_mode):
                    os.utime(path, ns=(theirs.st_atime_ns, theirs.st_mtime_ns))

    def _date(self, names: Iterable[str]) -> None:
        now = time.time()
        for name, _ in self._files(names):
            # Caches that go by size and whole seconds must see a later second.
            later = int(self._replaced.get(name, 0)) + 1
            os.utime(self._folder / name, (now, later if now < later < now + 60 else now))

    def _files(self, names: Iterable[str]) -> Iterator[tuple[str, os.stat_result]]:
        """Yield those that are plain files with no link on the way."""
        is_real_folder = functools.cache(lambda folder: is_real(self._folder / folder))
        for name in names:
            try:
                info = os.lstat(f"{self._folder}/{name}")
            except OSError:
                continue
            if stat.S_ISREG(info.st_mode) and is_real_folder(name.rpartition("/")[0]):
                yield name, info
