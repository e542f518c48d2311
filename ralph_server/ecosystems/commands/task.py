"""A task such as `make test`, as the commands behind it."""

import posixpath
from dataclasses import dataclass


@dataclass(frozen=True)
class TaskRecipe:
    """The commands behind a task, as its file defines them."""

    base: str
    """The folder that the commands run in."""
    commands: list[str]
    file: str
    """The file that defines it."""


def join(base: str, name: str) -> str:
    """Returns the normal form of a path that is given from the folder `base`."""
    return posixpath.normpath(posixpath.join(base, name))
