"""Kimi Code, whose usage and failures are read from the event logs of its session.

Over ACP it is silent while it retries, and then reports a rate limit as a normal end of turn.
"""

import glob
import os
import tomllib
from collections.abc import Mapping

import anyio
import anyio.to_thread

from ralph_server.agents import prices, statuses
from ralph_server.agents.acp import kimi_home
from ralph_server.agents.acp.preset import POLL_SECONDS, Logs, Preset
from ralph_server.agents.channel import Message
from ralph_server.core.agent.ports import (
    Action,
    Features,
    Listener,
    SessionContext,
    Trouble,
    TroubleKind,
)
from ralph_server.core.settings.agent_ref import AgentRef

_REPOSITORY_SETTINGS = (".kimi-code/local.toml", ".kimi-code/mcp.json", ".mcp.json")
_LOG_LAG_SECONDS = 5
_COUNTS = ("inputOther", "output", "inputCacheRead", "inputCacheCreation")
# It does not say when a usage limit ends. Ten such waits outlast its five-hour window.
_USAGE_WAIT_SECONDS = 1_900
_KINDS: dict[str, TroubleKind] = {
    "provider.auth_error": "auth",
    "provider.rate_limit": "rate_limit",
    "provider.overloaded": "rate_limit",
    "provider.connection_error": "unreachable",
    "provider.filtered": "refused",
    "context.overflow": "context_full",
    "compaction.failed": "context_full",
}


class Kimi(Preset):
    """The `Preset` for Kimi Code."""

    title = "Kimi Code"
    argv = ("kimi", "acp")
    meters_itself = True
    # Under a goal of its own, it ends the turn and goes on working with no updates at all.
    refused_tools = ("CreateGoal",)

    def __init__(self, ref: AgentRef, context: SessionContext) -> None:
        super().__init__(ref, context)
        self.login = "Run `kimi login`, or check the provider's api_key in Kimi's config.toml."
        if os.environ.get("KIMI_MODEL_NAME"):
            self.login = "Check KIMI_MODEL_API_KEY."
        self._logs: Logs | None = None
        self._models: dict[str, str] = {}
        self._subagent_requests: dict[str, object] = {}

    @staticmethod
    def features(model: str | None) -> Features:
        name = _model_name(model)
        priced = prices.is_priced(name) if name else None
        return Features(
            conversation=True,
            goal=True,
            tokens=True,
            dollars=priced,
            repository_settings=_REPOSITORY_SETTINGS,
        )

    @property
    def env(self) -> Mapping[str, str]:
        return {
            "KIMI_DISABLE_CRON": "1",
            "KIMI_CODE_WATCH": "0",  # Or it could load changed settings in mid-call.
            kimi_home.VARIABLE: str(kimi_home.for_session(self.context)),
        }

    async def attach(self, conversation: str) -> None:
        home = kimi_home.users(self.context.environment.variables)
        if not (folder := next(home.glob(f"sessions/*/{glob.escape(conversation)}"), None)):
            raise self.unfamiliar(f"does not keep its sessions in {home}")
        self._logs = Logs(folder, "agents/*/wire.jsonl")  # Each subagent has a log of its own.
        self._logs.skip_to_end()

    async def follow(self, listener: Listener) -> Trouble | None:
        while True:
            await anyio.sleep(POLL_SECONDS)
            ended = None
            for event in await self._new_events():
                self._report(event, listener)
                match event, event.get("agentId") == "main":
                    case {"type": "turn.ended"}, True:
                        ended = event
                    case {"type": "interaction.request", "request": {"display": shown}}, False:
                        self._subagent_requests[event.get("toolCallId", "")] = shown
            if ended:
                return self._trouble(ended["error"]) if ended.get("error") else None

    async def explain(self, tool_call_id: str) -> Action | None:
        """Over ACP a subagent's request holds only the first words of its command."""
        id = tool_call_id.partition(":")[2]
        with anyio.move_on_after(_LOG_LAG_SECONDS):
            while id not in self._subagent_requests:
                await anyio.sleep(POLL_SECONDS)
        return action_of(self._subagent_requests.pop(id, None))

    async def _new_events(self) -> list[Message]:
        return await anyio.to_thread.run_sync(self._logs.new_records) if self._logs else []

    def _report(self, event: Message, listener: Listener) -> None:
        """Report the usage or the wait that an event shows."""
        match event:
            case {"type": "llm.request", "modelAlias": str(alias), "model": str(model)}:
                self._models[alias] = model
            case {"type": "usage.record", "usage": dict(used)}:
                model = self._models.get(event.get("model", ""), "")
                tokens = prices.read_tokens(used, *_COUNTS)
                listener.usage(prices.listed_usage(model, None, tokens))
            case {"type": "turn.step.retrying", "delayMs": int(delay) | float(delay)}:
                why = f"{self.title} will retry: {event.get('errorMessage')}"
                listener.waiting(delay / 1000, why)

    def _trouble(self, error: Message) -> Trouble:
        """Return the trouble for the error that ended a turn."""
        status, message = (error.get("details") or {}).get("statusCode"), str(error.get("message"))
        if status in (403, 429) and "usage limit" in message:
            return Trouble("rate_limit", f"{self.title}: {message}", _USAGE_WAIT_SECONDS)
        kind = (
            statuses.stated(status, message)
            or _KINDS.get(error.get("code", ""))
            or (statuses.kind_of(status) if status else "error")
        )
        return statuses.relayed(self.title, kind, message, self.login)


def action_of(display: object) -> Action | None:
    """Return the action of a tool call, from the way in which Kimi would display it."""
    match display:
        case {"kind": "command", "command": str(command)}:
            return Action("command", command)
        case {"kind": "file_io", "operation": "write" | "edit", "path": str(path)}:
            return Action("edit", f"Edit {path}", (path,))
        case {"kind": "file_io", "operation": "read" | "glob" | "grep", "path": str(path)}:
            return Action("read", f"Read {path}", (path,))
    return None


def _model_name(alias: str | None) -> str | None:
    """Return the provider's name for the model that has this alias in Kimi's configuration."""
    if not alias and (name := os.environ.get("KIMI_MODEL_NAME")):
        return name
    try:
        config = tomllib.loads((kimi_home.users(os.environ) / "config.toml").read_text("utf-8"))
        return str(config["models"][alias or config["default_model"]]["model"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
