"""The ignored files that would be lost with a worktree."""

import filecmp
import os
from pathlib import Path

import anyio.to_thread

from ralph_server.core.state.run import RunState
from ralph_server.ecosystems.table import is_report
from ralph_server.host.snapshots.ignored_copies import Versions, holds
from ralph_server.host.snapshots.ignored_listing import (
    ASK_GIT,
    Listing,
    ignored_themselves,
    nearest_first,
)
from ralph_server.host.worktrees import repository
from ralph_server.host.worktrees.records import Worktree
from ralph_server.runner.files import workdir
from ralph_server.runner.run import Run


async def only_in(worktree: Worktree, run: Run) -> list[str]:
    """Return the worktree's ignored work, by paths from the workdir.

    What can be had again is no work: dependencies, caches, reports, what the set-up or the checks
    alone made, and what the user's own folder has too.
    """
    state = run.state
    doing = f"look for ignored work in {worktree.root}"
    async with repository.opened(worktree.root, doing) as repo:
        roots = ignored_themselves(await repo.git.names(*ASK_GIT))
    store = workdir.existing_store(state)
    at_start = store.withheld.at_start if store else {}
    # A round may have dropped the rule that ignored a file, and no branch gets that file either.
    prefix = state.workdir.relative_to(worktree.root)
    once_ignored = [(prefix / name).as_posix() for name in at_start if not name.endswith("/")]
    listing = Listing(workdir.coverage(worktree.root), is_report)

    def find() -> list[str]:
        found = []
        for name in {*once_ignored, *(name for root in roots for name in listing.expand(root))}:
            path = worktree.root / name
            slash = "/" if name.endswith("/") else ""
            own_name = Path(os.path.relpath(path, state.workdir)).as_posix() + slash
            is_work = os.path.lexists(path) and not _can_be_made_again(own_name, state, at_start)
            if is_work and not _is_same_file(path, worktree.original / name):
                found.append(own_name)
        return nearest_first(name for name in found if name != run.plan_path)

    return await anyio.to_thread.run_sync(find)


def _can_be_made_again(name: str, state: RunState, at_start: Versions) -> bool:
    """Whether the file is as the set-up or the checks left it. A large folder may hold anything."""
    made = at_start[name].entry if name in at_start else None
    if change := state.ignored.net.get(name):
        made = change.after
    if made is None or name in state.ignored.by_agent or name.endswith("/"):
        return False
    return holds(state.workdir / name, made)


def _is_same_file(ours: Path, theirs: Path) -> bool:
    try:
        if ours.is_symlink():
            return ours.readlink() == theirs.readlink()
        return filecmp.cmp(ours, theirs, shallow=False)
    except OSError:
        return False
