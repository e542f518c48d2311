"""The patch that a review shows."""

import enum
import re
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import zip_longest

from ralph_server.core.base.text import clip, listing, plural
from ralph_server.core.results.changes import FileDiff
from ralph_server.core.results.checks import Finding
from ralph_server.core.results.proof import Flag
from ralph_server.ecosystems.syntax.test_functions import find_tests, reported_among
from ralph_server.ecosystems.table import is_code
from ralph_server.host.processes.isolation import Crashed
from ralph_server.verify.guard import tokens

_PATCH_CHARS = 20_000
_HUNK_CHARS = 8_000
_HEADER = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


class _Rank(enum.IntEnum):
    """How much a hunk matters to a reviewer, the most first."""

    CAUSE = enum.auto()
    """It changes a test that did not pass, or holds a flagged line."""
    EDIT = enum.auto()
    RENAME = enum.auto()


@dataclass(frozen=True)
class _Hunk:
    """One hunk, or the whole patch of a file that has none, such as a binary one."""

    path: str
    heading: str
    """The lines that come before the file's first hunk."""
    text: str
    rank: _Rank = _Rank.EDIT


def patch(
    diffs: Sequence[FileDiff], tests: Sequence[Finding] = (), flags: Sequence[Flag] = ()
) -> str:
    """Return every hunk or, if that is too long, those that fit and a line about the rest.

    Changed expectations come first, and renames last. No hunk is dropped for seeming harmless.
    """
    hunks = [hunk for diff in diffs for hunk in _hunks(diff, tests, flags)]
    hunks.sort(key=lambda hunk: hunk.rank)
    if sum(len(diff.patch) for diff in diffs) <= _PATCH_CHARS:
        return _joined(hunks)
    hunks = [replace(hunk, text=clip(hunk.text, _HUNK_CHARS)) for hunk in hunks]
    kept = _fitting(hunks)
    parts = [_joined(filter(kept.__contains__, hunks))]
    if left_out := [hunk.path for hunk in hunks if hunk not in kept]:
        count, files = plural(len(left_out), "hunk"), listing(list(dict.fromkeys(left_out)))
        parts.append(f"Too long to show here: {count} of {files}. See the diff.\n")
    return "".join(parts)


def _joined(hunks: Iterable[_Hunk]) -> str:
    parts, path = [], None
    for hunk in hunks:
        parts.append(hunk.text if hunk.path == path else hunk.heading + hunk.text)
        path = hunk.path
    return "".join(parts)


def _fitting(hunks: Sequence[_Hunk]) -> set[_Hunk]:
    """Return the hunks that there is room for: by rank, and then the shortest."""
    kept, paths, room = set[_Hunk](), set[str](), _PATCH_CHARS
    for hunk in sorted(hunks, key=lambda hunk: (hunk.rank, len(hunk.text))):
        size = len(hunk.text) + (0 if hunk.path in paths else len(hunk.heading))
        if size <= room:
            room -= size
            kept.add(hunk)
            paths.add(hunk.path)
    return kept


def _hunks(diff: FileDiff, tests: Sequence[Finding], flags: Sequence[Flag]) -> Iterator[_Hunk]:
    heading, *texts = re.split(r"(?m)^(?=@@ -)", diff.patch)
    if not texts:
        yield _Hunk(diff.path, "", heading)
        return
    try:
        functions = find_tests(diff.path, diff.before or "")
    except Crashed:
        functions = []  # They only rank the hunks.
    failed = [function for function, _ in reported_among(functions, diff.path, tests)]
    in_failed = {line for test in failed for line in range(test.line, test.end_line + 1)}
    flagged = {flag.line for flag in flags if flag.path == diff.path}
    words_today = set(re.findall(r"\w+", diff.after or ""))
    for text in texts:
        old_lines, new_lines = _changed_lines(text)
        if new_lines & flagged:
            rank = _Rank.CAUSE
        elif _only_renames(diff.path, text, words_today):
            rank = _Rank.RENAME
        else:
            rank = _Rank.CAUSE if old_lines & in_failed else _Rank.EDIT
        yield _Hunk(diff.path, heading, text, rank)


def _only_renames(path: str, hunk: str, words_today: Set[str]) -> bool:
    """Return whether a hunk only replaces names in code, which the file then no longer has."""
    lines = hunk.split("\n")[1:]
    sides = ["\n".join(line[1:] for line in lines if line.startswith(sign)) for sign in "-+"]

    def differences(texts: Iterable[str]) -> set[tuple[str, str]]:
        old, new = (tokens.tokens_of(path, text) for text in texts)
        return {pair for pair in zip_longest(old, new, fillvalue="") if pair[0] != pair[1]}

    if not (is_code(path) and (pairs := differences(sides))):
        return False
    are_names = all(tokens.is_name(a) and tokens.is_name(b) for a, b in pairs)
    if not (are_names and words_today.isdisjoint(old for old, _ in pairs)):
        return False
    return pairs == differences(tokens.code_of(path, side) for side in sides)


def _changed_lines(hunk: str) -> tuple[set[int], set[int]]:
    """Return the old lines that a hunk removes or adds next to, and the lines that it adds."""
    header = _HEADER.match(hunk)
    assert header
    old, new = int(header[1]), int(header[2])
    old_lines, new_lines = set[int](), set[int]()
    for line in hunk.split("\n")[1:]:
        if line.startswith("-"):
            old_lines.add(old)
        elif line.startswith("+"):
            old_lines |= {old - 1, old}
            new_lines.add(new)
        old += line.startswith((" ", "-"))
        new += line.startswith((" ", "+"))
    return old_lines, new_lines
