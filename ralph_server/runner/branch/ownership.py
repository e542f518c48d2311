"""Whether a branch is still a run's own. Once it is deleted, a later run may take its name."""

import contextlib

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.run import events as ev
from ralph_server.core.state.run import RunState
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.storage import journal, run_folders
from ralph_server.host.worktrees import records, repository


async def is_lost(state: RunState) -> bool:
    """Return whether a later run has taken the name of the branch that gets this run's work."""
    with contextlib.suppress(SnapshotError, ValueError, OSError):  # The next use of git says why.
        repo = await repository.locate(state.project)
        reused_at = records.start_of(repo.common, state.branch_name or "").reused_at
        return bool(reused_at) and _named_at(state) < reused_at
    return False


async def require(state: RunState) -> None:
    """Refuse a run that has lost its branch, so that it never writes to the later run's."""
    if await is_lost(state):
        raise Refusal(
            f"This run's branch {state.branch_name} was deleted, and a later run has taken the "
            "name. Go on with that run, or start a new goal.",
            Code.WRONG_STATE,
        )


def _named_at(state: RunState) -> float:
    """Return when the run began that named the branch. For a sync, that is the run it merges."""
    if (merge := state.started.merge) and merge.is_sync:
        first = next(journal.Reader(run_folders.of(state.project, merge.source)).read(), None)
        if isinstance(first, ev.RunStarted):
            return first.at
    return state.started.at
