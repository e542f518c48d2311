"""Running checks again with some files changed, in the checkout."""

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ralph_server.core.results.changes import Change
from ralph_server.core.run import events as ev
from ralph_server.host.snapshots import patches
from ralph_server.verify.checkout.checkout import Checkout, Runs, Today
from ralph_server.verify.checks.check_run import CheckRun
from ralph_server.verify.checks.check_runner import CheckRunner
from ralph_server.verify.guard import second_try
from ralph_server.verify.guard.classification import Classification
from ralph_server.verify.guard.submission import Submission


@dataclass(frozen=True)
class GuardContext:
    """What every rerun of one submission needs."""

    runner: CheckRunner
    """For the workdir itself."""
    checkout: Checkout
    submission: Submission
    files: Classification


async def rerun_with(
    context: GuardContext,
    changes: Sequence[Change],
    commands: Sequence[str],
    *,
    lenient: bool = True,
) -> Runs:
    """Return what the checks give with these changes made, or raise CannotJudge.

    Unless it is `lenient`, a check fails if a test that it names is not there. Something may stop
    a command short of a test runner, such as a linter that dislikes an old test. That runner is
    then called alone.
    """
    submission, checkout, store = context.submission, context.checkout, context.submission.store
    if not (changes and commands):
        return {command: submission.runs[command] for command in commands}
    context.runner.recorder.emit(ev.PhaseChanged(phase="guard"))
    context.runner.recorder.emit(ev.CheckoutUsed(purpose="tests"))
    await store.keep(changes)
    tree = await patches.overlay(store.folder, submission.tree, changes)
    checks = [submission.checks[command] for command in commands]
    today = Today(submission.tree, submission.runs)
    may_be_flaky = functools.partial(second_try.is_deserved, submission, context.files, changes)
    runs = await checkout.run(tree, checks, today, may_be_flaky, go_on=True, lenient=lenient)
    for command in commands:
        if stopped_short(runs[command], submission.runs[command]):
            whole = (await checkout.run_today(checks, today))[command]
            runner = await checkout.set_to(tree, checks)
            runs[command] = await call_unreached(
                context, runner, changes, runs[command], whole, go_on=True, lenient=True
            )
    return runs


async def call_unreached(
    context: GuardContext,
    runner: CheckRunner,
    changes: Sequence[Change],
    run: CheckRun,
    whole: CheckRun,
    **wishes: Any,
) -> CheckRun:
    """Return a run with the reports of the test runners that only a `whole` run in the copy has."""
    if not whole.reports:
        return run
    submission, reports = context.submission, run.reports or whole.reports.empty()
    unreached = (call for call in whole.reports.calls if not any(map(call.is_like, reports.calls)))
    # A runner of built files is of no use alone: they hold today's code.
    stored = set(await submission.store.paths(submission.tree))
    gone = {runner.environment().workdir / c.path for c in changes if c.after is None}
    calls = [call.without(gone) for call in unreached if call.files <= stored]
    check = submission.checks[run.result.command]
    await runner.call_alone(check, filter(None, calls), reports, **wishes)
    return CheckRun(run.result, reports) if reports.ledger.runners else run


def stopped_short(rerun: CheckRun, today: CheckRun) -> bool:
    """Return whether a check started fewer test runners than today, with no failed test to show."""
    if rerun.result.timed_out or (rerun.result.failed_tests and rerun.reports):
        return False
    then, now = (
        Counter(call.runner for call in run.reports.calls) if run.reports else Counter()
        for run in (today, rerun)
    )
    return bool(then - now)
