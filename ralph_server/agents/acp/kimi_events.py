"""Kimi Code's files: its configuration, and the event logs of a session."""

import glob
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path

from ralph_server.agents import statuses
from ralph_server.agents.acp.preset import Logs
from ralph_server.agents.channel import Message
from ralph_server.agents.prices import Tokens, listed_usage
from ralph_server.core.agent.ports import Action, Listener, Trouble, TroubleKind

TITLE = "Kimi Code"
ENV = {"KIMI_DISABLE_CRON": "1"}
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


class SessionLog:
    """What happens in a session from now on. Each subagent has a log of its own."""

    def __init__(self, folder: Path) -> None:
        self.logs = Logs(folder, "agents/*/wire.jsonl")
        self.logs.skip_to_end()
        self._models: dict[str, str] = {}

    def report(self, event: Message, listener: Listener) -> None:
        """Report the usage or the wait that an event shows."""
        match event:
            case {"type": "llm.request", "modelAlias": str(alias), "model": str(model)}:
                self._models[alias] = model
            case {"type": "usage.record", "usage": dict(used)}:
                read, write = used.get("inputCacheRead", 0), used.get("inputCacheCreation", 0)
                input, output = used.get("inputOther", 0) + read + write, used.get("output", 0)
                model = self._models.get(event.get("model", ""), "")
                listener.usage(listed_usage(model, None, Tokens(input, output, read, write)))
            case {"type": "turn.step.retrying", "delayMs": int(delay) | float(delay)}:
                listener.waiting(delay / 1000, f"{TITLE} will retry: {event.get('errorMessage')}")


def session_folder(env: Mapping[str, str], conversation: str) -> Path | None:
    """Return where Kimi keeps a session, if it is in the usual place."""
    return next(home(env).glob(f"sessions/*/{glob.escape(conversation)}"), None)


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


def trouble(error: Message) -> Trouble:
    """Return the trouble for the error that ended a turn."""
    status, message = (error.get("details") or {}).get("statusCode"), str(error.get("message"))
    if status in (403, 429) and "usage limit" in message:
        return Trouble("rate_limit", f"{TITLE}: {message}", _USAGE_WAIT_SECONDS)
    kind = (
        statuses.stated(status, message)
        or _KINDS.get(error.get("code", ""))
        or (statuses.kind_of(status) if status else "error")
    )
    if kind == "auth":
        return statuses.rejected(TITLE, message, login())
    return Trouble(kind, f"{TITLE}: {message}")


def login() -> str:
    """Return how the user mends a bad key."""
    if os.environ.get("KIMI_MODEL_NAME"):
        return "Check KIMI_MODEL_API_KEY."
    return "Run `kimi login`, or check the provider's api_key in Kimi's config.toml."


def home(env: Mapping[str, str]) -> Path:
    """Return the folder of Kimi's configuration and sessions."""
    return Path(env.get("KIMI_CODE_HOME") or Path.home() / ".kimi-code")


def model_name(alias: str | None) -> str | None:
    """Return the provider's name for the model that has this alias in Kimi's configuration."""
    if not alias and (name := os.environ.get("KIMI_MODEL_NAME")):
        return name
    try:
        config = tomllib.loads((home(os.environ) / "config.toml").read_text("utf-8"))
        return str(config["models"][alias or config["default_model"]]["model"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
