"""The driver of a goal: one objective, worked on until its checks pass."""

from ralph_server.core.run.ending import Ending
from ralph_server.runner import outer_loop
from ralph_server.runner.branch import commit_work
from ralph_server.runner.context import Driver, RunContext
from ralph_server.runner.round import judge


class GoalDriver(Driver):
    """Pursues the run's objective."""

    async def drive(self, context: RunContext) -> Ending:
        """Take turns at the objective until there is a verdict."""
        last = context.state.work.latest
        if context.state.recheck or not (last and await commit_work.goal_is_committed(context.run)):
            return await outer_loop.pursue(context)
        # A stop came just after the commit. A further round would commit the goal twice.
        ending = (await outer_loop.take_baseline(context)).check_error or await judge(context, last)
        return ending or await outer_loop.take_turns(context)
