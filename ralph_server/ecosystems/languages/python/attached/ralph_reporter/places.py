"""Whose a file is: the project's, a library's, or another checkout's."""

from __future__ import annotations

import os
import sys
from typing import Iterator

from . import variables

_LIBRARIES = ("site-packages", "dist-packages")
_NOT_THE_USERS = tuple(
    os.path.join(os.path.realpath(folder), "")
    for folder in (os.path.dirname(os.__file__), os.path.dirname(__file__))
)


class Places:
    """Tells where files are, as seen from the workdir."""

    def __init__(self, workdir: str) -> None:
        self.root = os.path.realpath(workdir)
        self._prefix = os.path.join(self.root, "")
        self._sources = [
            os.path.join(top, inner) for top in (self.root, os.getcwd()) for inner in ("", "src")
        ]
        self._folders: dict[str, str] = {}

    def real(self, path: str) -> str:
        """Returns the path with only its folder resolved, as installers link single files."""
        folder, name = os.path.split(path)
        if not os.path.isabs(folder):
            folder = os.path.abspath(folder)
        if folder not in self._folders:
            self._folders[folder] = os.path.realpath(folder)
        return os.path.join(self._folders[folder], name)

    def relative(self, path: str) -> str:
        """Returns the path from the workdir, or the absolute one if it is outside."""
        for whole in (os.path.abspath(path), self.real(path)):
            if (whole + os.sep).startswith(self._prefix):
                return whole[len(self._prefix) :].replace(os.sep, "/") or "."
        return os.path.abspath(path)

    def is_inside(self, path: str) -> bool:
        """Whether the file is in the workdir."""
        return self.real(path).startswith(self._prefix)

    def installed(self, path: str) -> tuple[str, str] | None:
        """The site-packages that holds it, and its path in there."""
        real = self.real(path)
        start = len(self.root) if real.startswith(self._prefix) else 0
        for name in _LIBRARIES:
            at = real.find(f"{os.sep}{name}{os.sep}", start)
            if at >= 0:
                end = at + len(name) + 1
                return real[:end], real[end + 1 :]
        return None

    def is_library(self, path: str) -> bool:
        """Whether the file is installed, or is Python's or the reporter's own."""
        return bool(self.installed(path)) or self.real(path).startswith(_NOT_THE_USERS)

    def source_of(self, inner: str) -> str | None:
        """The project's file or folder of which this path in site-packages is a copy."""
        paths = (os.path.join(folder, inner) for folder in self._sources)
        return next((path for path in paths if os.path.exists(path)), None)

    def users(self, path: str) -> str | None:
        """The user's file that this code came from, if it came from one."""
        installed = self.installed(path)
        if installed:
            return self.source_of(installed[1])
        return path if not self.is_library(path) and os.path.isfile(path) else None


def loaded_modules() -> Iterator[tuple[str, str]]:
    """Each with its file. No lazy module is woken."""
    for name, module in list(sys.modules.items()):
        try:
            file = object.__getattribute__(module, "__dict__").get("__file__")
        except AttributeError:
            continue
        if isinstance(file, str) and not file.startswith(variables.SITE_FOR_NOTHING):
            yield name, file
