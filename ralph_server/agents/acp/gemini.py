"""Gemini CLI, whose usage is read from the log of its chat.

Over ACP it gives its tokens only when a turn ends well, which is too late for a cap.
"""

import contextlib
import glob
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

import anyio
import anyio.to_thread

from ralph_server.agents import prices, program
from ralph_server.agents.acp.preset import POLL_SECONDS, Logs, Preset
from ralph_server.core.agent.ports import Features, Listener, SessionContext, Trouble, TroubleKind
from ralph_server.core.run.spend import Usage
from ralph_server.core.settings.agent_ref import AgentRef
from ralph_server.host.fs.files import write_atomic

# In a trusted folder it loads all of `.env`, where an endpoint can be set too.
_REPOSITORY_SETTINGS = (".env", ".gemini")
_INSTRUCTIONS = ("GEMINI.md", "AGENTS.md", "CLAUDE.md")
_TRUST = {"confirmed": "true", "unconfirmed": "false"}
# The model's own thoughts cannot pass for this, as Gemini CLI starts each of them with `**`.
_RETRY = re.compile(r"\[Retry \d+/\d+\] (.*)\. Retrying in (\d+)s\.\.\.", re.DOTALL)

# Its plan mode yields to the user's own allow rules, and asks the model for a plan, not a verdict.
_READ_ONLY = """\
[[rule]]
toolName = ["run_shell_command", "write_file", "replace", "invoke_agent", "enter_plan_mode"]
decision = "deny"
priority = 999
"""


class Gemini(Preset):
    """The `Preset` for Gemini CLI."""

    title = "Gemini CLI"
    login = "Run `gemini` and sign in, or check GEMINI_API_KEY."
    meters_itself = True
    model_in_argv = True
    command_in_title = True
    rolls_back = True
    read_only_modes = ("default",)
    stops: ClassVar[dict[str, TroubleKind]] = {**Preset.stops, "max_tokens": "context_full"}

    def __init__(self, ref: AgentRef, context: SessionContext) -> None:
        super().__init__(ref, context)
        home = context.environment.variables.get("GEMINI_CLI_HOME") or Path.home()
        self._home = Path(home, ".gemini")
        self._conversation = ""
        self._counted: set[str] = set()

    @staticmethod
    def features(model: str | None) -> Features:
        priced = prices.is_priced(model, "google") or None  # An alias stands for other models.
        return Features(
            conversation=True,
            goal=False,
            tokens=True,
            dollars=priced,
            repository_settings=_REPOSITORY_SETTINGS,
        )

    @property
    def argv(self) -> Sequence[str]:
        argv = ["gemini", "--acp", *([f"--model={self.ref.model}"] if self.ref.model else [])]
        if self.context.read_only:
            write_atomic(policy := self.context.folder / "gemini.toml", _READ_ONLY.encode())
            argv += [f"--policy={policy}", f"--policy={self._home / 'policies'}"]
        return argv

    @property
    def env(self) -> Mapping[str, str]:
        # It is slow to exit after a command, and its second process would be named as left running.
        env = {"GEMINI_CLI_NO_RELAUNCH": "true"}
        if trust := _TRUST.get(self.context.repository_settings):
            env["GEMINI_CLI_TRUST_WORKSPACE"] = trust
        # With no way to sign in chosen, it uses a key for a new chat but not to reopen one. A first
        # start may rewrite the user's settings for its release, and would save this with them.
        if self.context.conversation and self._has_only_a_key():
            env["GEMINI_CLI_AUTH_OVERRIDE"] = "gemini-api-key"
        return env

    @staticmethod
    def unread_instructions(context: SessionContext) -> list[Path]:
        """It reads GEMINI.md only in a trusted folder, and the others never."""
        files = program.first_instruction_files(context.workdir, *_INSTRUCTIONS)
        is_trusted = context.repository_settings == "confirmed"
        return [file for file in files if not (is_trusted and file.name == "GEMINI.md")]

    async def attach(self, conversation: str) -> None:
        self._conversation, projects = conversation, self._home / "tmp"
        own = f"session-*-{glob.escape(conversation[:8])}.jsonl"
        if not (log := next(projects.glob(f"*/chats/{own}"), None)):
            raise self.unfamiliar(f"does not keep its chats in {projects}")
        self._logs = Logs(log.parent, own, f"{glob.escape(conversation)}/*.jsonl")
        await anyio.to_thread.run_sync(self._new_usage)  # Earlier calls have counted these.

    async def follow(self, listener: Listener) -> Trouble | None:
        while True:
            over = self.turn_is_over
            for usage in await anyio.to_thread.run_sync(self._new_usage):
                listener.conversation(self._conversation)
                listener.usage(usage)
            if over:
                return None
            await anyio.sleep(POLL_SECONDS)

    def thought(self, text: str, listener: Listener) -> None:
        if retry := _RETRY.fullmatch(text):
            listener.waiting(int(retry[2]), f"{self.title} will retry: {retry[1]}")

    def _has_only_a_key(self) -> bool:
        variables = self.context.environment.variables
        if not variables.get("GEMINI_API_KEY") or variables.get("GOOGLE_GEMINI_BASE_URL"):
            return False
        with contextlib.suppress(OSError):
            return b"selectedType" not in (self._home / "settings.json").read_bytes()
        return True

    def _new_usage(self) -> list[Usage]:
        """Return the usage not yet counted. A message is logged again at each change."""
        usages = []
        for record in self._logs.new_records():
            match record:
                case {"id": str(id), "tokens": dict(tokens)} if id not in self._counted:
                    self._counted.add(id)
                    input = tokens.get("input", 0) + tokens.get("tool", 0)
                    output = tokens.get("output", 0) + tokens.get("thoughts", 0)
                    used = prices.Tokens(input, output, tokens.get("cached", 0))
                    usages.append(prices.listed_usage(str(record.get("model")), "google", used))
        return usages
