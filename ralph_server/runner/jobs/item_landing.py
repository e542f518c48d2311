"""Landing one item of a plan: it gets its commit only if the merged files pass."""

from dataclasses import replace

import anyio

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.hints import worded
from ralph_server.core.base.text import listing
from ralph_server.core.results import failure_list
from ralph_server.core.results.checks import all_pass
from ralph_server.core.rules import parking, shipping
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.run.plan import Item, Plan
from ralph_server.runner import outer_loop
from ralph_server.runner.branch import commit_work
from ralph_server.runner.files import rebase
from ralph_server.runner.jobs import handover, landing
from ralph_server.runner.jobs.crew import Crew, Finished
from ralph_server.runner.jobs.foresight import Foresight
from ralph_server.runner.plan import aside, decisions, item_checks, item_steps
from ralph_server.runner.plan.ticks import Ticks
from ralph_server.runner.round import judge


class ItemLanding:
    """One try at landing an item. Afterwards it is done, parked, or back with its agent."""

    def __init__(self, crew: Crew, ticks: Ticks, foresight: Foresight, item: Item) -> None:
        self._crew, self._ticks, self._foresight, self._item = crew, ticks, foresight, item
        self._context, self._tracker = crew.context, crew.context.tracker
        self._run, self._state = crew.context.run, crew.context.state

    async def land(self, plan: Plan) -> Ending | None:
        """Return an ending only if that is the whole run's."""
        run, state, item, tip = self._run, self._state, self._item, self._crew.tip
        work = handover.earlier_work(run, item.id)
        changes, conflicts = await rebase.rebase_changes(self._tracker.store, work)
        finished = self._foresight.waiting.get(item.id)
        if conflicts:  # The agent may not make it all again.
            run.emit(ev.Notice(message=await aside.keep_patch(run, self._tracker.store, work)))
        if cause := self._obstacle(conflicts, finished):
            self._send_back(cause)
            return None

        run.emit(item_steps.opening(state, plan, item, item_checks.for_item(state, item)))
        self._context.suite.assume(tip.runs, tip.tree)
        if check_error := (await outer_loop.take_baseline(self._context)).check_error:
            return check_error
        current = await landing.merge_in(self._crew, item.id, item.title, changes)
        if finished and finished.has_installed:
            await landing.take_dependencies(self._crew, finished)
        # A trial says nothing of packages that another item has installed since.
        if finished and finished.began_at.installs == tip.installs:
            self._context.suite.foreseen = await self._foresight.of(item.id, state.files.tree or "")
        if item.id in state.plan.accepted:
            await self._settle_accepted()
            return None
        ending = await judge(self._context, current)
        if ending and ending.state == "complete":
            await self._commit(ending)
        elif not self._tracker.head.pause:
            await self._turn_down(ending)
            if ending and ending.reason == "check_error":  # A hook that would stop every item.
                return ending
        return self._tracker.head.pause

    def _obstacle(self, conflicts: list[str], finished: Finished | None) -> str | None:
        if conflicts:
            return f"It conflicts with other items in {listing(conflicts)}."
        if not self._state.plan.done.issuperset(self._item.depends_on):
            return "An item that it depends on is open again."
        is_late = finished and finished.began_at.installs != self._crew.tip.installs
        if finished and finished.has_installed and is_late:
            return "Another item has installed packages. Install yours again."
        return None

    async def _settle_accepted(self) -> None:
        """The user has overruled the guard, but not the checks."""
        if not (await self._context.suite.run()).passed:
            await self._turn_down(None)
            return
        try:
            await commit_work.require_fit(self._tracker, self._item.id)
        except Refusal as refusal:
            await self._turn_down(Ending.of("failed", "checks_failed", refusal.fact))
        else:
            await self._commit(None)

    async def _commit(self, ending: Ending | None) -> None:
        """An item that the user has accepted has no `ending`."""
        crew, state, tracker = self._crew, self._state, self._tracker
        if state.plan.decided.get(self._item.id) == "skip":
            return
        async with crew.places.original.writing():
            with anyio.CancelScope(shield=True):
                if ending:
                    await item_steps.finish(tracker, self._ticks, ending)
                else:
                    await decisions.finish_accepted(tracker, self._ticks, self._item.id)
            runs = self._context.suite.latest_runs
            crew.tip = replace(crew.tip, tree=state.files.tree or "", runs=runs)
            await commit_work.commit_items(tracker)

    async def _turn_down(self, ending: Ending | None) -> None:
        """The agent gets one try to answer an objection, and then the user is asked."""
        state, item = self._state, self._item
        earlier = state.jobs.returned.get(item.id)
        is_objection = bool(ending and ending.state == "needs_review")
        parked = parking.parked_by(state, ending, item.title) if ending else None
        judged = state.branch.candidate
        if judged and not (judged.is_fine or ending):
            cause = shipping.repair(judged, in_worktree=True)
        elif all_pass(state.work.checks) and ending:
            cause = worded(ending.facts[:1], self._run.front)
        else:
            guard = state.work.guard
            failures = (
                guard.note
                if guard and guard.fails_hidden
                else failure_list.describe_failures(state.work.checks)
            )
            cause = f"Merged with the items that landed meanwhile, it fails:\n{failures}"
        was_told = (earlier and earlier.is_objection) or (judged and judged.rejection)
        is_for_user = is_objection and was_told
        if is_for_user and item.id not in state.plan.decided:
            self._run.emit(ev.ItemFinished(id=item.id, title=item.title, done=False, parked=parked))
        async with self._crew.places.original.writing():
            await aside.set_aside_current(self._tracker)
        if not is_for_user:
            self._send_back(cause, is_objection=is_objection)

    def _send_back(self, cause: str, *, is_objection: bool = False) -> None:
        item = self._item
        if self._state.plan.decided.get(item.id) != "skip":
            self._run.emit(
                ev.ItemReturned(
                    id=item.id, title=item.title, cause=cause, is_objection=is_objection
                )
            )
