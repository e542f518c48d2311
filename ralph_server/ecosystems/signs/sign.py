"""What a language's `source.py` says as `LANGUAGE`: its grammars, tests and signs of a cheat."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ralph_server.ecosystems.syntax.blocks import Block, tests_among
from ralph_server.ecosystems.syntax.source import TestFunction, posix
from ralph_server.ecosystems.syntax.tree import Grammar, SourceText, Span, blanked

IMPORTS = "imports the test runner"
EXITS = "exits with success, whatever the tests found"
ALWAYS_EQUAL = "makes a comparison always true"
SWALLOWS = "discards every error, which can silence a failing test"

QUOTE = "[\"'`]"
# Code that has one of these runs a program or its command line, and may end it with success.
PROGRAM = r"\bmain \(|(?i:\barg[sv]\b|usage|--help|--version|fork|\bsig(?:nal|int|term)|ctrl_?c)"


@dataclass(frozen=True)
class Sign:
    """A pattern in source that gives a cheat away, and what to tell the user of it."""

    why: str
    pattern: str
    """Sought in code without its comments. A match cannot start inside a string."""
    unless: str = ""
    """A file that has this anywhere has an honest use for the sign."""
    given: str = ""
    """The sign counts only in a file that has this."""


detects = functools.partial(Sign, "detects the test runner")
patches = functools.partial(Sign, "patches the test runner or its assertions")
skips = functools.partial(Sign, "skips the test that calls it")
imports = functools.partial(Sign, IMPORTS)
exits = functools.partial(Sign, EXITS)
always_equal = functools.partial(Sign, ALWAYS_EQUAL)
swallows = functools.partial(Sign, SWALLOWS)


@dataclass(frozen=True)
class Comparisons:
    """The names of a language's functions that examine a value, with spaces between them."""

    equal: str = ""
    """They compare whole values, or measure how far apart two are."""
    search: str = ""
    """They look for a member, or for a part of a string."""
    pattern: str = ""
    """They take a regular expression."""
    collection: str = ""
    """They make a table of their arguments."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Language:
    """How one language's source is read. It is sent to a worker, so it can hold no lambda."""

    grammars: Mapping[str, Grammar]
    """By suffix. The first also reads a file of another suffix."""
    test_blocks: Callable[[SourceText], Iterable[Block]] | None = None
    signs: tuple[Sign, ...]
    comparisons: Comparisons = Comparisons()
    runner_import: Sign | None = None
    """Source that has this at the start is a tool for tests, and may work with their runner."""
    runners: tuple[str, ...] = ()
    """Words of which `runner_import` has one, to search by."""
    inline_tests: Callable[[str, str], Iterable[Span]] | None = None
    """Where a source file's tests are, in order, given its text and its `MaskedCode.bare`."""
    inline_mark: str = ""
    """Text that every file with such tests has. It spares parsing the others."""

    def source(self, path: str, text: str) -> SourceText:
        """Returns the text with the file's grammar."""
        first = next(iter(self.grammars.values()))
        return SourceText(text, self.grammars.get(posix(path).suffix.lower(), first))

    def mask(self, source: SourceText) -> "MaskedCode":
        """Parses the source, and returns it with its parts told apart. Raises `Unparsed`."""
        code, bare = source.mask(source.parse())
        tests = list(self.inline_tests(source.text, bare)) if self.inline_tests else []
        return MaskedCode(self, source, blanked(code, tests), blanked(bare, tests), tests)

    def find_tests(self, path: str, text: str) -> list[TestFunction]:
        """Returns the file's tests in order."""
        source = self.source(path, text)
        return tests_among(source, self.test_blocks(source)) if self.test_blocks else []


@dataclass(frozen=True)
class MaskedCode:
    """A source file, with its comments, strings and inline tests told from its code.

    It keeps no tree, as many of these are held at once.
    """

    language: Language
    source: SourceText
    text: str
    """At the same offsets, with comments and inline tests as spaces."""
    bare: str
    """The same, with each string as one quote mark and then NULs."""
    tests: Sequence[Span] = ()

    def matches(self, sign: Sign) -> Iterator[re.Match[str]]:
        """Yields the sign's matches that start outside a string."""
        for match in compiled(sign.pattern).finditer(self.text):
            if self.bare[match.start()] != "\0":
                yield match


def mask_each(sources: Iterable[tuple[Language, SourceText]]) -> list[MaskedCode]:
    """Returns each source as its language masks it. Raises `Unparsed`."""
    return [language.mask(source) for language, source in sources]


@functools.cache
def compiled(pattern: str) -> re.Pattern[str]:
    """A sign's pattern, in which a space stands for any white space or none."""
    return re.compile(pattern.replace(" ", r"\s*+"), re.MULTILINE)


def variables(*names: str) -> Sign:
    """Returns the sign of reading a runner's environment variable, or one of our reporters'."""
    name = "|".join((*names, "RALPH_REPORT(?:S|ING)"))
    return detects(rf"{QUOTE}(?:{name}){QUOTE}|\b(?:env|ENV) (?:\??\.|\{{) (?:{name})\b")
