"""The inner loop. A round is: call, snapshot, check, review, guard, judge."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from anyio.abc import TaskGroup

from ralph_server.core.rules import verdict
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.run.spend import exhausted
from ralph_server.core.state.work import Round
from ralph_server.runner.agent import mirror, reviewer, worker
from ralph_server.runner.agent.caller import AgentCaller
from ralph_server.runner.agent.lineup import Lineup
from ralph_server.runner.agent.permissions import Asker, Permissions
from ralph_server.runner.agent.preflight import Backends
from ralph_server.runner.checks.guard import guard
from ralph_server.runner.checks.suite import Checks
from ralph_server.runner.files import workdir
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.run import Run


@dataclass
class Hooks:
    """Where the code around the loop has a say."""

    asker: Asker | None = None
    rules: verdict.Rules = field(default_factory=verdict.Rules)
    before_round: Callable[[], Awaitable[None]] | None = None
    after_call: worker.AfterCall | None = None


class InnerLoop:
    def __init__(self, run: Run, backends: Backends, hooks: Hooks, background: TaskGroup) -> None:
        self.run = run
        self.state = run.state
        self.hooks = hooks
        self.background = background
        self.tracker = Tracker(run, workdir.open_store(run.state))
        self.checks = Checks(self.tracker)
        permissions, second = Permissions(run, hooks.asker), backends.reviewer
        first = Lineup(run, backends.worker, backends.fallbacks) if backends.worker else None
        self.worker = AgentCaller(permissions, first) if first else None
        self.reviewer = (
            AgentCaller(permissions, Lineup(run, second), reviewer=True) if second else None
        )

    async def turn(self) -> Ending | None:
        """Run the rest of the current turn. None means that its rounds are used up."""
        while verdict.round_left_in_turn(self.state):
            if ending := self.allowance_spent() or await self._round():
                return ending
        return None

    async def _round(self) -> Ending | None:
        assert self.worker is not None
        if self.hooks.before_round:
            await self.hooks.before_round()
        self.checks.forget()
        self.tracker.open_call()
        self.run.emit(ev.RoundStarted(round=self.state.round + 1))
        call, fatal = await worker.call(self.worker, self.hooks.after_call)
        await self.tracker.close_call(call)
        ending = fatal or await self.conclude(self.state.work.rounds[-1])
        return None if ending and await self._relieved(ending) else ending

    async def _relieved(self, ending: Ending) -> bool:
        """Whether another agent takes over from one that keeps failing, or has stalled."""
        assert self.worker is not None
        stuck = ending.state == "stalled" or ending.reason == "agent_error"
        if not (stuck and verdict.round_left(self.state) and self.worker.lineup.has_relief):
            return False
        await self.worker.close()
        how = "has stalled" if ending.state == "stalled" else "keeps failing"
        self.worker.lineup.hand_over(f"{self.worker.lineup.name} {how}.")
        return True

    async def conclude(self, current: Round) -> Ending | None:
        """Check, review and guard what a round left, and judge it."""
        state, verify = self.state, self.state.spec.verify
        # Results from before a pause say nothing of the files now.
        if verify.run_on_each_iteration or current.checks is not None:
            await self.checks.of_round(failing_first=verdict.may_be_partial(state, current))
        if fatal := await self._review(current):
            return fatal
        if current.checks is None and verdict.has_claim(state, current):
            await self.checks.of_round(failing_first=verdict.may_be_partial(state, current))
        ending = await self._judge(current)
        if state.work.checks_are_partial and (ending or self.allowance_spent()):
            await self.checks.of_round()  # Only a whole run of the checks can end the run.
            return await self._judge(current)
        return ending

    async def _judge(self, current: Round) -> Ending | None:
        state, verify = self.state, self.state.spec.verify
        if state.work.commands and verdict.may_complete(state, current):
            await guard(self.checks)
            for _ in range(verify.repeat - 1):
                if verdict.succeeded(state, current) and await self.checks.of_round() > 1:
                    await guard(self.checks)
        return verdict.judge(state, current, self.hooks.rules)

    async def _review(self, current: Round) -> Ending | None:
        if self.reviewer and current.call and not (current.call.error or self.allowance_spent()):
            return await reviewer.ask(self.reviewer, self.tracker)
        return None

    async def prepare(self) -> Ending | None:
        """Find out where things stand, at the start and on resuming."""
        mirror.remove(self.run)
        if ending := await self.checks.baseline():
            return ending
        await self.tracker.mark()
        if self.state.work.call_is_open:
            await self.tracker.close_call(ev.AgentFinished(tree="", interrupted=True))
        self.tracker.tidy_once(self.background)
        return None

    async def close_call(self) -> None:
        """Record what a call did before it was stopped."""
        if self.hooks.after_call:
            await self.hooks.after_call("")
        await self.tracker.close_call(ev.AgentFinished(tree="", interrupted=True))

    async def new_subject(self) -> None:
        """Work on another objective begins."""
        if self.worker and not self.state.spec.holds_one_conversation:
            await self.worker.forget()

    def allowance_spent(self) -> Ending | None:
        cap = exhausted(self.state.spec.budget, self.state.spent(self.run.seconds()))
        return verdict.out_of_allowance(self.state, cap) if cap else None

    async def aclose(self) -> None:
        if self.worker:
            await self.worker.close()
            mirror.write(self.run)
