"""Git's merge for a sync, with what the run knows and git does not: which items of its plan are
finished, and which uncommitted edits of the user's it started from."""

import contextlib
from pathlib import Path

from ralph_server.core.base.errors import Refusal
from ralph_server.core.results.merge import Conflict, Merge
from ralph_server.core.state.run import RunState
from ralph_server.host.snapshots import trees
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.worktrees import branches, merges, records, repository
from ralph_server.host.worktrees.repository import Repository
from ralph_server.host.writing.merge import by_git
from ralph_server.runner.files.workdir import existing_store
from ralph_server.runner.plan import plan_merge


async def merge_in(workdir: Path, merge: Merge, source: RunState) -> dict[str, Conflict]:
    """Merge the branch of the run `source` into a sync's worktree, and return the conflicts."""
    repo = await repository.find(workdir)
    plan = repo.from_top(source.plan_path) if source.plan_path else None
    edited = records.start_of(repo.common, merge.branch).edited

    async def settle(name: str, fork: bytes, base: bytes, work: bytes) -> bytes | None:
        if name == plan:
            with contextlib.suppress(Refusal):  # What is no plan any more merges like any file.
                return await plan_merge.merge_texts(source, fork, base, work)
        start = await _at_start(source, repo.from_folder([name])[0]) if name in edited else None
        # If the user has since committed those edits, both sides began with them.
        if start is not None and (not fork or await by_git(fork, start, base) == base):
            return await by_git(start, work, base)
        return None

    conflicts = await merges.merge_in(workdir, merge.work, merge.old_base, settle)
    if plan:
        await _tick_if_newly_committed(repo, merge, source, plan)
    return conflicts


async def fork_of(repo: Repository, merge: Merge) -> str:
    """Return the commit from which both sides of a sync are counted."""
    return merge.old_base or await repo.git.query("merge-base", merge.work, merge.base_commit or "")


async def _at_start(source: RunState, path: str) -> bytes | None:
    store, tree = existing_store(source), source.files.start_tree
    with contextlib.suppress(SnapshotError):
        if store and tree and await trees.entries(store, tree, [path]):
            return (await store.read_at(tree, [path]))[path]
    return None


async def _tick_if_newly_committed(
    repo: Repository, merge: Merge, source: RunState, plan: str
) -> None:
    """The branch has no ticks for a plan that the user committed only after the run began."""
    fork, file = await fork_of(repo, merge), repo.top / plan
    by_base = await branches.changed(repo.git, fork, merge.base_commit or "")
    if plan not in by_base or plan in await branches.changed(repo.git, fork, merge.work):
        return
    if file.is_file() and not file.is_symlink():
        text = file.read_bytes()
        with contextlib.suppress(Refusal):
            file.write_bytes(await plan_merge.merge_texts(source, text, text, text) or text)
