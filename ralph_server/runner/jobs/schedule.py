"""Working on several items of a plan at once.

One task starts a job whenever an item and an agent are free. Another lands the finished items, one
by one, and is alone in writing to the run's worktree.
"""

from collections.abc import Sequence

import anyio
from anyio.abc import TaskGroup

from ralph_server.core.rules import parking
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.run.plan import Item, Plan
from ralph_server.core.view import needs
from ralph_server.host.concurrency import Signal, task_group
from ralph_server.runner import outer_loop
from ralph_server.runner.context import RunContext
from ralph_server.runner.jobs import places
from ralph_server.runner.jobs.crew import Crew, Task
from ralph_server.runner.jobs.foresight import Foresight
from ralph_server.runner.jobs.item_landing import ItemLanding
from ralph_server.runner.plan import aside, decisions, item_checks, item_steps
from ralph_server.runner.plan.ticks import Ticks, follow_undo
from ralph_server.runner.run import Run
from ralph_server.verify.checks.check_run import CheckRun

PLACES_AN_AGENT = 2
"""An agent goes on in a second place while the work in its first is checked."""


async def work_through(context: RunContext, ticks: Ticks) -> Ending | None:
    """Do all the items that can be done. Return an ending if the run cannot go on to its end."""
    run, state = context.run, context.state
    if cut_short := state.plan.in_place or state.work.item_id:
        await aside.set_aside_current(context.tracker)
        await follow_undo(run, [cut_short])
    plan, ending = await ticks.adopt(), None
    if state.jobs.queue or state.plan.decided or _startable(context, plan, set()):
        ending = await _work_on_items(context, ticks)
    run.takes_answers = False
    await places.remove_all(state)
    return ending


async def _work_on_items(context: RunContext, ticks: Ticks) -> Ending | None:
    state = context.state
    runs = None
    if state.round == 0 and state.work.is_unbegun:
        baseline = await outer_loop.take_baseline(context)
        if baseline.check_error:
            return baseline.check_error
        runs = baseline.runs
    await context.tracker.snapshot()
    async with task_group() as tasks:
        return await _Schedule(context, ticks, runs or (), tasks).run()


def _startable(context: RunContext, plan: Plan, under_way: set[str]) -> list[Item]:
    known = context.state.plan
    return plan.startable(under_way, {*known.parked, *known.skipped, *known.decided})


class _Schedule:
    def __init__(
        self, context: RunContext, ticks: Ticks, runs: Sequence[CheckRun], tasks: TaskGroup
    ) -> None:
        self._context, self._ticks, self._tasks = context, ticks, tasks
        self._plan: Plan | None = None
        """None if the file has changed since it was read. It is not read during a landing."""
        self._state = context.state
        self._change = Signal()
        self._crew = Crew(context, runs, context.state.spec.jobs, self._change.fire)
        self._foresight = Foresight(self._crew, tasks)
        self._working: dict[str, Task] = {}
        self._in_hand: str | None = None
        """The item that is landing, or being skipped."""
        self._ending: Ending | None = None
        """Once there is one, no job starts. The others go on, and land."""

    async def run(self) -> Ending | None:
        run = self._context.run
        run.observers.append(self._hear)
        try:
            while True:
                change = self._change.next()
                self._stop_unwanted()
                if not (self._plan or self._in_hand):
                    self._plan = await self._read_plan()
                self._land_next()
                stop = self._start_jobs(self._plan) if self._plan else None
                if not (self._working or self._in_hand):
                    run.takes_answers = False
                    return stop
                await change.wait()
        finally:
            run.observers.remove(self._hear)
            with anyio.CancelScope(shield=True):
                await self._take_back_ticks()

    async def _read_plan(self) -> Plan:
        await self._take_back_ticks()
        return await self._ticks.adopt()

    async def _take_back_ticks(self) -> None:
        """A job has a copy of a plan in the project, but can write to one outside it."""
        if self._context.run.plan_path is None:
            await self._ticks.take_back()

    def _hear(self, run: Run, event: ev.Event) -> None:
        if isinstance(event, ev.PlanRead):
            self._plan = None
        if isinstance(event, ev.PlanRead | ev.ItemsAnswered | ev.ItemDecided):
            self._change.fire()

    def _stop_unwanted(self) -> None:
        """The user has skipped or ticked an item, or taken it out of the plan."""
        known = self._state.plan
        for name, task in self._working.items():
            if name in known.decided or name in known.done or name not in known.required:
                task.scope.cancel()

    def _start_jobs(self, plan: Plan) -> Ending | None:
        """Return why an item that is ready cannot start, if one cannot."""
        state, agents = self._state, self._crew.agents
        # Accepted work changes the starting tests, which a new job should be held to.
        if self._ending or state.plan.accepted.keys() & set(state.jobs.queue):
            return self._ending
        under_way = {*self._working, *state.jobs.queue, *filter(None, [self._in_hand])}
        under_way.update(job.item for job in state.jobs.open.values())
        for item in _startable(self._context, plan, under_way):
            if state.plan.parked and (why := parking.why_stop_early(state, [])):
                return needs.ending_for_parked(state, why)
            if spent := self._context.out_of_budget():
                return spent
            in_use = len(self._working.keys() | self._foresight.waiting.keys())
            if not agents.value or in_use >= PLACES_AN_AGENT * state.spec.jobs:
                break
            agents.acquire_nowait()
            self._working[item.id] = task = self._task_for(plan, item)
            self._tasks.start_soon(self._work, task)
        return None

    def _task_for(self, plan: Plan, item: Item) -> Task:
        state = self._state
        checks, back = item_checks.for_item(state, item), state.jobs.returned.get(item.id)
        opening = item_steps.opening(state, plan, item, checks)
        told = (
            opening.context,
            item_steps.why_put_off(state, item),
            f"Your earlier work on this item could not land. {back.cause}" if back else "",
        )
        opening = opening.model_copy(update={"context": "\n\n".join(filter(None, told))})
        return Task(item.id, item.title, opening, checks.notices)

    async def _work(self, task: Task) -> None:
        finished = await self._crew.work(task)
        if task.name in self._state.jobs.queue:
            await self._foresight.add(finished)
        else:
            self._crew.places.give_back(finished.place)
            is_over = finished.ended.parked or finished.ending.state == "complete"
            if not (is_over or task.scope.cancel_called):
                self._ending = self._ending or finished.ending
        del self._working[task.name]
        self._change.fire()

    def _land_next(self) -> None:
        state = self._state
        skipped = (item for item, decision in state.plan.decided.items() if decision == "skip")
        left_queue = (item for item in self._foresight.waiting if item not in state.jobs.queue)
        due = (
            item for item in (*skipped, *left_queue, *state.jobs.queue) if item not in self._working
        )
        if not (self._in_hand or self._is_stuck) and (item := next(due, None)):
            self._in_hand = item
            self._tasks.start_soon(self._settle, item)

    @property
    def _is_stuck(self) -> bool:
        """A landing has ended the run, and left its item in hand."""
        return self._ending is not None and self._state.work.item_id is not None

    async def _settle(self, name: str) -> None:
        state, plan = self._state, await self._read_plan()
        is_wanted = name in state.jobs.queue and state.plan.decided.get(name) != "skip"
        if is_wanted and (item := plan.find(name)):
            landing = ItemLanding(self._crew, self._ticks, self._foresight, item)
            self._ending = await landing.land(plan) or self._ending
        if state.plan.decided.get(name) == "skip":
            async with self._crew.places.original.writing():
                await decisions.skip(self._context.tracker, plan, name)
        await self._foresight.remove(name, has_landed=name in state.plan.finished)
        self._plan = self._in_hand = None
        self._change.fire()
