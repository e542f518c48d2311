"""Finding, in what a failed command printed, the closed path that it needed."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ralph_server.core.base.policy import Policy
from ralph_server.host.sandbox.user_places import real

# Git renames a draft over a file. If that file is closed, the system calls it busy.
_REFUSED_WRITE = re.compile(r"(?i)read-only file system|\bEROFS\b|resource busy")
_FAILED_ACCESS = re.compile(
    r"(?i)read-only|denied|no such file|not found|not exist|cannot|can't|could not|unable|refused"
)
_PATH = re.compile(
    r"""'([^'\n]*/[^'\n]*)'|"([^"\n]*/[^"\n]*)"|[`‘]([^`’\n]*/[^`’\n]*)[`’]"""
    r"""|(?<![\w.~-])((?:~|\.\.|\.git)?/[^\s'"`‘’:,;()\[\]]+)"""
)
_WARNING = re.compile(r"(?i)\W*(?:\w+:? )?warn(?:ing)?\b")
_STACK_FRAME = re.compile(r"""\s*(?:File ".*", line \d+|at .*:\d+)""")
_LINES_BEFORE = 4
"""Rust and Java programs name the path some lines above the cause."""


def closed_path(policy: Policy, workdir: Path, command: str, output: str) -> Path | None:
    """Return the closed path on which a command failed, if its output shows one.

    A warning is not why it failed, and a stack frame names code, not what that code wrote. A tool
    may name the file from a folder that it has entered. Then the command may name that.
    """
    lines = [
        "" if _WARNING.match(line) or _STACK_FRAME.match(line) else line
        for line in output.splitlines()
    ]
    folders = [path for path in _paths(os.path.expandvars(command), workdir) if os.path.isdir(path)]
    for number, line in enumerate(lines):
        if _REFUSED_WRITE.search(line):
            nearby = "\n".join(reversed(lines[max(number - _LINES_BEFORE, 0) : number + 1]))
            for path in (*_paths(nearby, workdir), *folders):
                if policy.access(path) == "read" and _is_writable_outside(path):
                    return path
        if _FAILED_ACCESS.search(line):
            for path in _paths(line, workdir):
                is_hidden = policy.access(path) == "none" and path not in workdir.parents
                if is_hidden and os.path.lexists(path):
                    return policy.place_of(path)
    return None


def _paths(text: str, workdir: Path) -> Iterator[Path]:
    for match in _PATH.finditer(text):
        name = match[match.lastindex or 0].rstrip(".")
        if "\0" not in name:
            yield real(workdir / os.path.expanduser(name))


def _is_writable_outside(path: Path) -> bool:
    """A program's own file, which a message often names first, is no place that it writes."""
    existing = next(place for place in (path, *path.parents) if os.path.lexists(place))
    is_program = os.path.isfile(path) and os.access(path, os.X_OK)
    return os.access(existing, os.W_OK) and not is_program
