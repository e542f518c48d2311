"""The changes that bring back the starting version of a file, or of its tests and settings."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence

from ralph_server.core.results.changes import LINK, Change, Entry
from ralph_server.ecosystems import table
from ralph_server.host.threads import computed
from ralph_server.verify.guard import mixed
from ralph_server.verify.guard.classification import Sorting

_WHERE_SOURCE_IS = table.every(lambda row: row.files.source_settings)
_SCAFFOLDING = table.every(lambda row: row.files.scaffolding)


async def going_back(sorting: Sorting, changes: Sequence[Change]) -> list[Change]:
    """Left out is a file in which nothing that is protected has changed."""
    store, back = sorting.difference.store, []
    for change in changes:
        if _goes_back_whole(sorting, change):
            back.append(change.reversed())
        elif change.after:
            current = sorting.difference.new.get(change.path, b"")
            merged = await computed(_merged, sorting, change.path)
            if merged is None:
                back.append(change.reversed())
            elif merged != current:
                entry = Entry(mode=change.after.mode, blob=await store.write(merged))
                back.append(Change(path=change.path, before=change.after, after=entry))
    return back


def only_says_where_source_is(sorting: Sorting, path: str) -> bool:
    """Whether a settings file has changed in nothing else, and points at no second copy."""
    difference = sorting.difference
    texts = old, new = difference.old_text(path), difference.new_text(path)
    for pattern in _WHERE_SOURCE_IS:
        old, new = re.sub(pattern, "", old), re.sub(pattern, "", new)
    if (old, new) == texts or _has_second_copy(sorting):
        return False
    if (
        mixed.is_mixed(path)
        and mixed.with_starting_tests(path, old.encode(), new.encode()) == new.encode()
    ):
        return True
    return re.sub(r"[\s,]", "", old) == re.sub(r"[\s,]", "", new)


def only_adds_lines(sorting: Sorting, path: str) -> bool:
    difference = sorting.difference
    if path in difference.at_start and path not in difference.old:
        return False
    old, new = (
        text.splitlines() for text in (difference.old_text(path), difference.new_text(path))
    )
    rest = (line.rstrip(", ") for line in new)
    return all(line.rstrip(", ") in rest for line in old)


def _has_second_copy(sorting: Sorting) -> bool:
    changes = sorting.difference.changes
    new = (c.path for c in sorting.changes("source", "inline") if c.before is None)
    names = {posixpath.basename(path) for path in new if table.is_code(path)}
    gone = Counter(posixpath.basename(c.path) for c in changes.values() if c.after is None)
    stayed = (
        path for path in sorting.difference.at_start if path not in changes or changes[path].after
    )
    twins = names & set(map(posixpath.basename, stayed))
    return any(not (gone[name] or name.endswith(_SCAFFOLDING)) for name in twins)


def _goes_back_whole(sorting: Sorting, change: Change) -> bool:
    kind = sorting.kinds[change.path]
    if kind == "inline":
        return False
    linked = any(entry and entry.mode == LINK for entry in (change.before, change.after))
    return linked or kind == "test" or change.after is None or not mixed.is_mixed(change.path)


def _merged(sorting: Sorting, path: str) -> bytes | None:
    """None if the starting version is needed and was not kept."""
    difference = sorting.difference
    current = difference.new.get(path, b"")
    if path in difference.at_start and path not in difference.old:
        holds_tests = sorting.kinds[path] != "inline" or path in sorting.inline
        return None if holds_tests or mixed.inline_tests(path, current) else current
    return mixed.with_starting_tests(path, difference.old.get(path, b""), current)
