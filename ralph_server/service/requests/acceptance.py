"""What the user decides about a run that has ended: accepting work, and dropping items."""

import contextlib
from dataclasses import replace

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.hints import Advice
from ralph_server.core.base.text import listing, one_line
from ralph_server.core.results.comparison import Exemptions, combine_comparisons, compare_results
from ralph_server.core.results.ledger import Ledger
from ralph_server.core.results.proof import Proof
from ralph_server.core.rules import parking
from ralph_server.core.rules.explanations import named_tests
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import ACCEPTED, Ending
from ralph_server.core.run.plan import Plan
from ralph_server.core.state.run import RunState
from ralph_server.core.view import needs
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.storage import ledgers
from ralph_server.host.threads import computed
from ralph_server.runner.branch import commit_work
from ralph_server.runner.files import workdir
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.plan import decisions
from ralph_server.runner.plan.ticks import Ticks
from ralph_server.runner.run import Run
from ralph_server.service.input import item_names

_GO_ON = Ending.of("paused", "user", "Nothing is parked now. Resume to finish the plan.")


async def accept(run: Run, given: str | None) -> ev.RunEnded | None:
    """Accept what is under review and end the run, or else only the item that is `given`."""
    state = run.state
    if given := given or unnamed_item(state):
        return await _accept_item(run, given)
    if (status := run.status()).state != "needs_review":
        hint = Advice.ACCEPT_ITEM() if parking.first(state, "review") else None
        message = f"Only a run that needs review can be accepted. This one: {status.summary}."
        raise Refusal(message, Code.WRONG_STATE, hint=hint)
    _require_work(run)
    if state.started.merge:
        from ralph_server.runner.merge import markers

        markers.require_settled(state)
    parked, current = parking.first(state, "review"), state.work.item
    if item := parked[0] if parked else current and current.id:
        ending = await _accepted(run) if state.works.get(item) is state.work else ACCEPTED
        await decisions.take_in(_tracker(run), Ticks(run), item)
        detail = "The item is ticked. Start the plan again for any that are still open."
        return ev.RunEnded.of(ending.adding(detail))
    ending = await _accepted(run)
    if state.started.branch:
        ending = await commit_work.commit_goal(_tracker(run), ending)
    if state.started.merge:
        from ralph_server.runner.merge import delivery

        ending = await delivery.deliver(run, ending)
    return ev.RunEnded.of(ending, starting_tree=state.files.tree)


def unnamed_item(state: RunState) -> str | None:
    """Return the item that an `accept` without one means. With jobs, it ends no run."""
    first = parking.first(state, "review")
    return first[0] if first and state.spec.jobs > 1 else None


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
    if judged:
        found = {"suppressions": judged.suppressions, "flags": judged.flags}
        proof = proof.model_copy(update=found)
    if state.spec.hidden_tests and not (judged and judged.hidden and judged.goal):
        facts.append("The hidden tests were not shown to pass.")
    if edited := [path for path in edited if path != run.plan_path]:
        facts.append(f"No check has seen the latest edit of {listing(edited)}.")
        proof = proof.model_copy(update={"basis": "exit_code"})
    return replace(ACCEPTED, proof=proof).adding(*facts)


def _count_todays_tests(run: Run) -> Proof:
    reports = (check.report for check in run.state.work.checks if check.report)
    todays = (ledgers.load(run.folder, report.ledger) or Ledger() for report in reports)
    parts = [compare_results(one, one, one, Exemptions()) for one in todays]
    return combine_comparisons(parts).proof().model_copy(update={"accepted": True})


async def _accept_item(run: Run, given: str) -> ev.RunEnded | None:
    """Accept one parked item, leaving the run resumable. Return its new ending, if any."""
    state = run.state
    item = item_names.item_of(state, given)
    require_decidable(state, item, "accept")
    _require_work(run)
    if state.spec.jobs > 1:  # It lands like any other work, once the run goes on.
        run.emit(ev.ItemDecided(id=item, decision="accept"))
    else:
        await decisions.take_in(_tracker(run), Ticks(run), item)
    return _ending_now(run)


async def skip(run: Run, given: str) -> ev.RunEnded | None:
    """Drop an item and those that depend on it. Return the run's new ending, if any."""
    state = run.state
    workdir.require(state)
    plan = await Ticks(run).adopt() if state.is_plan else Plan(())
    item = item_names.item_of(state, given)
    require_decidable(state, item, "skip")
    await decisions.skip(_tracker(run), plan, item)
    return _ending_now(run)


def require_decidable(state: RunState, item: str, decision: ev.Decision) -> None:
    """Refuse to skip an item that is done, and to accept one that needs no review."""
    parked = state.plan.parked.get(item)
    if decision == "skip" and item in state.plan.done:
        title = one_line(state.titles.get(item, item))
        raise Refusal(f"item: {title} is done. Undo takes work back.", Code.WRONG_STATE)
    if decision == "accept" and not (parked and parked.kind == "review"):
        stands = f"It is parked. {parked.why.splitlines()[0]}" if parked else "It is not parked."
        message = f"Only an item that needs review can be accepted. {stands}"
        raise Refusal(message, Code.WRONG_STATE)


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
