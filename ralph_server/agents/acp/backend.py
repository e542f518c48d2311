"""Starting an ACP agent: one process for each call, if it can reopen its conversation."""

import functools
import importlib
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import anyio.to_thread

from ralph_server.agents import phrasing
from ralph_server.agents.acp.gemini import Gemini
from ralph_server.agents.acp.kimi import Kimi
from ralph_server.agents.acp.opencode import Opencode
from ralph_server.agents.acp.preset import Preset
from ralph_server.agents.registry import Access
from ralph_server.core.agent.ports import Call, Features, Listener, Reply, SessionContext
from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.settings.agent_ref import AgentRef
from ralph_server.host.processes import programs

if TYPE_CHECKING:
    from ralph_server.agents.acp.connection import Connection

_PRESETS: dict[str, type[Preset]] = {"kimi": Kimi, "opencode": Opencode, "gemini": Gemini}


def create(ref: AgentRef, access: Access) -> "AcpBackend":
    return AcpBackend(ref, _PRESETS.get(ref.backend, Preset))


class AcpBackend:
    def __init__(self, ref: AgentRef, preset: type[Preset]) -> None:
        self._ref = ref
        self._preset = preset

    @functools.cached_property
    def features(self) -> Features:
        return self._preset.features(self._ref)

    async def preflight(self) -> list[str]:
        await anyio.to_thread.run_sync(lambda: self.features)  # Loads the price list.
        # A program given by its path is found from the workdir, which is not known yet.
        program = self._ref.argv[0] if self._ref.argv else None
        if program and Path(program).name == program and not programs.find(program):
            raise Refusal(f"agent: the ACP agent {program} is not on PATH.", Code.AGENT_UNAVAILABLE)
        return []

    def session(self, context: SessionContext) -> "AcpSession":
        return AcpSession(self._ref, self._preset, context)


class AcpSession:
    def __init__(self, ref: AgentRef, preset: type[Preset], context: SessionContext) -> None:
        self._ref = ref
        self._preset = preset
        self._context = context
        self._conversation = context.conversation
        self._connection: Connection | None = None

    async def send(self, call: Call, listener: Listener) -> Reply:
        reopened = bool(self._conversation) and not self._preset.rolls_back
        with phrasing.message(call, self._context, reopened=reopened) as message:
            if call.as_goal and self._preset.goal:
                goal = self._preset.goal(self._ref, self._context, self._conversation)
                reply = await goal.pursue(message, phrasing.goal(call), listener)
                self._conversation = goal.conversation
                return reply
            connection = self._connection = self._connection or await self._connect()
            reply = await connection.ask(message, listener)
        self._conversation = connection.conversation
        if connection.can_reopen:
            await connection.finish()
            self._connection = None
        return reply

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()

    async def _connect(self) -> "Connection":
        # The library takes half a second to load, which would stall the event loop.
        await anyio.to_thread.run_sync(importlib.import_module, "acp", abandon_on_cancel=True)
        from ralph_server.agents.acp.connection import Connection

        context = replace(self._context, conversation=self._conversation)
        return Connection(self._preset(self._ref, context))
