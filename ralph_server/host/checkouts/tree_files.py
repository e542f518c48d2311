"""Writing a snapshot's files into a checkout, dated so that no build takes them for old ones."""

import contextlib
import os
import stat
import time
from collections.abc import Collection, Iterable
from pathlib import Path

import anyio.to_thread

from ralph_server.host.fs.files import is_real
from ralph_server.host.snapshots import git
from ralph_server.host.snapshots.snapshot_store import SnapshotStore


class TreeFiles:
    """The files of a checkout that come from a snapshot. Git writes only those that differ."""

    def __init__(self, store: SnapshotStore, folder: Path, index: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # The checkout is locked, so this is left from a git that was killed.
        index.with_suffix(".lock").unlink(missing_ok=True)
        self._is_new = not index.exists()
        self._store = store
        self._folder = folder
        self._git = git.for_store(store.folder, folder).with_index(index)
        self._replaced: dict[str, float] = {}

    async def write(self, tree: str) -> None:
        """Make the files those of a snapshot, whatever a check has done to them."""
        is_first = self._is_new and not any(self._folder.iterdir())
        if names := await self._git.names("diff-index", "-z", "--name-only", tree, "--"):
            self._replaced = await anyio.to_thread.run_sync(self._make_way, names)
            await self._git("read-tree", "--reset", "-u", tree)
            for name in names:
                if (permissions := self._store.permissions(name)) and self._is_file(name):
                    (self._folder / name).chmod(permissions)
            if is_first:
                await anyio.to_thread.run_sync(self._date_as_original, names)
                await self._git("update-index", "-q", "--refresh", fine=(0, 1))

    async def others(self) -> list[str]:
        """Return what is there besides the snapshot. A folder stands for all in it."""
        return await self._git.names("ls-files", "-zo", "--directory")

    async def date_last(self, names: Collection[str]) -> None:
        """Make these files newer than any other, and so than whatever was built from others."""
        if names or self._replaced:
            await anyio.to_thread.run_sync(self._date, {*names, *self._replaced})
            await self._git("update-index", "-q", "--refresh", fine=(0, 1))

    def _make_way(self, names: Iterable[str]) -> dict[str, float]:
        """Drop what was compiled from the files that are there, and return their dates."""
        dates = {}
        for name in filter(self._is_file, names):
            dates[name] = (self._folder / name).stat().st_mtime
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
        for name in filter(self._is_file, names):
            # Caches that go by size and whole seconds must see a later second.
            later = int(self._replaced.get(name, 0)) + 1
            os.utime(self._folder / name, (now, later if now < later < now + 60 else now))

    def _is_file(self, name: str) -> bool:
        """Whether it is a plain file with no link on the way, which could lead to the user's."""
        with contextlib.suppress(OSError):
            path = self._folder / name
            return path.is_file() and is_real(path)
        return False
