"""A run that this process is driving."""

import os
from pathlib import Path

import anyio

from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.view.status import Status
from ralph_server.host.storage.lock import WorkspaceLock
from ralph_server.runner import lifecycle, outer_loop
from ralph_server.runner.agent.preflight import Backends
from ralph_server.runner.branch import commit_work
from ralph_server.runner.drivers import draft
from ralph_server.runner.files import saves
from ralph_server.runner.plan.driver import PlanLoop
from ralph_server.runner.plan.ticks import Ticks
from ralph_server.runner.round import Hooks, InnerLoop
from ralph_server.runner.run import Run
from ralph_server.service.frontend import Frontend


class ActiveRun:
    def __init__(
        self,
        run: Run,
        lock: WorkspaceLock,
        backends: Backends,
        frontend: Frontend,
        drive: lifecycle.Drive | None = None,
    ) -> None:
        self.run = run
        self.done = anyio.Event()
        self._drive = drive or self._pursue
        self._lock = lock
        self._backends = backends
        self._frontend = frontend
        self._ticks = Ticks(run) if run.state.is_plan else None
        self._prompt = anyio.CancelScope()
        self._answer: ev.Answer | None = None
        self._prompt_closed = anyio.Event()

    async def conduct(self) -> None:
        hooks = Hooks(asker=self._ask if self._frontend.can_ask else None)
        try:
            await lifecycle.conduct(self.run, self._lock, self._backends, hooks, self._drive)
        finally:
            self.done.set()

    async def stop(self, ending: Ending) -> Status:
        self.run.stop(ending)
        await self.done.wait()
        return self.run.status()

    async def answer(self, prompt_id: str, answer: ev.Answer) -> bool:
        """Answer the open prompt by another way than the front's own dialog."""
        asked = self.run.state.permissions.asked
        if asked is None or asked.id != prompt_id:
            return False
        self._answer = answer
        self._prompt.cancel()
        await self._prompt_closed.wait()
        return True

    def saved(self, path: Path) -> None:
        saves.note(self.run, path)
        if self._ticks and os.path.realpath(path) == os.path.realpath(self._ticks.path):
            self._ticks.note_save()

    async def _pursue(self, loop: InnerLoop) -> Ending:
        if self.run.state.started.drafts:
            return await draft.pursue(loop)
        if self.run.state.spec.worktree:
            from ralph_server.runner.branch.worktree_setup import furnish

            if unfit := await furnish(loop.tracker):
                return unfit
        await commit_work.items(loop.tracker)
        ending = await (PlanLoop(self._ticks, loop).pursue() if self._ticks else _pursue_goal(loop))
        if ending.state != "complete":
            return ending
        if self.run.state.starting_tests.accepted:
            said = (
                "The checks pass, with the tests that you accepted in place of the starting ones."
            )
            ending = Ending("complete", "accepted", f"{said}\n{ending.detail}".strip())
        return await commit_work.goal(loop.tracker, ending)

    async def _ask(self, asked: ev.PermissionAsked) -> ev.Answer | None:
        self._answer, self._prompt_closed = None, anyio.Event()
        try:
            with anyio.CancelScope() as self._prompt:
                return await self._frontend.ask(asked)
            return self._answer
        finally:
            self._prompt_closed.set()


async def _pursue_goal(loop: InnerLoop) -> Ending:
    """Work that is committed is judged again, as a further round would commit the goal twice."""
    if (last := loop.state.work.latest) and await commit_work.goal_is_committed(loop.run):
        ending = await loop.prepare() or await loop.conclude(last)
        return ending or await outer_loop.take_turns(loop)
    return await outer_loop.pursue(loop)
