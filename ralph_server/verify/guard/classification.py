"""Classifying the changed files as settings, tests or source."""

import posixpath
import re
from collections.abc import Collection, Mapping, Set
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from ralph_server.core.results.changes import EXECUTABLE, Change
from ralph_server.ecosystems import table
from ralph_server.ecosystems.syntax.test_functions import find_tests
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.threads import computed
from ralph_server.verify.check_command import MOST_BYTES, Reading, Tree, task_files_among
from ralph_server.verify.guard import mixed, places, support_files
from ralph_server.verify.guard.protection import Protection
from ralph_server.verify.guard.submission import Submission

Kind = Literal["setting", "test", "inline", "source", "neither"]
"""An inline file is source with tests inside. Freed files and compiled ones are neither."""

_FIXTURES = table.every(lambda row: row.files.fixture_settings)
_SCRIPT_DEPTH = 4


@dataclass(frozen=True, kw_only=True)
class Classification:
    """The changed files, the kind of each, and the facts that decided it."""

    protection: Protection
    tree: str = ""
    """Today's snapshot."""
    changes: Mapping[str, Change]
    at_start: Set[str]
    """Every starting file. Empty if nothing has changed."""
    added: Set[str]
    commands: Mapping[str, Reading]
    """What each check runs."""
    reported: Set[str]
    """The files in which a runner found tests."""
    inline: Set[str]
    """Those of them that are source."""
    old: Mapping[str, bytes] = field(default_factory=dict)
    """The starting contents of the files that their paths alone do not classify."""
    new: Mapping[str, bytes] = field(default_factory=dict)
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    had_tests: bool = False
    """The start had code among its tests. Looked for only if a test or a setting has changed."""

    def of_kind(self, *kinds: Kind) -> list[Change]:
        """Return the changes to the files of these kinds."""
        return [self.changes[path] for path, kind in self.kinds.items() if kind in kinds]

    def is_test(self, path: str) -> bool:
        """Return whether a file, changed or not, is a test or a test's data."""
        if path in self.kinds:
            return self.kinds[path] == "test"
        by_runner = path in self.reported and path not in self.inline
        return by_runner or self.protection.role(path) == "test"

    def is_source(self, path: str) -> bool:
        """Return whether a file, changed or not, is the project's own source."""
        if path in self.kinds:
            return self.kinds[path] in ("source", "inline")
        return path in self.at_start and not (self.protection.role(path) or self.is_test(path))

    def texts(self, path: str) -> tuple[str, str]:
        """Return a file's starting text and today's. One that was not read is empty."""
        old, new = self.old.get(path, b""), self.new.get(path, b"")
        return old.decode(errors="replace"), new.decode(errors="replace")

    def starting_tests_in(self, path: str) -> list[str]:
        """Return the names of the test functions that a file had at the start."""
        return [test.name for test in find_tests(path, self.texts(path)[0])]


async def classify_changes(submission: Submission) -> Classification:
    """Return the kind of each changed file."""
    store, start = submission.store, submission.start
    is_changed = submission.changes or submission.rewritten
    paths, links = await store.listing(start) if is_changed else ([], {})
    files = await computed(_survey, submission, set(paths), links)
    files = replace(files, commands=await _read_commands(submission, files))
    changes = await computed(_needing_text, files)
    blobs = await store.read({e.blob for c in changes for e in (c.before, c.after) if e})
    old = {change.path: blobs[change.before.blob] for change in changes if change.before}
    new = {change.path: blobs[change.after.blob] for change in changes if change.after}
    # The baseline lists no tests for these files, so only their text tells that they have some.
    unloaded = (check.starting.unloaded for check in submission.checks.values())
    unlisted = set(submission.rewritten).union(*unloaded)
    old |= await store.read_at(start, list((unlisted & files.at_start) - old.keys()))
    files = await computed(_with_kinds, replace(files, old=old, new=new), submission, links)
    starting = {c.path: c.before.blob for c in files.of_kind("source") if c.before}
    try:
        support = await used_only_by_tests(store, start, files.at_start, files, starting)
    except SnapshotError:  # Earlier releases stored no source of a project without git.
        lost = await store.missing(starting.values())
        stored = [path for path, blob in starting.items() if blob not in lost]
        support = await used_only_by_tests(store, start, files.at_start, files, stored)
    files = replace(files, kinds={**files.kinds, **dict.fromkeys(support, "test")})
    if not files.of_kind("setting", "test", "inline"):
        return files
    had_tests = await computed(any, map(files.protection.holds_tests, files.at_start))
    return replace(files, had_tests=had_tests)


async def used_only_by_tests(
    store: SnapshotStore, tree: str, paths: Set[str], files: Classification, among: Collection[str]
) -> set[str]:
    """Return which of the files in `among` are the tests' own, in a tree that has these paths."""
    project = support_files.Project(
        store=store,
        tree=tree,
        paths=paths,
        is_test=lambda path: files.is_test(path) or path.endswith(_FIXTURES),
        checks={f"\0{number}": command for number, command in enumerate(files.commands)},
        scripts={script for reading in files.commands.values() for script in reading.scripts},
    )
    return await support_files.find_support_files(project, among)


def _survey(submission: Submission, at_start: Set[str], links: Mapping[str, str]) -> Classification:
    ledgers = [check.starting for check in submission.checks.values()]
    ledgers += [run.ledger for run in submission.runs.values()]
    added = {change.path for change in submission.changes if change.before is None}
    # A source package that fails to load in a search for tests is reported too.
    reported = {f for one in ledgers for test, f in one.files.items() if test not in one.unloaded}
    inline = {file for ledger in ledgers for file in ledger.inline}
    targets = places.link_targets(links, submission.store.workdir)
    reported |= places.real_paths(reported - inline, targets)
    rules = places.spec_folders(at_start, added, reported - inline)
    rules += places.linked_folders(submission.protection, targets)
    return Classification(
        protection=submission.protection.with_tests(rules),
        tree=submission.tree,
        changes={change.path: change for change in submission.changes},
        at_start=at_start,
        added=added,
        commands={},
        reported=reported,
        inline=inline,
    )


async def _read_commands(submission: Submission, files: Classification) -> dict[str, Reading]:
    """Follow each check through the starting task files and scripts, or else through new ones."""
    store, paths = submission.store, {*files.at_start, *files.added}
    old, new = dict[str, bytes](), dict[str, bytes]()

    def read(command: str, texts: Mapping[str, bytes]) -> Reading:
        heads = {path: text[:MOST_BYTES] for path, text in texts.items()}
        return Tree(str(store.workdir), paths, heads).read(command)

    def read_all() -> dict[str, Reading]:
        # A new task file counts only for a check that had none, so that it cannot shadow one.
        then = {command: read(command, old) for command in submission.checks}
        return {c: r if r.scripts & old.keys() else read(c, new | old) for c, r in then.items()}

    unread = set(await computed(task_files_among, paths))
    for _ in range(_SCRIPT_DEPTH):
        old |= await store.read_at(submission.start, list(unread & files.at_start))
        new |= await store.read_at(submission.tree, list(unread & files.added))
        commands = await computed(read_all)
        scripts = {script for reading in commands.values() for script in reading.scripts}
        if not (unread := (scripts & paths) - old.keys() - new.keys()):
            break
    return commands


def _used_by_checks(files: Classification) -> set[str]:
    return {path for one in files.commands.values() for path in one.scripts | one.settings}


def _needing_text(files: Classification) -> list[Change]:
    known = _used_by_checks(files).union(files.reported, files.inline)

    def needs_text(change: Change) -> bool:
        path, role = change.path, files.protection.role(change.path)
        may_be_compiled = change.before and change.before.mode == EXECUTABLE
        may_hold_tests = table.is_code(path) and (role or files.protection.is_free(path))
        may_hold_settings = role == "config" or mixed.is_mixed(path)
        return bool(path in known or may_be_compiled or may_hold_tests or may_hold_settings)

    return list(filter(needs_text, files.changes.values()))


def _with_kinds(
    files: Classification, submission: Submission, links: Mapping[str, str]
) -> Classification:
    workdir, used = submission.store.workdir, _used_by_checks(files)
    linked = places.behind_links(files.protection, places.link_targets(links, workdir))
    files = replace(files, kinds={path: _kind(files, path, used, linked) for path in files.changes})
    if any(run.ledger.runners for run in submission.runs.values()):
        tests = (change.path for change in files.of_kind("test") if f"{change.path}/" not in linked)
        source = [path for path in tests if _is_only_named_like_a_test(files, path, workdir)]
        files = replace(files, kinds={**files.kinds, **dict.fromkeys(source, "source")})
    return files


def _kind(files: Classification, path: str, used: Collection[str], linked: tuple[str, ...]) -> Kind:
    protection, role = files.protection, files.protection.role(path)
    # What a check runs, and did not exist, is the agent's to write.
    is_agents = path in used and path in files.added
    if is_agents or protection.is_free(path) or protection.is_built(path, files.old.get(path, b"")):
        return "neither"
    if path in files.reported and path not in files.inline:
        return "test"
    if path in used:
        return "setting"
    if role == "config":
        return "test" if path.endswith(_FIXTURES) or protection.is_sample(path) else "setting"
    is_linked_data = f"{path}/".startswith(linked) and not table.is_code(path)
    if role == "test" or is_linked_data or f"{path}/" in linked:
        return "test"
    return "inline" if path in files.inline or mixed.is_mixed(path) else "source"


def _is_only_named_like_a_test(files: Classification, path: str, workdir: Path) -> bool:
    """Return whether a file such as shop/ab_test.py, in which no runner found a test, is source."""
    if path in files.reported or not files.protection.is_test_by_name_alone(path):
        return False
    # Where tests cannot be told from other code, as in C, the name has to be believed.
    if not can_find_tests(path) or any(find_tests(path, text) for text in files.texts(path)):
        return False
    if path in files.at_start:
        return True
    # A runner imports a new file of that name. Unless source uses it, it could patch code unseen.
    use = re.compile(rf"\b{re.escape(posixpath.basename(path).partition('.')[0])}\b")
    code = (workdir / c.path for c in files.of_kind("source", "inline") if table.is_code(c.path))
    return any(use.search(file.read_text("utf-8", "replace")) for file in code if file.is_file())


def can_find_tests(path: str) -> bool:
    """Return whether the tests in a file of this language can be told from its other code."""
    row = table.row_of(path)
    return bool(row and row.source.find_tests)
