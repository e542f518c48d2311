"""Just enough of a language with C's brackets to tell where a bracket closes."""

import re
from bisect import bisect_right

COMMENTS = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
STRING = r'"(?:[^"\\\n]|\\.)*+"'
CHARACTER = r"'(?:[^'\\\n]|\\.[^'\n]{0,10})'"


class Outline:
    def __init__(self, text: str, literals: str) -> None:
        """`literals` is the language's pattern for comments and strings."""
        self.text = text
        self.code = re.sub(literals, _blanked, text, flags=re.DOTALL)
        """The text at the same offsets, with comments as spaces and strings as quote marks."""
        self._starts = [0, *(end.end() for end in re.finditer("\n", text))]
        self._closers: dict[int, int] = {}
        opened: list[int] = []
        for bracket in re.finditer(r"[(){}]", self.code):
            if bracket[0] in "({":
                opened.append(bracket.start())
            elif opened:
                self._closers[opened.pop()] = bracket.start()

    def closer(self, opener: int) -> int:
        """Where the bracket at this offset closes; the end of the text if it never does."""
        return self._closers.get(opener, len(self.text) - 1)

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)


def _blanked(literal: re.Match[str]) -> str:
    return (" " if literal[0].startswith(("//", "/*", "\\")) else '"') * len(literal[0])
