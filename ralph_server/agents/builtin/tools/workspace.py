"""The folder that the file tools stay inside."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

from ralph_server.core.agent.ports import Environment
from ralph_server.host.fs import textfile
from ralph_server.host.secrets import Redactor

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
    redact: Redactor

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
