"""What came of each test, as unittest tells its TestResult."""

from __future__ import annotations

import functools
import re
import sys
from typing import Any, Iterator

from . import errors
from .report import PythonReport, doctest_title
from .unittest_loading import load_errors

_EVENTS = (
    *("startTest", "stopTest", "addSuccess", "addError", "addFailure", "addSubTest", "addSkip"),
    *("addExpectedFailure", "addUnexpectedSuccess"),
)


class Results:
    """Hears each event of a TestResult first. A method that returns True keeps it from that."""

    def __init__(self, report: PythonReport, result: Any) -> None:
        self._report, self._result = report, result
        self._originals: dict[str, Any] = {}
        self._own = {name: vars(result)[name] for name in _EVENTS if name in vars(result)}
        self._by_scope: dict[str, list[tuple[str, str]]] = {}
        self._files: dict[str, str] = {}
        self._outcomes: dict[str, str] = {}

    def follow(self, suite: Any, found: list[tuple[type, list[str]]]) -> None:
        """Lists the suite's tests, and starts to intercept the result's events."""
        report = self._report
        tests = [test for test in self._chosen(suite) if id(test) not in load_errors]
        report.tests((self._name(test)[1] for test in tests), "listed")
        chosen = {(type(test), getattr(test, "_testMethodName", None)) for test in tests}
        for kind, names in found:
            file = self._file(kind.__module__)
            others = [f"{file}::{kind.__qualname__}::{n}" for n in names if (kind, n) not in chosen]
            if not report.leaves_out(file):
                report.tests((report.head(test, file) for test in others), "deselected")
        report.examine_modules(["django"])
        if report.go_on:
            self._result.failfast = suite.failfast = False
        for name in filter(functools.partial(hasattr, self._result), _EVENTS):
            self._originals[name] = getattr(self._result, name)
            setattr(self._result, name, functools.partial(self._event, name))

    def leave(self) -> None:
        """Gives the result its own methods back."""
        for name in self._originals:
            vars(self._result).pop(name, None)
        vars(self._result).update(self._own)

    def _chosen(self, suite: Any) -> Iterator[Any]:
        """Its tests, once those that are not wished for have been taken out."""
        for test in list(suite):
            if hasattr(test, "__iter__"):
                yield from self._chosen(test)
            elif test is None:  # It has been run before.
                continue
            elif id(test) not in load_errors and self._report.leaves_out(self._place(test)[0]):
                suite._tests.remove(test)
            else:
                yield test

    def _event(self, name: str, /, *arguments: Any, **options: Any) -> Any:
        with self._report.harmless:
            if getattr(self, name)(*arguments, *options.values()):
                return None
        return self._originals[name](*arguments, **options)

    def startTest(self, test: Any) -> None:
        """Writes that the test has begun, and forgets the one before."""
        self._outcomes.clear()
        if id(test) not in load_errors:
            self._report.running(self._name(test)[0])

    def addSuccess(self, test: Any) -> None:
        """Notes a pass, which is written when the test stops."""
        self._outcomes.setdefault(self._name(test)[0], "passed")

    def stopTest(self, test: Any) -> None:
        """Writes the pass, if nothing failed."""
        errors.skips.clear()
        if id(test) not in load_errors:
            name, head = self._name(test)
            if self._outcomes.get(name) == "passed":
                self._report.passed(head)

    def addError(self, test: Any, raised: Any, subtest: str = "") -> bool:
        """Writes a failure, and makes a tolerated one an expected failure."""
        report = self._report
        if id(test) in load_errors:
            name, file, error = self._unloaded(test)
            report.unloaded(name, file, report.describe(error))
            names = [name]
        else:
            details = report.describe(raised[1])
            details["message"] = f"{subtest} {details['message']}".lstrip()
            names = self._enter(test, "failed", details)
        if not all(map(report.tolerates, names)):
            return False
        self._originals["addExpectedFailure"](test, raised)
        return True

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, raised: Any) -> bool:
        """Writes a subtest's failure as its test's."""
        return bool(raised) and self.addError(test, raised, subtest._subDescription())

    def addSkip(self, test: Any, reason: str) -> None:
        """Writes a skip, with the file that caused it."""
        report = self._report
        if id(test) in load_errors:
            name, file, error = self._unloaded(test)
            cause = next(
                filter(None, (report.places.users(f) for f, _ in errors.frames(error))), None
            )
            report.tests([report.head(name, file)], "skipped", {"path": cause})
            return
        cause = errors.cause_of_skip(report.places, str(reason))
        if type(test).__name__ == "_SubTest":
            test = test.test_case
            # A test may skip a part of itself, and pass. unittest then tells of no success.
            if not cause or report.places.relative(cause) == self._place(test)[0]:
                self.addSuccess(test)
                return
        self._enter(test, "skipped", {"path": cause})

    def addExpectedFailure(self, test: Any, raised: Any) -> None:
        """Writes an expected failure."""
        self._enter(test, "expected_failure", None)

    def addUnexpectedSuccess(self, test: Any) -> bool:
        """Writes a failure, and makes a tolerated one a success."""
        details = {"message": "It is marked as an expected failure, but it passed."}
        if not all(map(self._report.tolerates, self._enter(test, "failed", details))):
            return False
        self._originals["addSuccess"](test)
        return True

    def _enter(self, test: Any, outcome: str, details: Any) -> list[str]:
        """Returns the ids concerned: for `setUpClass (module.Class)` and the like, several."""
        is_fixture = type(test).__name__ == "_ErrorHolder"
        scope = is_fixture and re.fullmatch(r"\w+ \((.+)\)", test.id())
        names = (scope and self._by_scope.get(scope[1])) or [self._name(test)]
        # The first failure is the one that explains the others.
        fresh = [(name, head) for name, head in names if self._outcomes.get(name) != "failed"]
        self._outcomes.update((name, outcome) for name, _ in fresh)
        self._report.tests((head for _, head in fresh), outcome, details)
        return [name for name, _ in names]

    def _unloaded(self, test: Any) -> tuple[str, str | None, BaseException]:
        _, error, name, path = load_errors[id(test)]
        file = path and self._report.places.relative(path)
        return file or name, file, error

    def _name(self, test: Any) -> tuple[str, str]:
        known: tuple[str, str] | None = vars(test).get("_ralph_name")
        if not known:
            file, title = self._place(test)
            is_inline = hasattr(test, "_dt_test") and file.endswith(".py")
            test._ralph_name = known = self._report.name(file, title, is_inline)
            kind = type(test)
            for scope in (kind.__module__, f"{kind.__module__}.{kind.__qualname__}"):
                self._by_scope.setdefault(scope, []).append(known)
        return known

    def _place(self, test: Any) -> tuple[str, str]:
        """Its file and its title."""
        if hasattr(test, "_dt_test"):
            file = self._report.places.relative(test._dt_test.filename or "doctest")
            return file, doctest_title(test._dt_test)
        owner, title = getattr(test, "_testFunc", type(test)), test.id()
        prefix = f"{owner.__module__}.{owner.__qualname__}."
        if title.startswith(prefix):
            title = f"{owner.__qualname__}::{title[len(prefix) :]}"
        return self._file(owner.__module__), title

    def _file(self, module: str) -> str:
        if module not in self._files:
            path = getattr(sys.modules.get(module), "__file__", None)
            self._files[module] = self._report.places.relative(path) if path else module
        return self._files[module]
