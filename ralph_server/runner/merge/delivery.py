"""The last step of a sync: the merge commit goes on the run's branch, and the run moves with it."""

import contextlib
from collections.abc import AsyncIterator

import anyio

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.text import listing
from ralph_server.core.results.merge import Merge
from ralph_server.core.rules import merging
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.host.storage import journal, run_folders
from ralph_server.host.worktrees import (
    branches,
    commits,
    merges,
    records,
    removal,
    repository,
    working_trees,
)
from ralph_server.host.worktrees.records import Worktree
from ralph_server.host.worktrees.repository import Repository
from ralph_server.runner import recovery
from ralph_server.runner.branch import worktrees
from ralph_server.runner.files import workdir
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.merge import new_base, remarks
from ralph_server.runner.run import Run


async def deliver(run: Run, ending: Ending) -> Ending:
    """Put a complete sync on its branch, and remove its worktree. Return the sync's ending.

    After a kill, it can be done again from any point.
    """
    merge = run.state.started.merge
    if not (merge and merge.is_sync):
        return ending
    if ending.state != "complete":
        return ending.adding(f"The branch {merge.branch} is as it was.")
    try:
        with anyio.CancelScope(shield=True):
            async with _source(run, merge) as source:
                ending = await _land(run, merge, source, ending)
    except Refusal as refusal:
        return Ending.of("failed", "conflict", refusal.fact)
    await close(run)
    return ending


async def close(run: Run, kept_on: str | None = None) -> None:
    """Remove a merge's worktree and branch, and make the run that it merged the latest again."""
    assert run.state.started.merge is not None
    with contextlib.suppress(Refusal, OSError):
        run_folders.point_at(run_folders.of(run.state.project, run.state.started.merge.source))
    if worktree := records.at(run.workdir):
        run.emit(ev.WorktreeRemoved(kept_on=kept_on, of_merge=True))
        with contextlib.suppress(Refusal):  # `doctor` lists it, and `discard` tries again.
            await merges.close(worktree)
        await worktrees.shrink_snapshots(run.state)


async def require_no_work_in(source: Run, repo: Repository, old: str, new: str) -> None:
    """Refuse if the run's worktree has uncommitted work in a file that two commits differ in."""
    if not (worktree := _worktree_of(source)):
        return
    unsaved = {repo.from_top(path) for path in (await removal.unsaved(worktree)).paths}
    changed = set(await branches.changed(repo.git, old, new))
    # Git would write over an ignored file without a word.
    known = await branches.files(repo.git, branches.ref(worktree.branch))
    known.update(records.start_of(repo.common, worktree.branch).edited)
    unsaved |= {name for name in changed - known if (worktree.root / name).is_file()}
    names = unsaved & changed
    if names:  # A sync that was killed may have written them.
        names &= (await working_trees.between(worktree.root, new, ())).paths
    if paths := [path for path in repo.from_folder(names) if path != source.plan_path]:
        raise Refusal(
            f"The worktree {source.workdir} has unfinished work in files that the merge changes: "
            f"{listing(paths)}. Finish that work, or take it out, and try again.",
            Code.WRONG_STATE,
        )


@contextlib.asynccontextmanager
async def _source(run: Run, merge: Merge) -> AsyncIterator[Run]:
    folder = run_folders.of(run.state.project, merge.source)
    state = (await anyio.to_thread.run_sync(journal.Replay, folder)).state
    async with recovery.locking(state.workdir, f"The sync {run.state.run_id}") as lock:
        source = await Run.reopen(folder, run.front)
        with contextlib.closing(lock), contextlib.closing(source):
            yield source
            source.flush(to_disk=True)


def _worktree_of(source: Run) -> Worktree | None:
    is_there = source.state.branch.is_set_up and worktrees.is_there(source.state)
    return records.at(source.workdir) if is_there else None


async def _land(run: Run, merge: Merge, source: Run, ending: Ending) -> Ending:
    async with repository.opened(run.state.project, f"move the branch {merge.branch}") as repo:
        made = await _merge_commit(run, merge, repo)
        # What the user had not committed of a plan stays in the worktree's copy.
        edited = records.start_of(repo.common, merge.branch).edited
        kept = [path for path in [source.plan_path] if path and repo.from_top(path) in edited]
        is_moved = made == await branches.tip(repo.top, merge.branch)
        worktree, store = _worktree_of(source), workdir.existing_store(source.state)
        if not is_moved:
            await branches.require_movable(repo, merge.branch, "a sync")
            await require_no_work_in(source, repo, merge.work, made)
        if worktree and store:
            await Tracker(source, store).snapshot()
        ending = ending.adding(*await remarks.on_sync(run.state, source.state, repo, made))
        is_known = source.state.branch.latest == made
        events = (
            [] if is_known else await new_base.events(run.state, source.state, repo, made, kept)
        )
        if not is_moved:
            but = [repo.from_top(path) for path in kept]
            await merges.advance(repo, merge.branch, merge.work, made, worktree, but)
    for event in events:
        source.emit(event)
    if source.state.ending and source.state.ending.state == "complete":
        accepted = source.state.files.tree if ending.reason == "accepted" else None
        ended = ev.RunEnded.of(merging.ending_of_source(source.state, ending), accepted)
        source.emit(ended)
    return ending


async def _merge_commit(run: Run, merge: Merge, repo: Repository) -> str:
    """Return a commit with the tree and the message that were judged, and both parents."""
    git, judged = repo.git, await branches.tip(repo.top, run.state.started.branch or "")
    tip, parents = await branches.tip(repo.top, merge.branch), [merge.work, merge.base_commit or ""]
    tree, *below = (await git.text("rev-parse", f"{tip}^{{tree}}", f"{tip}^@")).split()
    wanted = await git.text("rev-parse", f"{judged}^{{tree}}")
    if (tree, below) == (wanted, parents):
        return tip
    if tip != merge.work:
        raise Refusal(
            f"{merge.branch} has moved since this sync began. Discard this run, and sync again."
        )
    message = await git.text("rev-list", "-1", "--encoding=UTF-8", "--format=%B", judged)
    return await commits.write_merge(git, wanted, parents, message.partition("\n")[2])
