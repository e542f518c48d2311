"""The driver of `verify`: a branch's merge base is the start, and the working tree the end."""

from ralph_server.core.rules import verdict
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.host.snapshots import branch
from ralph_server.runner.agent import mirror
from ralph_server.runner.checks.guard import run_guard
from ralph_server.runner.context import Driver, RunContext
from ralph_server.runner.round import repeat_checks


class VerifyDriver(Driver):
    """Holds a branch to the tests that it started with."""

    async def drive(self, context: RunContext) -> Ending:
        """Run the checks on the base, then on the branch, and put the result to the guard."""
        if check_error := await _check_base(context):
            return check_error
        state, suite = context.state, context.suite
        await context.tracker.record_work(ev.ChangesSubmitted(tree=""))
        checked = await run_guard(suite, await suite.run())
        result = await repeat_checks(context, checked.added_to(state.work.rounds[-1]))
        return verdict.decide_branch(state, result)


async def _check_base(context: RunContext) -> Ending | None:
    """Make the base the run's first snapshot, and take its baseline."""
    run, store = context.run, context.tracker.store
    mirror.remove(run)
    base = await branch.snapshot_of(store, run.state.started.base or "")
    run.emit(ev.SnapshotTaken(tree=base, store=store.folder.name))
    context.tracker.start_housekeeping(context.background)
    return await context.suite.take_baseline_of(base, today=await store.take())
