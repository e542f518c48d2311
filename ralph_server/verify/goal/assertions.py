"""Finding the tests that assert nothing. Such a test fails without a name, and passes on a stub."""

import contextlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from ralph_server.core.results.checks import Finding
from ralph_server.core.results.ledger import Ledger, function_of
from ralph_server.ecosystems import table
from ralph_server.ecosystems.syntax.assertions import Body, Definition, outline
from ralph_server.ecosystems.syntax.source import TestFunction, posix
from ralph_server.ecosystems.syntax.test_functions import find_tests, reported_among
from ralph_server.ecosystems.syntax.tree import Unparsed
from ralph_server.host.processes.isolation import Crashed, isolated
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.threads import computed

_FOR_TESTS = re.compile(r"(?i:(?<![a-z])(?:conf)?(?:test|spec))|Test|(?:^|/)t/")
_STANDS_FOR_FOLDER = ("__init__", "index", "mod")
_MOST_HELPER_FILES = 200
_IMPORT_DEPTH = 3


@dataclass(frozen=True)
class _File:
    """A file of tests, or of their helpers."""

    path: str
    words: frozenset[str]
    shared_files: str
    whole: Body
    definitions: Mapping[str, list[Definition]]
    tests: Mapping[TestFunction, Body]

    def sees(self, path: str) -> bool:
        """Whether this file may use the helpers of that one: it names it, or need not."""
        other = posix(path)
        if table.row_of(path) is not table.row_of(self.path):
            return False
        if re.fullmatch(self.shared_files, other.name):
            return posix(self.path).is_relative_to(other.parent)
        name = other.parent.name if other.stem in _STANDS_FOR_FOLDER else other.stem
        return self.words.issuperset(re.findall(r"\w+", name))


async def hollow_tests(
    store: SnapshotStore,
    tree: str,
    ledger: Ledger,
    tests: Collection[str],
    test_files: Collection[str],
) -> set[str]:
    """Returns those of the tests that have no assertion which could fail on behaviour.

    `test_files` are the new or changed files that hold tests. A test whose source is not found is
    hollow only if these files, and its own, could all be read and assert nothing at all.
    """
    if not tests:
        return set()
    paths = set(await store.paths(tree))
    own = {*test_files, *(ledger.files[test] for test in tests if test in ledger.files)} & paths
    files = await computed(_read, await store.read_at(tree, sorted(own)))
    hollow = await computed(_hollow_among, tests, ledger, own, files)
    # Most tests assert for themselves, so the files of helpers are read only for the others.
    unread = {path for path in paths - own if _FOR_TESTS.search(path) and table.is_code(path)}
    for _ in range(_IMPORT_DEPTH):
        seen = await computed(_seen_from, files.values(), unread) if hollow else []
        if not seen:
            break
        unread -= set(seen)
        files |= await computed(_read, await store.read_at(tree, seen))
        hollow = await computed(_hollow_among, hollow, ledger, own, files)
    return hollow


def _seen_from(files: Collection[_File], paths: Iterable[str]) -> list[str]:
    seen = [path for path in paths if any(file.sees(path) for file in files)]
    folders = [posixpath.dirname(file.path) for file in files]

    def distance(path: str) -> tuple[int, str]:
        return -max(len(posixpath.commonprefix([path, folder])) for folder in folders), path

    return sorted(seen, key=distance)[:_MOST_HELPER_FILES]


def _read(contents: Mapping[str, bytes]) -> dict[str, _File]:
    """Returns the files that can be parsed."""
    files = {}
    for path, content in contents.items():
        row = table.row_of(path)
        if not (row and row.source.signs and row.source.assertions):
            continue
        text = re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", "replace"))
        words = row.source.assertions()
        with contextlib.suppress(Unparsed, Crashed):
            tests = find_tests(path, text)
            lines = [(test.line, test.end_line) for test in tests]
            found = isolated(outline, row.source.signs().source(path, text), words, lines)
            definitions = defaultdict(list)
            for definition in found.definitions:
                definitions[definition.name].append(definition)
            files[path] = _File(
                path,
                frozenset(re.findall(r"\w+", text)),
                words.shared_files,
                found.whole,
                dict(definitions),
                dict(zip(tests, found.tests, strict=True)),
            )
    return files


def _hollow_among(
    tests: Collection[str], ledger: Ledger, own: Collection[str], files: Mapping[str, _File]
) -> set[str]:
    helpers = _Helpers(files)
    verdicts: defaultdict[str, list[bool]] = defaultdict(list)
    for file in (files[path] for path in own if path in files):
        for test, body in _sources(
            file, [t for t in tests if _may_hold(file.path, t, ledger, own)]
        ):
            verdicts[test].append(helpers.asserts(file, body))
    # A test that is inherited from another file is known by its name alone.
    for test in (t for t in tests if t not in verdicts and function_of(t).startswith("test")):
        for file in (files[path] for path in own if path in files):
            for definition in file.definitions.get(function_of(test), ()):
                verdicts[test].append(helpers.asserts(file, definition.body))
    any_asserts = not own or any(
        path not in files or helpers.asserts(files[path], files[path].whole) for path in own
    )
    return {test for test in tests if not any(verdicts.get(test, [any_asserts]))}


def _may_hold(path: str, test: str, ledger: Ledger, own: Collection[str]) -> bool:
    return ledger.files.get(test) not in own or ledger.files[test] == path


def _sources(file: _File, tests: Collection[str]) -> Iterator[tuple[str, Body]]:
    """Yields each of the tests with each part of the file that may be its source."""
    row = table.row_of(file.path)
    if row and row.source.find_tests:
        findings = [Finding(message="", name=test) for test in tests]
        for function, finding in reported_among(file.tests, file.path, findings):
            yield finding.name or "", file.tests[function]
    else:
        for test in tests:
            yield from ((test, d.body) for d in file.definitions.get(function_of(test), ()))


class _Helpers:
    """Follows names to their definitions."""

    def __init__(self, files: Mapping[str, _File]) -> None:
        self._files = files
        self._visible: dict[str, list[_File]] = {}

    def asserts(self, file: _File, body: Body) -> bool:
        """Whether the body, or a helper that it leads to, asserts something."""
        waiting, followed = [(file, body)], {id(body)}
        while waiting:
            file, body = waiting.pop()
            if body.asserts:
                return True
            for name in body.mentions | body.presumed:
                found = self._definitions(file, name)
                if name in body.presumed and not any(d.is_function for _, d in found):
                    return True
                if name in body.given_constants:
                    found = [(home, d) for home, d in found if not d.only_compares]
                waiting += [(home, d.body) for home, d in found if id(d.body) not in followed]
                followed.update(id(d.body) for _, d in found)
        return False

    def _definitions(self, file: _File, name: str) -> list[tuple[_File, Definition]]:
        """Returns the file's own functions of that name, or else all that it can reach."""
        own = file.definitions.get(name, ())
        homes = [file] if any(d.is_function for d in own) else self._reach(file)
        return [(home, d) for home in homes for d in home.definitions.get(name, ())]

    def _reach(self, file: _File) -> list[_File]:
        if file.path not in self._visible:
            reach = {file.path: file}
            for _ in range(_IMPORT_DEPTH):
                near = list(reach.values())
                reach |= {p: f for p, f in self._files.items() if any(n.sees(p) for n in near)}
            self._visible[file.path] = list(reach.values())
        return self._visible[file.path]
