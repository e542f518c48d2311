"""Replacing one file that somebody else may be saving at the same moment.

The old file is never overwritten. It is renamed aside and the new one is linked in, which fails if
a save has taken the name meanwhile. So whatever was saved exists, under one name or the other, and
is looked at before it is let go. After a kill, `recover` deals with a file that is still aside.
"""

import contextlib
import os
import stat
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from ralph_server.core.results.changes import EXECUTABLE, LINK, Entry, Traits
from ralph_server.host.fs.files import remove, retry_if_in_use, temp_beside
from ralph_server.host.snapshots.contents import entry_at

Keep = Callable[[Path], None]
"""Takes a file that is in nobody's record, and moves it to where the user can find it."""


@dataclass(frozen=True)
class Content:
    """What a file is to hold."""

    data: bytes
    mode: str
    """As in git."""
    traits: Traits
    """For a file that is not there to inherit from."""


def traits_of(path: Path) -> Traits:
    """Return the owner and the permissions of a file or a link."""
    info = path.lstat()
    return Traits(permissions=stat.S_IMODE(info.st_mode), user=info.st_uid, group=info.st_gid)


def set_traits(path: Path, traits: Traits) -> None:
    """Set the permissions, and the owner where that is allowed, as it is for root."""
    if os.name != "nt":
        with contextlib.suppress(PermissionError):
            os.lchown(path, traits.user, traits.group)
    if not path.is_symlink():
        path.chmod(traits.permissions)


def replace(path: Path, expected: Entry | None, new: Content | None, keep: Keep) -> bool:
    """Write or delete a file. Returns False, and leaves it, if it is not as expected."""
    old = path.lstat() if expected and os.path.lexists(path) else None
    if entry_at(path) != expected:
        return False
    if old and new and old.st_nlink > 1 and stat.S_ISREG(old.st_mode) and new.mode != LINK:
        _write_through(path, new, old)
        return True
    draft, aside = temp_beside(path), _aside(path)
    try:
        if new:
            _draft(draft, new, old)
        if old and not _take_out(path, old, keep):
            return False
        placed = new is None or _put_in(draft, path)
    finally:
        remove(draft)
    if old and placed and entry_at(aside) == expected:
        remove(aside)
    elif old:
        keep(aside)
    return placed


def recover(path: Path, known: Collection[Entry | None], keep: Keep) -> None:
    """Clear up after a `replace` that was killed. `known` versions can be had elsewhere."""
    aside = _aside(path)
    with contextlib.suppress(NotADirectoryError):
        remove(temp_beside(path))
    if os.path.lexists(aside) and not _put_in(aside, path):
        dispose = remove if entry_at(aside) in (*known, entry_at(path)) else keep
        dispose(aside)


def _aside(path: Path) -> Path:
    return temp_beside(path).with_suffix(".old")


def _take_out(path: Path, seen: os.stat_result, keep: Keep) -> bool:
    aside = _aside(path)
    try:
        retry_if_in_use(lambda: path.rename(aside))
    except FileNotFoundError:
        return False
    now = aside.lstat()
    if (now.st_ino, now.st_size, now.st_mtime_ns) == (seen.st_ino, seen.st_size, seen.st_mtime_ns):
        return True
    if not _put_in(aside, path):
        keep(aside)
    return False


def _put_in(source: Path, path: Path) -> bool:
    """Rename, unless the name is taken."""
    if os.name == "nt":
        try:
            retry_if_in_use(lambda: source.rename(path))
        except FileExistsError:
            return False
        return True
    try:
        os.link(source, path, follow_symlinks=False)
    except (OSError, NotImplementedError):
        if os.path.lexists(path):
            return False
        source.rename(path)  # This file system has no hard links.
    else:
        source.unlink()
    return True


def _draft(draft: Path, new: Content, old: os.stat_result | None) -> None:
    traits = new.traits
    if old:
        is_file = stat.S_ISREG(old.st_mode)
        permissions = stat.S_IMODE(old.st_mode) if is_file else traits.permissions
        traits = Traits(permissions=permissions, user=old.st_uid, group=old.st_gid)
    remove(draft)
    if new.mode == LINK:
        draft.symlink_to(os.fsdecode(new.data))
    else:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(new.data)
        _date(draft, old)
    set_traits(
        draft, traits.model_copy(update={"permissions": _fitting(traits.permissions, new.mode)})
    )


def _write_through(path: Path, new: Content, old: os.stat_result) -> None:
    """A file with several names must stay one file."""
    permissions = stat.S_IMODE(old.st_mode)
    path.chmod(permissions | stat.S_IWUSR)
    try:
        # It grows before a byte is overwritten, so that a full disk leaves it as it was.
        with path.open("ab") as file:
            file.write(new.data[old.st_size :])
    except OSError:
        os.truncate(path, old.st_size)
        path.chmod(permissions)
        raise
    with path.open("r+b") as file:
        file.write(new.data)
        file.truncate()
    path.chmod(_fitting(permissions, new.mode))
    _date(path, old)


def _fitting(permissions: int, mode: str) -> int:
    if bool(permissions & stat.S_IXUSR) == (mode == EXECUTABLE):
        return permissions
    return permissions | (permissions & 0o444) >> 2 if mode == EXECUTABLE else permissions & ~0o111


def _date(path: Path, old: os.stat_result | None) -> None:
    # Caches that go by size and whole seconds must see a later second. The fraction stays, as
    # Vim takes times one second apart with the same fraction to be the same.
    now = time.time()
    if old and 0 <= int(old.st_mtime) - int(now) < 60:
        os.utime(path, (now, int(old.st_mtime) + 1 + now % 1))
