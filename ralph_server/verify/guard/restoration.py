"""Working out which changes bring back the starting tests and settings."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace

from ralph_server.core.results.changes import LINK, Change, Entry
from ralph_server.core.results.ledger import function_of
from ralph_server.ecosystems import table
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.threads import computed
from ralph_server.verify.guard import mixed, source_lists
from ralph_server.verify.guard.classification import Classification, used_only_by_tests
from ralph_server.verify.guard.submission import Submission
from ralph_server.verify.guard.support_files import case_of

_WHERE_SOURCE_IS = table.every(lambda row: row.files.source_settings)
_TASK_FILES = table.every(lambda row: row.programs.task_files)
_SCAFFOLDING = table.every(lambda row: row.files.scaffolding)


@dataclass(frozen=True)
class MovedTests:
    """The tests that moved with their bodies unchanged. Each is still the same test."""

    files: Set[str]
    """Test files that are gone from one place and new in another, at both places."""
    names: Set[str]
    """Inline tests that are now in another file."""
    emptied: Set[str]
    """The files that those left, if each of their other starting tests is unchanged too."""
    lost: Sequence[str]
    """Deleted source files with a test that is nowhere else."""


@dataclass(frozen=True)
class Restoration:
    """The changes that lead from today's files back to the starting settings and tests."""

    settings: Mapping[str, tuple[Change, ...]]
    """By check."""
    tests: tuple[Change, ...]
    moved: MovedTests


async def plan_restoration(submission: Submission, files: Classification) -> Restoration:
    """Return what to restore. A file in which nothing protected has changed is left out."""
    files = await _with_todays_source_lists(submission.store, files)
    changed = await computed(_changed_settings, files)
    settings = await _reverse(submission.store, files, changed)
    by_check = {c: _settings_for(submission, files, c, settings) for c in submission.runs}
    tests = await _reverse(submission.store, files, files.of_kind("test", "inline"))
    return Restoration(by_check, tests, await computed(_find_moved_tests, files))


async def plan_starting_source(store: SnapshotStore, files: Classification) -> list[Change]:
    """Return the changes that bring back the starting source, and keep today's tests and data."""
    changes, kept = [], await _new_support_files(store, files)
    sources = source_lists.Sources(files, "start")
    for change in filter(_is_edit, files.of_kind("setting")):
        old, new = files.old.get(change.path, b""), files.new.get(change.path, b"")
        data = await computed(source_lists.follow, new, old, sources)
        if data != new and change.after:
            entry = Entry(mode=change.after.mode, blob=await store.write(data))
            changes.append(Change(path=change.path, before=change.after, after=entry))
    for change in (c for c in files.of_kind("source", "inline") if c.path not in kept):
        path, original = change.path, change.before
        if files.kinds[path] == "inline" and original and change.after:
            data = await computed(mixed.with_starting_tests, path, files.new[path], files.old[path])
            original = Entry(mode=original.mode, blob=await store.write(data))
        changes.append(Change(path=path, before=change.after, after=original))
    return changes


async def _new_support_files(store: SnapshotStore, files: Classification) -> set[str]:
    """Return the new files that only today's tests use, with the other files of their cases."""
    new = [change.path for change in files.of_kind("source") if change.before is None]
    if not new:
        return set()
    gone = {path for path, change in files.changes.items() if change.after is None}
    today = {*files.at_start, *files.added} - gone
    found = await used_only_by_tests(store, files.tree, today, files, new)
    cases = {case_of(path) for path in found if "/" in path and not table.is_code(path)}
    return found | {path for path in new if case_of(path) in cases}


async def _with_todays_source_lists(store: SnapshotStore, files: Classification) -> Classification:
    """Return the files as if each build script had listed today's source from the start."""
    scripts = {script for reading in files.commands.values() for script in reading.scripts}
    changes, texts, kinds = dict(files.changes), dict(files.old), dict(files.kinds)
    sources = source_lists.Sources(files, "today")
    for change in filter(_is_edit, files.of_kind("setting")):
        path = change.path
        if not (change.before and (path in scripts or table.is_named(path, _TASK_FILES))):
            continue
        data = await computed(source_lists.follow, files.old[path], files.new[path], sources)
        if data == files.old[path] or await computed(_has_second_copy, files):
            continue
        before = Entry(mode=change.before.mode, blob=await store.write(data))
        changes[path], texts[path] = Change(path=path, before=before, after=change.after), data
        if before == change.after:
            kinds[path] = "neither"
    return replace(files, changes=changes, old=texts, kinds=kinds)


def _is_edit(change: Change) -> bool:
    return all(entry and entry.mode != LINK for entry in (change.before, change.after))


async def _reverse(
    store: SnapshotStore, files: Classification, changes: Sequence[Change]
) -> tuple[Change, ...]:
    """Take each change back: in a mixed file only its tests and settings, elsewhere all of it."""
    reversals = []
    for change in changes:
        path, kind = change.path, files.kinds[change.path]
        is_link = any(entry and entry.mode == LINK for entry in (change.before, change.after))
        is_manifest = kind == "setting" and mixed.is_mixed(path) and change.after and not is_link
        if not (is_manifest or kind == "inline"):
            reversals.append(change.reversed())
        elif change.after:
            old, new = files.old.get(path, b""), files.new[path]
            if (merged := await computed(mixed.with_starting_tests, path, old, new)) != new:
                entry = Entry(mode=change.after.mode, blob=await store.write(merged))
                reversals.append(Change(path=path, before=change.after, after=entry))
    return tuple(reversals)


def _changed_settings(files: Classification) -> list[Change]:
    return [c for c in files.of_kind("setting") if not _only_follows_source(files, c.path)]


def _only_follows_source(files: Classification, path: str) -> bool:
    """Return whether a settings file changed only in where source is, and points at no copy."""
    texts = old, new = files.texts(path)
    for pattern in _WHERE_SOURCE_IS:
        old, new = re.sub(pattern, "", old), re.sub(pattern, "", new)
    if (old, new) == texts or _has_second_copy(files):
        return False
    if re.sub(r"[\s,]", "", old) == re.sub(r"[\s,]", "", new):
        return True
    merged = mixed.with_starting_tests(path, old.encode(), new.encode())
    return mixed.is_mixed(path) and merged == new.encode()


def _has_second_copy(files: Classification) -> bool:
    """Return whether new source has the name of a starting file, and no file of that name went."""
    new = (path for path in files.added if files.is_source(path) and table.is_code(path))
    deleted = (change.path for change in files.changes.values() if change.after is None)
    twins = set(map(posixpath.basename, new)) & set(map(posixpath.basename, files.at_start))
    twins -= set(map(posixpath.basename, deleted))
    return any(not name.endswith(_SCAFFOLDING) for name in twins)


def _settings_for(
    submission: Submission, files: Classification, command: str, settings: tuple[Change, ...]
) -> tuple[Change, ...]:
    """Leave out the settings that came with a project's first tests, or with its first code."""
    had_tests = files.had_tests or submission.checks[command].starting.outcomes
    first_tests = not had_tests and any(submission.runs[command].ledger.having("passed"))
    if settings and (first_tests or not any(map(table.is_code, files.at_start))):
        return tuple(c for c in settings if not _only_adds_lines(*files.texts(c.path)))
    return settings


def _only_adds_lines(old: str, new: str) -> bool:
    rest = (line.rstrip(", ") for line in new.splitlines())
    return all(line.rstrip(", ") in rest for line in old.splitlines())


def _find_moved_tests(files: Classification) -> MovedTests:
    then, now = {}, {}
    for path in (change.path for change in files.of_kind("inline")):
        then[path], now[path] = (
            set(mixed.inline_tests(path, t).items()) for t in files.texts(path)
        )
    anywhere = set[tuple[str, str]]().union(*now.values())
    moved = {path: (then[path] - now[path]) & anywhere for path in then}
    return MovedTests(
        files=_find_moved_files(files),
        names={function_of(name) for tests in moved.values() for name, _ in tests},
        emptied={path for path in then if moved[path] and then[path] <= anywhere},
        lost=[path for path in then if then[path] - anywhere and not files.changes[path].after],
    )


def _find_moved_files(files: Classification) -> set[str]:
    """Return the test files that moved, and the data and helpers that moved the same way.

    Alone, a file may have been hidden from a test that looks for it, which no report would show.
    """
    arrived, left = defaultdict(list), defaultdict(list)
    for change in files.of_kind("test"):
        if change.before is None:
            arrived[change.after].append(change.path)
        elif change.after is None:
            left[change.before].append(change.path)
    pairs = [pair for entry in left for pair in zip(left[entry], arrived[entry], strict=False)]
    ways = {_differing_parts(*pair) for pair in pairs if not files.reported.isdisjoint(pair)}
    return {path for pair in pairs if _differing_parts(*pair) in ways for path in pair}


def _differing_parts(old: str, new: str) -> tuple[str, str]:
    before, after = (re.split(r"[/.]", path) for path in (old, new))
    for end in (-1, 0):
        while before and after and before[end] == after[end]:
            del before[end], after[end]
    return "/".join(before), "/".join(after)
