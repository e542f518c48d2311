"""An ACP tool call, pieced together from its updates, as an action that the user can be shown."""

import contextlib
import json
import shlex
from dataclasses import dataclass, field
from typing import Any

from acp import schema

from ralph_server.agents.actions import bare
from ralph_server.core.agent.ports import Action

Update = schema.ToolCallStart | schema.ToolCallProgress | schema.ToolCallUpdate


@dataclass
class ToolCall:
    command_in_title: bool = False
    title: str = ""
    kind: str = "other"
    arguments: dict[str, Any] = field(default_factory=dict)
    paths: list[str] = field(default_factory=list)
    note: str = ""
    announced: bool = False

    def add(self, update: Update) -> None:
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
