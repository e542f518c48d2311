"""The driver of `verify`: a branch's merge base is the start, and the working tree the end."""

import anyio.to_thread

from ralph_server.core.base.errors import Refusal
from ralph_server.core.rules import verdict
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.host.fs import redirects
from ralph_server.host.snapshots import branch
from ralph_server.runner import outer_loop
from ralph_server.runner.checks.guard import run_guard
from ralph_server.runner.context import Driver, RunContext
from ralph_server.runner.round import repeat_checks
from ralph_server.verify import swap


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
    run, store = context.run, context.tracker.store
    changes = await branch.changes_back_to(store, run.state.started.base or "")
    # Once swapped out, the file of `verify | tee report.md` would get nothing that we print.
    logs = await anyio.to_thread.run_sync(redirects.outputs, run.workdir, changes)
    changes = [change for change in changes if change not in logs]
    async with swap.swapped(run, store, changes, "base") as disturbed:
        await context.tracker.snapshot()  # The start is the base, whatever is saved meanwhile.
        check_error = (await outer_loop.take_baseline(context)).check_error
    edited = [path for path, data in disturbed.items() if data is None]
    if edited and not check_error:
        raise Refusal(f"{edited[0]} changed while the base was being checked. Run verify again.")
    return check_error
