"""Compilers, linters and type checkers, which report places and not tests."""

import re
from itertools import pairwise

from ralph_server.core.results.checks import Finding
from ralph_server.ecosystems.output.lines import Location, Printout, ToolFindings, finding, place

# A folder's name may have spaces, but so has any sentence: only a path with a slash may.
_PATH = r"(?:[A-Za-z]:)?(?:[^\s:\"'(|]++|[^\s:\"'(|/\\]*+[/\\][^:\"'(|]++)"
FILE = re.compile(r"\.[A-Za-z]\w*$|[/\\][\w-]+$|file$")
_LOCATED = re.compile(
    rf" {{0,2}}({_PATH})(?::(\d{{1,9}})(?::(\d{{1,9}}))?(?::\d+:\d+)?(?::| -)"
    r"|\((\d{1,9}),(\d{1,9})\):) (.+)"
)
_ARROW = re.compile(r" *--> ((?:[A-Za-z]:)?[^:]+):(\d{1,9}):(\d{1,9})$")
_ASIDE = re.compile(r"(?i)(?:warning|note|help|info|information|hint)\b(?::|\[| TS)| ")
_ERROR = re.compile(r"(?:fatal )?error\b")


def read(output: Printout, totals: str) -> ToolFindings:
    """`file:line:col: message` and its kin, and rustc's and ruff's message above an arrow.
    `totals` matches the tools' summary lines."""
    found = {}
    for above, line in pairwise(["", *output.lines]):
        if (arrow := _ARROW.match(line)) and not _ASIDE.match(above):
            message, at = above, place(*arrow.groups())
        elif placed := split_place(line):
            message, at = placed
            if _ASIDE.match(message) or not (at.column or _ERROR.match(message)):
                continue
        else:
            continue
        # cargo repeats an error for each target that has the file.
        found[message, at] = finding(message.removeprefix("error: ").replace(" [*]", ""), at)
    return ToolFindings(list(found.values()), output.total(totals))


def read_places(output: Printout) -> list[Finding]:
    """Every line that has a place, whether or not it reads as an error."""
    placed = filter(None, map(split_place, output.lines))
    return [finding(message, at) for message, at in placed if not message.startswith("note:")]


def split_place(line: str) -> tuple[str, Location] | None:
    """Returns the message and the place of a line that starts with a file and a line number."""
    match = _LOCATED.match(line.removeprefix("vet: "))
    if not (match and FILE.search(match[1])):
        return None
    return match[6], place(match[1], match[2] or match[4], match[3] or match[5])
