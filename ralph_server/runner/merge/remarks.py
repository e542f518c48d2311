"""What is said of a finished merge: above all, where one side's change may be gone."""

from ralph_server.core.base.text import listing, plural
from ralph_server.core.results.changes import compose
from ralph_server.core.rules import merging
from ralph_server.core.state.run import RunState
from ralph_server.host.snapshots import trees
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.worktrees import branches
from ralph_server.host.worktrees.repository import Repository
from ralph_server.runner.files import workdir

_NAMED = 30


async def on_sync(state: RunState, source: RunState, repo: Repository, made: str) -> list[str]:
    """Return the lines on a sync of the run `source`, whose merge commit is `made`."""
    merge, conflicts = state.started.merge, state.branch.conflicts or {}
    assert merge is not None
    count = plural(merge.commits, "commit")
    lines = [f"Merged {count} of {merge.base} into {merge.branch}, as {made[:10]}."]
    if merge.old_base:
        lines.append(
            f"{merge.base} was rewritten, and no longer has {merge.old_base[:10]}. What it dropped "
            "is out of the files, but still in the branch's history. A squash leaves that behind."
        )
    if unrun := [c for c in source.spec.verify.commands if c not in state.spec.verify.commands]:
        lines.append(f"The sync had other checks. Not run on the merged files: {listing(unrun)}.")
    if not source.spec.worktree:
        lines.append("If the work is still uncommitted in your files, stash it before you merge.")
    compared = {path for path, how in conflicts.items() if how not in ("renamed", "displaced")}
    for name, side in ((merge.base, merge.base_commit or ""), ("the branch", merge.work)):
        differ = repo.from_folder(await branches.changed(repo.git, side, made)) if compared else ()
        lines += merging.settled_as(name, compared.difference(differ))
    store = workdir.existing_store(state)
    return [*lines, *(await _other_changes(state, store) if store else [])]


async def on_apply(state: RunState, store: SnapshotStore, tree: str) -> list[str]:
    """Return the lines on a merge with the user's files, which ended at the snapshot `tree`."""
    merge, conflicts = state.started.merge, state.branch.conflicts or {}
    assert merge is not None
    users = await trees.entries(store, state.files.start_tree or tree, conflicts)
    runs = {change.path: change.after for change in merge.changes}
    now, lines = await trees.entries(store, tree, conflicts), list[str]()
    for name, side in (("you", users), ("the run", runs)):
        lines += merging.settled_as(name, [p for p in conflicts if now.get(p) == side.get(p)])
    return [*lines, *await _other_changes(state, store)]


async def _other_changes(state: RunState, store: SnapshotStore) -> list[str]:
    """Name the files that merged by themselves, and that a later round changed all the same."""
    later = [span for span in state.files.spans if span.round != 1]
    net, _ = compose(await store.changes_in(later))
    paths = sorted({change.path for change in net}.difference(state.branch.conflicts or ()))
    return [f"Changed too, though not in conflict: {listing(paths, _NAMED)}."] if paths else []
