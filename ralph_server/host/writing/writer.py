"""Putting stored files into a workdir, so that nobody's change is lost.

Whoever calls this has the changes on record first. Making them again after a kill finishes the job.
"""

import functools
import os
import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import anyio.to_thread

from ralph_server.core.results.changes import LINK, Change, Traits
from ralph_server.host.fs.files import is_in_use
from ralph_server.host.snapshots.contents import blob_id, entry_at
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.storage import places
from ralph_server.host.writing import folders, replacement
from ralph_server.host.writing.replacement import Content

_BATCH = 64


class Unwritable(OSError):
    """A file in the workdir could not be written, and is as it was."""


@dataclass
class Backups:
    """The folder for versions that have no place in the workdir."""

    folder: Path
    kept: list[tuple[str, Path]] = field(default_factory=list)
    """Each file's name in the workdir, and the copy."""
    in_use: set[str] = field(default_factory=set)
    """The files that Windows would not let be replaced."""

    def put(self, name: str, data: bytes) -> None:
        """Back up content under a file's name."""
        self._place(name, blob_id(data)).write_bytes(data)

    def move_in(self, name: str, file: Path) -> None:
        """Back up a file by moving it here."""
        shutil.move(file, self._place(name, os.urandom(5).hex()))

    def _place(self, name: str, mark: str) -> Path:
        copy = places.make_private(self.folder / mark[:10]) / name.rpartition("/")[2]
        if (name, copy) not in self.kept:
            self.kept.append((name, copy))
        return copy


def rewrite(path: Path, old: bytes, new: bytes, backups: Backups) -> bool:
    """Replace a file's content. Returns False if it no longer holds `old`."""
    keep = functools.partial(backups.move_in, path.name)
    current = entry_at(path)
    if current is None or current.blob != blob_id(old):
        return False
    return replacement.replace(
        path, current, Content(new, current.mode, replacement.traits_of(path)), keep
    )


def recover_rewrite(path: Path, backups: Backups) -> None:
    """Clear up after a `rewrite` that was killed."""
    replacement.recover(path, (), functools.partial(backups.move_in, path.name))


@dataclass
class WorkdirWriter:
    """Makes stored changes in a store's workdir."""

    store: SnapshotStore
    backups: Backups
    traits: Mapping[str, Traits] = field(default_factory=dict)
    """For files and folders that are made anew."""
    folder_stays: Callable[[str], bool] = lambda folder: False
    """Whether a folder is kept when its last file goes."""
    ignored: Collection[str] = ()
    """The paths that are written from the copies of ignored files, and not from git's objects."""

    async def apply(self, changes: Sequence[Change]) -> list[Change]:
        """Make each change whose file still holds its `before`, and return the others."""
        ordered = sorted(changes, key=lambda change: change.after is not None)
        left: list[Change] = []
        for start in range(0, len(ordered), _BATCH):
            batch = ordered[start : start + _BATCH]
            blobs = {c.after.blob for c in batch if c.after and c.path not in self.ignored}
            contents = await self.store.read(blobs)
            left += await anyio.to_thread.run_sync(self._apply, batch, contents)
        return left

    async def back_up(self, changes: Sequence[Change]) -> None:
        """Back up what these changes would have put in place."""
        for change in changes:
            if change.after:
                data = (await self.store.read([change.after.blob]))[change.after.blob]
                await anyio.to_thread.run_sync(self.backups.put, change.path, data)

    def recover(self, changes: Sequence[Change]) -> None:
        """Clear up after a kill that came while these changes were being made."""
        for change in changes:
            if not folders.in_the_way(self.store.workdir, change.path):
                keep = functools.partial(self.backups.move_in, change.path)
                path = self.store.workdir / change.path
                replacement.recover(path, (change.before, change.after), keep)

    def _apply(self, changes: Sequence[Change], contents: Mapping[str, bytes]) -> list[Change]:
        self.recover(changes)
        workdir, left = self.store.workdir, []
        for change in changes:
            if folders.entry(workdir, change.path) == change.after:
                continue
            data = self._content(change, contents)
            if folders.in_the_way(workdir, change.path) or not self._make(change, data):
                left.append(change)
        return left

    def _content(self, change: Change, contents: Mapping[str, bytes]) -> bytes | None:
        if copy := self._copy(change):
            return copy.read_bytes()
        return contents[change.after.blob] if change.after else None

    def _copy(self, change: Change) -> Path | None:
        if change.after and change.path in self.ignored:
            return self.store.ignored_copies.place_of(change.path, change.after)
        return None

    def _make(self, change: Change, data: bytes | None) -> bool:
        workdir, name = self.store.workdir, change.path
        if folders.entry(workdir, name) != change.before:
            return False
        new, keep = None, functools.partial(self.backups.move_in, name)
        new_folders = [folder for folder in folders.above(name) if not (workdir / folder).is_dir()]
        try:
            if change.after and data is not None:
                folders.make_room(workdir, name, self.traits)
                new = Content(data, change.after.mode, self.traits.get(name) or self._usual(change))
            if not replacement.replace(workdir / name, change.before, new, keep):
                return False
        except OSError as error:
            if is_in_use(error):
                self.backups.in_use.add(name)
                return False
            if Path(error.filename2 or error.filename or "").is_relative_to(self.backups.folder):
                raise
            folders.remove_emptied(workdir, name, lambda folder: folder not in new_folders)
            raise Unwritable(error.errno, error.strerror, str(workdir / name)) from error
        if new and new.mode != LINK and (copy := self._copy(change)):
            # With today's date, an old build's output would look newer than its source.
            os.utime(workdir / name, ns=(copy.stat().st_atime_ns, copy.stat().st_mtime_ns))
        self.backups.in_use.discard(name)
        self.store.coverage.forget_compiled(workdir / name)
        if new is None:
            folders.remove_emptied(workdir, name, self.folder_stays)
        return True

    def _usual(self, change: Change) -> Traits:
        around = replacement.traits_of((self.store.workdir / change.path).parent)
        permissions = self.store.permissions(change.path) or 0o644
        if copy := self._copy(change):
            permissions = replacement.traits_of(copy).permissions
        return around.model_copy(update={"permissions": permissions})
