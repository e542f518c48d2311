"""The tools that change files or run commands, and so need permission."""

import os
import re
from abc import abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable
from pathlib import Path

import anyio.to_thread
from pydantic import Field

from ralph_server.agents.builtin.tools.tool import Tool
from ralph_server.agents.builtin.tools.workspace import FILE_LIMIT, ToolError, Workspace
from ralph_server.core.agent.ports import Action
from ralph_server.core.base.text import inert
from ralph_server.host.fs.textfile import Decoded
from ralph_server.host.processes.capture import Capture
from ralph_server.host.secrets.masking import MASK

_LINE_END = re.compile(r"(\r?\n)")
_LONGEST_SECONDS = 3_600
_WROTE_MASK = (
    f"It holds the very text {MASK}. If that stood for a secret, the file lacks it: keep the "
    "original, and copy or move it with a command."
)


class _Change(Tool):
    shown = ("path",)
    path: str
    """Relative to the workspace."""

    def action(self, workspace: Workspace) -> Action:
        name = workspace.name(workspace.locate(self.path))
        return Action("edit", f"{self.name} {name}", (name,))

    async def use(self, workspace: Workspace) -> str:
        return await anyio.to_thread.run_sync(self._apply, workspace)

    def _apply(self, workspace: Workspace) -> str:
        path = workspace.locate(self.path)
        old, text = self._revise(workspace, path)
        try:
            data = old.encode(text)
        except UnicodeEncodeError as error:
            character = ascii(error.object[error.start])
            raise ToolError(f"{self.path} is {old.encoding}, which has no {character}.") from None
        # A rename would replace it regardless.
        if path.exists() and not os.access(path, os.W_OK):
            raise ToolError(f"{self.path} is read-only.")
        workspace.environment.write(path, data)
        workspace.note_seen(path, text)
        wrote = f"Wrote {workspace.name(path)} ({len(data)} bytes)."
        return f"{wrote} {_WROTE_MASK}" if text.count(MASK) > old.text.count(MASK) else wrote

    @abstractmethod
    def _revise(self, workspace: Workspace, path: Path) -> tuple[Decoded, str]:
        """The file as it is, and its new text."""


class WriteFile(_Change):
    """Create a text file and its folders, or replace all of one."""

    name = "write_file"
    content: str

    def _revise(self, workspace: Workspace, path: Path) -> tuple[Decoded, str]:
        old = workspace.read_unchanged(path) if path.exists() else Decoded("")
        content = self.content.removeprefix("\ufeff") if old.bom else self.content
        return old, _with_line_ends(_with_keys(content, old.text, workspace.redact), old.text)


class EditFile(_Change):
    """Replace a piece of text in a file."""

    name = "edit_file"
    old_text: str = Field(min_length=1)
    """Exactly as in the file, and long enough to occur only once."""
    new_text: str
    replace_all: bool = False
    """Replace every occurrence."""

    def _revise(self, workspace: Workspace, path: Path) -> tuple[Decoded, str]:
        old = workspace.read_unchanged(path)
        text = workspace.redact(old.text) if MASK in self.old_text else old.text
        pattern = re.compile(r"\r?\n".join(map(re.escape, _lines(self.old_text))))
        matches = sum(1 for _ in pattern.finditer(text))
        if not matches:
            raise ToolError(f"old_text is not in {self.path}. Read the file and copy it exactly.")
        if matches > 1 and not self.replace_all:
            raise ToolError(
                f"old_text occurs {matches} times in {self.path}. Include more of the text around "
                "it, or set replace_all."
            )
        if matches * len(self.new_text) > FILE_LIMIT:
            raise ToolError(f"That would take {self.path} over {FILE_LIMIT:,} bytes.")
        usual = _usual_end(text)
        lines = _lines(self.new_text)

        def replacement(match: re.Match[str]) -> str:
            return (_usual_end(match[0]) if "\n" in match[0] else usual).join(lines)

        return old, _with_keys(pattern.sub(replacement, text), old.text, workspace.redact)


def _lines(text: str) -> list[str]:
    return _LINE_END.split(text)[::2]


def _usual_end(text: str) -> str:
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def _with_line_ends(new: str, old: str) -> str:
    """Each line that stays keeps its end, and a new line gets the file's usual one."""
    if "\n" not in old:
        return new
    ends: defaultdict[str, deque[str]] = defaultdict(deque)
    usual = _usual_end(old)
    *lines, last = _lines(new)
    if 0 < old.count("\r\n") < old.count("\n"):
        parts = _LINE_END.split(old)
        for line, end in zip(parts[::2], parts[1::2], strict=False):
            ends[line].append(end)
    kept = (line + (ends[line].popleft() if ends.get(line) else usual) for line in lines)
    return "".join(kept) + last


def _with_keys(new: str, old: str, redact: Callable[[str], str]) -> str:
    """The model saw masks in place of the file's keys, so put the keys back, line by line."""
    if MASK not in new or redact(old) == old:
        return new
    originals = defaultdict(list)
    for line in _lines(old):
        if MASK in (seen := redact(line)):
            originals[seen].append(line)
    parts = _LINE_END.split(new)
    places = defaultdict(list)
    for index, part in enumerate(parts):
        if MASK in part:
            places[redact(part)].append(index)
    for seen, indexes in places.items():
        real = originals[seen]
        if len(set(real)) == 1:
            real = real[:1] * len(indexes)
        if len(real) != len(indexes):
            raise ToolError(
                f"Nothing was written: {MASK} hides a secret in this file, which would be lost. "
                "Keep each line that holds it as it is, or use edit_file on the text beside it."
            )
        for index, line in zip(indexes, real, strict=True):
            parts[index] = line
    return "".join(parts)


class RunCommand(Tool):
    """Run a shell command in the workspace, with no input. Whatever it leaves running is ended."""

    name = "run"
    shown = ("command",)
    command: str = Field(min_length=1)
    timeout_seconds: float = Field(default=600, gt=0)
    """600 by default, and at most 3600."""

    def action(self, workspace: Workspace) -> Action:
        return Action("command", self.command)

    async def use(self, workspace: Workspace) -> str:
        command, output = workspace.restore(self.command), Capture()
        if MASK in command:
            raise ToolError(
                f"Nothing was run: {MASK} stands for a secret, which the command would not get and "
                "could overwrite. Refer to its variable, or use edit_file on the text beside it."
            )
        seconds = min(self.timeout_seconds, _LONGEST_SECONDS)
        try:
            code = await workspace.environment.run(command, stdout=output.feed, timeout=seconds)
        except ValueError as error:
            raise ToolError(f"The command could not start: {error}.") from None
        ending = f"Stopped after {seconds:g} s" if code is None else f"Exit code {code}"
        return f"{inert(output.text()).rstrip()}\n[{ending}.]".lstrip("\n")
