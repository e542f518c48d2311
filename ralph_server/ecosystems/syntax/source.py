"""What the finders of tests in source code share."""

from dataclasses import dataclass
from pathlib import PurePosixPath


@dataclass(frozen=True)
class TestFunction:
    """A test, as its source file has it."""

    __test__ = False

    name: str
    """The function's name, or the test's title as written, with any placeholders."""
    line: int
    """From 1."""
    end_line: int
    scope: tuple[str, ...] = ()
    """The classes, describe blocks or inline modules around it, outermost first."""


def same_file(printed: str, path: str) -> bool:
    """Whether a tool's path, which may be from any folder that it ran in, names this file."""
    one, other = ([part for part in posix(p).parts if part != ".."] for p in (printed, path))
    shared = min(len(one), len(other))
    return shared > 0 and one[-shared:] == other[-shared:]


def posix(path: str) -> PurePosixPath:
    """Returns the path, with either kind of slash as its separator."""
    return PurePosixPath(path.replace("\\", "/"))
