"""Keeping the snapshots of a project's discarded worktrees in the room of one.

Each worktree has a store of its own, with a copy of every file. At a discard its objects move to
a pool that the project's other discarded worktrees share, and the store reads them from there.
"""

import contextlib
import time
from dataclasses import replace
from pathlib import Path

import anyio.to_thread

from ralph_server.host.fs.files import remove_folder
from ralph_server.host.snapshots import alternates, git
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.storage import places

_SHARED_SECONDS = 30 * 86_400


async def move_to_pool(store: SnapshotStore, project: Path, trees: list[str]) -> None:
    """Move a store's objects to the project's pool. A kill at any point loses none of them."""
    await store.copy_borrowed_objects(trees)
    pool = alternates.of(store.folder) or _current(project)
    places.make_private(pool / "pack")
    own = git.for_store(store.folder, store.workdir)
    pooled = replace(own, env={**own.env, "GIT_OBJECT_DIRECTORY": str(pool)})
    held = await own.text("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
    if new := await pooled.missing(held.split()):
        await own.pack(new, pool)
    alternates.use(store.folder, pool)
    (store.folder / "index").unlink(missing_ok=True)
    for folder in (*store.folder.glob("objects/??"), store.folder / "objects/pack"):
        await anyio.to_thread.run_sync(remove_folder, folder)


def prune(stores: list[Path]) -> None:
    """Delete the pools that take no more objects, and that none of these stores reads."""
    used = set(map(alternates.of, stores))
    for pool in set(alternates.pools().glob("*")) - used:
        if not pool.name.endswith(f"-{_period()}"):
            with contextlib.suppress(OSError):
                remove_folder(pool)


def _current(project: Path) -> Path:
    """A pool only grows, so a new one is begun from time to time."""
    return alternates.pools() / f"{places.key_of(project)}-{_period()}"


def _period() -> int:
    return int(time.time() // _SHARED_SECONDS)
