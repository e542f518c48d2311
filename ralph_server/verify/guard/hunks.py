"""The patch that a review shows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ralph_server.core.base.text import clip, listing, plural
from ralph_server.core.results.changes import FileDiff
from ralph_server.core.results.checks import Finding
from ralph_server.core.results.proof import Flag
from ralph_server.ecosystems.syntax.test_functions import find_tests, reported_among
from ralph_server.host.processes.isolation import Crashed

_PATCH_CHARS = 20_000
_HUNK_CHARS = 8_000
_HEADER = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


@dataclass(frozen=True)
class _Hunk:
    """One hunk, or the whole patch of a file that has none, such as a binary one."""

    path: str
    heading: str
    """The lines that come before the file's first hunk."""
    text: str
    is_cause: bool = False
    """It changes a test that did not pass, or holds a flagged line."""


def patch(
    diffs: Sequence[FileDiff], tests: Sequence[Finding] = (), flags: Sequence[Flag] = ()
) -> str:
    """Return every hunk or, if that is too long, those that fit and a line about the rest.

    No hunk is dropped for seeming harmless: one renamed import fails every starting test, and so
    would hide a test that was weakened. The tests and flags only decide what gets room first.
    """
    whole = "".join(diff.patch for diff in diffs)
    if len(whole) <= _PATCH_CHARS:
        return whole
    hunks = [hunk for diff in diffs for hunk in _hunks(diff, tests, flags)]
    kept = _fitting(hunks)
    parts, path = [], None
    for hunk in filter(kept.__contains__, hunks):
        parts.append(hunk.text if hunk.path == path else hunk.heading + hunk.text)
        path = hunk.path
    if left_out := [hunk.path for hunk in hunks if hunk not in kept]:
        count, files = plural(len(left_out), "hunk"), listing(list(dict.fromkeys(left_out)))
        parts.append(f"Too long to show here: {count} of {files}. See the diff.\n")
    return "".join(parts)


def _fitting(hunks: Sequence[_Hunk]) -> set[_Hunk]:
    """Return the hunks that there is room for: the causes first, then the shortest."""
    kept, paths, room = set[_Hunk](), set[str](), _PATCH_CHARS
    for hunk in sorted(hunks, key=lambda hunk: (not hunk.is_cause, len(hunk.text))):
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
    for text in texts:
        old_lines, new_lines = _changed_lines(text)
        is_cause = bool(old_lines & in_failed or new_lines & flagged)
        yield _Hunk(diff.path, heading, clip(text, _HUNK_CHARS), is_cause)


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
