"""Checking waiting work ahead of its turn, so that landings need not wait for the suite.

Each job that waits runs the checks in its own place, on the files that the branch will have if all
before it land. A pass stands in for a run at the landing only if those are the very files.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import anyio
from anyio.abc import TaskGroup

from ralph_server.host.snapshots import trees
from ralph_server.host.worktrees import new_files
from ralph_server.runner.checks.suite import Foreseen
from ralph_server.runner.jobs.crew import Crew, Finished
from ralph_server.verify.checks.check import Check
from ralph_server.verify.checks.check_run import CheckRun


@dataclass
class _Trial:
    tree: str
    found: Foreseen | None = None
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    is_over: anyio.Event = field(default_factory=anyio.Event)


class Foresight:
    """The jobs whose work waits to land, each with its place and its trial."""

    def __init__(self, crew: Crew, tasks: TaskGroup) -> None:
        self._crew = crew
        self._tasks = tasks
        self._state = crew.context.state
        self._store = crew.context.tracker.store
        self._plan_path = crew.context.run.plan_path
        self._trials: dict[str, _Trial] = {}
        self._in_turn = anyio.Lock()
        self.waiting: dict[str, Finished] = {}
        """By name, in the order in which they are to land."""

    async def add(self, finished: Finished) -> None:
        """Take in a job that has just completed its work."""
        async with self._in_turn:
            self.waiting[finished.ended.name] = finished
            await self._begin_trial(finished)

    async def of(self, name: str, tree: str) -> Foreseen | None:
        """Return what a job's trial has found, if it was of this snapshot."""
        async with self._in_turn:
            trial = self._trials.get(name)
        if trial is None:
            return None
        # The plan's ticks change with each landing.
        if set(await self._store.changed_paths(trial.tree, tree)) - {self._plan_path}:
            return None
        await trial.is_over.wait()
        return trial.found

    async def remove(self, name: str, *, has_landed: bool) -> None:
        """Free a job's place. If its work has not landed, the trials that had it begin again."""
        async with self._in_turn:
            names = list(self.waiting)
            if name not in names:
                return
            later = [] if has_landed else names[names.index(name) + 1 :]
            for outdated in (name, *later):
                trial = self._trials.pop(outdated)
                trial.scope.cancel()
                await trial.is_over.wait()
            self._crew.places.give_back(self.waiting.pop(name).place)
            for other in later:
                await self._begin_trial(self.waiting[other])

    async def _begin_trial(self, finished: Finished) -> None:
        before = [*self._trials.values()]
        base = before[-1].tree if before else self._crew.tip.tree
        tree, conflicts = await trees.merged(self._store, base, finished.ended.changes)
        trial = self._trials[finished.ended.name] = _Trial(base if conflicts else tree)
        if conflicts or not finished.place.is_faithful:
            trial.is_over.set()
        elif not before and finished.began_at is self._crew.tip:
            trial.found = await as_judged(finished)
            trial.is_over.set()
        else:
            own = self._state.plan.checks
            more = [
                own[name] for name in own if name in self._trials or name in self._state.plan.done
            ]
            self._tasks.start_soon(self._try, trial, finished, more)

    async def _try(self, trial: _Trial, finished: Finished, more: Sequence[str]) -> None:
        """`more` are the checks of the items that will be done by then."""
        suite, place = finished.context.suite, finished.place
        with trial.scope:
            async with self._crew.places.original.reading():
                tip = self._crew.tip.tree
                await place.fill(trial.tree)
            (ahead,) = await self._store.changes([(tip, trial.tree)])
            checks = {command: Check(command) for command in more}
            checks |= {check.command: check for check in await suite.baselines.checks()}
            new = [change.path for change in ahead if change.before is None]
            async with new_files.tracked(place.workdir, new) as is_like_a_clone:
                runs = [(check, await suite.runner.run(check)) for check in checks.values()]
            trial.found = _passes(runs) if is_like_a_clone else None
        trial.is_over.set()


async def as_judged(finished: Finished) -> Foreseen:
    """Return what a job found of its own files."""
    suite, guard = finished.context.suite, finished.context.state.work.guard
    latest = {run.result.command: run for run in suite.latest_runs}
    runs = [(c, latest[c.command]) for c in await suite.baselines.checks() if c.command in latest]
    return _passes(runs)._replace(guard=guard and guard.model_copy(update={"job": None}))


def _passes(runs: Sequence[tuple[Check, CheckRun]]) -> Foreseen:
    return Foreseen({(c.command, c.tolerate): run for c, run in runs if run.result.passed})
