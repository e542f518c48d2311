"""The listener of one agent call: it journals what happens and cuts off a runaway."""

import asyncio
import math
import re

import anyio

from ralph_server.core.agent.ports import Action, Trouble
from ralph_server.core.base.text import inert, one_line
from ralph_server.core.run import events as ev
from ralph_server.core.run.spend import Cap, Usage, runaway
from ralph_server.runner.agent import caps
from ralph_server.runner.agent.permissions.asking import Permissions, stays_inside

LOGGED_CHARS = 100_000
_MERGE_SECONDS = 0.05
_UNFINISHED_ESCAPE = re.compile(r"(?:\x1b(?:\[[0-?]*)?|\r)\Z")


class CallListener:
    """The `Listener` of one call, whose methods `core/agent/ports.py` describes."""

    def __init__(
        self,
        permissions: Permissions,
        given_caps: frozenset[Cap],
        *,
        read_only: bool,
        lasting: bool,
    ) -> None:
        """With `lasting`, the conversation is the run's own, which a resume reopens."""
        self.run = permissions.run
        self.scope = anyio.CancelScope()
        self.conversation_id: str | None = None
        self.cut_off: Cap | None = None
        self.measured: set[Cap] = set()
        self.unmeasured: set[Cap] = set()
        """The user's caps that the call has spent against without saying how much."""
        self.unanswered: str | None = None
        """What the agent asked to do, if the call was ended for want of an answer."""
        self.tools = 0
        self.patience = math.inf
        """How long the agent may wait by itself for its provider before the call is ended."""
        self.limit: Trouble | None = None
        """The wait that was longer."""
        self._permissions = permissions
        self._given_caps = given_caps
        self._read_only = read_only
        self._lasting = lasting
        self._unsaid = ""
        self._room = LOGGED_CHARS
        self._mid_line = False
        self._timer: asyncio.TimerHandle | None = None

    def text(self, text: str) -> None:
        if self._room <= 0 or not text:
            return
        self._unsaid += text
        if len(self._unsaid) >= self._room:
            decided = len(self._unsaid) - self.run.redact.undecided(self._unsaid)
            kept = self.run.redact(self._unsaid[:decided])[: self._room]
            self._unsaid, self._room = f"{kept}\n[the rest of this call's text is not logged]", 0
        self._timer = self._timer or asyncio.get_running_loop().call_later(
            _MERGE_SECONDS, self._say
        )

    def tool(self, title: str) -> None:
        self.tools += 1
        self._end_line()
        self.run.emit(ev.ToolUsed(title=one_line(self.run.redact(title), 200)))

    def usage(self, usage: Usage) -> None:
        self.run.shared.estimates.pop(self.run.workdir, None)
        self.run.emit(ev.Spent(usage=usage))
        self.measured |= caps.measured_by(usage)
        if usage.output_tokens and usage.dollars is None and "dollars" in self._given_caps:
            self.unmeasured.add("dollars")
            self.scope.cancel()
        self._watch()

    def estimate(self, usage: Usage) -> None:
        self.run.shared.estimates[self.run.workdir] = usage
        self._watch()

    def conversation(self, conversation: str) -> None:
        self.conversation_id = conversation
        if self._lasting and conversation != self.run.state.work.conversation.id:
            self.run.emit(ev.ConversationChanged(conversation=conversation))

    def waiting(self, seconds: float, why: str) -> None:
        self._end_line()
        self.run.emit(ev.Waiting(wait_seconds=seconds, why=one_line(self.run.redact(why), 300)))
        if seconds > self.patience:
            self.limit = Trouble("rate_limit", why, seconds)
            self.scope.cancel()

    async def permit(self, action: Action) -> bool:
        if self._read_only:
            return action.kind == "read" and stays_inside(action, self.run.workdir)
        self._end_line()
        # The user's time to think is not the agent's.
        left, self.scope.deadline = self.scope.deadline - anyio.current_time(), math.inf
        try:
            return await self._permissions.permit(action, self._end_unanswered)
        finally:
            self.scope.deadline = min(self.scope.deadline, anyio.current_time() + left)

    def flush(self) -> None:
        """Journal what is still held back. Call it whenever an attempt ends."""
        self._end_line()
        if estimate := self.run.shared.estimates.get(self.run.workdir):
            self.usage(estimate)

    def _end_unanswered(self, action: str) -> None:
        self.unanswered = action
        self.scope.cancel()

    def _watch(self) -> None:
        state, unreported = self.run.state, self.run.shared.unreported or Usage()
        if cap := runaway(state.spec.budget, state.spend.plus(unreported)):
            self.cut_off = cap
            self.scope.cancel()

    def _say(self) -> None:
        """Emit the text so far, but for an end that may be the first half of a key."""
        if self._timer:
            self._timer.cancel()
        # A colour code may be cut in two as well, and a key may go on after it.
        unfinished = _UNFINISHED_ESCAPE.search(self._unsaid[-40:])
        held = unfinished[0] if unfinished else ""
        text = inert(self._unsaid.removesuffix(held))
        cut = len(text) - self.run.redact.undecided(text)
        if self.run.state.is_job:  # The log has other jobs' lines in between.
            cut = text.rfind("\n", 0, cut) + 1
        self._timer, self._unsaid = None, text[cut:] + held
        if cut:
            self._room -= cut
            self.run.emit(ev.AgentText(text=text[:cut], mid_line=self._mid_line))
            self._mid_line = text[cut - 1] != "\n"

    def _end_line(self) -> None:
        if not self._unsaid.endswith("\n") and (self._unsaid or self._mid_line):
            self._unsaid += "\n"
        self._say()
