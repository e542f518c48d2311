"""Starting Claude Code: one process for each call, reopening the same conversation."""

import json
import os
from functools import partial
from pathlib import Path

import anyio.to_thread

from ralph_server.agents import program
from ralph_server.agents.channel import Channel
from ralph_server.agents.claude import files
from ralph_server.agents.claude.stream import TITLE, Stream
from ralph_server.agents.prices import is_priced
from ralph_server.agents.program import ProgramSession
from ralph_server.agents.registry import Access, PlainBackend
from ralph_server.core.agent.ports import Call, Features, Listener, Reply, Trouble
from ralph_server.core.base.errors import Refusal
from ralph_server.core.settings.agent_ref import AgentRef
from ralph_server.host.processes.capture import Capture
from ralph_server.host.processes.environment import LocalEnvironment

_EFFORTS = ("low", "medium", "high", "xhigh", "max")
_OWN_MODELS = ("claude", "default", "fable", "opus", "sonnet", "haiku")
_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
_DISALLOWED = (
    # Nobody is there to answer.
    "AskUserQuestion",
    # The process ends with the call, so work that is put off is lost, or goes uncharged.
    "Monitor",
    "ScheduleWakeup",
    "Workflow",
    # The work would be done where the checks do not look: another worktree, session or machine.
    "Agent(isolation:*)",
    "EnterWorktree",
    "ExitWorktree",
    "ListAgents",
    "RemoteTrigger",
    "SendMessage",
)
_ARGV = (
    "claude",
    "--print",
    "--verbose",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--include-partial-messages",
    "--permission-prompt-tool=stdio",
    f"--disallowedTools={','.join(_DISALLOWED)}",
)
_REPOSITORY_SETTINGS = (
    ".claude/agents",
    ".claude/commands",
    ".claude/hooks",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/skills",
    ".mcp.json",
)
_READ_ONLY = ("--tools=Read,Grep,Glob", "--strict-mcp-config")
# The process ends with the call, so the model must not be offered ways to put work off.
_ENV = {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1", "CLAUDE_CODE_DISABLE_CRON": "1"}


def create(ref: AgentRef, access: Access) -> "ClaudeBackend":
    """Return the backend for Claude Code."""
    if ref.effort and ref.effort not in _EFFORTS:
        raise Refusal(f"agent: {TITLE} has no effort {ref.effort!r}. Use {', '.join(_EFFORTS)}.")
    model = ref.model or "default"
    priced = is_priced(model) or any(name in model for name in _OWN_MODELS)
    features = Features(
        conversation=True,
        goal=True,
        tokens=True,
        dollars=priced,
        repository_settings=_REPOSITORY_SETTINGS,
    )
    return ClaudeBackend(features, partial(ClaudeSession, ref))


class ClaudeBackend(PlainBackend):
    """The `Backend` for Claude Code, which warns of a key that overrides a subscription."""

    async def preflight(self) -> list[str]:
        keys = [name for name in _KEYS if os.environ.get(name)]
        if not keys or not await _has_subscription():
            return []
        return [
            f"{name} is set, so {TITLE} bills that key by the token and does not use your "
            "subscription. Unset it to use the subscription."
            for name in keys
        ]


async def _has_subscription() -> bool:
    output = Capture()
    try:
        await LocalEnvironment(Path.home(), dict.fromkeys(_KEYS)).run(
            ["claude", "auth", "status"],
            stdout=output.feed,
            stderr=Capture().feed,
            timeout=20,
        )
        status = json.loads(output.text())
    except (OSError, ValueError):
        return False
    return isinstance(status, dict) and status.get("authMethod") in ("claude.ai", "oauth_token")


class ClaudeSession(ProgramSession):
    """A `Session` with Claude Code."""

    async def _send(self, call: Call, message: str, listener: Listener) -> Reply:
        # A goal outlives its process, and would be applied to the next prompt.
        leftover_goal = self._conversation and await self._goal_state() == "active"
        channel = Channel(TITLE, self._argv(), self._context, _ENV | files.ENV)
        stream = Stream(channel, listener, self._context.workdir)
        async with channel.interrupted_by(stream.interrupt):
            if leftover_goal:
                await stream.ask("/goal clear")
            if call.as_goal:
                goal = program.objective(call)
                if goal != call.prompt:
                    await stream.ask(message, shouldQuery=False)
                message = f"/goal {goal}"
            result = await stream.ask(message)
        self._conversation = stream.conversation
        await channel.finish()
        text = result.get("result") or ""
        if call.as_goal and "terminal_reason" not in result:
            raise Trouble("error", f"{TITLE} did not accept the goal: {text}")
        return Reply(text, goal_met=call.as_goal and await self._goal_state() == "met")

    def _argv(self) -> list[str]:
        options = {
            "model": self._ref.model,
            "effort": self._ref.effort,
            "resume": self._conversation,
        }
        given = [f"--{name}={value}" for name, value in options.items() if value]
        if self._context.repository_settings != "confirmed":
            # Driven by a program it skips its trust dialog, and would run the repository's hooks.
            given += ["--setting-sources=user", *files.instruction_options(self._context)]
        return [*_ARGV, *given, *(_READ_ONLY if self._context.read_only else ())]

    async def _goal_state(self) -> files.GoalState:
        env = self._context.environment.variables
        return await anyio.to_thread.run_sync(files.goal_state, env, self._conversation or "")
