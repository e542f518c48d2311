"""Gathering what shows the goal, for work that the guard has passed."""

import heapq
from collections.abc import Set

from ralph_server.core.results import contrast
from ralph_server.core.results.comparison import Comparison
from ralph_server.core.results.goal import GoalEvidence
from ralph_server.core.results.proof import LISTED, Proof
from ralph_server.host.threads import computed
from ralph_server.verify.goal import old_code
from ralph_server.verify.goal.assertions import hollow_tests
from ralph_server.verify.goal.suppressions import new_suppressions
from ralph_server.verify.guard.reruns import GuardContext


async def proof_with_goal(context: GuardContext, whole: Comparison, obstacle: str) -> Proof:
    """Return a passed comparison's proof. `obstacle` is why no copy can run checks, if none can."""
    fixed = await computed(_fixed_tests, context, whole)
    suppressions = await new_suppressions(context.submission.store, context.submission.changes)
    trial = await old_code.try_new_tests(context, whole, fixed, obstacle)
    green = await computed(_checks_turned_green, context, whole, fixed)
    hollow = await _hollow_proposed_tests(context, fixed)
    fixed -= hollow
    goal = GoalEvidence(
        new=heapq.nsmallest(LISTED, trial.failing),
        new_count=len(trial.failing),
        fixed=heapq.nsmallest(LISTED, fixed),
        fixed_count=len(fixed),
        checks=[] if suppressions else green,
        suppressed=green if suppressions else [],
        hollow=heapq.nsmallest(LISTED, {*hollow, *trial.hollow}),
        passing=heapq.nsmallest(LISTED, trial.passing),
        untried=trial.obstacle,
    )
    proven = len(trial.failing) if trial.was_made else None
    found = {"goal": goal, "proven": proven, "suppressions": suppressions[:LISTED]}
    return (await computed(whole.proof)).model_copy(update=found)


def _fixed_tests(context: GuardContext, whole: Comparison) -> set[str]:
    """Return the starting tests that failed at the start, and pass as they were written then."""
    submission, files = context.submission, context.files
    # The guard has not run these files' tests in their starting form.
    freed = set(filter(files.protection.is_free, files.changes))
    fixed: set[str] = set()
    for command, run in submission.runs.items():
        starting = submission.checks[command].starting
        found = contrast.fixed_tests(starting, run.ledger, whole.new)
        found |= whole.required & set(starting.having("failed"))  # These may have moved since.
        fixed.update(test for test in found if run.ledger.files.get(test) not in freed)
        fixed -= whole.freed - run.ledger.files.keys() if freed else set()  # Known by name alone.
    return fixed.difference(whole.flaky, whole.tolerated, submission.passed_before)


async def _hollow_proposed_tests(context: GuardContext, fixed: Set[str]) -> set[str]:
    """Return the fixed tests that an agent wrote for this work, and that assert nothing."""
    submission, hollow = context.submission, set[str]()
    proposed = set(submission.proposed)
    # A test whose runner tells no file is looked for in the proposed ones.
    homes = {None, *proposed}
    for ledger in (run.ledger for run in submission.runs.values() if proposed):
        tests = [t for t in fixed if t in ledger.outcomes and ledger.files.get(t) in homes]
        hollow |= await hollow_tests(submission.store, submission.tree, ledger, tests, proposed)
    return hollow


def _checks_turned_green(context: GuardContext, whole: Comparison, fixed: Set[str]) -> list[str]:
    """A check that now runs only new or fixed tests is left to those to speak for."""
    submission, green = context.submission, []
    for command, run in submission.runs.items():
        check, passed = submission.checks[command], set(run.ledger.having("passed"))
        if run.result.exit_code or not check.baseline:
            continue
        has_tests_to_show = (passed and passed <= whole.new) or not passed.isdisjoint(fixed)
        if not has_tests_to_show and contrast.failed_beyond_tests(
            check.baseline, check.starting, check.flaky, context.files.changes
        ):
            green.append(command)
    return green
