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
        if unusable := (await outer_loop.prepare(context)).unusable:
            return unusable
        # Committed work is judged again first, as a further round would commit the goal twice.
        last = context.state.work.latest
        is_committed = last and await commit_work.goal_is_committed(context.run)
        ending = await judge(context, last) if last and is_committed else None
        return ending or await outer_loop.take_turns(context)
