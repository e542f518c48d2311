"""A folder as a run sees it. `host` knows no language, so what the ecosystems say is handed in."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.state.run import RunState
from ralph_server.ecosystems import table
from ralph_server.host.processes.environment import LocalEnvironment
from ralph_server.host.snapshots import stores
from ralph_server.host.snapshots.contents import Coverage
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.storage import places


def environment(workdir: Path, own: Mapping[str, str] | None = None) -> LocalEnvironment:
    """Return the environment of a folder, with its project's tools and `own` variables."""
    tools = table.variables(workdir, (own or {}).get("PATH") or os.environ.get("PATH", os.defpath))
    return LocalEnvironment(
        workdir, {**(own or {}), **tools}, table.forget_compiled, table.CACHES, own=own or {}
    )


def require(state: RunState) -> None:
    """Refuse unless the run's workdir is there and set up."""
    if state.spec.worktree and not (state.branch.is_set_up and state.workdir.is_dir()):
        message = "The run's worktree is gone, or not set up. Resume the run to make it again."
        raise Refusal(message, Code.NO_WORKSPACE)
    places.require_folder(state.workdir)


def coverage(workdir: Path, protect: Sequence[str] = (), run_id: str | None = None) -> Coverage:
    """Return which of a folder's files its snapshots hold."""
    return Coverage(
        workdir,
        caches=table.CACHES,
        cache_marks=table.CACHE_MARKS,
        always=table.ALWAYS_KEPT,
        protected=protect,
        forget_compiled=table.forget_compiled,
        run_id=run_id,
    )


def existing_store(state: RunState) -> SnapshotStore | None:
    """Return the run's snapshot store, unless it has none or that was pruned."""
    return stores.existing(_coverage_of(state), state.files.store)


def open_store(state: RunState) -> SnapshotStore:
    """Return the run's snapshot store, or else the workdir's current one."""
    return stores.for_run(_coverage_of(state), state.files.store)


def store_for(state: RunState, place: Path) -> SnapshotStore:
    """Return the snapshot store of a place in which the run's jobs work."""
    return stores.for_run(coverage(place, state.spec.protect, state.run_id), None)


def _coverage_of(state: RunState) -> Coverage:
    return coverage(state.workdir, state.spec.protect, state.run_id)
