"""Kimi Code, whose usage and failures are read from the event logs of its session.

Over ACP it is silent while it retries, and then reports a rate limit as a normal end of turn.
"""

from collections.abc import Mapping

import anyio
import anyio.to_thread

from ralph_server.agents import prices
from ralph_server.agents.acp import kimi_events
from ralph_server.agents.acp.preset import POLL_SECONDS, Preset
from ralph_server.core.agent.ports import Action, Features, Listener, SessionContext, Trouble
from ralph_server.core.settings.agent_ref import AgentRef

_LOG_LAG_SECONDS = 5


class Kimi(Preset):
    """The `Preset` for Kimi Code."""

    title = kimi_events.TITLE
    argv = ("kimi", "acp")
    meters_itself = True
    # Under a goal of its own, it ends the turn and goes on working with no updates at all.
    refused_tools = ("CreateGoal",)

    def __init__(self, ref: AgentRef, context: SessionContext) -> None:
        super().__init__(ref, context)
        self.login = kimi_events.login()
        self._subagent_requests: dict[str, object] = {}

    @staticmethod
    def features(model: str | None) -> Features:
        priced = prices.is_priced(kimi_events.model_name(model))
        return Features(conversation=True, goal=True, tokens=True, dollars=priced)

    @property
    def env(self) -> Mapping[str, str]:
        return kimi_events.ENV

    async def attach(self, conversation: str) -> None:
        env = self.context.environment.variables
        if not (folder := kimi_events.session_folder(env, conversation)):
            raise self.unfamiliar(f"does not keep its sessions in {kimi_events.home(env)}")
        self._events = kimi_events.SessionLog(folder)

    async def follow(self, listener: Listener) -> Trouble | None:
        while True:
            await anyio.sleep(POLL_SECONDS)
            ended = None
            for event in await anyio.to_thread.run_sync(self._events.logs.new_records):
                self._events.report(event, listener)
                match event, event.get("agentId") == "main":
                    case {"type": "turn.ended"}, True:
                        ended = event
                    case {"type": "interaction.request", "request": {"display": shown}}, False:
                        self._subagent_requests[event.get("toolCallId", "")] = shown
            if ended:
                return kimi_events.trouble(ended["error"]) if ended.get("error") else None

    async def explain(self, tool_call_id: str) -> Action | None:
        """Over ACP a subagent's request holds only the first words of its command."""
        id = tool_call_id.partition(":")[2]
        with anyio.move_on_after(_LOG_LAG_SECONDS):
            while id not in self._subagent_requests:
                await anyio.sleep(POLL_SECONDS)
        return kimi_events.action_of(self._subagent_requests.pop(id, None))
