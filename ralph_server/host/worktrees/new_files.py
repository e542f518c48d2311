"""Having git track a worktree's new files for a while, so that checks see what a clone would."""

import contextlib
from collections.abc import AsyncIterator, Collection
from pathlib import Path

import anyio

from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.snapshots.git import Git
from ralph_server.host.worktrees import repository


@contextlib.asynccontextmanager
async def tracked(workdir: Path, names: Collection[str]) -> AsyncIterator[bool]:
    """Have git list these files during the block, and yield whether it does.

    It refuses while another program holds the index.
    """
    git = repository.git_in(workdir)
    added = await _add(git, names) if names else set[str]()
    try:
        yield added is not None
    finally:
        if added:
            with anyio.CancelScope(shield=True), contextlib.suppress(SnapshotError):
                await git.update_index(added, "--force-remove", "--stdin")


async def _add(git: Git, names: Collection[str]) -> set[str] | None:
    with anyio.CancelScope(shield=True), contextlib.suppress(SnapshotError):
        if unlisted := set(names).difference(await git.names("ls-files", "-z")):
            await git.update_index(unlisted, "--add", "--stdin")
        return unlisted
    return None
