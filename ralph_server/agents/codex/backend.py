"""Starting Codex: one app-server for each call, reopening the same thread."""

import json
import os
import tomllib
from functools import partial
from pathlib import Path

from ralph_server.agents import program
from ralph_server.agents.channel import Channel, Message
from ralph_server.agents.codex.errors import TITLE
from ralph_server.agents.codex.thread import Thread
from ralph_server.agents.prices import is_priced
from ralph_server.agents.program import ProgramSession
from ralph_server.agents.registry import Access, PlainBackend
from ralph_server.core.agent.ports import Call, Features, Listener, Reply
from ralph_server.core.settings.agent_ref import AgentRef
from ralph_server.host.settings import agent_files

_REPOSITORY_SETTINGS = (".codex",)


def create(ref: AgentRef, access: Access) -> PlainBackend:
    """Return the backend for Codex."""
    model = ref.model or _configured_model()
    priced = is_priced(model, "openai") if model else None
    features = Features(
        conversation=True,
        goal=True,
        tokens=True,
        dollars=priced,
        repository_settings=_REPOSITORY_SETTINGS,
    )
    return PlainBackend(features, partial(CodexSession, ref))


def _configured_model() -> str | None:
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    try:
        model = tomllib.loads((home / "config.toml").read_text("utf-8")).get("model")
    except (OSError, ValueError):
        return None
    return model if isinstance(model, str) else None


class CodexSession(ProgramSession):
    """A `Session` with Codex."""

    async def _send(self, call: Call, message: str, listener: Listener) -> Reply:
        channel = Channel(TITLE, ["codex", "app-server", *self._trust()], self._context, {})
        thread = Thread(channel, listener, self._context)
        async with channel.interrupted_by(thread.interrupt):
            async with channel.starting():
                self._conversation = await thread.open(self._conversation, self._options())
            listener.conversation(self._conversation)
            if call.as_goal:
                reply = await thread.pursue(message, program.objective(call))
            else:
                reply = await thread.ask(message)
            await thread.interrupt()  # The model may have set itself a goal.
        await channel.finish()
        return reply

    def _unread_instructions(self) -> list[Path]:
        if self._context.repository_settings != "unconfirmed":
            return []
        workdir = self._context.workdir
        return program.first_instruction_files(workdir, "AGENTS.override.md", "AGENTS.md")

    def _trust(self) -> list[str]:
        """Return the option that overrides Codex's own list of trusted projects, for this call."""
        settings, workdir = self._context.repository_settings, self._context.workdir
        if settings == "absent":
            return []
        level = "trusted" if settings == "confirmed" else "untrusted"
        folders = agent_files.repository_folders(workdir) or [workdir]
        paths = (json.dumps(str(folder), ensure_ascii=False) for folder in folders)
        entries = ", ".join(f'{path} = {{ trust_level = "{level}" }}' for path in paths)
        return [f"--config=projects={{ {entries} }}"]

    def _options(self) -> Message:
        # Left on, this feature retries an unreachable provider for ever.
        config: Message = {"features.unbounded_connection_retries": False}
        if self._ref.effort:
            config["model_reasoning_effort"] = self._ref.effort
        options: Message = {"model": self._ref.model, "config": config}
        if self._context.read_only:
            options |= {"sandbox": "read-only", "approvalPolicy": "never"}
        return options
