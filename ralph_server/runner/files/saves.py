"""What the user saves in an editor during a run."""

import contextlib
import os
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
        self._times: dict[Path, float] = {}

    def note(self, path: Path) -> None:
        """Remember a save."""
        self._times.pop(path, None)
        with contextlib.suppress(OSError):
            self._times[path] = path.stat().st_mtime
        if len(self._times) > _REMEMBERED:
            del self._times[next(iter(self._times))]

    def take(self, workdir: Path, since: float) -> list[Path]:
        """The files in a folder that are still as they were saved."""
        found = []
        for path in [path for path in self._times if path.is_relative_to(workdir)]:
            with contextlib.suppress(OSError):
                if since - 1 < self._times.pop(path) == path.stat().st_mtime:
                    found.append(path)
        return found


def note(run: Run, path: Path) -> None:
    """Record a save, and keep its content: it may be a test, and become the starting version."""
    for real in {places.real_entry(path), places.workspace_path(path)}:
        if not real.is_relative_to(run.workdir):
            continue
        name, blobs = real.relative_to(run.workdir).as_posix(), {}
        with contextlib.suppress(OSError):
            if real.is_file() and not real.is_symlink() and real.stat().st_size <= MOST_BYTES:
                data = real.read_bytes()
                write_atomic(places.make_private(run.folder / "saved") / _key(name), data, 0o600)
                blobs[name] = blob_id(data)
        run.emit(ev.UserSaved(paths=[name], blobs=blobs))


def content(run: Run, name: str, blob: str) -> bytes | None:
    """Return what the user saved to a file, if that is still kept."""
    with contextlib.suppress(OSError):
        data = (run.folder / "saved" / _key(name)).read_bytes()
        return data if blob_id(data) == blob else None
    return None


def _key(name: str) -> str:
    return blob_id(os.fsencode(name))
