"""What a language's `harmless.py` says about each of its test runners."""

from collections.abc import Callable
from dataclasses import dataclass

from ralph_server.ecosystems.commands.harmless.options import KnownOptions
from ralph_server.ecosystems.commands.harmless.place import Place

PYTHON = r"python[\d.]*"
NAME = r"\w[\w-]*"


def are_files(operands: list[str], place: Place) -> bool:
    """Whether all are the workspace's files, test ids or parts of names."""
    names = (operand.partition("::")[0] for operand in operands)
    # Some runners expand braces themselves.
    return all(place.holds(name) and "{" not in name for name in names)


@dataclass(frozen=True)
class Runner:
    """A test runner, with its ways to choose tests and to say more or less."""

    name: str
    """As its reports give it."""
    calls: tuple[str, ...]
    """How its commands start: a pattern for each word. The first is shown to the agent."""
    options: KnownOptions
    takes: Callable[[list[str], Place], bool] = are_files
    """Whether it may be given these operands."""
    named_by: str = ""
    """How a check that uses it starts, if that need not be one of `calls`."""
