"""What the user saves in an editor during a run."""

import contextlib
from pathlib import Path

from ralph_server.core.run import events as ev
from ralph_server.host.fs.files import write_atomic
from ralph_server.host.snapshots.contents import blob_id
from ralph_server.host.storage import places
from ralph_server.runner.run import Run

# It is read at once, before the agent can write to it, so it must be quick.
MOST_BYTES = 2 * 1024**2
_REMEMBERED = 1_000


class PendingSaves:
    """Saves that were made while no run was active, for one that is resumed."""

    def __init__(self) -> None:
        self._blobs: dict[Path, str] = {}

    def note(self, path: Path) -> None:
        """Remember a save."""
        self._blobs.pop(path, None)
        if (data := read(path)) is not None:
            self._blobs[path] = blob_id(data)
        if len(self._blobs) > _REMEMBERED:
            del self._blobs[next(iter(self._blobs))]

    def take(self, workdir: Path) -> list[Path]:
        """Return the files in a folder that are still as they were saved, and forget its saves."""
        saved = {p: self._blobs.pop(p) for p in list(self._blobs) if p.is_relative_to(workdir)}
        now = {path: read(path) for path in saved}
        return [p for p, data in now.items() if data is not None and blob_id(data) == saved[p]]


class AnnouncedSaves:
    """What files held when an editor said that it would save them. The rest is the user's lines."""

    def __init__(self) -> None:
        self._before: dict[Path, tuple[bytes | None, object]] = {}

    def note(self, path: Path) -> None:
        """Remember a file as it is."""
        self._before[path] = (read(path), _stamp(path))

    def take(self, path: Path) -> bytes | None:
        """Return what a save replaced, unless the editor had written before the file was read."""
        data, stamp = self._before.pop(path, (None, None))
        return None if stamp == _stamp(path) and data == read(path) else data


def read(path: Path) -> bytes | None:
    """Return what a file holds, or None if it is missing, large or unreadable."""
    with contextlib.suppress(OSError):
        if path.is_file() and path.stat().st_size <= MOST_BYTES:
            return path.read_bytes()
    return None


def note(run: Run, path: Path, replaced: bytes | None = None) -> None:
    """Record a save, and keep its content. `replaced` is what the file held just before."""
    for real in {places.real_entry(path), places.workspace_path(path)}:
        if not real.is_relative_to(run.workdir):
            continue
        name = real.relative_to(run.workdir).as_posix()
        data = None if real.is_symlink() else read(real)
        event = ev.UserSaved(
            paths=[name], blobs=_keep(run, name, data), replaced=_keep(run, name, replaced)
        )
        run.emit(event)
    _drop_unused(run)


def content(run: Run, blob: str) -> bytes | None:
    """Return a version of a saved file, if that is still kept."""
    with contextlib.suppress(OSError):
        data = (run.folder / "saved" / blob).read_bytes()
        return data if blob_id(data) == blob else None
    return None


def _stamp(path: Path) -> object:
    with contextlib.suppress(OSError):
        info = path.stat()
        return info.st_ino, info.st_mtime_ns
    return None


def _keep(run: Run, name: str, data: bytes | None) -> dict[str, str]:
    if data is not None:
        with contextlib.suppress(OSError):
            write_atomic(places.make_private(run.folder / "saved") / blob_id(data), data, 0o600)
            return {name: blob_id(data)}
    return {}


def _drop_unused(run: Run) -> None:
    """Saves in a row count as one, so an editor that saves by itself fills no disk."""
    used = {blob for save in run.state.files.saves for blob in (save.blob, save.replaced)}
    with contextlib.suppress(OSError):
        for copy in (run.folder / "saved").iterdir():
            if copy.name not in used:
                copy.unlink()
