"""A run whose whole work is to write a plan for the user to read."""

import anyio

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.hints import Advice, Fact
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.view.next_steps import NextSteps
from ralph_server.host.taskfiles import task_file
from ralph_server.runner import outer_loop
from ralph_server.runner.context import Driver, RunContext
from ralph_server.runner.plan import aside
from ralph_server.runner.round import close_stopped_call
from ralph_server.runner.run import Run


class DraftDriver(Driver):
    """Has the agent write a plan, and takes back any other change."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._name = run.state.started.drafts or ""
        self._path = run.workdir / self._name

    async def drive(self, context: RunContext) -> Ending:
        """Take turns until the file reads as a plan, then say how to start that plan."""
        try:
            ending = await outer_loop.pursue(context)
        finally:
            with anyio.CancelScope(shield=True):
                await self._take_back_other_changes(context)
        if ending.state != "complete":
            return ending
        task = await task_file.read(self._path)
        command = NextSteps(context.state).start_plan(self._name).command
        start = Fact("Read it,", Advice.START_PLAN(command))
        return ending.adding(f"{task.reading}.", *task.warnings, start)

    async def after_call(self, answer: str) -> bool:
        """Claim for the agent once the file reads as a plan with an open item."""
        problem = await self._problem()
        if problem != self._run.state.plan.doubt.problem:
            self._run.emit(ev.PlanDoubted(ticked=[], problem=problem))
        return not problem

    async def _take_back_other_changes(self, context: RunContext) -> None:
        work = context.state.work
        if work.call_is_open:
            await self.after_call("")
            await close_stopped_call(context)
        if any(set(past.call.files) - {self._name} for past in work.rounds if past.call):
            await aside.set_aside(context.tracker, None, [self._name])

    async def _problem(self) -> str:
        try:
            task = await task_file.read(self._path)
        except Refusal as refusal:
            return str(refusal)
        if task.plan and task.plan.next_item():
            return ""
        return " ".join([*task.warnings, f"{self._path.name} has no open item of the form given."])
