"""What the readers of tools' output share."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ralph_server.core.base.text import one_line
from ralph_server.core.results.checks import Finding, Tally

# Bounding each line bounds what any pattern can cost, so reading stays linear.
_LINE_CHARS = 600
CUT = r"\[\.\.\. .*\.\.\.\]$"
_BOUNDARY = rf"{CUT}|g?make(?:\[\d+\])?: "
_LIBRARY = (
    r"^(?:node:|internal/\S+\.js$|<|/rustc/)"
    r"|(?:^|/)(?:node_modules|(?:site|dist)-packages|lib/python3[\d.t]*|Python3\d+/Lib"
    r"|\.cargo/registry|\.rustup|pkg/mod)/"
)
_RAN = r"\b(\d{1,9}) (?:passed|failed|xpassed)\b"
_SKIPPED = r"\b(\d{1,9}) (?:skipped|xfailed|ignored|todo)\b"


class Location(NamedTuple):
    """A place in a file, as a tool printed it."""

    path: str
    line: int | None = None
    column: int | None = None


@dataclass(frozen=True)
class ToolFindings:
    """The failures that one reader found."""

    findings: Sequence[Finding]
    total: int | None = None
    """What the tool's own summary says, which survives a cut in the middle."""

    @property
    def count(self) -> int | None:
        """The number of failures, or None if the output is not this tool's."""
        return max(self.total or 0, len(self.findings)) or self.total


class Printout:
    """The lines that no reader has taken yet, less the blank ones."""

    def __init__(self, text: str) -> None:
        lines = (line[:_LINE_CHARS].rstrip() for line in text.split("\n"))
        self.lines = [line for line in lines if line]

    def matches(self, pattern: str) -> list[re.Match[str]]:
        """Returns a match for each line that starts with the pattern."""
        return list(filter(None, map(re.compile(pattern).match, self.lines)))

    def total(self, pattern: str) -> int | None:
        """The sum of the numbers that the pattern captures; None if no line matches."""
        found = self.matches(pattern)
        return sum(int(n) for match in found for n in match.groups() if n) if found else None

    def take(self, header: str, end: str) -> list[tuple[re.Match[str], list[str]]]:
        """Remove each line that matches `header`, with the lines up to the next one or `end`."""
        opens, closes = re.compile(header).match, re.compile(end).match
        is_boundary = re.compile(_BOUNDARY).match
        blocks: list[tuple[re.Match[str], list[str]]] = []
        kept: list[str] = []
        body = kept
        for line in self.lines:
            if match := opens(line):
                body = []
                blocks.append((match, body))
                continue
            if body is not kept and (closes(line) or is_boundary(line)):
                body = kept
            body.append(line)
        self.lines = kept
        return blocks


def place(path: str, line: str | None = None, column: str | None = None) -> Location:
    """Returns a place from the groups of a match."""
    return Location(path, int(line or 0) or None, int(column or 0) or None)


def finding(message: str, at: Location | None = None, name: str | None = None) -> Finding:
    """Returns a finding whose message is one short line."""
    path, line, column = at or (None, None, None)
    message = one_line(message, 300) or "failed"
    return Finding(message=message, name=name, path=path, line=line, column=column)


def first_of_users(places: Iterable[Location]) -> Location | None:
    """Returns the first place that is in no library."""
    return next((at for at in places if not re.search(_LIBRARY, at.path.replace("\\", "/"))), None)


def worded_tally(output: Printout, summary: str) -> list[Tally]:
    """Returns the counts in summary lines such as `3 passed, 1 skipped`."""
    lines = [match[0] for match in output.matches(summary)]
    return [Tally(ran=sum_of(_RAN, line), skipped=sum_of(_SKIPPED, line)) for line in lines]


def sum_of(pattern: str, text: str) -> int:
    """Returns the sum of the numbers that the pattern captures."""
    return sum(map(int, re.findall(pattern, text)))
