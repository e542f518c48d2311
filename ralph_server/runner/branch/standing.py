"""How a run's branch stands now. That is in no journal, since it changes without the run."""

import contextlib

from ralph_server.core.results.merge import Standing
from ralph_server.core.state.run import RunState
from ralph_server.host.snapshots.contents import SnapshotError


async def of(state: RunState) -> Standing | None:
    """Return the standing, or None if the run has no branch or git cannot tell."""
    merge, branch = state.started.merge, state.branch_name
    if not branch or (merge and not merge.is_sync):
        return None
    from ralph_server.host.worktrees import branches, repository, standing
    from ralph_server.runner.branch import ownership

    if await ownership.is_lost(state):
        return None
    git = repository.git_in(state.project)
    with contextlib.suppress(SnapshotError):
        onto = state.started.onto or await standing.checked_out(git)
        # A branch is often deleted once it is merged.
        tip = await git.commit_of(branches.ref(branch)) or ("" if merge else state.branch.latest)
        if onto and tip and onto != branch:
            run_id = merge.source if merge else state.run_id
            behind, has_work = await standing.compare(git, tip, branches.ref(onto), run_id)
            return Standing(onto, behind, has_work and bool(merge or state.branch.commits))
    return None
