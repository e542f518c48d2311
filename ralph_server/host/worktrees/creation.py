"""Making a worktree. Whatever fails or is cancelled on the way, nothing is left behind."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from pathlib import Path

import anyio
import anyio.to_thread

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.host.worktrees import branches, local_changes, ports, records, removal, repository
from ralph_server.host.worktrees.records import Worktree
from ralph_server.host.worktrees.repository import Repository, refusing

Prepare = Callable[[Worktree], Awaitable[None]]
"""The last step, such as installing. What it raises is passed on, once all is removed again."""


async def create(workspace: Path, title: str, caches: Sequence[str], prepare: Prepare) -> Worktree:
    """A worktree on a new branch that starts as the workspace is now. Untracked files that the
    rules in `caches` name are not copied, and never count as work."""
    with refusing("make the worktree"):
        found = await repository.find(workspace)
        branch = await branches.claim(found, title, caches)

        async def fill(worktree: Worktree) -> None:
            await local_changes.copy_checkout(found.top, worktree.root, caches)
            await branches.note_edits(found.common, branch, worktree.root)

        try:
            return await _build(found, branch, fill, prepare)
        except BaseException:
            await branches.release(found.top, found.common, branch)
            raise


async def reopen(workspace: Path, branch: str, prepare: Prepare) -> Worktree:
    """The branch's worktree. If its folder is gone, it is made again in the same place, from the
    branch: what was not committed is not in it."""
    with refusing("make the worktree again"):
        found = await repository.find(workspace)
        root = records.root_for(found.common, branch)
        known = records.at(root)
        if known and known.is_there:
            return known
        if (not known or known.ready) and root.is_dir() and any(root.iterdir()):
            raise Refusal(
                f"{root} is no longer a worktree of {found.top}. Take what you need from that "
                "folder, delete it, and try again.",
                Code.WRONG_STATE,
            )
        await branches.tip(found.top, branch)
        await removal.clear(root, found.common)

        async def fill(worktree: Worktree) -> None:
            await repository.git_in(root)("read-tree", "--reset", "-u", "HEAD")
            caches = records.start_of(found.common, branch).caches
            await local_changes.copy_submodules(found.top, root, caches)

        return await _build(found, branch, fill, prepare)


async def _build(found: Repository, branch: str, fill: Prepare, prepare: Prepare) -> Worktree:
    root, project = records.root_for(found.common, branch), found.top / found.prefix
    file, known = records.worktree_file(root), records.at(root)
    try:
        async with records.alone():
            taken = {other.port for other in records.every()}
            port = (
                known.port if known else await anyio.to_thread.run_sync(ports.choose, root, taken)
            )
            worktree = Worktree(project, found.top, found.common, root, branch, port)
            # The record comes first, so that `doctor` shows what a kill leaves.
            records.write(file, worktree)
            with anyio.CancelScope(shield=True):
                await found.git("worktree", "add", "-q", "--no-checkout", str(root), branch)
        await fill(worktree)
        caches = records.start_of(found.common, branch).caches
        await local_changes.copy_included(found.top, project, root, caches)
        worktree.workdir.mkdir(parents=True, exist_ok=True)
        await prepare(worktree)
        worktree = replace(worktree, ready=True)
        records.write(file, worktree)
    except BaseException:
        await removal.clear(root, found.common)
        if not known:
            file.unlink(missing_ok=True)
        raise
    return worktree
