"""Making a worktree. Whatever fails or is cancelled on the way, nothing is left behind, and what a
kill leaves goes when the repository's next worktree is made."""

import contextlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from pathlib import Path

import anyio
import anyio.to_thread

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.host.storage import run_folders
from ralph_server.host.storage.lock import WorkspaceLock
from ralph_server.host.worktrees import branches, ports, records, removal, repository, working_trees
from ralph_server.host.worktrees.records import Worktree
from ralph_server.host.worktrees.repository import Repository

Prepare = Callable[[Worktree], Awaitable[None]]
"""The last step, such as installing. What it raises is passed on, once all is removed again."""
_WHO = "The making of a worktree"


async def create(
    workspace: Path, title: str, caches: Sequence[str], prepare: Prepare, name: str | None = None
) -> Worktree:
    """Make a worktree on a new branch that starts as the workspace is now. Untracked files that the
    rules in `caches` name are not copied, and never count as work."""
    async with repository.opened(workspace, "make the worktree") as repo:
        await _remove_abandoned(repo)
        branch = await branches.claim(repo, title, caches, name)
        lock = WorkspaceLock(records.root_for(repo.common, branch))

        async def fill(worktree: Worktree) -> None:
            await working_trees.copy_checkout(repo.top, worktree.root, caches)
            await branches.note_edits(repo.common, branch, worktree.root)

        try:
            with contextlib.closing(lock):
                await lock.acquire(_WHO)
                return await _build(repo, branch, fill, prepare)
        except BaseException:
            await branches.release(repo.top, repo.common, branch)
            raise


async def reopen(workspace: Path, branch: str, prepare: Prepare) -> Worktree:
    """Return the branch's worktree. If its folder is gone, it is made again in the same place, from
    the branch: what was not committed is not in it."""
    async with repository.opened(workspace, "make the worktree again") as repo:
        root = records.root_for(repo.common, branch)
        known = records.at(root)
        if known and known.is_there:
            return known
        if (not known or known.ready) and root.is_dir() and any(root.iterdir()):
            raise Refusal(
                f"{root} is no longer a worktree of {repo.top}. Take what you need from that "
                "folder, delete it, and try again.",
                Code.WRONG_STATE,
            )
        await branches.tip(repo.top, branch)
        await removal.clear(root, repo.common)

        async def fill(worktree: Worktree) -> None:
            # Git then checks out only what differs, and so need not download what the user lacks.
            await working_trees.copy_tracked(
                repo, root, records.start_of(repo.common, branch).caches
            )
            await repository.git_in(root)("read-tree", "--reset", "-u", "HEAD")

        return await _build(repo, branch, fill, prepare)


async def restore_record(workspace: Path, branch: str, workdir: Path, *, ready: bool) -> None:
    """Write a worktree's record again, from what its run knows."""
    async with repository.opened(workspace, "read the repository") as repo, records.locked():
        if root := records.root_of(workdir):
            inside = workdir.relative_to(root).as_posix()
            port = await _free_ports(root)
            worktree = Worktree(workspace, repo.top, repo.common, root, branch, port, ready, inside)
            records.write(records.worktree_file(root), worktree)


async def _remove_abandoned(repo: Repository) -> None:
    """Remove the worktrees whose making was killed. No run has worked in them."""
    for worktree in records.every():
        if worktree.common != repo.common or not _is_unfinished(worktree):
            continue
        # The lock is looked at first, as its holder may have finished since the record was read.
        with contextlib.closing(WorkspaceLock(worktree.root)) as lock, contextlib.suppress(Refusal):
            if not lock.try_acquire(_WHO) and records.at(worktree.root) == worktree:
                await removal.discard(worktree)
                await branches.release(repo.top, repo.common, worktree.branch)


def _is_unfinished(worktree: Worktree) -> bool:
    return not (worktree.ready or run_folders.last_in(worktree.workdir))


async def _free_ports(root: Path) -> int:
    taken = {other.port for other in records.every()}
    return await anyio.to_thread.run_sync(ports.choose, root, taken)


async def _build(repo: Repository, branch: str, fill: Prepare, prepare: Prepare) -> Worktree:
    root, project = records.root_for(repo.common, branch), repo.top / repo.prefix
    file, known = records.worktree_file(root), records.at(root)
    start = records.start_of(repo.common, branch)
    inside = start.workdir and Path(start.workdir).relative_to(root).as_posix()
    try:
        async with records.locked():
            port = known.port if known else await _free_ports(root)
            worktree = Worktree(project, repo.top, repo.common, root, branch, port, inside=inside)
            # The record comes first, so that `doctor` shows what a kill leaves.
            records.write(file, worktree)
            with anyio.CancelScope(shield=True):
                await repo.git("worktree", "add", "-q", "--no-checkout", str(root), branch)
        await fill(worktree)
        await working_trees.copy_included(repo.top, project, root, start.caches)
        worktree.workdir.mkdir(parents=True, exist_ok=True)
        await prepare(worktree)
        worktree = replace(worktree, ready=True)
        records.write(file, worktree)
    except BaseException:
        await removal.clear(root, repo.common)
        if not known:
            file.unlink(missing_ok=True)
        raise
    return worktree
