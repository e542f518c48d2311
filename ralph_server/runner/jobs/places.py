"""The places in which jobs work: copies of the run's worktree that are used again and again."""

import contextlib
import itertools
from dataclasses import dataclass, field, replace
from pathlib import Path

import anyio
import anyio.to_thread

from ralph_server.core.base.policy import Policy
from ralph_server.core.state.run import RunState
from ralph_server.ecosystems import builds, dependencies
from ralph_server.host.checkouts import pool
from ralph_server.host.concurrency import SharedLock
from ralph_server.host.fs.files import remove_folder
from ralph_server.host.processes.environment import LocalEnvironment
from ralph_server.host.sandbox import git_places
from ralph_server.host.snapshots import surroundings
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.storage import places
from ralph_server.host.worktrees import ports, records
from ralph_server.host.worktrees.repository import Repository
from ralph_server.runner.files import workdir
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.run import Run
from ralph_server.verify.checkout.project_copy import ProjectCopy


@dataclass
class Place:
    """One copy, with a repository, ports, snapshots and a sandbox of its own."""

    copy: ProjectCopy
    port: int
    store: SnapshotStore | None = None
    policy: Policy | None = None
    variables: dict[str, str] = field(default_factory=dict)
    is_faithful: bool = True
    """No agent has left anything here that snapshots miss, so its checks speak for the branch."""

    @property
    def workdir(self) -> Path:
        """Where the agent and the checks run."""
        return self.copy.workdir

    async def fill(self, tree: str) -> None:
        """Make it hold one of the run's snapshots. One in use is never left half filled."""
        with anyio.CancelScope(shield=self.store is not None):
            await self.copy.set_to(tree)


class Places:
    """Makes a run's places as they are needed, and hands out those that are free."""

    def __init__(self, tracker: Tracker) -> None:
        self._run = tracker.run
        self._store = tracker.store
        self._repo: Repository | None = None
        self._free: list[Place] = []
        self._numbers = itertools.count(1)
        self._ports = {worktree.port for worktree in records.every()}
        self.original = SharedLock()
        """For the run's worktree: places are filled from it, and landings write to it."""

    async def take(self) -> Place:
        """Return a place that is the caller's until it is given back."""
        if self._free:
            return self._free.pop()
        run = self._run
        self._repo = self._repo or await surroundings.repository_of(run.workdir)
        folder = pool.Place(_parent() / f"{run.state.run_id}-{next(self._numbers)}")
        self._ports.add(port := ports.choose(folder.root, self._ports))
        return Place(ProjectCopy(self._store, self._repo, folder, run.state.project), port)

    def give_back(self, place: Place) -> None:
        """Let another job use the place."""
        self._free.append(place)

    async def prepare(self, place: Place) -> None:
        """Fit out a place that has just been filled, unless that is done."""
        if place.store:
            return
        run, state = self._run, self._run.state
        place.policy = run.policy and await _policy(run, run.policy, place)
        place.variables = run.variables | records.variables(state.project, place.port)
        folders = run.workdir, place.workdir
        inherited = workdir.environment(run.workdir, place.variables).bare().variables
        place.variables |= dependencies.moved_variables(inherited, *folders)
        checks = list(dict.fromkeys([*state.spec.verify.commands, *state.plan.checks.values()]))
        place.variables |= await dependencies.variables(_environment(place), *folders, checks)
        words = dependencies.words_of(place.workdir, checks)
        place.variables |= await builds.set_up_worktree(_environment(place), *folders, words)
        place.store = workdir.store_for(state, place.workdir)


def _environment(place: Place) -> LocalEnvironment:
    return replace(workdir.environment(place.workdir, place.variables), policy=place.policy)


async def _policy(run: Run, theirs: Policy, place: Place) -> Policy:
    """The run's own worktree and repository are closed, and so are the settings of the copy's."""
    around, original = await surroundings.survey(place.workdir), records.at(run.workdir)
    assert around.repo is not None
    assert original is not None
    own = git_places.in_place(around.repo, around.config)
    closed = (original.root, original.common.resolve())
    opened = {
        path: "read" if access == "write" and any(map(path.is_relative_to, closed)) else access
        for path, access in theirs.places.items()
    }
    return replace(theirs, places={**opened, **own.places}, forbidden=own.forbidden)


async def remove_all(state: RunState) -> None:
    """Delete a run's places, with their snapshots. No job may be open."""
    for folder in _parent().glob(f"{state.run_id}-*"):
        with contextlib.suppress(OSError):
            await anyio.to_thread.run_sync(remove_folder, places.home_of(pool.Place(folder).root))
            await anyio.to_thread.run_sync(remove_folder, folder)


def _parent() -> Path:
    return places.state_dir().resolve() / "jobs"
