"""Which tests unittest finds, and the wishes about which it should."""

from __future__ import annotations

import os
import sys
from typing import Any

from .report import PythonReport

load_errors: dict[int, tuple[Any, BaseException, str, str | None]] = {}
"""By id(), each test that unittest makes up for a module that failed or skipped as it loaded: the
test, the error, the name that was asked for, and the module's file. It is not kept on the test,
which Django pickles."""


def stand_in(original: Any, name: str, error: BaseException, *arguments: Any) -> Any:
    """Lets unittest make up a test for a module that did not load, and notes why."""
    made = original(name, error, *arguments)
    for test in made[0] if isinstance(made, tuple) else made:
        load_errors[id(test)] = (test, sys.exc_info()[1] or error, name, _file_of(name))
    return made


def _file_of(name: str) -> str | None:
    """Of the innermost module in a dotted name. Nothing is imported."""
    parts = name.split(".")
    for end in range(len(parts), 0, -1):
        for folder in sys.path:
            stem = os.path.join(folder, *parts[:end])
            for file in (os.path.join(stem, "__init__.py"), f"{stem}.py"):
                if os.path.isfile(file):
                    return os.path.abspath(file)
    return None


class Loading:
    """Its methods stand in for those of a TestLoader."""

    def __init__(self, report: PythonReport) -> None:
        self._report = report
        self.may_be_empty = report.only is not None or report.lenient
        self.file: str | None = None
        """The one that is being loaded by name."""
        self.found: list[tuple[type, list[str]]] = []
        """Each class with its tests, before any is filtered out."""

    def by_path(self, original: Any, loader: Any, path: str, *arguments: Any, **named: Any) -> Any:
        """Loads a file's tests, unless the file is left out."""
        if os.path.isfile(path) and self._report.leaves_out(self._report.places.relative(path)):
            return None, False
        return original(loader, path, *arguments, **named)

    def by_name(self, original: Any, loader: Any, name: str, module: Any = None) -> Any:
        """Loads the tests of a dotted name, as far as the wishes allow."""
        report = self._report
        path = getattr(module, "__file__", None) if module else _file_of(name)
        self.file = file = path and report.places.relative(path)
        if file and not file.endswith("__init__.py") and report.leaves_out(file):
            return loader.suiteClass()
        try:
            suite = original(loader, name, module)
        except Exception:
            if not (report.go_on or report.tolerates(file or name)):
                raise
            make = sys.modules["unittest.loader"]._make_failed_import_test
            suite = make(name, loader.suiteClass)[0]
        self.file = None
        for test in suite:
            if id(test) in load_errors:
                error = load_errors[id(test)][1]
                is_missing = _is_missing(name, error)
                if is_missing and report.lenient:
                    return loader.suiteClass()
                load_errors[id(test)] = (test, error, name, None if is_missing else path)
        return suite

    def names_in(self, original: Any, loader: Any, testCaseClass: type) -> Any:
        """Returns a class's selected tests, and notes all that it has."""
        patterns, loader.testNamePatterns = loader.testNamePatterns, None
        try:
            self.found.append((testCaseClass, original(loader, testCaseClass)))
        finally:
            loader.testNamePatterns = patterns
        return original(loader, testCaseClass)


def _is_missing(name: str, error: BaseException) -> bool:
    if isinstance(error, ModuleNotFoundError):
        return f"{name}.".startswith(f"{error.name}.")
    # The loader's own getattr raised it, and no code of a module.
    traceback = error.__traceback__
    is_the_loaders = traceback and "__unittest" in traceback.tb_frame.f_globals
    return bool(
        isinstance(error, AttributeError) and traceback and is_the_loaders and not traceback.tb_next
    )
