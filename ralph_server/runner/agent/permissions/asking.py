"""Deciding whether an agent may do something, and asking the user when the rules do not say."""

import hashlib
import os
from collections.abc import Awaitable, Callable
from pathlib import Path

import anyio

from ralph_server.core.agent.ports import Action
from ralph_server.core.base.text import clip, spelled_out
from ralph_server.core.run import events as ev
from ralph_server.runner.agent.permissions.commands import (
    PermissionQuestion,
    command_rules,
    question_about,
)
from ralph_server.runner.run import Run

Asker = Callable[[ev.PermissionAsked], Awaitable[ev.Answer | None]]
"""Puts a prompt to the user. None means that it was dismissed."""

_TITLE_CHARS = 4_000
# An edit to one of these would let an agent give itself permissions, or run a hook.
_GRANTING = {
    ".git",
    ".claude",
    ".codex",
    ".gemini",
    ".kimi-code",
    ".mcp.json",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
}


class Permissions:
    """Decides on each action of a run's agent, and asks the user one thing at a time."""

    def __init__(self, run: Run, asker: Asker | None) -> None:
        self.run = run
        self.asker = asker

    async def permit(self, action: Action, end_call: Callable[[str], None]) -> bool:
        """Return whether the action is allowed. With no answer, `end_call` gets what was asked."""
        run = self.run
        question = await self._question(action)
        if question is None:
            return True
        subject = action.subject if action.kind in ("command", "other") else " ".join(action.paths)
        title = f"{'run' if action.kind == 'command' else action.kind} {subject or action.subject}"
        title = spelled_out(clip(title.removeprefix("other "), _TITLE_CHARS))
        keys = {_key(action), *([_key(question.covered_by)] if question.covered_by else [])}
        grant = f" (for this run: any `{question.grants}` command)" if question.grants else ""
        async with run.shared.prompting:
            if keys & run.state.permissions.granted:
                return True
            allow = self._copyable(question.entry or "")
            answer = await self._ask(self.asker, title + grant, allow) if self.asker else "deny"
            if answer is None:
                end_call(title)
                # A denial would let the agent go on, and the lock keeps further prompts shut.
                await anyio.sleep_forever()
                return False
            title += grant if answer == "run" else ""
            key = _key(question.grants or action)
            run.emit(ev.PermissionAnswered(title=title, answer=answer, key=key))
        return answer != "deny"

    async def _ask(self, asker: Asker, title: str, allow: str | None) -> ev.Answer | None:
        id = os.urandom(4).hex()
        asked = self.run.emit(ev.PermissionAsked(id=id, title=self.run.redact(title), allow=allow))
        with anyio.move_on_after(self.run.state.spec.permission_timeout_seconds):
            return await asker(asked)
        return None

    async def _question(self, action: Action) -> PermissionQuestion | None:
        state = self.run.state
        if state.spec.permissions == "auto":
            return None
        if action.kind == "command":
            # Globs and `grep -r` have it look through folders.
            return await anyio.to_thread.run_sync(
                question_about, action.subject, command_rules(state), abandon_on_cancel=True
            )
        inside = action.kind != "other" and stays_inside(action, self.run.workdir)
        return None if inside else PermissionQuestion()

    def _copyable(self, entry: str) -> str | None:
        """None if the user could not be shown all of it, as it is, on one line."""
        entry = entry.strip()
        is_whole = len(entry) <= _TITLE_CHARS and self.run.redact(entry) == entry
        return entry if entry and is_whole and entry.isprintable() else None


def _key(granted: Action | str) -> str:
    """Of an exact action, or of a prefix. Stored runs hold these, so the text must not change."""
    if isinstance(granted, Action):
        kind, subject, paths = granted.kind, granted.subject, granted.paths
        granted = f"Action(kind={kind!a}, subject={subject!a}, paths={paths!a})"
    return hashlib.sha256(granted.encode()).hexdigest()[:32]


def stays_inside(action: Action, workspace: Path) -> bool:
    """Return whether an action touches only files of the workspace that grant no permission."""
    off_limits = {".git"} if action.kind == "read" else _GRANTING

    def inside(name: str) -> bool:
        path = Path(os.path.realpath(workspace / name))
        if not path.is_relative_to(workspace):
            return False
        return off_limits.isdisjoint(part.lower() for part in path.relative_to(workspace).parts)

    return bool(action.paths) and all("\0" not in name and inside(name) for name in action.paths)
