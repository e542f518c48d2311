"""Numbers and strings, in a form that is the same however they were spelled."""

import re
from collections.abc import Iterator
from typing import NamedTuple

NUMBER = r"(?<![\w.$])\d\w*+(?:\.\d\w*+)?+"
_ANY = re.compile(rf"""({NUMBER})|"(?:[^"\\]|\\.)*+"|(?<!\w\w)'(?:[^'\\]|\\.)*+'|`[^`]*+`""")


class Literal(NamedTuple):
    """A number or a string, however it was spelled."""

    text: str
    is_number: bool

    @property
    def is_telling(self) -> bool:
        """Whether not just any code has it, as it has 0, 1, a lone letter or only marks."""
        if self.is_number:
            return self.text not in ("0", "1")
        plain = re.sub(r"\\(?:x\w\w|u\w{4}|.)", "", self.text)
        return len(plain) > 1 and any(character.isalnum() for character in plain)

    @property
    def needle(self) -> str:
        """Text that a file which holds it must have."""
        return max(re.split(r"[\"'\\\n\0]", self.text), key=len)[:80]

    def __str__(self) -> str:
        return self.text if self.is_number else f'"{self.text}"'


def number(spelling: str) -> Literal:
    """Returns the literal for a number, without its base, separators and type."""
    text = spelling[:80].replace("_", "").lower()
    if digits := re.match(r"0x([\da-f]+)", text):
        return Literal(str(int(digits[1], 16)), True)
    text = re.sub(r"(?:[iuf](?:\d+|size)|[ulfdn]+)$", "", text)
    return Literal(text.rstrip("0").rstrip(".") if "." in text else text, True)


def string(spelling: str) -> Literal:
    """Returns the literal for a string, without its prefix and quotes."""
    quoted = re.fullmatch(r"""\w*+#*+("{3}|'{3}|["'`])(.*)\1#*""", spelling, re.DOTALL)
    return Literal(re.sub(r"\\([\"'])", r"\1", quoted[2] if quoted else spelling), False)


def literals_on(line: str, *, in_text: bool = True) -> Iterator[Literal]:
    """Those of one line of any language, or of data. A string that is a number is both, and with
    `in_text` so are the numbers among a string's words."""
    for found in _ANY.finditer(line):
        if found[1]:
            yield number(found[0])
        else:
            yield string(found[0])
            numbers = re.findall(NUMBER, found[0])
            yield from map(number, numbers if in_text or numbers == [found[0][1:-1]] else [])
