"""Working through a plan, one open item at a time. An item that cannot be finished is parked."""

import contextlib
import os
from pathlib import Path

import anyio

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.text import clip, listing
from ralph_server.core.rules import parking, verdict
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import PAUSED, Ending, Parked
from ralph_server.core.run.plan import Item, Plan
from ralph_server.core.view import needs
from ralph_server.host.snapshots import head
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.runner import outer_loop
from ralph_server.runner.branch import commit_work
from ralph_server.runner.checks import proposals
from ralph_server.runner.context import Driver, RunContext
from ralph_server.runner.plan import aside, decisions, final_checks, item_checks, item_steps
from ralph_server.runner.plan.ticks import Ticks, follow_undo
from ralph_server.runner.run import Run

# Turn limits count for each item, so an agent that keeps adding items needs a limit of its own.
ADDED_ITEMS = 50
_PATCH_CHARS = 12_000
_ITEMS_LEFT = Ending.of("paused", "user", "The recheck is over. Resume to work on the open items.")


class PlanDriver(Driver):
    """Works through a plan's items, and keeps the agent from ticking them."""

    def __init__(self, run: Run) -> None:
        self._state = run.state
        self._ticks = Ticks(run)

    async def drive(self, context: RunContext) -> Ending:
        """Work on each open item in turn, then run the final checks."""
        context.background.start_soon(self._ticks.watch)
        try:
            return await _PlanLoop(context, self._ticks).pursue()
        except Refusal as refusal:
            if refusal.code != Code.BAD_FILE:
                raise
            return Ending.of("paused", "needs_input", f"{refusal} Mend the plan, then resume.")
        finally:
            if self._state.work.call_is_open:
                with anyio.CancelScope(shield=True):
                    await self._ticks.take_back()

    async def before_round(self) -> Ending | None:
        """Stop the work on an item that the user has ticked or skipped."""
        with contextlib.suppress(Refusal):
            await self._ticks.adopt()
        item, known = self._state.work.item_id, self._state.plan
        return PAUSED if item in known.done or item in known.decided else None

    async def after_call(self, answer: str) -> bool:
        """Take back whatever the agent did to the ticks."""
        await self._ticks.take_back()
        return False

    def note_save(self, path: Path) -> None:
        """Take a saved plan for the user's word."""
        if os.path.realpath(path) == os.path.realpath(self._ticks.path):
            self._ticks.note_save()


class _PlanLoop:
    def __init__(self, context: RunContext, ticks: Ticks) -> None:
        self.context = context
        self.ticks = ticks
        self.run = context.run
        self.state = context.state
        self.tracker = context.tracker

    async def pursue(self) -> Ending:
        resumed_from, call = self.state.resumed_from, self.state.work.latest_call
        if resumed_from and resumed_from.reason == "crashed" and call and call.interrupted:
            await self.ticks.recover(*await self._plan_around_call())
        if not self.state.plan.required:
            await self.ticks.restore_earlier_ticks()
        await follow_undo(self.run, self.state.plan.undone)
        await aside.set_aside_partly_undone(self.tracker)
        if self.state.spec.jobs > 1 and not self.state.recheck:
            from ralph_server.runner.jobs.schedule import work_through

            return await work_through(self.context, self.ticks) or await self._finish()
        return await self._item_in_hand() or await self._items() or await self._finish()

    async def _item_in_hand(self) -> Ending | None:
        """After a resume. The item's text or its checks may have been changed meanwhile."""
        current = self.state.work.item
        if not (current and current.id):
            return None
        with contextlib.suppress(Refusal):  # The agent may yet mend it.
            plan = await self.ticks.adopt()
            current = self.state.work.item or current  # Its id may have changed.
            assert current.id is not None
            if self._is_withdrawn(current):
                self.run.emit(ev.Notice(message=f"No longer in the plan: {current.title}"))
                await aside.set_aside_current(self.tracker)
                self.run.emit(ev.ItemSkipped(id=current.id, title=current.title))
                return None
            if (item := plan.find(current.id)) and not item.done:
                now = item_steps.opening(
                    self.state, plan, item, item_checks.for_item(self.state, item)
                )
                if (now.objective, now.commands) != (current.objective, current.commands):
                    self.run.emit(now.model_copy(update={"continued": True}))
        return await self._work()

    def _is_withdrawn(self, item: ev.ItemStarted) -> bool:
        """By the user. An agent does not get out of an item by dropping it."""
        known = self.state.plan
        wanted = item.id in known.required or item.id == self.state.spec.item
        return not (wanted or item.title in known.dropped)

    async def _items(self) -> Ending | None:
        plan, begun = await self._settled_plan(), set[str]()
        limit = len(plan.items) + ADDED_ITEMS
        while len(begun) < limit:
            if (item := self._next(plan)) is None:
                self.run.takes_answers = False
                return None
            begun.add(item.id)
            if self.state.recheck and item.id != self.state.plan.in_place:
                return None if self.state.plan.parked else _ITEMS_LEFT
            ending = self.context.out_of_budget() or await self._begin(plan, item)
            if ending := ending or await self._work():
                return ending
            plan = await self._settled_plan()
        detail = f"{ADDED_ITEMS} items were added during the run. Look at them, then resume."
        return Ending.of("paused", "needs_input", detail)

    async def _settled_plan(self) -> Plan:
        """Carry out what the user has decided meanwhile, and return the plan."""
        known, plan = self.state.plan, await self.ticks.adopt()
        while known.decided and self.state.spec.jobs == 1:  # A job's work must pass its landing.
            item, decision = next(iter(known.decided.items()))
            if decision == "skip":
                await decisions.skip(self.tracker, plan, item)
            else:
                await self._accept(item, known.accepted[item])
            plan = await self.ticks.adopt()
        return plan

    async def _accept(self, item: str, review: Parked) -> None:
        try:
            await decisions.take_in(self.tracker, self.ticks, item)
        except Refusal as refusal:
            again = review.model_copy(update={"facts": [refusal.fact, *review.facts]})
            self.run.emit(ev.ItemFinished(id=item, title=review.title, done=False, parked=again))

    def _next(self, plan: Plan) -> Item | None:
        """An item that is taken up with its work still in the files goes first."""
        known, only = self.state.plan, self.state.spec.item
        passed_over = {*known.parked, *known.skipped}
        item = plan.find(only or known.in_place or "")
        if item and not item.done and item.id not in passed_over:
            return item
        return None if only else plan.next_item(passed_over)

    async def _begin(self, plan: Plan, item: Item) -> Ending | None:
        state = self.state
        # Whether the run's checks are asked of an item with its own depends on their baseline.
        needs_baseline = state.spec.verify.commands and item_checks.own_check(state, item)
        if needs_baseline and state.files.start_tree is None:
            baseline = await outer_loop.take_baseline(self.context, reusable=True)
            if baseline.check_error:
                return baseline.check_error
        checks = item_checks.for_item(state, item)
        update: dict[str, object] = {"continued": state.plan.in_place == item.id}
        if not update["continued"]:
            if why := parking.why_stop_early(state, checks.commands):
                return needs.ending_for_parked(state, why)
            await aside.set_aside_current(self.tracker)
            await self.context.reset_conversation()
            update["head"] = await head.position(self.run.workdir)
        opening = item_steps.opening(state, plan, item, checks)
        update["context"] = "\n\n".join(filter(None, (opening.context, await self._past(item))))
        self.run.emit(opening.model_copy(update=update))
        for message in checks.notices:
            self.run.emit(ev.Notice(message=message))
        return None

    async def _past(self, item: Item) -> str:
        """For an item that was parked: why, and its work if that no longer merges."""
        told = item_steps.why_put_off(self.state, item)
        try:
            await aside.changes_to_restore(self.tracker, item.id)
        except aside.Conflict as conflict:
            self.run.emit(ev.Notice(message=f"{conflict}\nThe agent starts the item anew."))
            file = aside.patch_file(self.run, self.state.plan.aside[item.id])
            with contextlib.suppress(OSError):
                patch = clip(file.read_text(errors="replace"), _PATCH_CHARS)
                told += f"\n\nIts work no longer merges, and is not in the files. It was:\n{patch}"
        return told

    async def _work(self) -> Ending | None:
        """Take the item in hand to its end. Return an ending only if that is the whole run's."""
        state, ending = self.state, await self._try()
        item = state.work.item
        assert item is not None
        assert item.id is not None
        finished = ev.ItemFinished(id=item.id, title=item.title, done=True)
        if item.id in state.plan.decided:
            return None
        if ending.state != "complete" and item.id in state.plan.done:  # By the user's tick.
            self.run.emit(finished)
        elif ending.state == "complete":
            await item_steps.finish(self.tracker, self.ticks, ending)
        elif parked := parking.parked_by(state, ending, item.title):
            self.run.emit(finished.model_copy(update={"done": False, "parked": parked}))
            if state.plan.doubt.problem:  # No other item can be found until the plan is back.
                await aside.set_aside(self.tracker, item.id, [])
        else:
            return ending
        await commit_work.commit_items(self.tracker)
        return None

    async def _try(self) -> Ending:
        """The baseline is taken without the item's earlier work, which it must answer for."""
        context, work = self.context, self.state.work
        item = work.item_id if work.is_unbegun else None
        if check_error := (await outer_loop.take_baseline(context)).check_error:
            return check_error
        approved = await proposals.approved_earlier(self.tracker) if item else None
        with contextlib.suppress(aside.Conflict):
            if item and await aside.restore(self.tracker, item):
                if approved:
                    self.run.emit(approved)
                return await outer_loop.pursue(context)
        return await outer_loop.take_turns(context)

    async def _finish(self) -> Ending:
        state, plan = self.state, await self.ticks.adopt()
        if state.plan.parked:
            return needs.ending_for_parked(state, parking.what_waits(state, plan))
        if state.plan.in_place:  # The item has left the plan.
            await aside.set_aside_current(self.tracker)
        if removed := self.ticks.report_dropped():
            detail = (
                f"The agent removed from the plan, or made optional: {listing(removed)}. "
                "Resume to go on."
            )
            return Ending.of("paused", "needs_input", detail)
        waiting = [i.title for i in plan.required if not (i.done or i.id in state.plan.skipped)]
        if state.spec.item and not (state.work.follows_up or state.branch.is_unproven):
            return verdict.complete_plan(state, None)
        if waiting and not state.spec.item:
            waits = parking.what_waits(state, plan)
            detail = f"{waits}\nSkip the items that wait, or edit the plan. Then resume."
            return Ending.of("paused", "needs_input", detail)
        return await final_checks.run(self.context, plan, self.ticks.path.name)

    async def _plan_around_call(self) -> tuple[bytes | None, bytes | None]:
        """The plan before and after the latest call, as far as the snapshots have it."""
        spans = self.state.files.spans
        if not spans:
            return None, None
        return await self._plan_at(spans[-1].before), await self._plan_at(spans[-1].after)

    async def _plan_at(self, tree: str) -> bytes | None:
        if name := self.run.plan_path:
            with contextlib.suppress(SnapshotError):  # It may be ignored.
                return (await self.tracker.store.read_at(tree, [name]))[name]
        return None
