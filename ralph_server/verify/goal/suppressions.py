"""Finding the comments and attributes that newly silence a linter, a type checker or coverage."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ralph_server.core.base.text import one_line
from ralph_server.core.results.changes import LINK, Change
from ralph_server.core.results.proof import Flag
from ralph_server.ecosystems import table
from ralph_server.ecosystems.syntax.blocks import without_strings
from ralph_server.ecosystems.syntax.tree import Unparsed
from ralph_server.host.processes.isolation import Crashed, isolated
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.threads import computed

_MARKER_CHARS = 120
_LINE_CHARS = 500


class _Marker(NamedTuple):
    path: str
    line: int
    text: str
    subject: str
    """The code that it is about, without white space: its own line's, or else the next line's."""

    @property
    def key(self) -> str:
        """Its text in any spacing."""
        return "".join(self.text.split())


async def new_suppressions(store: SnapshotStore, changes: Sequence[Change]) -> list[Flag]:
    """Returns the suppressions that the changes add, each with its text as `why`.

    One that moved, also to another file, or whose line was edited, is not new.
    """
    changes = [change for change in changes if _pattern(change.path)]
    sides = [
        {c.path: entry.blob for c, entry in entries if entry and entry.mode != LINK}
        for entries in ([(c, c.before) for c in changes], [(c, c.after) for c in changes])
    ]
    try:
        contents = await store.read({blob for side in sides for blob in side.values()})
    except SnapshotError:  # A file whose starting content is not stored counts as new.
        lost = await store.missing(sides[0].values())
        sides[0] = {path: blob for path, blob in sides[0].items() if blob not in lost}
        contents = await store.read({blob for side in sides for blob in side.values()})
    before, after = ({path: contents[blob] for path, blob in side.items()} for side in sides)
    return await computed(_new_among, before, after)


def _new_among(before: Mapping[str, bytes], after: Mapping[str, bytes]) -> list[Flag]:
    # A file whose markers are as they were is not parsed.
    touched = [
        path
        for path in sorted({*before, *after})
        if _tally(path, before.get(path, b"")) != _tally(path, after.get(path, b""))
    ]
    old, new = (
        [marker for path in touched if path in side for marker in _markers(path, side[path])]
        for side in (before, after)
    )
    # The same marker on the same code, here or anywhere; then on a line of this file that changed.
    for fields in (("path", "key", "subject"), ("key", "subject"), ("path", "key")):
        old, new = _without(old, new, fields), _without(new, old, fields)
    return [Flag(path=m.path, line=m.line, why=one_line(m.text, _MARKER_CHARS)) for m in new]


def _without(
    markers: Iterable[_Marker], others: Iterable[_Marker], fields: Sequence[str]
) -> list[_Marker]:
    """Returns the markers that are left when each of the others takes one with the same fields."""
    counts = Counter(tuple(getattr(other, name) for name in fields) for other in others)
    left = []
    for marker in markers:
        values = tuple(getattr(marker, name) for name in fields)
        counts[values] -= 1
        if counts[values] < 0:
            left.append(marker)
    return left


def _pattern(path: str) -> str:
    row = table.row_of(path)
    return "|".join(row.source.suppressions) if row else ""


def _text(content: bytes) -> str:
    return re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", "replace"))


def _tally(path: str, content: bytes) -> Counter[str]:
    text = _text(content)
    return Counter(
        _line_around(text, match.start()).strip() for match in re.finditer(_pattern(path), text)
    )


def _line_around(text: str, offset: int) -> str:
    before = text[max(0, offset - _LINE_CHARS) : offset].rpartition("\n")[2]
    return before + text[offset : offset + _LINE_CHARS].partition("\n")[0]


def _markers(path: str, content: bytes) -> Iterator[_Marker]:
    text = _text(content)
    matches = list(re.finditer(_pattern(path), text))
    strings = _strings_blanked(path, text) if matches else text
    line, counted = 1, 0
    for match in matches:
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        if strings[match.start()] != "\0":
            subject = _line_around(text, match.start()).partition(match[0].partition("\n")[0])[0]
            if not subject.strip(" \t/*#{"):
                following = text[match.end() : match.end() + _LINE_CHARS].partition("\n")[2]
                subject = following.lstrip().partition("\n")[0]
            yield _Marker(path, line, match[0].strip(), "".join(subject.split()))


def _strings_blanked(path: str, text: str) -> str:
    """Returns the text with NULs for its strings. One that cannot be parsed has no strings."""
    row = table.row_of(path)
    if not (row and row.source.signs):
        return text
    try:
        return isolated(without_strings, row.source.signs().source(path, text))
    except (Unparsed, Crashed):
        return text
