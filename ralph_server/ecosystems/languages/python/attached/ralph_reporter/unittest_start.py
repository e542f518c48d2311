"""Joining each run of unittest, whether `unittest.main`, Django or a script starts it."""

from __future__ import annotations

import atexit
import os
import re
import sys
from typing import Any, Callable

from . import errors
from .patching import around
from .report import Harmless, PythonReport, is_nested
from .unittest_loading import Loading, stand_in
from .unittest_results import Results

_NO_TESTS_RAN = 5


class _Call:
    current: _Call | None = None

    def __init__(self) -> None:
        self.report = PythonReport()
        self.loading = Loading(self.report)
        self.is_running = False
        self.report.start("unittest", _arguments())

    @classmethod
    def join(cls) -> _Call | None:
        """The call that is loading its tests, or a new one. None inside a test."""
        if not is_nested():
            with Harmless():
                cls.current = cls()
        return None if not cls.current or cls.current.is_running else cls.current

    def finish(self, is_whole: bool) -> None:
        _Call.current = None
        with self.report.harmless:
            self.report.examine_modules(["django"])
        self.report.end(is_whole)

    def fail_to_load(self, error: object, file: str | None) -> None:
        if isinstance(error, Exception):
            with self.report.harmless:
                self.report.unloaded(file or "unittest", file, self.report.describe(error))
        self.finish(is_whole=isinstance(error, Exception))


def _arguments() -> list[str] | None:
    spec = getattr(sys.modules["__main__"], "__spec__", None)
    if spec:
        return ["-m", re.sub(r"\.__main__$", "", spec.name), *sys.argv[1:]]
    return list(sys.argv) if os.path.isfile(sys.argv[0]) else None


def expect_tests_in(script: str) -> None:
    """Starts the report now, as `python test_x.py` may die before `unittest.main()`."""
    with open(script, "rb") as file:
        text = file.read()
    is_suite = re.search(rb"(?m)^(?:if __name__.*:\s+)?unittest\.main\(", text)
    call = _Call.join() if is_suite else None
    if call:
        own = call.report.places.relative(script)

        @atexit.register
        def never_ran() -> None:
            if _Call.current is call:
                call.fail_to_load(getattr(sys, "last_value", None), own)


def adapt(unittest: Any) -> None:
    """Makes unittest report how it loads and runs tests."""
    errors.note_skips(unittest)
    around(unittest.TestProgram, "createTests")(_load)
    around(unittest.BaseTestSuite, "__call__")(_run)
    around(unittest.TestSuite, "run")(_run)
    for owner, name, method in (
        (unittest.TestLoader, "loadTestsFromName", Loading.by_name),
        (unittest.TestLoader, "_find_test_path", Loading.by_path),
        (unittest.TestLoader, "getTestCaseNames", Loading.names_in),
    ):
        around(owner, name)(_while_loading(method))
    around(unittest.loader, "_make_failed_test")(stand_in)
    around(unittest.loader, "_make_skipped_test")(stand_in)

    @around(unittest.TestProgram, "runTests")
    def run_tests(original: Any, program: Any) -> Any:
        call = _Call.current
        is_narrowed = call and not call.is_running and call.loading.may_be_empty
        try:
            return original(program)
        except SystemExit as stop:
            if is_narrowed and stop.code == _NO_TESTS_RAN:
                stop.code = 0
            raise


def adapt_django(runner: Any) -> None:
    """Makes Django's runner report how it loads tests."""
    around(runner.DiscoverRunner, "build_suite")(_load)


def _while_loading(method: Callable[..., Any]) -> Callable[..., Any]:
    def replacement(original: Any, *arguments: Any, **options: Any) -> Any:
        call = _Call.current
        if not call or call.is_running:
            return original(*arguments, **options)
        return method(call.loading, original, *arguments, **options)

    return replacement


def _load(original: Any, *arguments: Any, **options: Any) -> Any:
    call = _Call.join()
    try:
        return original(*arguments, **options)
    except BaseException as error:
        if call and call is _Call.current:
            call.fail_to_load(error, call.loading.file)
        raise


def _run(original: Any, suite: Any, result: Any, *arguments: Any, **options: Any) -> Any:
    call = _Call.join()
    if not call:
        return original(suite, result, *arguments, **options)
    call.is_running, is_whole = True, False
    results = None
    with call.report.harmless:
        results = Results(call.report, result)
        results.follow(suite, call.loading.found)
    try:
        returned = original(suite, result, *arguments, **options)
        is_whole = True
        return returned
    finally:
        if results:
            results.leave()
        call.finish(is_whole)
