"""`ralph/discard`: freeing the disk that a worktree takes. No work goes with it."""

import contextlib

from ralph_server.core.base.errors import Code, Mend, Refusal
from ralph_server.core.base.hints import Advice
from ralph_server.core.base.text import listing
from ralph_server.core.results import secrets
from ralph_server.core.run import events as ev
from ralph_server.core.view import requests as rq
from ralph_server.ecosystems import table
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.worktrees import branches, commits, removal
from ralph_server.host.worktrees.records import Worktree
from ralph_server.runner.branch import commit_work, secret_gate, worktrees
from ralph_server.runner.files import workdir
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.ignored import ignored_work
from ralph_server.runner.jobs import places
from ralph_server.runner.merge import delivery
from ralph_server.runner.run import Run
from ralph_server.service.requests.apply import last_applied, require_worktree
from ralph_server.service.service import Service

_UNFINISHED = (
    "Keep unfinished work\n\nIt was in the worktree when that was discarded. It is not verified."
)

_NAMED = 30
_ANYWAY = Mend(retry=("Discard Anyway", {"force": True}))


async def discard(service: Service, params: rq.DiscardParams) -> rq.Discard:
    """Remove a run's worktree. Its unfinished work goes to a branch, unless forced."""
    require_worktree((await service.view(params)).state)
    async with service.reopened(params) as run:
        worktree, kept_on = worktrees.require_record(run.state), None
        if worktree and not params.force:
            await _refuse_to_destroy(run, worktree)
            kept_on = await _keep_unfinished(run, worktree, await last_applied(service, run.state))
        if run.state.started.merge and not run.state.branch.commits:
            await delivery.close(run, kept_on)  # Both sides are still where they were.
            return rq.Discard(
                status=run.status(), unfinished_branch=kept_on, removed=bool(worktree)
            )
        if worktree and run.state.branch.is_set_up:
            with contextlib.suppress(Refusal, OSError):  # A lost branch or a full disk.
                branches.note_left_at(worktree, await branches.tip(run.workdir, worktree.branch))
        # First, so that a folder which a kill leaves half deleted is not taken for the run's work.
        if not run.state.branch.removed:
            run.emit(ev.WorktreeRemoved(kept_on=kept_on))
        if worktree:
            await removal.discard(worktree)
        await places.remove_all(run.state)
        await worktrees.shrink_snapshots(run.state)
    return rq.Discard(status=run.status(), unfinished_branch=kept_on, removed=bool(worktree))


async def _refuse_to_destroy(run: Run, worktree: Worktree) -> None:
    if not (worktree.is_there and run.state.branch.is_set_up):
        return
    if names := await ignored_work.only_in(worktree, run):
        raise Refusal(
            f"These ignored files are only in {run.workdir}, and no branch can hold them: "
            f"{listing(names, _NAMED)}. Move out what you need and delete the rest, or",
            Code.WRONG_STATE,
            _ANYWAY,
            Advice.FORCE(),
        )


async def _keep_unfinished(run: Run, worktree: Worktree, applied: str | None) -> str | None:
    """On a branch of its own, so that the run's stays fit to ship."""
    if not worktree.is_there:
        if worktree.ready and any(worktree.root.glob("*")):
            raise Refusal(
                f"{worktree.root} is no longer a git worktree, so its work cannot be put on a "
                "branch.",
                Code.WRONG_STATE,
                _ANYWAY,
                Advice.SALVAGE(),
            )
        return None
    state, store = run.state, workdir.existing_store(run.state)
    if store and state.branch.is_set_up:
        with contextlib.suppress(SnapshotError):
            await Tracker(run, store).snapshot()
    work = await removal.unsaved(worktree)
    nested = await commits.in_submodules(run.workdir, work.paths)
    if nested and not (applied and applied == state.files.tree):
        raise Refusal(
            f"No branch can hold the worktree's work in a submodule: {listing(nested)}. "
            "Apply the run first, or",
            Code.WRONG_STATE,
            _ANYWAY,
            Advice.FORCE(),
        )
    private = await commit_work.once_ignored(store, state, work.paths)
    private |= store.withheld.paths if store else set()
    paths = set(work.paths) - {run.plan_path, *nested, *private}
    if not (paths or work.commit):
        return None
    if found := [*(await secret_gate.find(run, paths))[1]]:
        message = f"{secrets.describe(found)}\nTake it out of the worktree's files, or"
        raise Refusal(message, Code.WRONG_STATE, _ANYWAY, Advice.FORCE())
    name = f"unfinished {worktree.branch.rpartition('/')[2]}"
    branch = await branches.start(run.workdir, name, table.CACHES)
    await commits.commit(run.workdir, branch, paths, _UNFINISHED, f"{state.run_id}/unfinished")
    return branch
