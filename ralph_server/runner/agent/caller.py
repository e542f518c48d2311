"""One call to an agent, seen through provider trouble, deadlines and the budget."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import anyio

from ralph_server.core.agent.ports import (
    Call,
    Reply,
    RepositorySettings,
    Session,
    SessionContext,
    Trouble,
)
from ralph_server.core.agent.retries import HANDOVER_SECONDS, LONGEST_WAIT_SECONDS, Attempts
from ralph_server.core.base.hints import Advice, Fact
from ralph_server.core.base.quantities import show_seconds
from ralph_server.core.base.text import clip, run_in
from ralph_server.core.rules.verdict import out_of_budget
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.run.spend import Cap
from ralph_server.core.settings.agent_ref import AgentRef, parse_agent
from ralph_server.host.storage import places
from ralph_server.runner import sandbox
from ralph_server.runner.agent import caps
from ralph_server.runner.agent.lineup import Lineup
from ralph_server.runner.agent.listener import CallListener
from ralph_server.runner.agent.permissions.asking import Permissions
from ralph_server.runner.agent.repository_settings import SettingsWatch
from ralph_server.runner.authors import agent_git

_ERROR_CHARS = 4_000
_SLACK_SECONDS = 0.1
CLOCK_SECONDS = 60


@dataclass(frozen=True)
class Outcome:
    """How a call went, after any retries."""

    reply: Reply = field(default_factory=lambda: Reply(""))
    error: str | None = None
    interrupted: bool = False
    fatal: Ending | None = None
    """Another round would fail in the same way."""
    prompt: str = ""
    tools: int = 0


class AgentCaller:
    """Holds one role's session: the worker's or the reviewer's."""

    def __init__(
        self,
        permissions: Permissions,
        lineup: Lineup,
        given_caps: frozenset[Cap],
        *,
        reviewer: bool = False,
    ) -> None:
        self.run = permissions.run
        self.lineup = lineup
        self._permissions = permissions
        self._given_caps = given_caps
        self._reviewer = reviewer
        self._lasting = self.run.state.flow.one_conversation and not reviewer
        self._session: Session | None = None
        self._watch = SettingsWatch(self.run)
        self._settings: RepositorySettings = "absent"

    @property
    def _name(self) -> str:
        return f"the reviewer {self._agent()}" if self._reviewer else self.lineup.name

    async def ask(self, write: Callable[[bool], str]) -> Outcome:
        """Make one call. `write` gives the prompt, for a conversation that is new or not."""
        listener = CallListener(
            self._permissions, self._given_caps, read_only=self._reviewer, lasting=self._lasting
        )
        listener.conversation_id = self.run.state.work.conversation.id if self._lasting else None
        outcome = None
        try:
            outcome = await self._persist(write, listener)
            has_worked = outcome.reply.text or outcome.tools
            if has_worked and not (outcome.error or outcome.interrupted):
                listener.unmeasured |= self._given_caps - listener.measured
            if listener.unmeasured:
                stop = caps.stop(min(listener.unmeasured), self._name, self.lineup.backend.features)
                outcome = replace(outcome, fatal=stop)
            return outcome
        finally:
            if outcome is None or outcome.error or outcome.interrupted or not self._lasting:
                await self.close()
            listener.flush()

    async def close(self) -> None:
        """Stop the agent's program. Its conversation can be reopened."""
        session, self._session = self._session, None
        if session:
            with anyio.CancelScope(shield=True):
                await session.close()

    async def forget(self) -> None:
        """Drop the conversation, so that the next call begins a new one."""
        await self.close()
        if self.run.state.work.conversation.id:
            self.run.emit(ev.ConversationChanged(conversation=None))

    async def _persist(self, write: Callable[[bool], str], listener: CallListener) -> Outcome:
        """Send the prompt again after each trouble that can be overcome."""
        state, attempts = self.run.state, Attempts()
        as_goal = state.flow.as_goal and not self._reviewer
        prompt, is_retry = write(listener.conversation_id is None), False
        item = state.work.item.title if state.work.item and state.work.item_id else None
        while True:
            call = Call(self.run.redact(prompt), state.round, as_goal, is_retry, item)
            try:
                reply = await self._attempt(call, listener)
                outcome = Outcome(reply) if reply else self._interrupted(listener)
            except Trouble as trouble:
                await self.close()
                listener.flush()
                if (failure := await self._overcome(trouble, attempts, listener)) is None:
                    is_retry = listener.conversation_id is not None
                    prompt = prompt if is_retry else write(True)
                    continue
                outcome = failure
            return replace(outcome, prompt=prompt, tools=listener.tools)

    async def _overcome(
        self, trouble: Trouble, attempts: Attempts, listener: CallListener
    ) -> Outcome | None:
        """Wait, start over or hand over, as the trouble asks. Return an outcome to give up."""
        state, message = self.run.state, clip(self.run.redact(str(trouble)), _ERROR_CHARS)
        if trouble.kind == "auth":
            return Outcome(error=message, fatal=Ending.of("failed", "auth", message))
        has_answered = state.agent.has_answered or listener.tools
        is_offline = trouble.kind == "unreachable" and has_answered and not self.lineup.has_fallback
        if is_offline:
            wait = attempts.wait_for_network(listener.tools)
        else:
            wait = attempts.wait_after(trouble, listener.tools)
        if why := attempts.why_start_over(trouble):
            self._forget(listener)
            if not trouble.hopeless:
                notice = f"{why}: starting a new one from the task and memory. {message}"
                self.run.emit(ev.Notice(message=notice))

        is_long = wait is None or attempts.waited > HANDOVER_SECONDS
        at_limit = trouble.kind == "rate_limit" and is_long
        if trouble.kind == "rate_limit" and state.is_job:
            until = time.time() + (wait or trouble.retry_after or 0)
            self.run.shared.limits[self._agent()] = until, str(trouble)
        free_in = self.lineup.fallback_in
        hands_over = (at_limit or trouble.hopeless) and free_in < (wait or LONGEST_WAIT_SECONDS)
        wait = free_in if hands_over else wait
        if wait is None and trouble.hopeless:
            return Outcome(error=message, fatal=_cannot_go_on(trouble, message))
        if wait is None and (is_offline or trouble.kind == "rate_limit"):
            return Outcome(error=message, fatal=_unavailable(trouble, message))
        if wait is None:
            return Outcome(Reply(trouble.answer), message)
        if wait and not await self._wait(wait, message, listener):
            return Outcome(error=message, fatal=out_of_budget(state, "hours"))
        if hands_over:
            away = trouble.retry_after or (HANDOVER_SECONDS if at_limit else math.inf)
            self.lineup.hand_over(run_in(message), away - free_in)
            listener.conversation_id = None
            attempts.start_over()
        return None

    async def _attempt(self, call: Call, listener: CallListener) -> Reply | None:
        """None if the call was cut off."""
        until, why = self.run.shared.limits.get(self._agent(), (0, ""))
        if until > time.time() + _SLACK_SECONDS:
            raise Trouble("rate_limit", why, until - time.time())
        settings = self._watch.look(self._name, self.lineup.backend.features.repository_settings)
        if settings != self._settings:
            self._settings = settings
            await self.close()
        if self._session is None:
            folder = places.make_private(
                self.run.agent_folder / ("reviewer" if self._reviewer else "agent")
            )
            own = sandbox.agent_places(self._agent(), folder) if self.run.policy else {}
            traced = {} if self._reviewer else agent_git.variables(self.run)
            self._session = self.lineup.backend.session(
                SessionContext(
                    self.run.environment.with_places(own).with_variables(traced),
                    folder,
                    listener.conversation_id,
                    self._reviewer,
                    redact=self.run.redact,
                    restore=self.run.redact.restore,
                    unattended=self.run.state.spec.permissions == "auto",
                    repository_settings=settings,
                )
            )
        if listener.cut_off or listener.unmeasured:
            return None
        listener.limit = None
        listener.patience = HANDOVER_SECONDS if self.lineup.has_fallback else math.inf
        with anyio.move_on_after(self.run.state.spec.round_timeout) as listener.scope:
            return await self._session.send(call, listener)
        if listener.limit:
            raise listener.limit
        return None

    def _agent(self) -> AgentRef:
        spec = self.run.state.spec
        return parse_agent(spec.reviewer or spec.agent) if self._reviewer else self.run.state.worker

    async def _wait(self, seconds: float, why: str, listener: CallListener) -> bool:
        """False if the run's time would be up first."""
        hours = self.run.state.spec.budget.hours
        left = max(hours * 3600 - self.run.seconds(), 0) if hours else seconds
        listener.waiting(seconds, why)
        await sleep_until(time.time() + min(seconds, left))
        self.run.emit(ev.PhaseChanged(phase="review" if self._reviewer else "agent"))
        return left >= seconds

    def _forget(self, listener: CallListener) -> None:
        listener.conversation_id = None
        if self._lasting:
            self.run.emit(ev.ConversationChanged(conversation=None))

    def _interrupted(self, listener: CallListener) -> Outcome:
        if action := listener.unanswered:
            message = f"The agent asked to {action}, and got no answer. Resume to go on."
            return Outcome(interrupted=True, fatal=Ending.of("paused", "needs_input", message))
        if listener.unmeasured:
            error = "It was ended, as its cost is unknown."
        elif listener.cut_off:
            error = f"It was cut off after passing the cap on {listener.cut_off} and its grace."
        else:
            limit = show_seconds(self.run.state.spec.round_timeout or 0)
            error = f"It was ended after the round timeout of {limit}."
        return Outcome(error=error, interrupted=True)


async def sleep_until(moment: float) -> None:
    """Sleep until a wall-clock time. The monotonic one stands still while a laptop sleeps."""
    while (left := moment - time.time()) > 0:
        await anyio.sleep(min(left, CLOCK_SECONDS))


def _cannot_go_on(trouble: Trouble, message: str) -> Ending:
    if trouble.kind == "spend_limit":
        fact = Fact(
            f"The account is out of credit or at its spend limit: {message} Add credit or raise "
            "the limit, then resume.",
            Advice.FALLBACK(),
        )
        return Ending.of("failed", "auth", fact)
    return Ending.of("failed", "agent_error", message)


def _unavailable(trouble: Trouble, message: str) -> Ending:
    when = "Resume once the network is back." if trouble.kind == "unreachable" else "Resume later."
    if trouble.retry_after:
        moment = time.localtime(time.time() + min(trouble.retry_after, 366 * 86_400) + 60)
        when = time.strftime("Resume after %Y-%m-%d %H:%M.", moment)
    return Ending.of(
        "failed", "agent_error", f"The provider is still unavailable: {message} {when}"
    )
