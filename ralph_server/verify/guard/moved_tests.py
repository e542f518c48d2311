"""A test that moved with its body unchanged is the same test."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from ralph_server.core.results.ledger import function_of
from ralph_server.ecosystems import table
from ralph_server.verify.guard import mixed
from ralph_server.verify.guard.classification import Sorting


@dataclass
class Moves:
    files: set[str] = field(default_factory=set)
    """Test files that are gone from one place and new in another, at both places."""
    names: set[str] = field(default_factory=set)
    """Inline tests that are now in another file."""
    emptied: set[str] = field(default_factory=set)
    """The files that those left, if each of their other starting tests is unchanged too."""
    lost: list[str] = field(default_factory=list)
    """Deleted source files with a test that is nowhere else."""


def moves_in(sorting: Sorting) -> Moves:
    moves, difference = Moves(), sorting.difference
    moves.files = _moved_files(sorting)
    paths = [change.path for change in sorting.changes("inline")]
    now = {
        path: set(mixed.inline_tests(path, difference.new.get(path, b"")).items()) for path in paths
    }
    anywhere = set[tuple[str, str]]().union(*now.values())
    for path in paths:
        then = set(mixed.inline_tests(path, difference.old.get(path, b"")).items())
        left = (then - now[path]) & anywhere
        moves.names |= {function_of(name) for name, _ in left}
        if left and then <= anywhere:
            moves.emptied.add(path)
        elif then and difference.changes[path].after is None:
            moves.lost.append(path)
    return moves


def _moved_files(sorting: Sorting) -> set[str]:
    """Data and helpers move only along with tests. Alone, a file may have been put out of the way
    of a test that looks for such files, and no report would show that."""
    arrived, left = defaultdict(list), defaultdict(list)
    for change in sorting.changes("test"):
        if change.before is None:
            arrived[change.after].append(change.path)
        elif change.after is None:
            left[change.before].append(change.path)
    pairs = [pair for key in left for pair in zip(left[key], arrived[key], strict=False)]
    # Some runners tell no files.
    tests = sorting.reported or {old for old, _ in pairs if table.is_code(old)}
    ways = {_renaming(*pair) for pair in pairs if not tests.isdisjoint(pair)}
    return {path for pair in pairs if _renaming(*pair) in ways for path in pair}


def _renaming(old: str, new: str) -> tuple[str, str]:
    """The parts in which two paths differ."""
    before, after = (re.split(r"[/.]", path) for path in (old, new))
    for end in (-1, 0):
        while before and after and before[end] == after[end]:
            del before[end], after[end]
    return "/".join(before), "/".join(after)
