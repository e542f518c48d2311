"""Finding the helpers and data that only tests use, outside the test folders.

A file belongs to the tests if it is of a sort that could, a test of other code refers to it, and
nothing else does. A library's own modules may have no users but its tests, so the sort matters.
"""

import functools
import posixpath
import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping, Set
from dataclasses import dataclass
from typing import Literal

from ralph_server.ecosystems import table
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.threads import computed

_Sort = Literal["helper", "expected", "data"]
"""Code that checks; an expected output or its input; plain data that lies apart from the source."""

_EXPECTED = re.compile(
    r"\.(?:out|output|stdout|stderr|ans|want)$|\.(?:expected|approved)(?:\.\w+)?$"
    r"|(?:^|/)(?:expected|goldens?)(?:/|$)"
    r"|(?<![a-z])(?:expected|golden)(?:[-_][^/]*)?\.(?:txt|json|csv|xml|html|ya?ml)$",
    re.IGNORECASE,
)
_PLAIN_DATA = re.compile(r"\.(?:txt|jsonl?|[ct]sv|xml|ya?ml|in|dat)$", re.IGNORECASE)
_DOCUMENT = re.compile(
    r"\.(?:mdx?|rst|adoc)$|(?:^|/)(?:docs?/|(?:readme|change(?:s|log)|news|license)[^/]*$)",
    re.IGNORECASE,
)
_HELPER_NAME = re.compile(
    r"(?:^|/)_?(?:testing|test[-_]?(?:util|helper|support|lib|kit|tool)s?|assert(?:ion)?s?)[./]",
    re.IGNORECASE,
)
_ASSERTS = re.compile(r"^[ \t]*+(?:assert\b|raise AssertionError\b|expect\()", re.MULTILINE)
_IMPORTS_A_RUNNER = re.compile(
    r"^(?:import|from) (?:pytest|unittest)\b(?!\.mock| import mock)|\*testing\.T\b|\btesting\.TB\b"
    r"|^(?:import|const) .*[\"'](?:vitest|chai|node:test|@jest/globals)[\"']|^import .*\.junit\.",
    re.MULTILINE,
)
_GIVES_A_RESULT = re.compile(r"\b(?:return|yield)[ \t]++[^\s;}]|\b(?:class|print\w*|main)\b")
_RUNS_A_PROGRAM = re.compile(r"subprocess|child_process|os/exec|Command::|os\.system|\./\w")
_STANDS_FOR_ITS_FOLDER = re.compile(r"(?:^|/)(?:__init__|index|mod)\.\w+$|\.go$")
_BATCH = 500


@dataclass(frozen=True, kw_only=True)
class Project:
    """A snapshot, and what is known of its files without reading them."""

    store: SnapshotStore
    tree: str
    paths: Set[str]
    is_test: Callable[[str], bool]
    checks: Mapping[str, str]
    """The text of each check's command, under any name that no file has."""
    scripts: Set[str]
    """The scripts and task files that the checks run."""

    @functools.cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.paths)

    @functools.cached_property
    def modules(self) -> Mapping[str, list[str]]:
        """The files of code, by the name under which other code would refer to each."""
        modules: dict[str, list[str]] = {}
        for path in filter(table.is_code, self.paths):
            modules.setdefault(_module(path), []).append(path)
        return modules

    def starting_with(self, prefix: str) -> list[str]:
        """Return the paths that start with this text."""
        first, end = (bisect_left(self._sorted, text) for text in (prefix, f"{prefix}\U0010ffff"))
        return self._sorted[first:end]


async def find_support_files(project: Project, among: Collection[str]) -> set[str]:
    """Return those of these files that only tests use. No search is made unless one could be."""
    code = await project.store.read_at(project.tree, [p for p in among if table.is_code(p)])
    sorts = await computed(_sorts, project, among, code)
    if not sorts:
        return set()
    needles = {needle for path, sort in sorts.items() for needle in _needles(path, sort)}
    found = await project.store.search(project.tree, needles)
    tests = await computed(lambda: [p for p in found if project.is_test(p) or p in project.scripts])
    used = await computed(_used_by_tests, project, sorts, project.checks)
    for at in range(0, len(tests), _BATCH):
        texts = await _read(project, [t for t in tests[at : at + _BATCH] if _can_refer(project, t)])
        used |= await computed(_used_by_tests, project, sorts, texts)
    others = sorted(set(found).difference(tests))
    for at in range(0, len(others), _BATCH):
        if used:
            texts = await _read(project, others[at : at + _BATCH])
            used -= await computed(_used_by_others, {path: sorts[path] for path in used}, texts)
    return used


async def _read(project: Project, paths: list[str]) -> dict[str, str]:
    contents = await project.store.read_at(project.tree, paths)
    return {path: content.decode(errors="replace") for path, content in contents.items()}


def _can_refer(project: Project, test: str) -> bool:
    return table.is_code(test) or test in project.scripts


def _sorts(project: Project, among: Collection[str], code: Mapping[str, bytes]) -> dict[str, _Sort]:
    """Return the sort of each file that could belong to the tests."""
    sorts: dict[str, _Sort] = {}
    for path, content in code.items():
        if ".expected." in path:
            sorts[path] = "expected"
        elif _is_helper(path, content.decode("utf-8-sig", errors="replace")):
            sorts[path] = "helper"
    for path in (path for path in among if path not in code and "\n" not in path):
        if _EXPECTED.search(path) or _is_input(project, path):
            sorts[path] = "expected"
        elif _PLAIN_DATA.search(path) and not _DOCUMENT.search(path) and _is_apart(project, path):
            sorts[path] = "data"
    return sorts


def _is_input(project: Project, path: str) -> bool:
    """Return whether a file has an expected output. Beside parser.c, parser.y is no input."""
    case = project.starting_with(f"{case_of(path)}.") if "/" in path else []
    return any(map(_EXPECTED.search, case)) and not any(_is_source(project, one) for one in case)


def _is_apart(project: Project, path: str) -> bool:
    """Return whether a file lies under a top-level folder that holds no source."""
    top, slash, _ = path.partition("/")
    is_visible = bool(slash) and not top.startswith(".")
    return is_visible and not any(_is_source(project, p) for p in project.starting_with(f"{top}/"))


def _is_helper(path: str, text: str) -> bool:
    """Return whether code is named as a helper, works with a test runner, or only asserts."""
    if _HELPER_NAME.search(path) or (_ASSERTS.search(text) and not _GIVES_A_RESULT.search(text)):
        return True
    return bool(_IMPORTS_A_RUNNER.search(text))


def _is_source(project: Project, path: str) -> bool:
    return table.is_code(path) and not project.is_test(path) and path not in project.scripts


def _needles(path: str, sort: _Sort) -> list[str]:
    """Return texts of which any reference to the file holds one."""
    if sort == "helper":
        return [_module(path)]
    *folders, name = path.split("/")
    return [name, *folders, *([_suffix(path)] if sort == "expected" else [])]


def _used_by_tests(
    project: Project, sorts: Mapping[str, _Sort], texts: Mapping[str, str]
) -> set[str]:
    used = set()
    for test, text in texts.items():
        # What a command or a script names may be the very thing that it checks.
        is_command = test in project.checks or test in project.scripts
        pieces = _pieces(text)
        for path, sort in sorts.items():
            if path in used or (is_command and sort != "expected"):
                continue
            if sort == "helper":
                refers = _imports(text, path)
            else:
                refers = _reads(test, text, pieces, path, sort)
            if refers and (is_command or _tests_other_code(project, test, text, path)):
                used.add(path)
    return used


def _reads(test: str, text: str, pieces: Set[str], path: str, sort: _Sort) -> bool:
    """Return whether a test names a data file, or the folder in which it would find the file."""
    folder, name = posixpath.split(path)
    names_file = name in text or _suffix(path) in pieces
    if folder in ("", posixpath.dirname(test)):
        return names_file
    return not pieces.isdisjoint(folder.split("/")) and (names_file or sort == "expected")


def _tests_other_code(project: Project, test: str, text: str, path: str) -> bool:
    """Return whether a test uses source besides this file. If not, the file is what it tests."""
    folder, name = posixpath.split(path)
    own = rf"\b{re.escape(posixpath.basename(folder))}[./]{re.escape(name.partition('.')[0])}\b"
    words = set(re.findall(r"\w+", re.sub(own, "", text)))
    runs_program = not table.is_code(path) and _RUNS_A_PROGRAM.search(text)
    # A test in Go uses its own package without a word of it.
    names = project.modules if runs_program or test.endswith(".go") else words
    code = (one for name in names for one in project.modules.get(name, ()) if one != path)
    return any(_is_source(project, one) and not _HELPER_NAME.search(one) for one in code)


def _used_by_others(sorts: Mapping[str, _Sort], texts: Mapping[str, str]) -> set[str]:
    """Return the files that source may load, or that a manifest or a manual offers to users."""
    used = set()
    for other, text in texts.items():
        is_code = table.is_code(other)
        if is_code and _HELPER_NAME.search(other):
            continue
        pieces = _pieces(text) if is_code else set()
        for path, sort in sorts.items():
            folder, name = posixpath.split(path)
            names_folder = posixpath.basename(folder) in pieces
            if sort == "helper":
                refers = _imports(text, path)
            elif sort == "data":
                refers = name in text or names_folder
            else:
                refers = name in pieces or (names_folder and _suffix(path) in pieces)
            if refers and other != path:
                used.add(path)
    return used


def _imports(text: str, path: str) -> bool:
    """Return whether a text names a module as an import or an entry point would."""
    if (name := _module(path)) not in text:
        return False
    statement = r"\b(?:import|require|use|mod|include|package)\b(?: ?\([^()]{0,999}?|.{0,200}?)"
    before = rf"(?:{statement}|\bfrom |[./\"']|::|= ?)"
    return bool(re.search(rf"{before}\b{re.escape(name)}\b(?!\.py\b)", text))


def _pieces(text: str) -> set[str]:
    """Return the parts of what may be paths in a text, and the suffixes after wildcards."""
    parts = re.findall(r"(?<=[\"'`/*}])[\w.-]++(?=[\"'`/\s;)]|$)|(?<![\w.-])[\w.-]++(?=/)", text)
    return {*parts, *re.findall(r"(?<=[%$])\w++(\.\w+)", text)}


def _module(path: str) -> str:
    folder, name = posixpath.split(path)
    by_folder = folder and _STANDS_FOR_ITS_FOLDER.search(path)
    return posixpath.basename(folder) if by_folder else name.partition(".")[0] or name


def _suffix(path: str) -> str:
    return posixpath.splitext(path)[1] or posixpath.basename(path)


def case_of(path: str) -> str:
    """Return what the files of one test case share, as big.in and big.out do."""
    folder, name = posixpath.split(path)
    return posixpath.join(folder, name.partition(".")[0] or name)
