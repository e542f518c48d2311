"""Checking waiting work ahead of its turn, so that landings need not wait for the suite.

Each job that waits runs the checks in its own place, on the files that the branch will have if all
before it land. A pass stands in for a run at the landing only if those are the very files.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import anyio
from anyio.abc import TaskGroup

from ralph_server.host.snapshots import patches, trees
from ralph_server.runner.checks.suite import Foreseen
from ralph_server.runner.jobs.crew import Crew, Finished
from ralph_server.verify.checks.check import Check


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
        if trial is None or trial.tree != await self._without_plan(tree):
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
        base = before[-1].tree if before else await self._without_plan(self._crew.tip.tree)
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
        suite, plan = finished.context.suite, self._crew.context.run.plan_path
        with trial.scope:
            ticked = await trees.entries(self._store, self._crew.tip.tree, [plan] if plan else [])
            tree = await patches.tree_of(self._store.folder, ticked.items(), trial.tree)
            await self._crew.places.fill(finished.place, tree)
            checks = {command: Check(command) for command in more}
            checks |= {check.command: check for check in await suite.baselines.checks()}
            runs = {(c.command, c.tolerate): await suite.runner.run(c) for c in checks.values()}
            trial.found = Foreseen({key: run for key, run in runs.items() if run.result.passed})
        trial.is_over.set()

    async def _without_plan(self, tree: str) -> str:
        """The plan's ticks change with each landing."""
        plan = self._crew.context.run.plan_path
        return await patches.tree_of(self._store.folder, [(plan, None)], tree) if plan else tree


async def as_judged(finished: Finished) -> Foreseen:
    """Return what a job found of its own files."""
    suite, guard = finished.context.suite, finished.context.state.work.guard
    guard = guard and guard.model_copy(update={"job": None})
    checks = await suite.baselines.checks()
    runs = {run.result.command: run for run in suite.latest_runs}
    passes = {(c.command, c.tolerate): runs[c.command] for c in checks if c.command in runs}
    return Foreseen({key: run for key, run in passes.items() if run.result.passed}, guard)
