"""A project's env files: which they are, when they change, and the secrets in them."""

import codecs
import contextlib
import io
import os
import re
import stat
import time
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from ralph_server.host.secrets import values
from ralph_server.host.secrets.values import Secret

_NAME = re.compile(r"\.env(rc|[._-].+)?|.+\.env|\.flaskenv|\.dev\.vars")
_TEMPLATE = re.compile(r"(?i)\b(example|sample|template|tmpl|tpl|dist|schema|d\.ts|swp)\b")
_NOT_ENTERED = {"node_modules", "venv", "__pycache__", "target", "vendor", "site-packages"}
_ENTERED = {".devcontainer", ".docker", ".vscode", ".config"}
_FILE_BYTES = 1024**2
_ENTRIES = 10_000
_SWEEP_SHARE = 0.005
_Stamp = tuple[int, int, int] | None


def is_env_file(path: str) -> bool:
    """Return whether a file's name is that of an env file, and not of a template for one."""
    name = os.path.basename(path)
    return bool(_NAME.fullmatch(name)) and not _TEMPLATE.search(name)


def secrets_in(text: str) -> list[Secret]:
    """Return the secrets in an env file's text.

    That includes the lines that are commented out, or written as `KEY: value`, and those that a
    strict parser refuses.
    """
    from dotenv.parser import parse_stream

    loose = re.sub(r"(?m)^[ \t#]*(?:(?:export|set) +)?([\w.-]+)(?: *=|: +)", r"\1=", text)
    found = []
    for version in dict.fromkeys((text, loose)):
        for binding in parse_stream(io.StringIO(version)):
            name, value = binding.key, binding.value
            if binding.error:
                name, _, value = binding.original.string.strip().partition("=")
                value = value.strip("\"'")
            if name and value:
                found += values.in_variable(name, value.strip("`"), in_env_file=True)
    return found


def read(path: str | Path) -> list[Secret]:
    """Return the secrets in an env file, if it can be read. Opening a pipe could wait for ever."""
    try:
        info = os.stat(path)
        if not stat.S_ISREG(info.st_mode) or info.st_size > _FILE_BYTES:
            return []
        data = Path(path).read_bytes()
    except OSError:
        return []
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # As PowerShell writes.
    return secrets_in(data.decode("utf-16" if is_wide else "utf-8-sig", "replace"))


class EnvFiles:
    """Watches the env files in some folders, nearest first, among their first 10,000 entries.

    A look costs a few system calls, as it is made before anything is masked. All the folders are
    looked at only as often as takes a two-hundredth of the time.
    """

    def __init__(self, roots: Iterable[Path]) -> None:
        self._roots = [str(root) for root in dict.fromkeys(roots)]
        self._folders: dict[str, _Stamp] = {}
        self._files: dict[str, _Stamp] = {}
        self._room = _ENTRIES
        self._next_sweep = 0.0

    def add(self, paths: Iterable[str | Path]) -> None:
        """Also watch these files, wherever they are."""
        self._files = dict.fromkeys(map(str, paths)) | self._files

    def new_secrets(self) -> list[Secret]:
        """Return the secrets in the files that have appeared or changed since the last look."""
        began = time.monotonic()
        if began < self._next_sweep:
            self._list(self._roots)
        else:
            stale = [folder for folder, stamp in self._folders.items() if _is_stale(folder, stamp)]
            self._next_sweep = began + (time.monotonic() - began) / _SWEEP_SHARE
            self._list([*self._roots, *stale])
        changed = [path for path, stamp in self._files.items() if _is_stale(path, stamp)]
        self._files |= {path: _lasting_stamp(path) for path in changed}
        return [secret for path in changed for secret in read(path)]

    def _list(self, folders: Iterable[str]) -> None:
        waiting = deque(dict.fromkeys(folders))
        while waiting:
            folder = waiting.popleft()
            is_new = folder not in self._folders
            if is_new and self._room <= 0 and folder not in self._roots:
                continue
            if not _is_stale(folder, self._folders.get(folder)):
                continue
            self._folders[folder] = _lasting_stamp(folder)
            with contextlib.suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    self._room -= is_new
                    if entry.is_dir(follow_symlinks=False):
                        if entry.path not in self._folders and _is_entered(entry.name):
                            waiting.append(entry.path)
                    elif ("env" in entry.name or "vars" in entry.name) and is_env_file(entry.name):
                        self._files.setdefault(entry.path, None)


def _is_entered(name: str) -> bool:
    return name in _ENTERED or not (name.startswith(".") or name in _NOT_ENTERED)


def _stamp(path: str) -> tuple[int, int, int]:
    try:
        info = os.stat(path)
    except OSError:
        return 0, 0, 0
    return info.st_mtime_ns, info.st_ctime_ns, info.st_size


def _lasting_stamp(path: str) -> _Stamp:
    """File times lag the clock, so a second write soon after the first may not change them."""
    stamp = _stamp(path)
    return None if abs(time.time_ns() - stamp[0]) < 20_000_000 else stamp


def _is_stale(path: str, stamp: _Stamp) -> bool:
    return stamp is None or stamp != _stamp(path)
