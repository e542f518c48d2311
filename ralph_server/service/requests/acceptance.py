"""What the user decides about a run that has ended: accepting work, and dropping items."""

import contextlib
from dataclasses import replace

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.hints import Advice
from ralph_server.core.base.text import listing, one_line
from ralph_server.core.results.changes import Change, compose
from ralph_server.core.results.comparison import Exemptions, combine_comparisons, compare_results
from ralph_server.core.results.ledger import Ledger
from ralph_server.core.results.proof import Proof
from ralph_server.core.rules import parking
from ralph_server.core.rules.explanations import named_tests
from ralph_server.core.run import answers
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.run.plan import Plan
from ralph_server.core.view import commit_message, needs
from ralph_server.host.snapshots import patches
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.storage import ledgers
from ralph_server.host.threads import computed
from ralph_server.runner.branch import commit_work
from ralph_server.runner.files import workdir
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.plan import aside
from ralph_server.runner.plan.ticks import Ticks
from ralph_server.runner.run import Run
from ralph_server.service.input import item_names

_ACCEPTED = Ending("complete", "accepted")
_GO_ON = Ending.of("paused", "user", "Nothing is parked now. Resume to finish the plan.")


async def accept(run: Run, given: str | None) -> ev.RunEnded | None:
    """Accept what is under review and end the run, or else only the item that is `given`."""
    if given:
        return await _accept_item(run, given)
    state = run.state
    if (status := run.status()).state != "needs_review":
        hint = Advice.ACCEPT_ITEM() if parking.first(state, "review") else None
        message = f"Only a run that needs review can be accepted. This one: {status.summary}."
        raise Refusal(message, Code.WRONG_STATE, hint=hint)
    _require_work(run)
    parked, current = parking.first(state, "review"), state.work.item
    if item := parked[0] if parked else current and current.id:
        ending = await _accepted(run) if state.works.get(item) is state.work else _ACCEPTED
        await _take_in(run, item)
        detail = "The item is ticked. Start the plan again for any that are still open."
        return ev.RunEnded.of(ending.adding(detail))
    ending = await _accepted(run)
    if state.started.branch:
        ending = await commit_work.commit_goal(_tracker(run), ending)
    return ev.RunEnded.of(ending, starting_tree=state.files.tree)


async def _accepted(run: Run) -> Ending:
    """Return the ending for the work in hand. Its proof counts today's tests."""
    state, judged = run.state, run.state.work.proof
    edited = []
    if state.files.tree and not state.branch.removed and not state.plan.aside:
        with contextlib.suppress(Refusal, SnapshotError):
            edited = await _tracker(run).changed_since(state.files.tree)
    proof = await computed(_count_todays_tests, run)
    facts = []
    if judged and judged.removed:
        removed = {"removed": judged.removed, "removed_count": judged.removed_count}
        proof = proof.model_copy(update=removed)
        facts.append(f"Removed or skipped: {named_tests(judged.removed, judged.removed_count)}.")
    if edited := [path for path in edited if path != run.plan_path]:
        facts.append(f"No check has seen the latest edit of {listing(edited)}.")
        proof = proof.model_copy(update={"basis": "exit_code"})
    return replace(_ACCEPTED, proof=proof).adding(*facts)


def _count_todays_tests(run: Run) -> Proof:
    reports = (check.report for check in run.state.work.checks if check.report)
    todays = (ledgers.load(run.folder, report.ledger) or Ledger() for report in reports)
    parts = [compare_results(one, one, one, Exemptions()) for one in todays]
    return combine_comparisons(parts).proof().model_copy(update={"accepted": True})


async def _accept_item(run: Run, given: str) -> ev.RunEnded | None:
    """Accept one parked item, leaving the run resumable. Return its new ending, if any."""
    state = run.state
    item = item_names.item_of(state, given)
    parked = state.plan.parked.get(item)
    if not (parked and parked.kind == "review"):
        stands = f"It is parked. {parked.why.splitlines()[0]}" if parked else "It is not parked."
        message = f"Only an item that needs review can be accepted. {stands}"
        raise Refusal(message, Code.WRONG_STATE)
    _require_work(run)
    await _take_in(run, item)
    return _ending_now(run)


async def skip(run: Run, given: str) -> ev.RunEnded | None:
    """Drop an item and those that depend on it. Return the run's new ending, if any."""
    state = run.state
    workdir.require(state)
    plan = await Ticks(run).adopt() if state.is_plan else Plan(())
    item = item_names.item_of(state, given)
    title = state.titles.get(item, item)
    if item in state.plan.done:
        raise Refusal(f"item: {one_line(title)} is done. Undo takes work back.", Code.WRONG_STATE)
    if item in (state.plan.in_place, state.work.item_id):
        await aside.set_aside_current(_tracker(run))
    run.emit(ev.ItemSkipped(id=item, title=title))
    for other, name in _dependants(plan, item).items():
        if other not in state.plan.skipped:
            run.emit(ev.ItemSkipped(id=other, title=name, after=item))
    return _ending_now(run)


async def _take_in(run: Run, item: str) -> None:
    """Its work joins the files and the starting tests, and it is ticked."""
    state, ticks, tracker = run.state, Ticks(run), _tracker(run)
    title, parked = state.titles[item], state.plan.parked.get(item)
    summary = answers.without_tags(parked.review.explanation) if parked and parked.review else ""
    await commit_work.commit_items(tracker)
    await ticks.adopt()
    if item not in (state.plan.in_place, state.work.item_id):
        await aside.set_aside_current(tracker)
        try:
            await aside.restore(tracker, item)
        except aside.Conflict as conflict:
            ways = "Resume the item to have it done anew, or skip it."
            raise Refusal(f"{conflict}\n{ways}", Code.WRONG_STATE) from None
    await tracker.snapshot()
    await commit_work.require_no_secret(tracker, item)
    await ticks.tick(item)
    await tracker.snapshot(tick=True)
    tree = await _accepted_tree(tracker, item)
    run.emit(
        ev.ItemFinished(
            id=item,
            title=title,
            done=True,
            starting_tree=tree,
            summary=summary,
            proof=commit_message.proof_of(_ACCEPTED, []),
        )
    )
    await commit_work.commit_items(tracker)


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


def _ending_now(run: Run) -> ev.RunEnded | None:
    state = run.state
    if not (state.ending and state.ending.for_parked):
        return None
    return ev.RunEnded.of(needs.ending_for_parked(state) if state.plan.parked else _GO_ON)


def _require_work(run: Run) -> None:
    if run.state.files.is_undone:
        message = "The work under review has been undone. Resume, or undo the undo first."
        raise Refusal(message, Code.WRONG_STATE)


def _tracker(run: Run) -> Tracker:
    workdir.require(run.state)
    return Tracker(run, workdir.open_store(run.state))
