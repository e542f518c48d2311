"""Which store a run uses, and for how long stores are kept.

Runs share a store until it is a week old or large, which keeps their starts quick. Old snapshots
go a whole store at a time, so pruning cannot leave half of one behind.
"""

import contextlib
import os
import shutil
import time
from pathlib import Path

from ralph_server.host import places
from ralph_server.host.snapshots.base import Store
from ralph_server.host.snapshots.gitstore import GitStore

DAY = 86_400
SHARED_FOR = 7 * DAY
KEPT_FOR = 30 * DAY
FULL_BYTES = 512 * 1024**2
WORKSPACE_BYTES = 2 * 1024**3


def _shelf(workspace: Path) -> Path:
    return places.home_of(workspace) / "snapshots"


def _born(folder: Path) -> int:
    return int(folder.name.split("-")[1])


def _store(folder: Path, workspace: Path) -> Store:
    if folder.name.startswith("git-"):
        return GitStore(folder, workspace)
    from ralph_server.host.snapshots.plainstore import PlainStore

    return PlainStore(folder, workspace)


def existing(workspace: Path, name: str | None) -> Store | None:
    """A run's store, unless it has been pruned or git has gone."""
    if name is None or not (_shelf(workspace) / name).is_dir():
        return None
    if name.startswith("git-") and not shutil.which("git"):
        return None
    return _store(_shelf(workspace) / name, workspace)


def for_run(workspace: Path, name: str | None) -> Store:
    """The run's own store if it still has one, else the current one."""
    store = existing(workspace, name) or _store(_current(workspace), workspace)
    (places.make_private(store.folder) / "used").touch()
    return store


def _current(workspace: Path) -> Path:
    kind = "git" if shutil.which("git") else "plain"
    newest = max(_shelf(workspace).glob(f"{kind}-*"), key=_born, default=None)
    if newest and time.time() - _born(newest) < SHARED_FOR:
        # One that still borrows from the user's repository may have lost objects to `git gc`.
        unfit = ("full", "objects/info/alternates")
        if not any((newest / name).exists() for name in unfit):
            return newest
    return _shelf(workspace) / f"{kind}-{int(time.time())}-{os.urandom(2).hex()}"


def prune(in_use: Path) -> None:
    """Drop every workspace's stale stores, and this one's oldest while they are too large."""
    for folder in places.state_dir().glob("workspaces/*/snapshots/*"):
        if folder != in_use and time.time() - _last_used(folder) > KEPT_FOR:
            _drop(folder)
    total = _size(in_use)
    if total > FULL_BYTES:
        (in_use / "full").touch()
    for folder in sorted(set(in_use.parent.iterdir()) - {in_use}, key=_last_used, reverse=True):
        total += _size(folder)
        if total > WORKSPACE_BYTES:
            _drop(folder)


def _drop(folder: Path) -> None:
    # While the test guard has files swapped, the store holds the only copy of the agent's.
    if not (folder / "swapping").exists():
        shutil.rmtree(folder, ignore_errors=True)


def _last_used(folder: Path) -> float:
    with contextlib.suppress(OSError):
        return (folder / "used").stat().st_mtime
    return _born(folder)


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total
