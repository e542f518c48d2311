"""Making a damaged store fit for the next snapshot. The files on disk are the truth."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

import anyio.to_thread

from ralph_server.host.fs.files import remove
from ralph_server.host.snapshots import base, git

# Git maps a file into memory to read it, and dies if the file shrinks meanwhile.
_RESTLESS_SECONDS = 5
_MOST_RESTLESS = 50


def forget_index(store: Path) -> None:
    """Every file is then hashed again, which also brings back any object that it should have."""
    for name in ("index", "index.lock"):
        (store / name).unlink(missing_ok=True)
    for loose in store.glob("objects/??/*"):
        if not loose.stat().st_size:  # Left by a crash. Git would take it for the object.
            remove(loose)


async def add_changing(run: git.Git, names: Sequence[str]) -> list[str]:
    """Store the files that are being written from one reading of our own. Returns the others."""
    restless = await anyio.to_thread.run_sync(_restless, run.cwd, names)
    lines = []
    for name in restless:
        if entry := base.entry_at(run.cwd / name):
            data = await anyio.to_thread.run_sync((run.cwd / name).read_bytes)
            blob = (await run("hash-object", "-w", "--stdin", input=data)).decode().strip()
            lines.append(f"{entry.mode or '100644'} {blob}\t{name}")
    await run(
        "update-index", "--add", "--replace", "-z", "--index-info", input=git.nul_joined(lines)
    )
    return [name for name in names if name not in restless]


def _restless(workdir: Path, names: Sequence[str]) -> list[str]:
    files = (name for name in names if os.path.isfile(workdir / name))
    times = {
        name: (workdir / name).lstat().st_mtime
        for name in files
        if not (workdir / name).is_symlink()
    }
    newest = sorted(times, key=times.__getitem__, reverse=True)[:_MOST_RESTLESS]
    return [name for name in newest if times[name] > time.time() - _RESTLESS_SECONDS]
