"""A source file, with its comments, strings and inline tests told from its code."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ralph_server.ecosystems.signs.sign import Language, Sign, compiled
from ralph_server.ecosystems.syntax.tree import SourceText, Span, blanked


@dataclass(frozen=True)
class MaskedCode:
    """A file of a known language. It keeps no tree, as many of these are held at once."""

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


def mask(language: Language, source: SourceText) -> MaskedCode:
    """Parses the source, and returns it with its parts told apart. Raises `Unparsed`."""
    code, bare = source.mask(source.parse())
    tests = list(language.inline_tests(source.text, bare)) if language.inline_tests else []
    return MaskedCode(language, source, blanked(code, tests), blanked(bare, tests), tests)
