"""The outer loop: a run from its first event to its last.

`conduct` sets the run up, lets the driver for its kind do the work, commits the result, and records
one ending whatever happens. A driver with an agent calls `pursue`, which takes a baseline and then
plays rounds (`round.py`), turn by turn, until a verdict or a limit ends the work.
"""

import contextlib
import logging
import traceback
from collections.abc import Callable, Coroutine

import anyio

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.hints import Fact
from ralph_server.core.results.checks import all_pass
from ralph_server.core.rules import explanations, limits, tests_first, verdict
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.run.kind import RunKind
from ralph_server.core.state.work import Round
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.storage import places
from ralph_server.host.storage.lock import WorkspaceLock
from ralph_server.runner import detachment, heartbeat, recovery, sandbox
from ralph_server.runner.agent import mirror
from ralph_server.runner.agent.permissions.asking import Asker
from ralph_server.runner.agent.preflight import Backends
from ralph_server.runner.authors import instructions
from ralph_server.runner.branch import commit_work, standing
from ralph_server.runner.checks import agent_keys, old_failures, proposals
from ralph_server.runner.checks.suite import RUNS_WHILE_EDITING, SuiteResult
from ralph_server.runner.context import Driver, RunContext
from ralph_server.runner.round import close_stopped_call, judge, play_round
from ralph_server.runner.run import HANDING_OVER, Run

log = logging.getLogger(__name__)


async def conduct(
    run: Run,
    lock: WorkspaceLock,
    driver: Driver,
    backends: Backends,
    asker: Asker | None,
    picker: old_failures.Picker | None,
    listen: Callable[[], Coroutine[object, object, None]],
) -> None:
    """Take a run to its end, or until it is handed over. Its lock is free by the time that anyone
    is told of the ending.

    `listen` runs beside it, for messages from other processes.
    """
    ending: Ending | None = None
    run.start_clock()
    try:
        with run.scope:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(heartbeat.beat, run)
                tasks.start_soon(listen)
                try:
                    context = RunContext(run, driver, backends, asker, picker, tasks)
                    async with contextlib.aclosing(context):
                        ending = await _work(context)
                    ending = await driver.conclude(ending)
                    run.standing = await standing.of(run.state)
                except Exception as error:
                    ending = failure_of(run, error)
                tasks.cancel_scope.cancel()
    except Exception as error:  # From the background. It must not take the server along.
        ending = ending or failure_of(run, error)
    finally:
        try:
            await recovery.after_stop(run)
        finally:
            left = HANDING_OVER if run.shared.has_successor else Ending("paused", "user")
            ending = ending or run.stopped_by or left
            goes_on = ending is HANDING_OVER
            ended = None if goes_on else run.record(_last_event(run, ending))
            run.close()
            lock.close()
            if ended:
                run.announce(ended)


def _last_event(run: Run, ending: Ending) -> ev.RunEnded:
    ending = ending.adding(agent_keys.missed(run.state.spec, run.state.work.checks))
    ended = ev.RunEnded.of(ending.adding(explanations.overwritten_files(run.state)))
    return ended.model_copy(update={"blobs": instructions.blobs(run.state)})


async def _work(context: RunContext) -> Ending:
    tracker = context.tracker
    if context.state.has_sandbox:
        context.run.policy = await sandbox.policy_for(context.state)
    if context.state.spec.worktree:
        from ralph_server.runner.branch import worktree_setup

        if failure := await worktree_setup.set_up(tracker):
            return failure
    if pause := await tracker.head.follow():
        return pause
    await commit_work.begin(tracker)
    try:
        ending = await context.driver.drive(context)
    except anyio.get_cancelled_exc_class():
        await recovery.close_round(tracker)
        raise
    await tracker.close_round()
    if context.state.kind is not RunKind.VERIFY:  # Its snapshots are never undone.
        with contextlib.suppress(OSError, SnapshotError):
            await tracker.store.copy_borrowed_objects(context.state.files.seen_trees)
    return await commit_work.finish(tracker, tracker.head.pause or ending)


async def pursue(context: RunContext) -> Ending:
    """Take the work in hand from its baseline to its verdict."""
    return (await take_baseline(context)).check_error or await take_turns(context)


async def take_baseline(context: RunContext, *, reusable: bool = False) -> SuiteResult:
    """Find out where things stand, at the start and on resuming, by running the checks."""
    mirror.remove(context.run)
    tolerated = context.state.spec.tolerate
    reusable |= context.state.work.proposal.is_with_user
    for _ in range(RUNS_WHILE_EDITING):
        async with context.tracker.observing_baseline():
            baseline = await context.suite.take_baseline(reusable=reusable)
        if pause := context.tracker.head.pause:
            return SuiteResult(check_error=pause)
        if baseline.check_error or not (baseline.runs and context.state.starting_tests.have_moved):
            break
    if context.state.spec.worktree and context.state.round == 0 and not context.state.is_job:
        from ralph_server.runner.branch import worktree_setup

        if ending := await worktree_setup.refuse_outside_paths(context.run, baseline.runs):
            return SuiteResult(check_error=ending)
    if not baseline.check_error:
        if broken := await commit_work.try_hooks(context.suite):
            return SuiteResult(check_error=broken)
        if pause := await old_failures.choose(context.run, baseline.runs, context.picker):
            return SuiteResult(check_error=pause)
        if context.state.spec.tolerate != tolerated:
            return await take_baseline(context, reusable=reusable)
        await close_stopped_call(context)
        context.tracker.start_housekeeping(context.background)
    return baseline


async def take_turns(context: RunContext) -> Ending:
    """Have the work done, after its tests if those come first."""
    if context.state.recheck:
        return await _recheck(context)
    if tests_first.is_writing(context.state) and (ending := await _settle_tests(context)):
        return ending
    return await _play_rounds(context)


async def _settle_tests(context: RunContext) -> Ending | None:
    """Have tests written and approved, and take the baseline with them. Return any stop."""
    state, suite = context.state, context.suite
    shown = state.work.proposal.latest if state.work.proposal.is_with_user else None
    by_user = False
    if shown:
        left = await proposals.propose(suite, await suite.run_unless_known())
        by_user = bool(left.fails or state.work.why or not left.files)
        if shown.fails and not by_user:
            return tests_first.ending(state, left)
    if not by_user:
        if state.work.is_unbegun:
            await context.end_conversation()
        ending = await _play_rounds(context)
        if not (ending.reason == "tests_proposed" and state.spec.approve_tests):
            return ending
    await context.end_conversation()
    await proposals.approve(suite, await suite.run_unless_known(), by_user=by_user)
    return (await take_baseline(context)).check_error


async def _play_rounds(context: RunContext) -> Ending:
    """Play rounds until a verdict, the budget or the last turn ends the work."""
    state = context.state
    # After a stop in the very last round, that round's work has yet to be judged.
    unjudged = None if limits.round_left(state) else state.work.latest
    if unjudged and (ending := await judge(context, unjudged)):
        return ending
    while not (ending := context.out_of_budget()):
        if not limits.round_left_in_turn(state):
            if not limits.turn_left(state):
                return verdict.out_of_rounds(state)
            context.run.emit(ev.TurnStarted(turn=state.work.turn + 1))
        await detachment.hand_over_if_due(context.run)
        if ending := await play_round(context):
            break
    return ending


async def _recheck(context: RunContext) -> Ending:
    """Judge the files, whose baseline has just been taken, as if a round had left them."""
    state = context.state
    current = Round(state.round, state.work.turn)
    ending = await judge(context, current) if all_pass(state.work.checks) else None
    return ending or verdict.failed_recheck(state)


def failure_of(run: Run, error: Exception) -> Ending:
    """Return the ending of a run that an exception has stopped."""
    cause: Fact | str
    if not run.workdir.is_dir():
        cause = f"The workspace {run.workdir} is gone. Bring it back, then resume."
    elif isinstance(error, Refusal):
        cause = error.fact
    elif isinstance(error, OSError):
        cause = places.storage_refusal(error).fact
    elif isinstance(error, SnapshotError):
        cause = f"The workspace could not be snapshotted: {error}. Fix that, then resume."
    else:
        log.error("Run %s failed: %s", run.state.run_id, run.redact(traceback.format_exc()))
        cause = f"{type(error).__name__}: {error}. The run can be resumed."
    return Ending.of("failed", "internal", cause)
