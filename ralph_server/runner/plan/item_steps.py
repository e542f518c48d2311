"""Beginning and finishing an item of a plan, whether one is worked on or several."""

from ralph_server.core.agent import plan_context
from ralph_server.core.base.text import clip
from ralph_server.core.rules import goal, verdict
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.run.plan import Item, Plan
from ralph_server.core.state.run import RunState
from ralph_server.core.view import commit_message
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.plan.item_checks import ItemChecks
from ralph_server.runner.plan.ticks import Ticks


def opening(state: RunState, plan: Plan, item: Item, checks: ItemChecks) -> ev.ItemStarted:
    """Return the event that begins work on an item."""
    known = state.plan
    settled = known.required.keys() & {*known.done, *known.parked, *known.skipped}
    return ev.ItemStarted(
        id=item.id,
        title=item.title,
        index=len(settled) + 1,
        total=len(plan.required) + item.optional,
        objective=plan_context.item_objective(state.spec.objective, state.task_file.name, item),
        commands=checks.commands,
        by_ledger=checks.by_ledger,
        earlier=checks.earlier,
        context=plan_context.context(plan, item, known),
    )


def why_put_off(state: RunState, item: Item) -> str:
    """Return what the agent is told of an item that was parked before."""
    why = state.plan.last_parked_for.get(item.id)
    return f"This item was tried before, and put off. {clip(why, 2_000)}" if why else ""


async def finish(tracker: Tracker, ticks: Ticks, ending: Ending) -> None:
    """Tick the item in hand, which is complete, and record what that rests on."""
    state, item = tracker.run.state, tracker.run.state.work.item
    assert item is not None
    assert item.id is not None
    worked = state.files.worked_since(state.work.first_round) or state.branch.has_outside_work
    await tracker.snapshot()
    await ticks.tick(item.id)
    await tracker.snapshot(tick=True)
    has_branch = bool(state.started.branch)
    tracker.run.emit(
        ev.ItemFinished(
            id=item.id,
            title=item.title,
            done=True,
            evidence=verdict.evidence_for_plan(state, ending),
            goal=goal.of_work(state.work),
            why=state.work.why,
            unchanged=not worked,
            summary=commit_message.summary_of(state) if has_branch else "",
            proof=commit_message.proof_of(ending, state.work.checks) if has_branch else "",
        )
    )
