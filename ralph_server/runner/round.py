"""The inner loop's one step, a round: call the agent, snapshot, check, review, guard, decide.

Each stage records an event and hands a value to the next. `core/rules/verdict.py` has the rules.
"""

from dataclasses import replace

from ralph_server.core.rules import claims, limits, tests_first, verdict
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.state.work import Round
from ralph_server.runner.agent import reviewer, worker
from ralph_server.runner.agent.caller import AgentCaller
from ralph_server.runner.branch import commit_work
from ralph_server.runner.checks import hidden, proposals
from ralph_server.runner.checks.guard import run_guard
from ralph_server.runner.checks.suite import SuiteResult
from ralph_server.runner.context import RunContext


async def play_round(context: RunContext) -> Ending | None:
    """Give the agent one round. Return how that ends the work, or None if it may try again."""
    run, state, driver = context.run, context.state, context.driver
    assert context.worker is not None
    if ending := await driver.before_round():
        return ending

    await hidden.require(state)
    await context.tracker.ignored.before_call()
    run.emit(ev.RoundStarted(round=state.round + 1))
    answer, fatal = await worker.call(context.worker, driver.after_call)
    call = await context.tracker.record_work(answer)

    current = Round(state.round, state.work.turn, call)
    ending = fatal or context.tracker.head.pause or await judge(context, current)
    if ending and await _switch_to_fallback(context.worker, ending):
        return None
    return ending


async def judge(context: RunContext, current: Round) -> Ending | None:
    """Check, review and guard the files that a round left, and make the verdict."""
    state, suite, max_errors = context.state, context.suite, context.driver.max_errors
    if tests_first.is_writing(state):
        await proposals.propose(suite, await suite.run())
        return context.tracker.head.pause or verdict.decide_tests(state, current, max_errors)
    failing_first = verdict.may_check_in_part(state, current, max_errors)

    checked = None
    # A round that is judged again after a pause has results that say nothing of today's files.
    if state.spec.verify.run_on_each_iteration or current.checks is not None:
        checked = await suite.run(failing_first=failing_first)

    if state.flow.reviewed and current.call and not (current.call.error or state.only_judges):
        current, fatal = await _review(context, current)
        if fatal:
            return fatal

    if checked is None and claims.is_made_in(state, current):
        checked = await suite.run(failing_first=failing_first)
    if state.work.checks_are_partial and (
        context.out_of_budget() or verdict.cannot_go_on(state, current, max_errors)
    ):
        checked = await suite.run()  # This round is the last, so its results must be whole.
    current = checked.added_to(current) if checked else current

    if checked and verdict.needs_guard(state, current):
        current = (await run_guard(suite, checked)).added_to(current)
        if verdict.succeeded(state, current):
            current = await repeat_checks(context, current)
    if verdict.succeeded(state, current) and not verdict.owes_test(state, current, max_errors):
        if verdict.lacks_approval(state, current):
            current, fatal = await _review(context, current)
            if fatal:
                return fatal
        if state.started.branch and not verdict.lacks_approval(state, current):
            current = await _judge_commit(context, current, checked or SuiteResult())

    return context.tracker.head.pause or verdict.decide(state, current, max_errors)


async def _judge_commit(context: RunContext, current: Round, checked: SuiteResult) -> Round:
    """Judge the commit. If a git hook fixes files, they are checked and guarded again first."""
    state, suite = context.state, context.suite
    while await commit_work.judge_commit(suite, checked, verdict.once_shipped(state, current)):
        checked = await suite.run()
        current = checked.added_to(current)
        if verdict.needs_guard(state, current):
            checked = await run_guard(suite, checked)
            current = checked.added_to(current)
        if not verdict.succeeded(state, current):
            break
    return current


async def _review(context: RunContext, current: Round) -> tuple[Round, Ending | None]:
    """Return the round with a review if the budget allows one, and an ending if none can be had."""
    if context.reviewer is None or context.out_of_budget():
        return current, None
    review, fatal = await reviewer.ask(context.reviewer, context.tracker)
    return replace(current, review=review), fatal


async def repeat_checks(context: RunContext, current: Round) -> Round:
    """Run passing checks again as often as `verify.repeat` asks, and return the last results."""
    for _ in range(context.state.spec.verify.repeat - 1):
        if not current.passed:
            break
        checked = await context.suite.run()
        if checked.attempts > 1:  # Files have changed since the guard saw them.
            checked = await run_guard(context.suite, checked)
        current = checked.added_to(current)
    return current


async def close_stopped_call(context: RunContext) -> None:
    """Record what an agent did to the files in a call that was stopped from outside."""
    if context.state.work.call_is_open:
        await context.tracker.record_work(ev.AgentFinished(tree="", interrupted=True))


async def _switch_to_fallback(agent: AgentCaller, ending: Ending) -> bool:
    """Hand the work of an agent that keeps failing or has stalled to another, if there is one."""
    is_stuck = ending.state == "stalled" or ending.reason == "agent_error"
    if not (is_stuck and limits.round_left(agent.run.state) and agent.lineup.has_fallback):
        return False
    await agent.close()
    how = "has stalled" if ending.state == "stalled" else "keeps failing"
    agent.lineup.hand_over(f"{agent.lineup.name} {how}.")
    return True
