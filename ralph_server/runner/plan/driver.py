"""Working through a plan, one open item at a time. An item that cannot be finished is parked."""

import contextlib

import anyio

from ralph_server.core.agent import plan_context
from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.text import clip, listing
from ralph_server.core.rules import parking
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.run.plan import Item, Plan
from ralph_server.core.view import commit_message
from ralph_server.host.snapshots import repository
from ralph_server.host.snapshots.base import SnapshotError
from ralph_server.host.snapshots.gitstore import GitStore
from ralph_server.runner import outer_loop
from ralph_server.runner.branch import commit_work
from ralph_server.runner.plan import aside, final_checks, item_checks, undone_items
from ralph_server.runner.plan.ticks import Ticks
from ralph_server.runner.round import InnerLoop

# Turn limits count for each item, so an agent that keeps adding items needs a limit of its own.
ADDED_ITEMS = 50
_PATCH_CHARS = 12_000


class _TickedByUser(Exception):
    pass


class PlanLoop:
    def __init__(self, ticks: Ticks, loop: InnerLoop) -> None:
        self.ticks = ticks
        self.loop = loop
        self.run = loop.run
        self.state = loop.state
        loop.hooks.before_round = self._before_round
        loop.hooks.after_call = self._after_call

    async def pursue(self) -> Ending:
        resumed_from = self.state.resumed_from
        call = self.state.work.latest.call if self.state.work.latest else None
        self.loop.background.start_soon(self.ticks.watch)
        try:
            if resumed_from and resumed_from.reason == "crashed" and call and call.interrupted:
                await self.ticks.recover(await self._plan_before_call())
            await undone_items.reopen(self.run, self.state.plan.undone)
            await aside.put_away_halves(self.loop.tracker)
            return await self._item_in_hand() or await self._items() or await self._finish()
        except Refusal as refusal:
            if refusal.code != Code.BAD_FILE:
                raise
            return Ending("paused", "needs_input", f"{refusal} Mend the plan, then resume.")
        finally:
            if self.state.work.call_is_open:
                with anyio.CancelScope(shield=True):
                    await self.ticks.take_back()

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
                await aside.clear_the_way(self.loop.tracker)
                self.run.emit(ev.ItemSkipped(id=current.id, title=current.title))
                return None
            if (item := plan.find(current.id)) and not item.done:
                now = self._opening(plan, item, item_checks.of_item(self.state, item))
                if (now.objective, now.commands) != (current.objective, current.commands):
                    self.run.emit(now.model_copy(update={"continued": True}))
        return await self._work()

    def _is_withdrawn(self, item: ev.ItemStarted) -> bool:
        """By the user. An agent does not get out of an item by dropping it."""
        known = self.state.plan
        wanted = item.id in known.required or item.id == self.state.spec.item
        return not (wanted or item.title in known.dropped)

    async def _items(self) -> Ending | None:
        plan = await self.ticks.adopt()
        for _ in range(len(plan.items) + ADDED_ITEMS):
            if (item := self._next(plan)) is None:
                return None
            ending = self.loop.allowance_spent() or await self._begin(plan, item)
            if ending := ending or await self._work():
                return ending
            plan = await self.ticks.adopt()
        detail = f"{ADDED_ITEMS} items were added during the run. Look at them, then resume."
        return Ending("paused", "needs_input", detail)

    def _next(self, plan: Plan) -> Item | None:
        """An item that is taken up with its work still in the files goes first."""
        known, only = self.state.plan, self.state.spec.item
        passed_over = {*known.parked, *known.skipped}
        item = plan.find(only or known.in_place or "")
        if item and not item.done and item.id not in passed_over:
            return item
        return None if only else plan.next_item(passed_over)

    async def _begin(self, plan: Plan, item: Item) -> Ending | None:
        state, loop = self.state, self.loop
        # Whether the run's checks are asked of an item with its own depends on their baseline.
        needs_baseline = state.spec.verify.commands and item_checks.own_check(state, item)
        if needs_baseline and state.files.start_tree is None:
            if ending := await loop.prepare():
                return ending
            loop.checks.keep()
        checks = item_checks.of_item(state, item)
        update: dict[str, object] = {"continued": state.plan.in_place == item.id}
        if not update["continued"]:
            if why := parking.waste(state, checks.commands):
                return parking.ending(state, why)
            await aside.clear_the_way(loop.tracker)
            await loop.new_subject()
            update["head"] = await repository.head(self.run.workdir)
        opening = self._opening(plan, item, checks)
        update["context"] = "\n\n".join(filter(None, (opening.context, await self._past(item))))
        self.run.emit(opening.model_copy(update=update))
        for message in checks.notices:
            self.run.emit(ev.Notice(message=message))
        return None

    def _opening(self, plan: Plan, item: Item, checks: item_checks.ItemChecks) -> ev.ItemStarted:
        known = self.state.plan
        settled = known.required.keys() & {*known.done, *known.parked, *known.skipped}
        return ev.ItemStarted(
            id=item.id,
            title=item.title,
            index=len(settled) + 1,
            total=len(plan.required) + item.optional,
            objective=plan_context.item_objective(
                self.state.spec.objective, self.ticks.path.name, item
            ),
            commands=checks.commands,
            by_ledger=checks.by_ledger,
            earlier=checks.earlier,
            context=plan_context.context(plan, item, known),
        )

    async def _past(self, item: Item) -> str:
        """For an item that was parked: why, and its work if that no longer merges."""
        why = self.state.plan.put_off.get(item.id)
        told = f"This item was tried before, and put off. {clip(why, 2_000)}" if why else ""
        try:
            await aside.fitted(self.loop.tracker, item.id)
        except aside.Conflict as conflict:
            self.run.emit(ev.Notice(message=f"{conflict}\nThe agent starts the item anew."))
            file = aside.patch_file(self.run, self.state.plan.aside[item.id])
            with contextlib.suppress(OSError):
                patch = clip(file.read_text(errors="replace"), _PATCH_CHARS)
                told += f"\n\nIts work no longer merges, and is not in the files. It was:\n{patch}"
        return told

    async def _work(self) -> Ending | None:
        """Take the current item to its end. An ending is the whole run's."""
        state, ending = self.state, None
        with contextlib.suppress(_TickedByUser):
            ending = await self.run.attempt(self._try)
        if state.work.call_is_open:  # A permission prompt has timed out.
            await self.loop.close_call()
        item = state.work.item
        assert item is not None
        assert item.id is not None
        finished = ev.ItemFinished(id=item.id, title=item.title, done=True)
        if ending is None or (ending.state != "complete" and item.id in state.plan.done):
            self.run.emit(finished)
        elif ending.state == "complete":
            await self._tick(finished, ending)
        elif parked := parking.parked_by(state, ending, item.title):
            self.run.emit(finished.model_copy(update={"done": False, "parked": parked}))
            if state.plan.doubt.problem:  # No other item can be found until the plan is back.
                await aside.put_away(self.loop.tracker, item.id, [])
        else:
            return ending
        await commit_work.items(self.loop.tracker)
        return None

    async def _try(self) -> Ending:
        """The baseline is taken without the item's earlier work, which it must answer for."""
        loop, work = self.loop, self.state.work
        item = work.item.id if work.item and work.is_unbegun else None
        if ending := await loop.prepare():
            return ending
        with contextlib.suppress(aside.Conflict):
            if item and (back := await aside.fitted(loop.tracker, item)):
                await aside.bring_back(loop.tracker, item, back)
                return await outer_loop.pursue(loop)
        return await outer_loop.take_turns(loop)

    async def _tick(self, finished: ev.ItemFinished, ending: Ending) -> None:
        state, evidence = self.state, ending.evidence
        unchanged = not state.files.worked_since(state.work.first_round)
        if evidence == "agent_tests" and state.work.commands == state.by_ledger:
            evidence = "still_passing"  # Whose tests the run rests on shows at its end.
        if state.work.item and state.work.item.earlier == len(state.work.commands):
            evidence = "none"  # Other items' checks show nothing of this one.
        await self.loop.tracker.mark()
        await self.ticks.tick(finished.id)
        await self.loop.tracker.mark(tick=True)
        facts: dict[str, object] = {"evidence": evidence, "unchanged": unchanged}
        if state.started.branch:
            proof = commit_message.proof_of(ending, state.work.checks)
            facts |= {"summary": commit_message.summary_of(state), "proof": proof}
        self.run.emit(finished.model_copy(update=facts))

    async def _finish(self) -> Ending:
        state, plan = self.state, await self.ticks.adopt()
        if state.plan.parked:
            return parking.ending(state)
        if state.plan.in_place:  # The item has left the plan.
            await aside.clear_the_way(self.loop.tracker)
        if removed := self.ticks.report_dropped():
            detail = (
                f"The agent removed from the plan, or made optional: {listing(removed)}. "
                "Resume to go on."
            )
            return Ending("paused", "needs_input", detail)
        waiting = [i.title for i in plan.required if not (i.done or i.id in state.plan.skipped)]
        if state.spec.item and not state.work.follows_up:
            return final_checks.complete(state, None)
        if waiting and not state.spec.item:
            detail = (
                f"These items depend on one that is not done: {listing(waiting)}. "
                "Skip them or edit the plan, then resume."
            )
            return Ending("paused", "needs_input", detail)
        return await final_checks.final_checks(self.loop, plan, self.ticks.path.name)

    async def _plan_before_call(self) -> bytes | None:
        store, spans, name = self.loop.tracker.store, self.state.files.spans, self.run.plan_path
        if isinstance(store, GitStore) and spans and name:
            with contextlib.suppress(SnapshotError):  # It may be ignored.
                return (await store.read_at(spans[-1].before, [name]))[name]
        return None

    async def _before_round(self) -> None:
        with contextlib.suppress(Refusal):
            await self.ticks.adopt()
        item = self.state.work.item
        if item and item.id in self.state.plan.done:
            raise _TickedByUser

    async def _after_call(self, answer: str) -> bool:
        await self.ticks.take_back()
        return False
