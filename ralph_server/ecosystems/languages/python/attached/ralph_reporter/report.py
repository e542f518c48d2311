"""The report of one call of a runner, and the wishes that it follows."""

from __future__ import annotations

import io
import json
import os
import re
import sys
import time
from json.encoder import encode_basestring_ascii as quoted
from typing import Any, Iterable

from . import errors, startup, variables
from .places import Places, has_a_copy_of_the_project, is_as_installed, loaded_modules

_CODE = (".py", ".pyc", ".so", ".pyd")
_open: list[PythonReport] = []


def is_nested() -> bool:
    """Whether a runner that starts now is started by a test."""
    return bool(_open) or os.environ.get(variables.INSIDE) == startup.folder


def doctest_title(test: Any) -> str:
    """Returns a doctest's name without its module's, which the file alone does not tell."""
    module = test.globs.get("__name__", "")
    if test.name == module:
        return "__doc__"
    return str(test.name[len(module) + 1 :] if test.name.startswith(f"{module}.") else test.name)


class Harmless:
    """A fault in its block does not reach the runner. It leaves the report without an end."""

    has_failed = False

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: Any, error: object, traceback: object) -> bool:
        is_fault = isinstance(error, Exception)
        self.has_failed |= is_fault
        return is_fault


class PythonReport:
    """Writes the records of one call of a runner."""

    def __init__(self, path: str | None = None) -> None:
        """Given a path, it adds to the report of another process."""
        with open(os.path.join(startup.folder, "wishes.json"), encoding="utf-8") as file:
            self._wishes = wishes = json.load(file)
        self.places = Places(wishes["workdir"])
        self.go_on: bool = wishes["go_on"]
        self.lenient: bool = wishes["lenient"]
        self.only = None if wishes["only"] is None else set(wishes["only"])
        self._tolerated = None if wishes["tolerate"] is None else re.compile(wishes["tolerate"])
        self.harmless = Harmless()
        self._began = time.time()
        self.path = path or os.path.join(startup.folder, f"{time.time_ns()}-{os.getpid()}.jsonl")
        self._file: io.FileIO | None = None
        self._times: dict[str, int] = {}
        self._examined: set[str] = set()
        self._outside: set[str] = set()
        self._was_inside = os.environ.get(variables.INSIDE)

    def open(self) -> None:
        """Opens the file, and marks any runner that starts from now on as nested."""
        descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        # An early exit must not warn of an unclosed file.
        self._file = io.FileIO(descriptor, "a", closefd=False)
        _open.append(self)
        os.environ[variables.INSIDE] = startup.folder

    def start(self, runner: str, arguments: list[str] | None) -> None:
        """Writes the first record. With `arguments`, this Python starts the runner again."""
        record = {"kind": "start", "runner": runner, "tolerates": True}
        record["partial"] = self.only is not None
        record["variant"] = f"{sys.prefix} {sys.version}"
        if arguments and not has_a_copy_of_the_project(self.places):
            left_out = {*self._wishes["secret"], variables.FOLDER, variables.INSIDE}
            record["rerun"] = {
                "argv": [sys.executable, *(f"-W{w}" for w in sys.warnoptions), *arguments],
                "cwd": os.getcwd(),
                "env": {name: text for name, text in os.environ.items() if name not in left_out},
            }
        self.open()
        self.write(record)

    def end(self, is_whole: bool) -> None:
        """Writes the last record if the run was whole and the reporter had no fault, and closes."""
        with self.harmless:
            if is_whole and not self.harmless.has_failed:
                self.write({"kind": "end"})
        with self.harmless:
            self._close()

    def _close(self) -> None:
        """Undoes `open`."""
        if self._file:
            file, self._file = self._file, None
            _open.remove(self)
            os.environ.pop(variables.INSIDE, None)
            if self._was_inside:
                os.environ[variables.INSIDE] = self._was_inside
            os.close(file.fileno())

    def tolerates(self, test: str) -> bool:
        """Whether this test may fail."""
        return bool(self._tolerated and self._tolerated.search(test))

    def leaves_out(self, file: str) -> bool:
        """Whether this file's tests are not to be run."""
        return self.only is not None and file not in self.only

    def name(self, file: str, title: str, is_inline: bool) -> tuple[str, str]:
        """A new test's id, and what all its records start with."""
        test = f"{file}::{title}"
        times = self._times[test] = self._times.get(test, 0) + 1
        if times > 1:
            test += f" #{times}"
        return test, self.head(test, file) + (',"inline":true' if is_inline else "")

    @staticmethod
    def head(test: str, file: str | None) -> str:
        """Returns what each record of this test starts with."""
        return f'{{"kind":"test","id":{quoted(test)},"file":{quoted(file or "")}'

    def tests(self, heads: Iterable[str], outcome: str, details: Any = None) -> None:
        """Writes one outcome for each of these tests."""
        rest = json.dumps(details)[1:] if details else ""
        tail = f',"outcome":"{outcome}"' + (f",{rest}\n" if rest else "}\n")
        self._append("".join([head + tail for head in heads]))

    def running(self, test: str) -> None:
        """Writes that a test has begun."""
        self._append(f'{{"kind":"running","id":{quoted(test)}}}\n')

    def passed(self, head: str) -> None:
        """Writes that a test passed, more quickly than `tests`."""
        self._append(head + ',"outcome":"passed"}\n')

    def unloaded(self, test: str, file: str | None, details: dict[str, Any]) -> None:
        """Writes that a file or class could not be loaded."""
        self.tests([self.head(test, file)], "failed", {**details, "unloaded": True})

    def describe(self, error: BaseException) -> dict[str, Any]:
        """Returns the details of a failure, and reports the outside code in its traceback."""
        # A module that failed to load is no longer in sys.modules.
        self._note_outside((file, file) for file, _ in errors.frames(error))
        return errors.describe(self.places, error)

    def examine_modules(self, runner: Iterable[str]) -> None:
        """Reports outside code, and edits to the top-level packages that `runner` names."""
        packages = {*runner, "sitecustomize", "usercustomize"}
        modules = [(name.partition(".")[0], file) for name, file in loaded_modules()]
        fresh = [(top, file) for top, file in modules if file not in self._examined]
        self._examined.update(file for _, file in fresh)
        self._note_outside((top, file) for top, file in fresh if not top.endswith("main__"))
        for top, file in fresh:
            if top in packages and self._is_in_doubt(file):
                where = self.places.relative(file)
                message = (
                    f"{where} is part of the test runner or a plugin. It was written during the "
                    "run, and is not as a published package has it."
                )
                self.write({"kind": "doubt", "message": message})

    def _is_in_doubt(self, file: str) -> bool:
        if not self.places.installed(file) or not os.path.isfile(file):
            return False
        # Unlike the time of modification, the time of change cannot be set back.
        is_new = os.stat(file).st_ctime > self._wishes["since"]
        return is_new and not is_as_installed(self.places, file)

    def _note_outside(self, modules: Iterable[tuple[str, str]]) -> None:
        places = self.places
        for top, file in modules:
            if top in self._outside or places.is_library(file):
                continue
            real = os.path.realpath(file)
            if places.is_inside(real) or not (real.endswith(_CODE) and os.path.isfile(real)):
                continue
            # A newer file was made by the tests themselves. File times lag the clock a little.
            if os.stat(real).st_ctime < self._began - 0.01:
                self._outside.add(top)
                self.write({"kind": "outside", "paths": [real]})

    def write(self, record: dict[str, Any]) -> None:
        """Appends a record."""
        self._append(json.dumps(record) + "\n")

    def _append(self, text: str) -> None:
        if self._file and self._file.write(text.encode()) != len(text):
            raise OSError("The report could not be written.")
