"""A source file, with its comments, strings and inline tests told from its code."""

import functools
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from ralph_server.ecosystems import table
from ralph_server.ecosystems.signs.language import Language, Sign, Span, compiled
from ralph_server.ecosystems.syntax.source import posix


def language_of(path: str) -> Language | None:
    return _by_suffix().get(posix(path).suffix.lower())


@functools.cache
def _by_suffix() -> dict[str, Language]:
    languages = [row.source.signs() for row in table.ECOSYSTEMS if row.source.signs]
    return {suffix: language for language in languages for suffix in language.suffixes}


class Code:
    def __init__(self, text: str, language: Language) -> None:
        self.language = language
        self.whole = text
        comments: list[Span] = []
        strings: list[Span] = []
        pattern = f"(?P<comment>{language.comments})|{language.strings}"
        for found in re.finditer(pattern, text, re.DOTALL | re.MULTILINE):
            (comments if found["comment"] else strings).append(found.span())
        code = blanked(text, comments)
        bare = _replaced(code, ((a, b, '"'.ljust(b - a, "\0")) for a, b in strings))
        self.tests = list(language.inline_tests(text, bare)) if language.inline_tests else []
        self.text = blanked(code, self.tests)
        """At the same offsets, with comments and inline tests as spaces."""
        self.bare = blanked(bare, self.tests)
        """The same, with each string as one quote mark and then NULs."""

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    @functools.cached_property
    def _starts(self) -> list[int]:
        return [0, *(end.end() for end in re.finditer("\n", self.whole))]

    def showing(self, sign: Sign) -> Iterator[re.Match[str]]:
        for found in compiled(sign.pattern).finditer(self.text):
            if self.bare[found.start()] != "\0":
                yield found


def blanked(text: str, spans: Iterable[Span]) -> str:
    def spaces(part: str) -> str:
        return "\n".join(" " * len(line) for line in part.split("\n"))

    return _replaced(text, ((start, end, spaces(text[start:end])) for start, end in spans))


def _replaced(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    parts, at = [], 0
    for start, end, new in edits:
        parts += [text[at:start], new]
        at = end
    return "".join([*parts, text[at:]])
