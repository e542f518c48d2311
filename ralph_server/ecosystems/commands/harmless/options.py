"""The options that a program may be given, and reading its arguments by them.

Any other option is not understood.
"""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from ralph_server.ecosystems.commands.harmless.place import Place

COUNT = r"\+?\d{1,6}"
TEXT = r"[^\n]*"
PATH = "path"
"""In place of a pattern: the value names a file or folder."""

PYTHON = r"python[\d.]*"
NAME = r"\w[\w-]*"


@dataclass(frozen=True)
class KnownOptions:
    """The options that a program may be given."""

    letters: str = ""
    """The short options that take no value and can be written together, as in `-la`."""
    switches: str = ""
    """Patterns for the other options that are one word, with spaces between them."""
    valued: Mapping[str, str] = field(default_factory=dict)
    """Options that always take a value, with spaces between them, and the pattern for it."""


@dataclass
class Arguments:
    """A call's words, sorted into options and operands."""

    options: list[tuple[str, str]] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    """The options' values that name a file or folder."""

    def values(self, *names: str) -> list[str]:
        """Returns these options' values, and an empty one for each use of one that takes none."""
        return [value for name, value in self.options if name in names]


def parse(words: list[str], known: KnownOptions) -> Arguments | None:
    """Returns the words sorted, or None if an option or its value is not among those known."""
    valued = {name: value for names, value in known.valued.items() for name in names.split()}
    found, rest = Arguments(), iter(words)
    for word in rest:
        if not word.startswith("-"):
            found.operands.append(word)
        elif any(re.fullmatch(switch, word, re.ASCII) for switch in known.switches.split()):
            found.options.append((word, ""))
        elif word == "--":
            found.operands += rest
        else:
            name, equals, value = word.partition("=")
            if name not in valued and known.letters:
                tail = word[1:].lstrip(known.letters)
                found.options += [(f"-{letter}", "") for letter in word[1:].removesuffix(tail)]
                if not tail and word != "-":
                    continue
                name, equals, value = f"-{tail[:1]}", tail[1:], tail[1:]
            # Programs differ on whether a value that looks like an option is one, and pytest
            # reads more options from the file that follows an @.
            value = value if equals else next(rest, "-")
            if name not in valued or value.startswith(("-", "@")):
                return None
            if valued[name] == PATH:
                found.paths.append(value)
            elif not re.fullmatch(valued[name], value, re.ASCII):
                return None
            found.options.append((name, value))
    return found


def words_after(words: list[str], calls: Sequence[str]) -> list[str] | None:
    """Returns the words that follow the one of these calls that they start with, or None."""
    named = [*map(posixpath.basename, words[:1]), *words[1:]]
    for call in map(str.split, calls):
        if len(named) >= len(call) and all(map(re.fullmatch, call, named)):
            return words[len(call) :]
    return None


def are_files(operands: list[str], place: Place) -> bool:
    """Whether all are the workspace's files, test ids or parts of names."""
    names = (operand.partition("::")[0] for operand in operands)
    # Some runners expand braces themselves.
    return all(place.holds(name) and "{" not in name for name in names)


@dataclass(frozen=True, kw_only=True)
class Runner(KnownOptions):
    """A test runner, with its ways to choose tests and to say more or less."""

    name: str
    """As its reports give it."""
    calls: tuple[str, ...]
    """How its commands start: a pattern for each word. The first is shown to the agent."""
    takes: Callable[[list[str], Place], bool] = are_files
    """Whether it may be given these operands."""
    named_by: str = ""
    """How a check that uses it starts, if that need not be one of `calls`."""
