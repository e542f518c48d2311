"""What a run's checks printed, where that is more than its journal holds."""

import contextlib
import gzip
import hashlib
import re
import zlib
from pathlib import Path

from ralph_server.host.fs.files import write_atomic
from ralph_server.host.storage import places

KEPT_BYTES = 64 * 1024**2


def save(run_folder: Path, text: str) -> str:
    """Store an output and return its name. The oldest go when there are too many."""
    data = text.encode()
    name = hashlib.sha256(data).hexdigest()[:32]
    folder = places.make_private(run_folder / "outputs")
    write_atomic(folder / name, gzip.compress(data, 1), 0o600)
    _drop_oldest(folder)
    return name


def _drop_oldest(folder: Path) -> None:
    with contextlib.suppress(OSError):  # On Windows, an editor's request may be reading one.
        files = [(file.stat(), file) for file in folder.iterdir()]
        room = KEPT_BYTES
        for stat, file in sorted(files, key=lambda pair: -pair[0].st_mtime):
            if (room := room - stat.st_size) < 0:
                file.unlink()


def load(run_folder: Path, name: str) -> str | None:
    """Return a stored output, or None if it is gone or damaged."""
    if not re.fullmatch("[0-9a-f]{32}", name):
        return None
    try:
        return gzip.decompress((run_folder / "outputs" / name).read_bytes()).decode()
    except (OSError, EOFError, ValueError, zlib.error):
        return None
