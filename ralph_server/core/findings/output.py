"""What the readers of tools' output share."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ralph_server.core.checks import Finding
from ralph_server.core.text import one_line

# Bounding each line bounds what any pattern can cost, so reading stays linear.
_LINE_CHARS = 600
CUT = re.compile(r"\[\.\.\. .*\.\.\.\]$")
_BOUNDARY = re.compile(rf"{CUT.pattern}|g?make(?:\[\d+\])?: ")
_LIBRARY = re.compile(
    r"^(?:node:|internal/\S+\.js$|<|/rustc/)"
    r"|(?:^|/)(?:node_modules|(?:site|dist)-packages|lib/python3[\d.t]*|Python3\d+/Lib"
    r"|\.cargo/registry|\.rustup|pkg/mod)/"
)
_PYTHON_FRAME = re.compile(r'(?:E )?\s+File "([^"]+)", line (\d{1,9})')
_JS_FRAME = re.compile(r"((?:file://)?(?:[A-Za-z]:)?[^:]++):(\d{1,9}):(\d{1,9})\)?(?: \{)?$")


class Place(NamedTuple):
    path: str
    line: int | None = None
    column: int | None = None


@dataclass(frozen=True)
class Report:
    findings: Sequence[Finding]
    total: int | None = None
    """What the tool's own summary says, which survives a cut in the middle."""

    @property
    def count(self) -> int | None:
        return max(self.total or 0, len(self.findings)) or self.total


class Output:
    """The lines that no reader has taken yet, less the blank ones."""

    def __init__(self, text: str) -> None:
        lines = (line[:_LINE_CHARS].rstrip() for line in text.split("\n"))
        self.lines = [line for line in lines if line]

    def matches(self, pattern: str) -> list[re.Match[str]]:
        return list(filter(None, map(re.compile(pattern).match, self.lines)))

    def total(self, pattern: str) -> int | None:
        """The sum of the numbers that the pattern captures; None if no line matches."""
        found = self.matches(pattern)
        return sum(int(n) for match in found for n in match.groups() if n) if found else None

    def take(self, header: str, end: str) -> list[tuple[re.Match[str], list[str]]]:
        """Remove each line that matches `header`, with the lines up to the next one or `end`."""
        opens, closes = re.compile(header).match, re.compile(end).match
        blocks: list[tuple[re.Match[str], list[str]]] = []
        kept: list[str] = []
        body = kept
        for line in self.lines:
            if match := opens(line):
                body = []
                blocks.append((match, body))
                continue
            if body is not kept and (closes(line) or _BOUNDARY.match(line)):
                body = kept
            body.append(line)
        self.lines = kept
        return blocks


def place(path: str, line: str | None = None, column: str | None = None) -> Place:
    return Place(path, int(line or 0) or None, int(column or 0) or None)


def finding(message: str, at: Place | None = None, name: str | None = None) -> Finding:
    path, line, column = at or (None, None, None)
    message = one_line(message, 300) or "failed"
    return Finding(message=message, name=name, path=path, line=line, column=column)


def first_of_users(places: Iterable[Place]) -> Place | None:
    """The first that is in no library."""
    return next((at for at in places if not _LIBRARY.search(at.path.replace("\\", "/"))), None)


def python_frame(line: str) -> Place | None:
    match = _PYTHON_FRAME.match(line)
    return place(match[1], match[2]) if match else None


def traceback(lines: Sequence[str]) -> tuple[str, Place | None]:
    """The exception that a Python traceback ends in, and the innermost of the user's frames."""
    frames = [(n, at) for n, line in enumerate(lines) if (at := python_frame(line))]
    after = lines[frames[-1][0] + 1 :] if frames else lines
    message = next((line for line in after if not line.startswith(" ")), "")
    return message, first_of_users(at for _, at in reversed(frames))


def js_place(text: str) -> Place | None:
    """The place in `file:1:2` or `function (file:1:2)`."""
    match = _JS_FRAME.match(text.partition(" (")[2] or text.removeprefix("async "))
    return place(match[1].removeprefix("file://"), match[2], match[3]) if match else None


def js_stack(lines: Iterable[str]) -> Place | None:
    frames = (line.lstrip()[3:] for line in lines if line.lstrip().startswith("at "))
    return first_of_users(filter(None, map(js_place, frames)))


def js_message(lines: Sequence[str]) -> str:
    """The first line, with the values that an assertion prints under it."""
    first, *rest = [line.strip() for line in lines[:6]] or [""]
    values = [line for line in rest if line.startswith(("Expected", "Received"))]
    if first.endswith(":") and rest and not rest[0].startswith(("at ", "+ ")):
        values = rest[:1]
    return " ".join([first, *values])
