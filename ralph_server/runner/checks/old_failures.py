"""Settling which tests may go on failing, once a baseline has shown their names."""

import shlex
from collections.abc import Awaitable, Callable, Sequence

import anyio

from ralph_server.core.base.hints import Advice, Fact
from ralph_server.core.base.text import listing, plural
from ralph_server.core.results import tolerance
from ralph_server.core.rules import old_failures
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.settings.spec import MAX_LIST
from ralph_server.ecosystems.syntax.test_functions import spellings
from ralph_server.host.storage import ledgers
from ralph_server.host.taskfiles.file_text import read_text
from ralph_server.host.threads import computed
from ralph_server.runner.run import Run
from ralph_server.verify.checks.check_run import CheckRun

Picker = Callable[[str, Sequence[str]], Awaitable[list[str] | None]]
"""Has the user pick among names. None means that the question was dismissed."""


async def choose(run: Run, baseline: Sequence[CheckRun], picker: Picker | None) -> Ending | None:
    """Record the choice that `oldFailures` asks for. Return a pause if the user did not make it."""
    spec = run.state.spec
    if spec.old_failures == "fix" or run.state.recheck:
        return None
    goal = f"{spec.objective}\n{read_text(run.state.task_file) if run.state.is_plan else ''}"
    failing = await computed(_failing_since_start, run, baseline)
    if len(failing) > MAX_LIST:
        message = f"{len(failing)} tests fail at the start, which is too many to list."
        run.emit(ev.Notice(message=message, hint=Advice.TOLERATE_ALL()))
        failing = []
    offered = await computed(old_failures.not_named, failing, goal)
    sure = offered if spec.old_failures == "tolerate" else []
    if not spec.one_test:
        sure = await computed(old_failures.unlike, sure, goal)
    chosen: list[str] | None = sure
    if picker and sure != offered:
        chosen = None
        with anyio.move_on_after(spec.permission_timeout_seconds):
            chosen = await picker(question(len(offered)), offered)
    elif unasked := [test for test in offered if test not in sure]:
        message = f"Nobody can be asked, so these must pass: {listing(unasked)}. Otherwise,"
        run.emit(ev.Notice(message=message, hint=Advice.TOLERATE("start", shlex.quote(unasked[0]))))
    if chosen is None:
        return Ending.of("paused", "user", Fact("No old failures were chosen.", Advice.RESUME()))
    run.emit(ev.OldFailuresChosen(tests=chosen))
    return None


def question(count: int) -> str:
    """Return the words that lead the list of old failures."""
    return f"{plural(count, 'test')} failed before any work. Which may go on failing?"


def untolerated(runs: Sequence[CheckRun], tolerate: Sequence[str]) -> list[str]:
    """Return the failing tests that no name stands for, also those that a plan's item lets pass."""
    failing = (test for one in runs for test in one.ledger.having("failed", "tolerated"))
    return tolerance.beyond(spellings(tolerate), failing)


def _failing_since_start(run: Run, baseline: Sequence[CheckRun]) -> list[str]:
    """On a resume, what the agent has broken is no old failure."""
    state = run.state
    reports = (check.report for check in state.starting_tests.checks.values())
    first = (ledgers.load(run.folder, report.ledger) for report in reports if report)
    old = {test for ledger in first if ledger for test in ledger.having("failed", "tolerated")}
    failing = [] if state.spec.tolerate_failing else untolerated(baseline, state.spec.tolerate)
    return [test for test in failing if test in old]
