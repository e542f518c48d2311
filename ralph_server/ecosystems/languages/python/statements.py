"""Where the statements of a Python file begin and end, even if it is half typed.

`ast.parse` needs a hundred times the file's size in memory, and stops every other thread.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_PIECE = re.compile(
    r"""(?P<comment>\#[^\n]*+)
    | '''(?:[^'\\]++|\\.|'(?!''))*+''' | \"\"\"(?:[^"\\]++|\\.|"(?!""))*+\"\"\"
    | '(?:[^'\\\n]++|\\.)*+'? | "(?:[^"\\\n]++|\\.)*+"?
    | (?P<opens>[(\[{]) | (?P<closes>[)\]}]) | (?P<end>\n) | \\.""",
    re.DOTALL | re.VERBOSE,
)
# No bracket can hold a definition, so one that is still open there was never closed.
_DEFINITION = re.compile(r"[ \t]*+(?:async[ \t]++)?(?:def|class)[ \t]")


class Statement(NamedTuple):
    """A logical line. Of a compound statement, that is its header."""

    text: str
    indent: int
    line: int
    end_line: int


def statements(text: str) -> Iterator[Statement]:
    text, start, line, depth = f"{text}\n\n", 0, 1, 0
    for piece in _PIECE.finditer(text):
        kind, end = piece.lastgroup, piece.end()
        if kind == "opens":
            depth += 1
        elif kind == "closes":
            depth -= 1
        elif kind == "end" and (depth <= 0 or end == len(text) or _DEFINITION.match(text, end)):
            whole = text[start:end].lstrip("\f")
            if (code := whole.strip()) and not code.startswith("#"):
                indent = len(whole) - len(whole.lstrip())
                yield Statement(code, indent, line, line + code.count("\n"))
            start, line, depth = end, line + whole.count("\n"), 0
