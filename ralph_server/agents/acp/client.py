"""This side of ACP during one call: the agent's updates and its permission requests."""

import asyncio
import contextlib
import hashlib
import json
import shlex
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from acp import schema

from ralph_server.agents import actions
from ralph_server.agents.acp.preset import Preset
from ralph_server.agents.actions import bare
from ralph_server.core.agent.ports import Action, Listener
from ralph_server.core.run.spend import Usage
from ralph_server.host.fs.files import write_atomic

UPDATES = (
    "agent_message_chunk",
    "agent_thought_chunk",
    "tool_call",
    "tool_call_update",
    "usage_update",
)
_ANSWER_CHARACTERS = 1 << 20
_ToolUpdate = schema.ToolCallStart | schema.ToolCallProgress | schema.ToolCallUpdate


class AcpClient:
    """The library's `acp.Client`: it passes updates and permission requests to a listener."""

    def __init__(self, preset: Preset) -> None:
        self._preset = preset
        self._listener: Listener | None = None
        self._tools: defaultdict[str, StreamedCall] = defaultdict(
            lambda: StreamedCall(command_in_title=preset.command_in_title)
        )
        self._message: str | None = None
        self.answer = ""
        self.interrupting = False
        self.failure: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        """What the listener raised, which the library would only log."""

    def report_to(self, listener: Listener | None) -> None:
        """Set the listener. With none, updates are dropped, such as a replayed history."""
        self._listener = listener
        self._tools.clear()
        self.answer = ""

    async def session_update(self, session_id: str, update: Any, **kwargs: Any) -> None:
        try:
            if self._listener:
                self._note(session_id, update, self._listener)
        except Exception as error:
            self._fail(error)

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **kwargs: Any,
    ) -> schema.RequestPermissionResponse:
        id = tool_call.tool_call_id
        explained = None if id in self._tools else await self._preset.explain(id)
        tool = self._tools[id]
        tool.add(tool_call)
        allowed = tool.title not in self._preset.refused_tools and await self._permits(
            explained or tool.action
        )
        # Never "always": the agent would save it, and stop asking in the user's own sessions.
        wanted = "allow_once" if allowed else "reject_once"
        for option in options:
            if option.kind == wanted and not self.interrupting:
                chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def _permits(self, action: Action) -> bool:
        if not self._listener or self.interrupting:
            return False
        if self._preset.context.read_only and action.kind != "read":
            return False
        try:
            return await self._listener.permit(action)
        except Exception as error:
            self._fail(error)
            return False

    def _fail(self, error: Exception) -> None:
        if not self.failure.done():
            self.failure.set_result(error)

    def _note(self, conversation: str, update: Any, listener: Listener) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                if update.message_id != self._message:
                    self._end_message(listener)
                self._message = update.message_id
                self.answer = (self.answer + text)[-_ANSWER_CHARACTERS:]
                listener.text(text)
            case schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text)):
                self._preset.thought(text, listener)
            case schema.ToolCallStart():
                self._end_message(listener)
                self._note_tool(update, listener)
            case schema.ToolCallProgress():
                self._note_tool(update, listener)
            case schema.UsageUpdate(cost=schema.Cost(amount=total, currency="USD")):
                if not self._preset.meters_itself and (new := self._unbilled(conversation, total)):
                    listener.usage(Usage(dollars=new))

    def _end_message(self, listener: Listener) -> None:
        if self.answer:
            listener.text("\n")
        self.answer = ""

    def _note_tool(
        self, update: schema.ToolCallStart | schema.ToolCallProgress, listener: Listener
    ) -> None:
        tool = self._tools[update.tool_call_id]
        tool.add(update)
        over = update.status in ("completed", "failed")
        # A call's first update often holds no more than the tool's name.
        under_way = update.status == "in_progress" and update.raw_input is not None
        if not tool.announced and (tool.action.kind != "other" or under_way or over):
            tool.announced = True
            listener.tool(actions.title(tool.action, self._preset.context.workdir))
        if over:
            del self._tools[update.tool_call_id]

    def _unbilled(self, conversation: str, total: float) -> float:
        """The cost is the whole conversation's, so what was billed must outlive this process."""
        name = hashlib.sha256(conversation.encode(errors="replace")).hexdigest()[:16]
        record = self._preset.context.folder / f"acp-cost-{name}"
        try:
            billed = float(record.read_text())
        except (OSError, ValueError):
            billed = 0
        write_atomic(record, repr(total).encode())
        return total - billed if total >= billed else total


@dataclass
class StreamedCall:
    """A tool call, pieced together from its updates."""

    command_in_title: bool = False
    title: str = ""
    kind: str = "other"
    arguments: dict[str, Any] = field(default_factory=dict)
    paths: list[str] = field(default_factory=list)
    note: str = ""
    announced: bool = False

    def add(self, update: _ToolUpdate) -> None:
        """Take in what an update says about the call."""
        self.title = update.title or self.title
        self.kind = update.kind or self.kind
        self.paths += [location.path for location in update.locations or ()]
        for part in update.content or ():
            match part:
                case schema.FileEditToolCallContent(path=path):
                    self.paths.append(path)
                case schema.ContentToolCallContent(content=schema.TextContentBlock(text=text)):
                    self._read(text)
        if isinstance(update.raw_input, dict):
            self.arguments |= update.raw_input

    def _read(self, text: str) -> None:
        """Kimi streams a call's arguments as text, and gives `rawInput` only after approval."""
        self.note = text
        if text.endswith("}"):
            with contextlib.suppress(ValueError):
                self.arguments = self.arguments or json.loads(text)

    @property
    def action(self) -> Action:
        """What the call would do, as far as is known yet."""
        named = self.arguments.get("path")
        paths = tuple(dict.fromkeys(self.paths or ([named] if isinstance(named, str) else [])))
        match self.kind, self.title if self.command_in_title else self.arguments.get("command"):
            case "execute", str(command):
                return Action("command", command)
            case "execute", list(words):
                return Action("command", bare(shlex.join(map(str, words))))
            case "edit" | "delete" | "move", _ if paths:
                return Action("edit", f"{self.kind.title()} {', '.join(paths)}", paths)
            case "read" | "search", _ if paths:
                return Action("read", f"{self.kind.title()} {', '.join(paths)}", paths)
        details = json.dumps(self.arguments, ensure_ascii=False) if self.arguments else self.note
        return Action("other", f"{self.title} {details}".strip())
