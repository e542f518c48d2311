"""Which files are tests, and which control how tests run."""

import copy
import functools
import re
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Literal

from ralph_server.core.base.errors import Refusal
from ralph_server.ecosystems import table

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

Role = Literal["test", "config"]

_DATA = table.every(lambda row: row.files.test_data)
_FOLDERS = table.every(lambda row: row.files.test_folders)
_CONFIG = table.every(lambda row: row.files.settings)
_OBJECTS = table.every(lambda row: row.files.built)
_SCAFFOLDING = table.every(lambda row: row.files.scaffolding)
_DISCOVERED = table.every(lambda row: row.files.discovered.items())
_TEST_NAMES = table.every(lambda row: row.files.test_names)
# Only for code, so that the logs and reports that checks write under such names are not tests.
_TEST_STEM = re.compile(r"tests?|test[-_].*|.*[-_.]tests?", re.IGNORECASE)
_PROGRAMS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ")


class Protection:
    """Tells tests and settings by their paths, with the user's globs."""

    def __init__(
        self, protect: Sequence[str] = (), unprotect: Iterable[str] = (), checks: Iterable[str] = ()
    ) -> None:
        discovered = [rule for check in checks for word, rule in _DISCOVERED if word in check]
        self._tests = _globs("protect", [*_FOLDERS, *_DATA, *discovered, *protect])
        self._placed = _globs("protect", [*_FOLDERS, *_DATA, *protect])
        self._data_folders = _globs("protect", _DATA)
        self._config = _globs("protect", _CONFIG)
        self._free = _globs("unprotect", unprotect)
        self.frees_files = bool(self._free.patterns)
        self._data = _globs("protect", [*_DATA, "data/", *protect])
        self._roles: dict[str, Role | None] = {}

    def with_tests(self, rules: Collection[str]) -> "Protection":
        """Return a copy for which the files that these rules match are tests too."""
        if not rules:
            return self
        wider, more = copy.copy(self), _globs("protect", rules)
        wider._tests, wider._placed = more + self._tests, more + self._placed
        wider._roles = {}
        return wider

    def is_built(self, path: str, content: bytes) -> bool:
        """Return whether a compiler made a file. Put back, it would look newer than its source."""
        return (path.endswith(_OBJECTS) or is_compiled(content)) and not self._data.match_file(path)

    def is_free(self, path: str) -> bool:
        """Return whether the user has unprotected a file."""
        return self._free.match_file(path)

    def role(self, path: str) -> Role | None:
        """Return what a file is protected as, if it is."""
        if path not in self._roles:
            self._roles[path] = self._find_role(path)
        return self._roles[path]

    def _find_role(self, path: str) -> Role | None:
        if self.is_free(path):
            return None
        if self._config.match_file(path):
            return "config"
        return "test" if self.is_whole(path) else None

    def holds_tests(self, path: str) -> bool:
        """Return whether a file is code among the tests, not data or scaffolding."""
        return table.is_code(path) and not path.endswith(_SCAFFOLDING) and self.role(path) == "test"

    def is_sample(self, path: str) -> bool:
        """Return whether a settings file is some test's data, being well inside the tests."""
        above = path.rpartition("/")[0].rpartition("/")[0]
        return self._data_folders.match_file(path) or self._tests.match_file(f"{above}/a")

    def is_test_by_name_alone(self, path: str) -> bool:
        """Return whether only a name such as `ab_test` marks a file, and no runner's rule."""
        by_rule = table.is_named(path, _TEST_NAMES) or self._placed.match_file(path)
        return table.is_code(path) and self.role(path) == "test" and not by_rule

    def is_whole(self, path: str) -> bool:
        """Return whether all of a file is a test, even if it is named like a manifest."""
        stem = path.rpartition("/")[2].rpartition(".")[0]
        if table.is_code(path) and _TEST_STEM.fullmatch(stem):
            return True
        return table.is_named(path, _TEST_NAMES) or self._tests.match_file(path)


def is_compiled(content: bytes) -> bool:
    """Return whether a file's content is that of a compiled program."""
    return content.startswith(_PROGRAMS) and b"\0" in content[:100]


@functools.lru_cache(maxsize=64)
def _compiled(globs: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(globs)


def _globs(field: str, globs: Iterable[str]) -> "GitIgnoreSpec":
    try:
        return _compiled(tuple(glob.removeprefix("./") for glob in globs))
    except (ValueError, re.error) as error:
        raise Refusal(f"{field}: {error}. Write globs as in .gitignore.") from None
