"""Starting an ACP agent: one process for each call, if it can reopen its conversation."""

import importlib
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import anyio.to_thread

from ralph_server.agents import program
from ralph_server.agents.acp.gemini import Gemini
from ralph_server.agents.acp.kimi import Kimi
from ralph_server.agents.acp.kimi_goal import KimiGoal
from ralph_server.agents.acp.opencode import Opencode
from ralph_server.agents.acp.preset import Preset
from ralph_server.agents.program import ProgramSession
from ralph_server.agents.registry import Access, PlainBackend
from ralph_server.core.agent.ports import Call, Listener, Reply, SessionContext
from ralph_server.core.settings.agent_ref import AgentRef

if TYPE_CHECKING:
    from ralph_server.agents.acp.connection import Connection

_PRESETS: dict[str, type[Preset]] = {"kimi": Kimi, "opencode": Opencode, "gemini": Gemini}


def create(ref: AgentRef, access: Access) -> PlainBackend:
    """Return the backend for an ACP agent."""
    preset = _PRESETS.get(ref.backend, Preset)
    return PlainBackend(preset.features(ref.model), partial(AcpSession, preset, ref))


class AcpSession(ProgramSession):
    """A `Session` with an ACP agent. One that cannot reopen a conversation keeps its process."""

    def __init__(self, preset: type[Preset], ref: AgentRef, context: SessionContext) -> None:
        super().__init__(ref, context)
        self._preset = preset
        self._connection: Connection | None = None

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()

    async def _send(self, call: Call, message: str, listener: Listener) -> Reply:
        context = replace(self._context, conversation=self._conversation)
        if call.as_goal and self._preset is Kimi:
            goal = KimiGoal(self._ref, context)
            reply = await goal.pursue(message, program.objective(call), listener)
            self._conversation = goal.conversation
            return reply
        connection = self._connection = self._connection or await self._connect(context)
        reply = await connection.ask(message, listener)
        self._conversation = connection.conversation
        if connection.can_reopen:
            await connection.finish()
            self._connection = None
        return reply

    def _unread_instructions(self) -> list[Path]:
        return self._preset.unread_instructions(self._context)

    def _keeps_prompts(self) -> bool:
        return super()._keeps_prompts() and not self._preset.rolls_back

    async def _connect(self, context: SessionContext) -> "Connection":
        # The library takes half a second to load, which would stall the event loop.
        await anyio.to_thread.run_sync(importlib.import_module, "acp", abandon_on_cancel=True)
        from ralph_server.agents.acp.connection import Connection

        return Connection(self._preset(self._ref, context))
