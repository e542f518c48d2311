"""Whose a file is: the project's, another checkout's, or a library's as it was installed."""

from __future__ import annotations

import functools
import json
import os
import sys
from typing import Any, Iterator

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
        self._real_folder = functools.lru_cache(None)(os.path.realpath)

    def real(self, path: str) -> str:
        """Returns the path with only its folder resolved, as installers link single files."""
        folder, name = os.path.split(path)
        if not os.path.isabs(folder):
            folder = os.path.abspath(folder)
        return os.path.join(self._real_folder(folder), name)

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


def is_as_installed(places: Places, file: str) -> bool:
    """An installer put it there as it is, from a registry or from the project itself."""
    import base64
    import csv
    import hashlib

    installed = places.installed(file)
    if not installed:
        return False
    site, inner = installed
    with open(file, "rb") as opened:
        digest = base64.urlsafe_b64encode(hashlib.sha256(opened.read()).digest())
    wanted = [inner.replace(os.sep, "/"), "sha256=" + digest.decode().rstrip("=")]
    top = inner.split(os.sep)[0]
    # The distribution is usually named like its package, so few records are read.
    likely = top.strip("_")[:5].lower()
    for info in sorted(_distributions(site), key=lambda i: likely not in i[len(site) :].lower()):
        lines = [line for line in _text(info, "RECORD").splitlines() if wanted[1] in line]
        installer = lines and _text(info, "INSTALLER").strip()
        if installer and any(row[:2] == wanted for row in csv.reader(lines)):
            source = _local_source(info)
            # conda's packages name the folder in which they were built.
            if installer == "conda" or source in (None, places.root) or places.source_of(top):
                return True
    return False


def has_a_copy_of_the_project(places: Places) -> bool:
    """As under tox, where the tests see a change only once the project is installed again."""
    sites = [path for path in sys.path if path.endswith("-packages") and os.path.isdir(path)]
    for info in (info for site in sites for info in _distributions(site)):
        source = _local_source(info)
        is_copy = source and not _origin(info).get("dir_info", {}).get("editable")
        if is_copy and places.is_inside(f"{source}{os.sep}"):
            return True
    return False


def _distributions(site: str) -> list[str]:
    return [os.path.join(site, name) for name in os.listdir(site) if name.endswith(".dist-info")]


def _local_source(info: str) -> str | None:
    url = _origin(info).get("url", "")
    if not url.startswith("file:"):
        return None
    from urllib.parse import unquote, urlsplit

    path = unquote(urlsplit(url).path)
    return os.path.realpath(path.lstrip("/") if os.name == "nt" else path)


def _origin(info: str) -> Any:
    return json.loads(_text(info, "direct_url.json") or "{}")


def _text(info: str, name: str) -> str:
    try:
        with open(os.path.join(info, name), encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
