"""Making a run's branch and folder, before the run begins or is resumed."""

import contextlib
import shutil
from collections.abc import AsyncIterator
from pathlib import Path

import anyio

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.run import events as ev
from ralph_server.core.settings.spec import RunSpec
from ralph_server.core.state.run import RunState
from ralph_server.ecosystems import dependencies, table
from ralph_server.host.snapshots import pooling
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.worktrees import branches, creation, records, removal, repository, standing
from ralph_server.host.worktrees.records import Worktree
from ralph_server.runner import secrets
from ralph_server.runner.branch import ownership
from ralph_server.runner.files import workdir
from ralph_server.runner.run import Run


@contextlib.asynccontextmanager
async def with_branch(started: ev.RunStarted) -> AsyncIterator[ev.RunStarted]:
    """Make a run's branch and worktree, and yield its start with them. They go if the block
    fails."""
    spec, worktree = started.spec, None
    run_title = secrets.redactor_for_start(started, None)(started.title)
    await branches.require(spec.project)
    if spec.has_jobs and not (spec.project / ".git").exists():
        raise Refusal(
            "Several agents at once need the whole repository as their project, or work beside "
            f"{spec.project.name} could not be merged. Start from the top of the repository."
        )
    if spec.worktree:
        refuse_workspace_paths(spec, [*(started.item_checks or {}).values()])
        worktree = await creation.create(
            spec.project,
            run_title,
            table.CACHES,
            lambda made: _bring_plan(started, made),
            spec.branch,
        )
        branch, where = worktree.branch, f"It works in {worktree.workdir}, and commits to"
    else:
        branch = await branches.start(spec.project, run_title, table.CACHES, spec.branch)
        where = "It commits to"
    update = {
        "branch": branch,
        "onto": await standing.checked_out(repository.git_in(spec.project)),
        "workdir": worktree and str(worktree.workdir),
        "message": f"{started.message}\n{where} the new branch {branch}.",
    }
    try:
        yield started.model_copy(update=update)
    except BaseException:
        await remove(spec.project, branch, worktree)
        raise


async def remove(project: Path, branch: str, worktree: Worktree | None) -> None:
    """Remove a worktree, and its branch if that has no commit."""
    with anyio.CancelScope(shield=True):
        if worktree:
            await removal.discard(worktree)
        await branches.drop_if_unused(project, branch)


async def shrink_snapshots(state: RunState) -> None:
    """Have a discarded worktree's snapshots share their room with those of the project's others."""
    if store := workdir.existing_store(state):
        with contextlib.suppress(OSError, SnapshotError):  # They are whole, only larger.
            store.ignored_copies.delete()
            await pooling.move_to_pool(store, state.project, list(state.files.seen_trees))


async def restore_record(state: RunState) -> None:
    """Write the record of a run's worktree again, if the folder is there without a usable one."""
    root = records.root_of(state.workdir)
    if root and root.exists() and records.at(root) is None:
        branch, ready = state.started.branch or "", not state.branch.removed
        with contextlib.suppress(Refusal):  # The project is gone. Whoever needs the record says so.
            await creation.restore_record(state.project, branch, state.workdir, ready=ready)


def require_record(state: RunState) -> Worktree | None:
    """Return the record of a run's worktree, or None if the folder is gone too."""
    worktree, folder = records.at(state.workdir), records.root_of(state.workdir) or state.workdir
    if worktree is None and folder.exists():
        raise Refusal(
            f"{records.worktree_file(folder)}, the record of the worktree, is lost or damaged. "
            f"Take what you need from {folder}, and delete that folder yourself.",
            Code.STORAGE,
        )
    return worktree


def is_there(state: RunState) -> bool:
    """Return whether the run's worktree exists."""
    worktree = records.at(state.workdir)
    return bool(worktree and worktree.is_there)


async def reopen(run: Run) -> None:
    """Make the worktree again from the branch. Until it is set up, it is not the run's work."""
    state = run.state
    if is_there(state):
        return
    await ownership.require(state)
    if not state.branch.removed:
        run.emit(ev.WorktreeRemoved())
        run.flush(to_disk=True)
    if state.files.start_tree is None:
        message = "That run's worktree was removed before any work. Start the goal again."
        raise Refusal(message, Code.WRONG_STATE)
    await creation.reopen(
        state.project, state.started.branch or "", lambda made: _bring_plan(state.started, made)
    )


async def close_if_unused(run: Run) -> None:
    """Remove a worktree that was made again for a resume which was then refused."""
    if run.state.branch.removed and (worktree := records.at(run.workdir)):
        await removal.discard(worktree)


def refuse_workspace_paths(spec: RunSpec, item_checks: list[str]) -> None:
    """Refuse a check that names the workspace, as it would not test the worktree."""
    for check in [*spec.verify.commands, *item_checks]:
        if dependencies.names_folder(check, spec.project, records.folder()):
            raise Refusal(
                f"The check `{check}` names {spec.project}, so it would test your files and not "
                "the worktree's. Write its paths from the project's folder."
            )


async def _bring_plan(started: ev.RunStarted, worktree: Worktree) -> None:
    """It is ticked in the worktree, so it must be there even if git ignores it."""
    file = Path(started.spec.file or "")
    if started.item_checks is not None and file.is_relative_to(worktree.project):
        copy = worktree.workdir / file.relative_to(worktree.project)
        if file.exists() and not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
