"""Making a damaged store fit for the next snapshot. The files on disk are the truth."""

import os
import stat
import time
from collections.abc import Sequence
from pathlib import Path

import anyio.to_thread

from ralph_server.host.fs.files import remove
from ralph_server.host.snapshots import git
from ralph_server.host.snapshots.contents import entry_at

# Git maps a file into memory to read it, and dies if the file shrinks meanwhile.
_CHANGING_SECONDS = 5
_MOST_CHANGING = 50


def forget_index(store: Path) -> None:
    """Delete the index, so that every file is hashed again and its object comes back."""
    for name in ("index", "index.lock"):
        (store / name).unlink(missing_ok=True)
    for loose in store.glob("objects/??/*"):
        if not loose.stat().st_size:  # Left by a crash. Git would take it for the object.
            remove(loose)


async def add_changing(run: git.Git, names: Sequence[str]) -> list[str]:
    """Store the files that are being written from one reading of our own. Returns the others."""
    changing = await anyio.to_thread.run_sync(_changing, run.cwd, names)
    lines = []
    for name in changing:
        if entry := entry_at(run.cwd / name):
            data = await anyio.to_thread.run_sync((run.cwd / name).read_bytes)
            blob = await run.text("hash-object", "-w", "--stdin", input=data)
            lines.append(f"{entry.mode or '100644'} {blob}\t{name}")
    await run.update_index(lines, "--add", "--replace", "--index-info")
    return [name for name in names if name not in changing]


def _changing(workdir: Path, names: Sequence[str]) -> list[str]:
    stats = {name: (workdir / name).lstat() for name in names if os.path.isfile(workdir / name)}
    times = {name: info.st_mtime for name, info in stats.items() if stat.S_ISREG(info.st_mode)}
    newest = sorted(times, key=times.__getitem__, reverse=True)[:_MOST_CHANGING]
    return [name for name in newest if times[name] > time.time() - _CHANGING_SECONDS]
