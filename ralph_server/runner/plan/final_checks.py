"""A plan's end: all the checks, with the tests that the run started with."""

from ralph_server.core.agent import plan_context
from ralph_server.core.rules import limits, verdict
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending, Evidence
from ralph_server.core.run.plan import Plan
from ralph_server.runner import outer_loop
from ralph_server.runner.branch import commit_work
from ralph_server.runner.checks.guard import run_guard
from ralph_server.runner.context import RunContext
from ralph_server.runner.plan import item_checks


async def run(context: RunContext, plan: Plan, name: str) -> Ending:
    """Run the final checks. The agent is called only if they fail, or it has a message to read."""
    state = context.state
    commands = item_checks.for_final_checks(state, plan.items)
    if not (commands or state.agent.undelivered or state.work.follows_up):
        return verdict.complete_plan(state, "none")
    objective, current = plan_context.final_objective(name, state.plan), state.work.item
    if current is None:
        await context.reset_conversation()
    if current is None or (current.objective, current.commands) != (objective, commands):
        total = len(plan.required)
        context.run.emit(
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
        checked = await outer_loop.take_baseline(context)
        if checked.check_error:
            return checked.check_error
        if not checked.passed:
            break
    found = (await run_guard(context.suite, checked)).guard if commands else None
    unread = state.agent.undelivered and limits.round_left(state)
    if found and found.is_fine and not (unread or state.work.follows_up):
        evidence: Evidence = "agent_tests" if found.outcome == "agent_tests" else "no_change"
        if state.started.branch:
            expected = verdict.complete_plan(state, evidence)
            if await commit_work.judge_commit(context.suite, checked, expected):
                return await run(context, plan, name)
        if verdict.can_ship(state):
            return verdict.complete_plan(state, evidence)
    return await outer_loop.take_turns(context)
