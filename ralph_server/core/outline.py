"""Just enough of JavaScript, Go and Rust to tell where a bracket closes."""

import re
from bisect import bisect_right

_COMMENTS = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_CHARACTER = r"'(?:[^'\\\n]|\\.[^'\n]{0,10})'"
# A slash starts a regular expression where a value is due, and divides anywhere else.
_REGEX = (
    r"(?:(?<=[(,=:!&|?\[])|(?<=[(,=:!&|?>] )|(?<=return )|(?<=  )|(?<=\t))"
    r"/(?![\s>])(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.){0,80}+\]){1,200}+/"
)
JAVASCRIPT = rf"{_COMMENTS}|{_STRING}|(?<!\w)'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`?|{_REGEX}|\\."
GO = rf"{_COMMENTS}|{_STRING}|{_CHARACTER}|`[^`]*`?|\\."
RUST = rf'{_COMMENTS}|\b[bc]?r(#{{0,9}})".*?(?:"\1|\Z)|"(?:[^"\\]|\\.)*+"?|{_CHARACTER}'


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
