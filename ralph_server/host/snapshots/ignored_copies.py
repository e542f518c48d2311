"""Copies of ignored files. They lie beside a store's git objects, where no diff can reach them."""

import contextlib
import json
import os
import stat
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from ralph_server.core.results.changes import EXECUTABLE, LINK, Change, Entry
from ralph_server.host.fs.files import remove_folder, write_atomic
from ralph_server.host.snapshots.contents import MAX_FILE_BYTES, blob_id, entry_at
from ralph_server.host.storage import places

SCAN_BYTES = 64 * 1024**2
"""How much one scan reads."""
SESSION_BYTES = 512 * 1024**2
"""How much is stored until the run next stops, as of a database that every check rewrites."""


class Version(NamedTuple):
    """An ignored file or folder as it was seen."""

    mode: str
    """As in git. Empty if there is no copy."""
    blob: str
    """Without a copy, the stamp."""
    size: int
    stamp: str
    """Changes whenever the file does. Empty if the file was too fresh for that to be sure."""

    @property
    def entry(self) -> Entry:
        """The version as the journal names it."""
        return Entry(mode=self.mode, blob=self.blob)


Versions = dict[str, Version]


class IgnoredCopies:
    """The copies of a workdir's ignored files, and the records of what was seen when."""

    def __init__(self, store_folder: Path, workdir: Path) -> None:
        self._folder = store_folder / "ignored"
        self._workdir = workdir
        self._stored_bytes = 0

    def scan(self, names: Iterable[str], known: Mapping[str, Version]) -> Versions:
        """Return those of the names that exist, and copy each that is not as it is `known`."""
        versions, changed = {}, []
        for name in names:
            try:
                info = os.lstat(f"{self._workdir}/{name}")
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                versions[name] = Version("", "unreadable", 0, "")
                continue
            if name in known and known[name].stamp == _stamp(info):
                versions[name] = known[name]
            elif name.endswith("/") or stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode):
                changed.append((name, info))
        room = min(SCAN_BYTES, SESSION_BYTES - self._stored_bytes)
        for name, info in sorted(changed, key=lambda pair: pair[1].st_size):
            versions[name] = Version("", _stamp(info), info.st_size, _stamp(info))
            if not name.endswith("/") and info.st_size <= min(room, MAX_FILE_BYTES):
                room -= info.st_size
                with contextlib.suppress(OSError):
                    versions[name] = self._copy(name, info)
        return versions

    def place_of(self, name: str, entry: Entry) -> Path:
        """Return where a version's copy is. It has the file's date and permissions."""
        return self._folder / entry.blob / name.rpartition("/")[2]

    def has_both_sides(self, change: Change) -> bool:
        """Return whether there are the copies to make a change, and to take it back."""
        sides = filter(None, (change.before, change.after))
        return all(side.mode and self.place_of(change.path, side).exists() for side in sides)

    def load(self, record: str) -> Versions | None:
        """Return a record of versions, or None if it is missing or damaged."""
        try:
            rows = json.loads((self._folder / f"{record}.json").read_bytes())
            return {name: Version(*row) for name, row in rows.items()}
        except (OSError, ValueError, TypeError, AttributeError):
            return None

    def save(self, record: str, versions: Versions) -> None:
        """Store a record of versions."""
        path = places.make_private(self._folder) / f"{record}.json"
        write_atomic(path, json.dumps(versions).encode())

    def delete(self) -> None:
        """Delete every copy and record."""
        remove_folder(self._folder)

    def _copy(self, name: str, info: os.stat_result) -> Version:
        path = self._workdir / name
        stamp = "" if _is_fresh(info) else _stamp(info)
        if stat.S_ISLNK(info.st_mode):
            mode, data, permissions = LINK, os.fsencode(os.readlink(path)), 0o600
        else:
            is_executable = os.name != "nt" and info.st_mode & stat.S_IXUSR
            mode = EXECUTABLE if is_executable else "100644"
            data, permissions = path.read_bytes(), stat.S_IMODE(info.st_mode) | stat.S_IRUSR
        version = Version(mode, blob_id(data), len(data), stamp)
        copy = self.place_of(name, version.entry)
        if copy.exists():
            copy.chmod(permissions)
        else:
            places.make_private(self._folder)
            write_atomic(copy, data, permissions)
            self._stored_bytes += len(data)
        os.utime(copy, ns=(info.st_atime_ns, info.st_mtime_ns))
        return version


def holds(path: Path, entry: Entry) -> bool:
    """Return whether a file that exists is this version, be there a copy of that or not."""
    return entry_at(path) == entry if entry.mode else _stamp(path.lstat()) == entry.blob


def _stamp(info: os.stat_result) -> str:
    if stat.S_ISDIR(info.st_mode):
        return "folder"
    return f"{info.st_size} {info.st_mtime_ns} {info.st_ctime_ns} {info.st_ino}"


def _is_fresh(info: os.stat_result) -> bool:
    """File times lag or are rounded, so a second write soon after the first may not change them."""
    slack = 2 if info.st_mtime.is_integer() else 0.02
    return abs(time.time() - info.st_mtime) < slack
