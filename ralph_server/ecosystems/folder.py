"""A look into a project's folder, in which whatever cannot be read is simply absent."""

import json
import os
import posixpath
import re
import shlex
import tomllib
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from ralph_server.core.base.errors import Refusal
from ralph_server.host.taskfiles.file_text import read_bytes, read_text

_MAX_NAMES = 2000
_HEAD_BYTES = 64 * 1024


@dataclass(frozen=True)
class Folder:
    """A folder of the project."""

    path: Path

    def __truediv__(self, name: str | PurePosixPath) -> "Folder":
        return Folder(self.path / name)

    def has(self, *names: str) -> bool:
        """Whether any of them exists."""
        return any(os.path.exists(self.path / name) for name in names)

    def names(self) -> list[str]:
        """Returns the names of its first 2,000 entries, sorted."""
        try:
            with os.scandir(self.path) as entries:
                return sorted(entry.name for entry in islice(entries, _MAX_NAMES))
        except (OSError, ValueError):
            return []

    def text(self, name: str | PurePosixPath) -> str:
        """Returns the text of one of its files."""
        try:
            return read_text(self.path / name)
        except Refusal:
            return ""

    def head(self, name: str | PurePosixPath) -> str:
        """Enough of a source file to tell its style."""
        try:
            return read_bytes(self.path / name)[:_HEAD_BYTES].decode("utf-8-sig", "replace")
        except Refusal:
            return ""

    def table(self, name: str, *keys: str) -> dict[str, Any]:
        """The table that `keys` lead to in a TOML or JSON file."""
        try:
            value = (tomllib.loads if name.endswith(".toml") else json.loads)(self.text(name))
        except (ValueError, RecursionError):
            return {}
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, dict) else {}

    def nearest(self, file: PurePosixPath, *markers: str) -> PurePosixPath:
        """The closest folder above `file` that has one of the markers, or else this one."""
        return next((up for up in file.parents if (self / up).has(*markers)), PurePosixPath())


def join(base: str, name: str) -> str:
    """Returns the normal form of a path that is given from the folder `base`."""
    return posixpath.normpath(posixpath.join(base, name))


def quoted(word: object) -> str:
    """One argument for the shell that runs checks."""
    text = str(word)
    if os.name != "nt":
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w./:=-]+", text) else '"' + text.replace('"', '""') + '"'


def as_argument(path: PurePosixPath) -> str:
    """A path that no program takes for an option or a response file."""
    return f"./{path}" if str(path).startswith(("-", "@")) else str(path)


def inside(folder: PurePosixPath, command: str) -> str:
    """Returns the command as it is run in this folder, from the project's top."""
    return f"cd {quoted(as_argument(folder))} && {command}" if folder.parts else command
