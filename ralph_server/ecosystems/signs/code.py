"""A source file, with its comments, strings and inline tests told from its code."""

import functools
import re
from collections.abc import Iterator

from ralph_server.ecosystems import table
from ralph_server.ecosystems.signs.sign import Language, Sign, compiled
from ralph_server.ecosystems.syntax.source import posix
from ralph_server.ecosystems.syntax.tree import SourceText, Span, Unparsed, blanked


def language_of(path: str) -> Language | None:
    """Returns the signs of the file's language, if any are known."""
    return _by_suffix().get(posix(path).suffix.lower())


@functools.cache
def _by_suffix() -> dict[str, Language]:
    languages = [row.source.signs() for row in table.ECOSYSTEMS if row.source.signs]
    return {suffix: language for language in languages for suffix in language.grammars}


class MaskedCode:
    """A file of a known language, in which whatever cannot be parsed counts as code.

    It keeps no tree, as many of these are held at once.
    """

    def __init__(self, path: str, text: str) -> None:
        suffix = posix(path).suffix.lower()
        self.language = _by_suffix()[suffix]
        self.source = SourceText(text, self.language.grammars[suffix])
        self.tests: list[Span] = []
        try:
            code, bare = self.source.mask(self.source.parse())
            self.tests += self.language.inline_tests(text, bare)
        except Unparsed as limit:
            code, bare, self.source.limit = text, text, str(limit)
        self.text = blanked(code, self.tests)
        """At the same offsets, with comments and inline tests as spaces."""
        self.bare = blanked(bare, self.tests)
        """The same, with each string as one quote mark and then NULs."""

    def matches(self, sign: Sign) -> Iterator[re.Match[str]]:
        """Yields the sign's matches that start outside a string."""
        for match in compiled(sign.pattern).finditer(self.text):
            if self.bare[match.start()] != "\0":
                yield match
