"""Starting an ACP agent: one process for each call, if it can reopen its conversation."""

import importlib
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import anyio.to_thread

from ralph_server.agents import program
from ralph_server.agents.acp.gemini import Gemini
from ralph_server.agents.acp.kimi import Kimi
from ralph_server.agents.acp.kimi_goal import KimiGoal
from ralph_server.agents.acp.opencode import Opencode
from ralph_server.agents.acp.preset import Preset
from ralph_server.agents.program import ProgramBackend, ProgramSession
from ralph_server.agents.registry import Access
from ralph_server.core.agent.ports import Call, Features, Listener, Reply
from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.settings.agent_ref import AgentRef
from ralph_server.host.processes import programs

if TYPE_CHECKING:
    from ralph_server.agents.acp.connection import Connection

_PRESETS: dict[str, type[Preset]] = {"kimi": Kimi, "opencode": Opencode, "gemini": Gemini}


def create(ref: AgentRef, access: Access) -> ProgramBackend:
    """Return the backend for an ACP agent."""
    return ProgramBackend(ref, AcpSession)


class AcpSession(ProgramSession):
    """A `Session` with an ACP agent. One that cannot reopen a conversation keeps its process."""

    _connection: "Connection | None" = None

    @staticmethod
    def features(ref: AgentRef) -> Features:
        preset = _PRESETS.get(ref.backend, Preset)
        metered, priced = preset.meters_itself, preset.is_priced(ref.model)
        return Features(
            conversation=True,
            goal=preset is Kimi,
            tokens=metered,
            dollars=priced,
            ignores=preset.ignored_settings(),
        )

    @staticmethod
    async def preflight(ref: AgentRef) -> list[str]:
        # A program given by its path is found from the workdir, which is not known yet.
        name = ref.argv[0] if ref.argv else None
        if name and Path(name).name == name and not programs.find(name):
            raise Refusal(f"agent: the ACP agent {name} is not on PATH.", Code.AGENT_UNAVAILABLE)
        return []

    async def send(self, call: Call, listener: Listener) -> Reply:
        preset = _PRESETS.get(self._ref.backend, Preset)
        reopened = bool(self._conversation) and not preset.rolls_back
        with program.message(call, self._context, reopened=reopened) as message:
            if call.as_goal and preset is Kimi:
                goal = KimiGoal(self._ref, self._context, self._conversation)
                reply = await goal.pursue(message, program.objective(call), listener)
                self._conversation = goal.conversation
                return reply
            connection = self._connection = self._connection or await self._connect(preset)
            reply = await connection.ask(message, listener)
        self._conversation = connection.conversation
        if connection.can_reopen:
            await connection.finish()
            self._connection = None
        return reply

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()

    async def _connect(self, preset: type[Preset]) -> "Connection":
        # The library takes half a second to load, which would stall the event loop.
        await anyio.to_thread.run_sync(importlib.import_module, "acp", abandon_on_cancel=True)
        from ralph_server.agents.acp.connection import Connection

        context = replace(self._context, conversation=self._conversation)
        return Connection(preset(self._ref, context))
