"""A Python program as the service's front end, and the driver that follows its criteria."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import anyio

from ralph_server.api.config import CompletionCriteria, LoopState
from ralph_server.core.base.hints import Front
from ralph_server.core.rules import verdict
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.runner.context import RunContext
from ralph_server.runner.drivers.goal import GoalDriver
from ralph_server.runner.run import Run
from ralph_server.service.frontend import View


class Program:
    """A front end with no settings, and nobody to ask."""

    who = "A Python program"
    front: Front = "terminal"
    can_ask = False

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace

    def default_workspace(self) -> Path:
        """Return the folder that the program named."""
        return self._workspace

    async def settings(self, workspace: Path) -> dict[str, Any]:
        """Return no settings."""
        return {}

    async def choose(self, question: str, choices: Sequence[str]) -> None:
        """Choose nothing."""

    async def ask(self, asked: ev.PermissionAsked) -> None:
        """Give no answer."""

    def observe(self, view: View, event: ev.Event) -> None:
        """Show nothing. The program gets the result at the end."""


class CriteriaDriver(GoalDriver):
    """Pursues a goal under a program's `CompletionCriteria`."""

    _run: Run

    def __init__(self, criteria: CompletionCriteria) -> None:
        self.max_errors = criteria.max_consecutive_failures
        self.answer = ""
        """The agent's latest whole answer."""
        self._criteria = criteria

    async def drive(self, context: RunContext) -> Ending:
        """Pursue the goal. Unlike `budget.hours`, the timeout interrupts a call."""
        self._run = context.run
        with anyio.move_on_after(self._criteria.timeout or None):
            return await super().drive(context)
        return verdict.out_of_budget(context.state, "hours")

    async def after_call(self, answer: str) -> bool:
        """Claim for the agent if `custom_stop` says so."""
        self.answer, run = answer, self._run
        if self._criteria.custom_stop is None:
            return False
        seen = LoopState(run.state.round, answer, run.workdir, run.status().spend)
        stop = self._criteria.custom_stop(seen)
        return bool(await stop if inspect.isawaitable(stop) else stop)
