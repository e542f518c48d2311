"""Carrying out what the user decides about an item: to accept its work, or to drop it."""

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.results.changes import Change, compose
from ralph_server.core.run import answers
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import ACCEPTED
from ralph_server.core.run.plan import Plan
from ralph_server.core.view import commit_message
from ralph_server.host.snapshots import patches
from ralph_server.runner.branch import commit_work
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.plan import aside
from ralph_server.runner.plan.ticks import Ticks


async def skip(tracker: Tracker, plan: Plan, item: str) -> None:
    """Drop an item and those that depend on it. Its work is set aside."""
    run, state = tracker.run, tracker.run.state
    title = state.titles.get(item, item)
    if item in (state.plan.in_place, state.work.item_id):
        await aside.set_aside_current(tracker)
    run.emit(ev.ItemSkipped(id=item, title=title))
    for other, name in _dependants(plan, item).items():
        if other not in state.plan.skipped:
            run.emit(ev.ItemSkipped(id=other, title=name, after=item))


async def take_in(tracker: Tracker, ticks: Ticks, item: str) -> None:
    """Bring an item's work into the files, and finish the item as accepted."""
    state = tracker.run.state
    await commit_work.commit_items(tracker)
    await ticks.adopt()
    if item not in (state.plan.in_place, state.work.item_id):
        await aside.set_aside_current(tracker)
        try:
            await aside.restore(tracker, item)
        except aside.Conflict as conflict:
            ways = "Resume the item to have it done anew, or skip it."
            raise Refusal(f"{conflict}\n{ways}", Code.WRONG_STATE) from None
    await finish_accepted(tracker, ticks, item)
    await commit_work.commit_items(tracker)


async def finish_accepted(tracker: Tracker, ticks: Ticks, item: str) -> None:
    """Tick an item whose work is in the files. That work joins the starting tests."""
    run, state = tracker.run, tracker.run.state
    parked = state.plan.parked.get(item) or state.plan.accepted.get(item)
    summary = answers.without_tags(parked.review.explanation) if parked and parked.review else ""
    await tracker.snapshot()
    await commit_work.require_fit(tracker, item)
    await ticks.tick(item)
    await tracker.snapshot(tick=True)
    run.emit(
        ev.ItemFinished(
            id=item,
            title=state.titles.get(item, item),
            done=True,
            starting_tree=await _accepted_tree(tracker, item),
            summary=summary,
            proof=commit_message.proof_of(ACCEPTED, []),
        )
    )


async def _accepted_tree(tracker: Tracker, item: str) -> str | None:
    state, store = tracker.run.state, tracker.store
    origin = state.starting_tests.origin
    if origin is None:
        return state.files.tree
    work: list[Change] = compose(await store.changes_in(state.spans_of(item)))[0]
    return await patches.overlay(store.folder, origin, work)


def _dependants(plan: Plan, item: str) -> dict[str, str]:
    needing: dict[str, list[tuple[str, str]]] = {}
    for other in plan.required:
        for needed in () if other.done else other.depends_on:
            needing.setdefault(needed, []).append((other.id, other.title))
    found: dict[str, str] = {}
    left = [item]
    while left:
        new = {i: title for i, title in needing.get(left.pop(), ()) if i not in found}
        found |= new
        left += new
    return found
