"""How a toolchain is told to start a wrapper, and telling its own lines from a test's."""

import os
import re
import sys
from collections.abc import Sequence

# No variable or folder of the project may decide what Python imports.
_OPTIONS = ("-E", "-P", "-Xutf8")
HERE = os.path.dirname(__file__)
NOT_STARTED = "ralph-server could not start this test binary"

ECHOED = "echoed.txt"
"""In the reports' folder: the lines that tests printed and that look like a failed build."""


def words(folder: os.PathLike[str], wrapper: str) -> list[str] | None:
    """Returns the command that starts a wrapper. None if it needs a space, where tools split it."""
    python = _plain(sys.executable, os.path.join(folder, "python"))
    main = _plain(os.path.join(HERE, "__main__.py"), os.path.join(folder, "ecosystems"))
    return [python, *_OPTIONS, main, wrapper] if python and main and os.name == "posix" else None


def _plain(path: str, link: str) -> str | None:
    if not re.search(r"""[\s'"]""", path):
        return path
    # Python finds its virtual environment only if the link is to the whole of it.
    top, *rest = path.rsplit(os.sep, 2)
    linked = os.path.join(link, *rest)
    if os.name != "posix" or re.search(r"""[\s'"]""", linked):
        return None
    if not os.path.islink(link):
        os.symlink(top, link)
    return linked


def without_echoes(lines: Sequence[str], folder: os.PathLike[str]) -> Sequence[str]:
    """Returns the lines that no test printed."""
    path = os.path.join(folder, ECHOED)
    if not lines or not os.path.exists(path):
        return lines
    with open(path, encoding="utf-8", errors="replace") as file:
        echoed = set(file.read().split("\n"))
    return [line for line in lines if line not in echoed]
