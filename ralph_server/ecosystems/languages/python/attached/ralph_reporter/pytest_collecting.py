"""Which tests pytest finds, and the wishes about which it should."""

from __future__ import annotations

import fnmatch
import functools
import importlib.util
import os
from typing import Any, Generator

import pytest

from . import errors
from .report import PythonReport, doctest_title

TOLERATED = "tolerated by ralph-server"


def examine_modules(config: Any, report: PythonReport) -> None:
    """Has the report look at the loaded modules, with pytest and its plugins as the runner."""
    plugins = config.pluginmanager.get_plugins()
    modules = [getattr(p, "__module__", None) or getattr(p, "__name__", "") for p in plugins]
    report.examine_modules(["pytest", "pluggy", *(name.partition(".")[0] for name in modules)])


class Collecting:
    """The pytest plugin that names and lists the tests."""

    def __init__(self, config: Any, report: PythonReport) -> None:
        self._config, self._report = config, report
        self._relative = functools.lru_cache(None)(report.places.relative)
        self._passed_over: set[str] = set()
        self._found: list[Any] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        """Changes the options and arguments as the wishes ask."""
        with self._report.harmless:
            if self._report.go_on:
                config.option.maxfail = 0
                config.option.continue_on_collection_errors = True
            if self._report.lenient:
                config.args = [argument for argument in config.args if self._exists(argument)]

    def _exists(self, argument: str) -> bool:
        path = str(argument).partition("::")[0]
        if os.path.exists(os.path.join(self._config.invocation_params.dir, path)):
            return True
        try:
            return bool(self._config.option.pyargs and importlib.util.find_spec(path))
        except (ImportError, ValueError):
            return False

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        """Passes over files that are left out, and reports those that do not load."""
        with self._report.harmless:
            errors.skips.clear()
            is_file = isinstance(collector, pytest.File) and type(collector).__name__ != "Package"
            if is_file and self._report.leaves_out(self._file(collector)):
                collector.collect = list
                self._passed_over.add(self._file(collector))
        outcome = yield
        with self._report.harmless:
            if isinstance(collector, pytest.Session):
                self._forgive(collector._notfound)
            if not outcome.excinfo and not outcome.get_result().passed:
                self._note_unloaded(collector, outcome.get_result())

    def _forgive(self, not_found: list[Any]) -> None:
        """pytest runs nothing at all if one `file::test` matches no test."""
        report = self._report
        not_found[:] = [
            entry
            for entry in not_found
            if not report.lenient
            and report.places.relative(entry[0].partition("::")[0]) not in self._passed_over
        ]

    def _note_unloaded(self, collector: Any, result: Any) -> None:
        report, file = self._report, self._file(collector)
        excinfo = getattr(getattr(result, "call", None), "excinfo", None)
        error: Any = excinfo and excinfo.value
        if type(error).__name__ == "ConftestImportFailure":
            file = report.places.relative(str(error.path))
        if type(error).__name__ in ("ConftestImportFailure", "CollectError"):
            error = error.__cause__ or error
        inner = collector.nodeid.partition("::")[2]
        test = f"{file}::{inner}" if inner else file
        own = file if os.path.isfile(os.path.join(report.places.root, file)) else None
        # Otherwise the file would be taken for a test file.
        inline = {"inline": True} if self._holds_doctests(collector) else {}
        if result.skipped:
            cause = errors.cause_of_skip(report.places, str(error), error)
            report.tests([report.head(test, own)], "skipped", {"path": cause, **inline})
            return
        details = report.describe(error) if error else {"message": str(result.longrepr)[-1000:]}
        report.unloaded(test, own, {**details, **inline})
        if report.tolerates(test):
            result.outcome, result.longrepr = "skipped", (file, 1, TOLERATED)
        if report.tolerates(test) or report.go_on:
            self._passed_over.add(file)

    def pytest_itemcollected(self, item: Any) -> None:
        """Notes a test before any is deselected."""
        self._found.append(item)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self) -> Generator[None, Any, None]:
        """Gives each test its id."""
        # Before a plugin shuffles or renames them.
        with self._report.harmless:
            for item in self._found:
                self.name(item)
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: Any) -> None:
        """Reports which tests will run, and which were deselected."""
        with self._report.harmless:
            # The workers of xdist all find the same tests.
            if getattr(self._config, "workerinput", {}).get("workerid", "gw0") == "gw0":
                chosen = set(map(id, session.items))
                others = [item for item in self._found if id(item) not in chosen]
                self._report.tests((self.name(item)[1] for item in others), "deselected")
                self._report.tests((self.name(item)[1] for item in session.items), "listed")
            examine_modules(self._config, self._report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        """Looks at the modules that a worker of xdist has loaded."""
        if hasattr(self._config, "workerinput"):
            with self._report.harmless:
                examine_modules(self._config, self._report)

    def name(self, item: Any) -> tuple[str, str]:
        """Its id, and what its records start with."""
        known: tuple[str, str] | None = item.__dict__.get("_ralph_name")
        if known:
            return known
        title = item.nodeid.partition("::")[2] or item.name
        is_inline = hasattr(item, "dtest") and self._holds_doctests(item.parent)
        if is_inline:
            title = doctest_title(item.dtest)
        item._ralph_name = known = self._report.name(self._file(item), title, is_inline)
        return known

    def name_by_nodeid(self, nodeid: str) -> tuple[str, str]:
        """As `name`, for a test that only another process has collected."""
        path, _, title = nodeid.partition("::")
        root = getattr(self._config, "rootpath", None) or self._config.rootdir
        file = self._report.places.relative(os.path.join(root, path))
        return f"{file}::{title}", self._report.head(f"{file}::{title}", file)

    def _holds_doctests(self, collector: Any) -> bool:
        if type(collector).__name__ != "DoctestModule":
            return False
        name = os.path.basename(self._file(collector))
        return not any(fnmatch.fnmatch(name, glob) for glob in self._config.getini("python_files"))

    def _file(self, node: Any) -> str:
        return self._relative(str(getattr(node, "path", None) or node.fspath))
