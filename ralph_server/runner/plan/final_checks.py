"""A plan's end: all the checks, with the tests that the run started with."""

from ralph_server.core.agent import plan_context
from ralph_server.core.base.text import listing
from ralph_server.core.results.checks import all_pass
from ralph_server.core.rules import verdict
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending, Evidence
from ralph_server.core.run.plan import Plan
from ralph_server.core.state.run import RunState
from ralph_server.runner import outer_loop
from ralph_server.runner.checks.guard import guard
from ralph_server.runner.plan import item_checks
from ralph_server.runner.round import InnerLoop

_NAMED = 20


async def final_checks(loop: InnerLoop, plan: Plan, name: str) -> Ending:
    """The agent is called only if they fail, or it has yet to read a message."""
    state = loop.state
    commands = item_checks.of_end(state, plan.items)
    if not (commands or state.conversation.undelivered or state.work.follows_up):
        return complete(state, "none")
    objective, current = plan_context.gate_objective(name, state.plan), state.work.item
    if current is None:
        await loop.new_subject()
    if current is None or (current.objective, current.commands) != (objective, commands):
        total = len(plan.required)
        loop.run.emit(
            ev.ItemStarted(
                id=None,
                title="Final checks",
                index=total,
                total=total,
                objective=objective,
                commands=commands,
                continued=current is not None,
            )
        )
    for _ in range(state.spec.verify.repeat):
        if ending := await loop.prepare():
            return ending
        if not all_pass(state.work.checks):
            break
    found = await guard(loop.checks) if commands else None
    unread = state.conversation.undelivered and verdict.round_left(state)
    if found and found.is_fine and not (unread or state.work.follows_up):
        return complete(state, "agent_tests" if found.outcome == "agent_tests" else "no_change")
    ending = await outer_loop.take_turns(loop)
    return complete(state, ending.evidence) if ending.state == "complete" else ending


def complete(state: RunState, final: Evidence | None) -> Ending:
    """A plan is worth what its weakest evidence is, and is `fixed` if any check turned green."""
    plan = state.plan
    found = {*plan.evidence, final}
    ranked: tuple[Evidence, ...] = ("none", "agent_tests", "fixed", "still_passing", "no_change")
    evidence: Evidence = next((evidence for evidence in ranked if evidence in found), "none")
    partly = "none" in plan.evidence and state.work.checks
    unchanged = [title for item, title in plan.unchanged.items() if item in plan.done]
    skipped = [skip.title for skip in plan.skipped.values()]
    apart = [title for item, title in plan.required.items() if plan.is_ticked_but_aside(item)]
    lines = [
        "The checks pass, but some items had none of their own." if partly else "",
        f"Done with no change to any file: {listing(unchanged, _NAMED)}." if unchanged else "",
        f"Skipped, and not ticked: {listing(skipped, _NAMED)}." if skipped else "",
        f"Ticked by you, with the agent's work still set aside: {listing(apart, _NAMED)}."
        * bool(apart),
        verdict.caveat(state),
    ]
    return Ending("complete", None, "\n".join(filter(None, lines)), evidence, state.work.proof)
