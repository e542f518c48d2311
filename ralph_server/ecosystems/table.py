"""The ecosystems, and the questions that are put to all of them at once."""

import fnmatch
import functools
import importlib
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from ralph_server.ecosystems.row import Ecosystem, Names, words
from ralph_server.ecosystems.syntax.source import posix

T = TypeVar("T")

# Modules of languages/. Checks are suggested in this order.
_ROWS = words("""
    common python.row node.row rust.row go.row c.row jvm.row perl.row ruby.row shell others make
""")
ECOSYSTEMS: tuple[Ecosystem, ...] = tuple(
    importlib.import_module(f"ralph_server.ecosystems.languages.{name}").ECOSYSTEM for name in _ROWS
)


def every(column: Callable[[Ecosystem], Iterable[T]]) -> tuple[T, ...]:
    """What the rows hold in one column, in their order, each value once."""
    return tuple(dict.fromkeys(value for row in ECOSYSTEMS for value in column(row)))


_BY_SUFFIX = {suffix: row for row in ECOSYSTEMS for suffix in row.files.suffixes}
_SUFFIXES = tuple(_BY_SUFFIX)
_INLINE_SUFFIXES = every(lambda row: row.files.suffixes if row.source.inline_tests else ())
_REPORTS = every(lambda row: row.files.reports)
CACHES = every(lambda row: row.files.caches)
"""The rules for what no snapshot keeps."""
CACHE_MARKS = every(lambda row: row.files.cache_marks)
"""The names of the files that mark a folder as a cache."""
ALWAYS_KEPT = every(lambda row: row.files.always_kept)
"""The rules for what snapshots keep even if it is ignored."""


def variables(workdir: Path, path: str) -> dict[str, str]:
    """Returns what agents and checks need in their environment, given their PATH."""
    found = (row.programs.variables(workdir, path) for row in ECOSYSTEMS if row.programs.variables)
    return {name: value for some in found for name, value in some.items()}


def forget_compiled(path: Path) -> None:
    """Removes what would be run in place of this changed source file."""
    row = _BY_SUFFIX.get(path.suffix)
    if row and row.programs.forget_compiled:
        row.programs.forget_compiled(path)


def is_code(path: str) -> bool:
    """Whether the file is source code in a known language."""
    return path.endswith(_SUFFIXES)


def row_of(path: str) -> Ecosystem | None:
    """The ecosystem that a source file belongs to."""
    return _BY_SUFFIX.get(posix(path).suffix.lower())


def may_have_inline_tests(path: str) -> bool:
    """Whether the file's language lets tests stand beside the code."""
    return path.endswith(_INLINE_SUFFIXES)


def is_report(path: str) -> bool:
    """Whether the file is named like a report or log that a check writes."""
    return is_named(path, _REPORTS)


def is_tools_memory(cache: str) -> bool:
    """Whether a cache holds only what a tool remembers of its earlier runs."""
    return is_named(cache, every(lambda row: row.files.tools_memory))


def is_named(path: str, globs: Names) -> bool:
    """Whether one of the globs matches the file's name."""
    return bool(globs and _compiled(globs).match(path.rpartition("/")[2]))


@functools.cache
def _compiled(globs: Names) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs)))
