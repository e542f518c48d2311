"""What the finders of tests in source code share."""

from dataclasses import dataclass
from pathlib import PurePosixPath


@dataclass(frozen=True)
class TestFunction:
    __test__ = False

    name: str
    """The function's name, or the test's title as written, with any placeholders."""
    line: int
    """From 1."""
    end_line: int
    scope: tuple[str, ...] = ()
    """The classes, describe blocks or inline modules around it, outermost first."""


def same_file(printed: str, path: str) -> bool:
    """A tool prints a path from the root, or from whichever folder it ran in."""
    one, other = ([part for part in posix(p).parts if part != ".."] for p in (printed, path))
    shared = min(len(one), len(other))
    return shared > 0 and one[-shared:] == other[-shared:]


def posix(path: str) -> PurePosixPath:
    return PurePosixPath(path.replace("\\", "/"))
