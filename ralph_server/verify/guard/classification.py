"""Sorting changed files into settings, tests and source."""

import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from ralph_server.core.results.changes import EXECUTABLE, Change
from ralph_server.core.results.ledger import Ledger
from ralph_server.ecosystems import table
from ralph_server.ecosystems.syntax.test_functions import find_tests
from ralph_server.host.threads import computed
from ralph_server.verify.commands import tasks
from ralph_server.verify.commands.check_command import Reading, Tree
from ralph_server.verify.guard import mixed
from ralph_server.verify.guard.difference import Difference
from ralph_server.verify.guard.protection import Protection

Kind = Literal["setting", "test", "inline", "source", "neither"]
"""An inline file is source with tests inside. Freed files and compiled ones are neither."""

_FIXTURES = table.every(lambda row: row.files.fixture_settings)
_SCRIPT_DEPTH = 4


@dataclass
class Sorting:
    difference: Difference
    protection: Protection
    readings: dict[str, Reading] = field(default_factory=dict)
    """By command."""
    reported: set[str] = field(default_factory=set)
    """The files in which a runner found tests."""
    inline: set[str] = field(default_factory=set)
    """Those of them that are source."""
    kinds: dict[str, Kind] = field(default_factory=dict)
    """Of each changed file."""
    had_tests: bool = False
    """The start had code among its tests. Looked for only if a test or a setting has changed."""
    _linked: tuple[str, ...] = ()

    async def sort(self, commands: Sequence[str], start: list[Ledger], today: list[Ledger]) -> None:
        difference = self.difference
        await self._read_commands(commands)
        await difference.read(await computed(self._survey, [*start, *today]))
        await computed(self._sort, any(ledger.runners for ledger in today))

    def changes(self, *kinds: Kind) -> list[Change]:
        return [self.difference.changes[path] for path, kind in self.kinds.items() if kind in kinds]

    def is_test(self, path: str) -> bool:
        """For any file, changed or not."""
        if path in self.kinds:
            return self.kinds[path] == "test"
        return self._is_test_file(path) or self.protection.role(path) == "test"

    async def _read_commands(self, commands: Sequence[str]) -> None:
        """With the starting task files and scripts, and today's where there were none."""
        difference = self.difference
        files = difference.at_start | difference.added
        wanted = await computed(lambda: set(tasks.files_among(files)))
        for _ in range(_SCRIPT_DEPTH):
            if not await difference.read(wanted) and self.readings:
                break
            first = {p: t for p, t in difference.new.items() if p not in difference.at_start}
            then, now = [
                Tree(
                    str(difference.store.workdir),
                    files,
                    {p: t[: tasks.MOST_BYTES] for p, t in texts.items()},
                )
                for texts in (difference.old, first | difference.old)
            ]
            self.readings = await computed(_read_all, commands, then, now)
            wanted = {script for reading in self.readings.values() for script in reading.scripts}

    def _survey(self, ledgers: Sequence[Ledger]) -> list[str]:
        """Returns the changed files whose text is needed."""
        for ledger in ledgers:
            self.inline |= ledger.inline
            # A module that fails to load in a search for doctests is reported too.
            named = (file for test, file in ledger.files.items() if test not in ledger.unloaded)
            self.reported.update(named)
        self._linked = self._behind_links()
        return list(filter(self._needs_text, self.difference.changes))

    def _behind_links(self) -> tuple[str, ...]:
        """The files and folders that protected links lead to, each with a slash at its end."""
        links, found = dict(self.difference.links), list[str]()
        role = self.protection.role
        while step := [
            path
            for path in links
            if role(path) or role(f"{path}/a") or f"{path}/".startswith(tuple(found))
        ]:
            # A link to a folder around itself is how tests find the package, and is no test.
            targets = ((path, f"{links.pop(path)}/") for path in step)
            found += [to for path, to in targets if to != "./" and not path.startswith(to)]
        return tuple(found)

    def _is_test_file(self, path: str) -> bool:
        """By a runner's word."""
        return path in self.reported and path not in self.inline

    def _needs_text(self, path: str) -> bool:
        before = self.difference.changes[path].before
        runnable = before is not None and before.mode == EXECUTABLE
        role = self.protection.role(path)
        in_code = table.is_code(path) and (role or self.protection.is_free(path))
        mixes = path in self.inline or path in self.reported or mixed.is_mixed(path)
        return bool(in_code or mixes or role == "config" or (role and runnable))

    def _sort(self, reported: bool) -> None:
        readings, added = self.readings.values(), self.difference.added
        scripts = {path for reading in readings for path in reading.scripts | reading.settings}
        own = scripts & added  # What a check runs, and did not exist, is the agent's to write.
        for path in self.difference.changes:
            self.kinds[path] = "neither" if path in own else self._kind(path, scripts)
        if reported:
            self.kinds |= dict.fromkeys(filter(self._is_only_named_so, self.kinds), "source")
        if self.changes("setting", "test", "inline"):
            self.had_tests = any(map(self.protection.holds_tests, self.difference.at_start))

    def _kind(self, path: str, scripts: set[str]) -> Kind:
        protection, role = self.protection, self.protection.role(path)
        built = protection.is_built(path, self.difference.old.get(path, b""))
        if protection.is_free(path) or built:
            return "neither"
        if self._is_test_file(path):
            return "test"
        if path in scripts:
            return "setting"
        if role == "config":
            return "test" if path.endswith(_FIXTURES) or protection.is_sample(path) else "setting"
        linked = f"{path}/".startswith(self._linked) and not table.is_code(path)
        if role == "test" or linked or f"{path}/" in self._linked:
            return "test"
        return "inline" if path in self.inline or mixed.is_mixed(path) else "source"

    def _is_only_named_so(self, path: str) -> bool:
        """Such as shop/ab_test.py, in which the runner found nothing."""
        difference = self.difference
        if self.kinds[path] != "test" or path in self.reported or f"{path}/" in self._linked:
            return False
        if not self.protection.is_test_by_name_alone(path):
            return False
        # Where tests cannot be told from other code, as in C, the name has to be believed.
        row, texts = table.row_of(path), (difference.old_text(path), difference.new_text(path))
        if not (row and row.source.find_tests) or any(find_tests(path, text) for text in texts):
            return False
        # A runner imports a new file of that name, so it could patch the code unseen.
        return path in difference.at_start or self._is_used_by_source(path)

    def _is_used_by_source(self, path: str) -> bool:
        stem = posixpath.basename(path).partition(".")[0]
        use = re.compile(rb"\b%s\b" % re.escape(os.fsencode(stem)))
        sources = (c for c in self.changes("source", "inline") if c.after and table.is_code(c.path))
        workdir = self.difference.store.workdir
        return any(
            use.search((workdir / c.path).read_bytes())
            for c in sources
            if (workdir / c.path).is_file()
        )


def _read_all(commands: Sequence[str], then: Tree, now: Tree) -> dict[str, Reading]:
    """A new task file counts only for a check that had none, so that it cannot shadow one."""
    readings = {command: then.read(command) for command in commands}
    return {c: r if r.scripts & then.texts.keys() else now.read(c) for c, r in readings.items()}
