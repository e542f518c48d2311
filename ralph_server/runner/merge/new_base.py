"""Moving a run's start with a sync, so that no later step takes the base's changes for its work."""

from collections.abc import Sequence

from ralph_server.core.results.changes import LISTED_FILES, Change
from ralph_server.core.results.head import Head
from ralph_server.core.run import events as ev
from ralph_server.core.state.run import RunState
from ralph_server.host.snapshots import incoming, patches, trees
from ralph_server.host.snapshots.contents import blobs_of
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.worktrees import branches
from ralph_server.host.worktrees.repository import Repository
from ralph_server.runner.files import workdir
from ralph_server.runner.merge import git_merge


async def events(
    sync: RunState, source: RunState, repo: Repository, made: str, kept: Sequence[str]
) -> list[ev.Event]:
    """Return what the synced run records of the merge commit `made`. Its snapshots get the files
    that those events name. The `kept` files stay as its worktree has them."""
    merge = sync.started.merge
    assert merge is not None
    assert merge.base_commit is not None
    files = repo.from_folder(await branches.changed(repo.git, merge.base_commit, made))
    synced = ev.Synced(by=sync.run_id, base=merge.base, commit=made, files=list(files))
    store, own = workdir.existing_store(source), workdir.existing_store(sync)
    first = source.files.start_tree
    if not (source.spec.worktree and store and own and first):
        return [synced]

    async def between(old: str, new: str) -> list[Change]:
        found = await incoming.committed(own, sync.files.tree or "", old, new)
        await patches.copy_blobs(own, store, blobs_of(found))
        return [change for change in found if change.path not in kept]

    fork = await git_merge.fork_of(repo, merge)
    theirs, merged = await between(fork, merge.base_commit), await between(merge.work, made)
    start = await patches.overlay(store.folder, first, theirs)
    latest = await patches.overlay(store.folder, source.files.latest or first, merged)
    others = source.starting_tests.trees(source.work) - {first}
    moved = {first: start} | {one: await _with_base(store, one, theirs, merged) for one in others}
    names = [change.path for change in theirs]
    return [
        ev.StartMoved(
            commits=merge.commits, files=names[:LISTED_FILES], file_count=len(names), trees=moved
        ),
        ev.HeadSeen(head=Head(commit=made, branch=merge.branch)),
        synced.model_copy(update={"start": start, "tree": latest}),
    ]


async def _with_base(
    store: SnapshotStore, tree: str, theirs: Sequence[Change], merged: Sequence[Change]
) -> str:
    """Return a snapshot that has some of the run's work, with the base's changes in it."""
    tree, conflicts = await trees.merged(store, tree, theirs)
    settled = [change for change in merged if change.path in conflicts]
    return await patches.overlay(store.folder, tree, settled)
