"""The tools that change nothing."""

import json
import sys
from pathlib import Path

import anyio.to_thread
from pydantic import Field

from ralph_server.agents.builtin.tools.tool import Tool
from ralph_server.agents.builtin.tools.workspace import OUTPUT_LIMIT, ToolError, Workspace
from ralph_server.host.processes.capture import Capture

SCAN_SECONDS = 30.0
_LINE_LIMIT = 2_000
_MATCH_LIMIT = 300
_NOTE_ROOM = 200
_LIBRARIES = Path(__file__).parents[__name__.count(".")]


class ReadFile(Tool):
    """Read a text file. A long one comes in parts."""

    name = "read_file"
    shown = ("path",)
    path: str
    """Relative to the workspace."""
    offset: int = Field(default=1, ge=0)
    """The first line to show, counting from 1."""
    limit: int = Field(default=2_000, ge=1)
    """The most lines to show."""

    async def use(self, workspace: Workspace) -> str:
        return await anyio.to_thread.run_sync(self._read, workspace)

    def _read(self, workspace: Workspace) -> str:
        path = workspace.locate(self.path)
        content = workspace.read(path)
        workspace.note_seen(path, content.text)
        text = workspace.redact(content.text)
        if not text:
            return "[The file is empty.]"
        lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
        first = max(self.offset, 1)
        if first > len(lines):
            raise ToolError(f"{self.path} ends at line {len(lines)}.")
        shown = _fitting(lines[first - 1 : first - 1 + self.limit], _LINE_LIMIT)
        last = first + len(shown) - 1
        if last < len(lines):
            shown.append(f"[Lines {first}-{last} of {len(lines)}. Go on with offset {last + 1}.]")
        return "\n".join(shown)


class ListFiles(Tool):
    """List the files under a folder, nearest first, leaving out what .gitignore does."""

    name = "list_files"
    shown = ("path", "glob")
    path: str = "."
    """The folder; by default the whole workspace."""
    glob: str = ""
    """Only files that match, such as *.py or src/**/test_*."""

    async def use(self, workspace: Workspace) -> str:
        return await _scan(workspace, self.path, self.glob, None) or "[No files.]"


class Search(Tool):
    """Find the lines that match a regular expression, as path:line:text."""

    name = "search"
    shown = ("pattern",)
    pattern: str = Field(min_length=1)
    """In Python's syntax. Start it with (?i) to ignore case."""
    path: str = "."
    """A file or folder; by default the whole workspace."""
    glob: str = ""
    """Only files that match, such as *.py."""

    async def use(self, workspace: Workspace) -> str:
        return await _scan(workspace, self.path, self.glob, self.pattern) or "[No matches.]"


async def _scan(workspace: Workspace, name: str, glob: str, pattern: str | None) -> str:
    """In a process of its own: a regular expression holds the interpreter's lock while it runs,
    and cannot be interrupted."""
    start = workspace.locate(name)
    if not start.exists():
        raise ToolError(f"{name} does not exist.")
    request = {
        "root": str(workspace.root),
        "start": str(start),
        "glob": glob,
        "pattern": pattern,
        "caches": workspace.environment.caches,
    }
    output, errors = Capture(2_000_000), Capture(2_000)
    ours = workspace.environment.bare().with_variables({"PYTHONPATH": str(_LIBRARIES)})
    code = await ours.run(
        # -P keeps the workspace's own modules from being imported.
        [sys.executable, "-P", "-m", f"{__package__}.scan"],
        input=json.dumps(request).encode(),
        stdout=output.feed,
        stderr=errors.feed,
        timeout=SCAN_SECONDS,
    )
    if code:
        raise ToolError(errors.text().strip())
    lines = workspace.redact(output.text()).split("\n")[:-1]
    shown = _fitting(lines, _MATCH_LIMIT)
    if code is None:
        shown.append(f"[Stopped after {SCAN_SECONDS:g} s. Simplify the pattern or give a path.]")
    elif len(shown) < len(lines):
        shown.append("[There are more. Narrow the path or the glob.]")
    return "\n".join(shown)


def _fitting(lines: list[str], width: int) -> list[str]:
    shown = []
    room = OUTPUT_LIMIT - _NOTE_ROOM
    for line in lines:
        cut = line if len(line) <= width else f"{line[:width]}[... line cut ...]"
        room -= len(cut) + 1
        if room < 0:
            break
        shown.append(cut)
    return shown
