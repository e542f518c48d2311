"""Which store a run uses, and for how long stores are kept.

Runs share a store until it is a week old or large, which keeps their starts quick. Old snapshots
go a whole store at a time, so pruning cannot leave half of one behind.
"""

import contextlib
import os
import re
import time
from pathlib import Path

from ralph_server.host.fs.files import remove_folder
from ralph_server.host.snapshots import alternates, git
from ralph_server.host.snapshots.contents import Coverage
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.storage import places

_PREFIX = "git-"
"""Of a store in today's format."""
_NAME = re.compile(r"[a-z]+-\d+-\w+")
DAY = 86_400
SHARED_FOR = 7 * DAY
KEPT_FOR = 30 * DAY
FULL_BYTES = 512 * 1024**2
WORKSPACE_BYTES = 2 * 1024**3


def _parent(workdir: Path) -> Path:
    return places.home_of(workdir) / "snapshots"


def _created_at(folder: Path) -> int:
    return int(folder.name.split("-")[1])


def _stores(parent: Path) -> list[Path]:
    return [path for path in parent.glob("*") if _NAME.fullmatch(path.name)]


def is_lost(workdir: Path, name: str) -> bool:
    """Return whether a run's store has been pruned, or git has gone."""
    return not (_parent(workdir) / name).is_dir() or not git.find()


def existing(coverage: Coverage, name: str | None) -> SnapshotStore | None:
    """Return a run's store, or None if it has none. One in an old format is converted first."""
    if name is None or is_lost(coverage.workdir, name):
        return None
    folder = _parent(coverage.workdir) / name
    if not name.startswith(_PREFIX):
        from ralph_server.host.storage import store_upgrade

        store_upgrade.upgrade(folder, coverage)
    return SnapshotStore(folder, coverage)


def for_run(coverage: Coverage, name: str | None) -> SnapshotStore:
    """Return the run's own store if it still has one, else the current one."""
    store = existing(coverage, name)
    store = store or SnapshotStore(_current(coverage.workdir), coverage, sweep=True)
    (places.make_private(store.folder) / "used").touch()
    return store


def _current(workdir: Path) -> Path:
    stores = [folder for folder in _stores(_parent(workdir)) if folder.name.startswith(_PREFIX)]
    newest = max(stores, key=_created_at, default=None)
    if newest and time.time() - _created_at(newest) < SHARED_FOR:
        # One that still borrows from the user's repository may have lost objects to `git gc`.
        is_unfit = (newest / "full").exists() or alternates.is_borrowing(newest)
        if not is_unfit:
            return newest
    return _parent(workdir) / f"{_PREFIX}{int(time.time())}-{os.urandom(2).hex()}"


def mark_swapping(store: SnapshotStore, workdir: Path | None) -> None:
    """Say that a workspace's tests are swapped out, or with None that they are back."""
    if workdir is None:
        (store.folder / "swapping").unlink(missing_ok=True)
    else:
        (store.folder / "swapping").write_bytes(os.fsencode(workdir))


def swapping() -> set[Path]:
    """Return the workspaces whose tests are swapped out."""
    workdirs = set()
    for mark in places.state_dir().glob("workspaces/*/snapshots/*/swapping"):
        with contextlib.suppress(OSError):
            workdirs.add(Path(os.fsdecode(mark.read_bytes())))
    return workdirs


def borrow_from(objects: Path, workdir: Path) -> None:
    """Tell a workdir's stores where the objects that they still borrow have been moved to."""
    for folder in filter(alternates.is_borrowing, _stores(_parent(workdir))):
        alternates.use(folder, objects)


def prune(in_use: Path) -> None:
    """Drop every workspace's stale stores, and this one's oldest while they are too large."""
    from ralph_server.host.snapshots import pooling
    from ralph_server.host.worktrees import records

    # A worktree's snapshots hold work that may be on no branch, and `apply` needs them.
    kept = {_parent(worktree.workdir) for worktree in records.every()}
    parents = set(places.state_dir().glob("workspaces/*/snapshots")) - kept
    for folder in (folder for parent in parents for folder in _stores(parent)):
        if folder != in_use and time.time() - _last_used(folder) > KEPT_FOR:
            _drop(folder)
    total = _size(in_use)
    if total > FULL_BYTES:
        (in_use / "full").touch()
    for folder in sorted(set(_stores(in_use.parent)) - {in_use}, key=_last_used, reverse=True):
        total += _size(folder)
        if total > WORKSPACE_BYTES:
            _drop(folder)
    pooling.prune(list(places.state_dir().glob("workspaces/*/snapshots/*-*")))


def _drop(folder: Path) -> None:
    # While the test guard has files swapped, the store holds the only copy of the agent's.
    if not (folder / "swapping").exists():
        with contextlib.suppress(OSError):
            remove_folder(folder)


def _last_used(folder: Path) -> float:
    with contextlib.suppress(OSError):
        return (folder / "used").stat().st_mtime
    return _created_at(folder)


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total
