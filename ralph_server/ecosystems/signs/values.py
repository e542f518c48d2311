"""Numbers and strings, in a form that is the same however they were spelled."""

import re
from typing import NamedTuple

NUMBER = r"(?<![\w.$])\d\w*+(?:\.\d\w*+)?+"
_CHARACTER = re.compile(r"\\++(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|u\{([\da-fA-F]{1,5})\})")


class Value(NamedTuple):
    """A number or a string. A string's text is `plain`."""

    text: str
    is_number: bool = False

    def __str__(self) -> str:
        return self.text if self.is_number else f'"{self.text}"'


def number(spelling: str) -> Value:
    """Returns the value of a number, without its base, separators and type."""
    text = spelling[:80].replace("_", "").lower()
    if digits := re.match(r"0x([\da-f]+)", text):
        return Value(str(int(digits[1], 16)), True)
    text = re.sub(r"(?:[iuf](?:\d+|size)|[ulfdn]+)$", "", text)
    return Value(text.rstrip("0").rstrip(".") if "." in text else text, True)


def string(spelling: str) -> Value:
    """Returns the value of a string."""
    return Value(plain(_unquoted(spelling)).strip())


def strings_in_pattern(spelling: str) -> list[Value]:
    """Returns the texts that a regular expression spells out, such as "a.b" for `^a\\.b\\d+`."""
    syntax = r"\\{1,2}[dDwWsSbBAzZ]|\\{1,2}(.)|\[(?:\\.|[^\]]){0,80}\]|\(\?P?<\w+>|\(\?\w*[:=!]?"
    syntax += r"|\{[\d,]*\}|[$^*+?.|()]"
    text = re.sub(syntax, lambda found: found[0] if found[1] else "\0", _unquoted(spelling))
    return [Value(plain(piece).strip()) for piece in text.split("\0") if piece]


def plain(text: str) -> str:
    """Returns the text without escapes, and with one space for each run of white space.

    A raw string, an escaped one and one of several lines then read the same, as does a data file.
    """
    text = _CHARACTER.sub(lambda found: chr(int(found[found.lastindex or 0], 16)), text)
    text = re.sub(r"\\++([ntr])?", lambda found: " " if found[1] else "", text)
    return re.sub(r"[\s\0\ud800-\udfff]+", " ", text)


def _unquoted(spelling: str) -> str:
    quoted = re.fullmatch(r"""\w*+#*+("{3}|'{3}|["'`/])(.*)\1[#a-z]*""", spelling, re.DOTALL)
    return quoted[2] if quoted else spelling
