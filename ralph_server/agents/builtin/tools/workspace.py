"""The folder that the file tools stay inside."""

import hashlib
import math
import os
import stat
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ralph_server.core.agent.ports import Environment
from ralph_server.host.fs import textfile
from ralph_server.host.fs.files import written_at

FILE_LIMIT = 10_000_000
OUTPUT_LIMIT = 30_000


class ToolError(Exception):
    """Why a tool did nothing, in words for the model."""


@dataclass(frozen=True)
class Workspace:
    """Where the tools work, and what masks the keys in their results."""

    root: Path
    """With symlinks resolved."""
    environment: Environment
    redact: Callable[[str], str]
    seen: dict[str, str] = field(default_factory=dict)
    """By name, a digest of each file's text when the model last read or wrote it."""
    called_at: float = math.inf
    """When the agent's call began."""
    restore: Callable[[str], str] = str
    """Returns a command with the real form of each masked check in it."""

    def locate(self, name: str) -> Path:
        """Return the real path that a name leads to. Raise ToolError if it is off limits."""
        try:
            path = Path(os.path.realpath(self.root / name))
        except ValueError:
            raise ToolError(f"{name!r} is not a valid path.") from None
        if not path.is_relative_to(self.root):
            raise ToolError(f"{name} is outside the workspace. Give a path relative to its root.")
        # macOS and Windows ignore case, and Windows also ignores a trailing dot or space.
        if any(part.lower().rstrip(". ") == ".git" for part in path.relative_to(self.root).parts):
            raise ToolError(f"{name} belongs to git, and the file tools leave .git alone.")
        if (policy := self.environment.policy) and policy.access(path) == "none":
            raise ToolError(f"{name} is hidden by the sandbox.")
        return path

    def name(self, path: Path) -> str:
        """Return a path as the model is shown it."""
        return path.relative_to(self.root).as_posix()

    def read(self, path: Path) -> textfile.Decoded:
        """Return a text file's content, or raise ToolError."""
        name = self.name(path)
        try:
            status = path.stat()
        except FileNotFoundError:
            raise ToolError(f"{name} does not exist. list_files shows what does.") from None
        if stat.S_ISDIR(status.st_mode):
            raise ToolError(f"{name} is a folder. list_files shows what is in it.")
        # Opening a pipe or a device could wait for ever.
        if not stat.S_ISREG(status.st_mode):
            raise ToolError(f"{name} is not a regular file.")
        if status.st_size > FILE_LIMIT:
            raise ToolError(f"{name} is over {FILE_LIMIT:,} bytes, too large for the file tools.")
        try:
            return textfile.decode(path.read_bytes())
        except textfile.NotText:
            raise ToolError(f"{name} is not a text file.") from None

    def note_seen(self, path: Path, text: str) -> None:
        """Remember that the model knows this to be the file's text."""
        self.seen[self.name(path)] = _digest(text)

    def read_unchanged(self, path: Path) -> textfile.Decoded:
        """Return a file's content, or raise ToolError if the model has not seen its last change.

        A command can show the model a file too. So one that the tools have not shown counts as
        read when the call began.
        """
        name, content = self.name(path), self.read(path)
        if name in self.seen:
            is_stale = self.seen[name] != _digest(content.text)
        else:
            is_stale = written_at(path.stat()) > self.called_at
        if is_stale:
            raise ToolError(
                f"Nothing was written: {name} has changed since you last saw it, perhaps by the "
                "user's hand. Read it again with read_file, and keep what is new."
            )
        return content


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
