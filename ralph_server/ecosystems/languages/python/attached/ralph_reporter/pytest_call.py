"""One call of pytest, from its start to its end."""

from __future__ import annotations

import os
import sys
from typing import Any, Generator

import pytest

from . import variables
from .pytest_collecting import TOLERATED, Collecting, examine_modules
from .pytest_running import Running
from .report import Harmless, PythonReport

_WORKER_KEY = "ralph_report"
_RUN_NO_TESTS = """help version markers collectonly showfixtures show_fixtures_per_test setuponly
    setupplan cacheshow""".split()  # noqa: SIM905


def _follow(config: Any, report: PythonReport) -> None:
    collecting = Collecting(config, report)
    config.pluginmanager.register(collecting)
    config.pluginmanager.register(Running(report, collecting))


class PytestCall:
    """The pytest plugin that starts and ends the report."""

    def __init__(self, config: Any, report: PythonReport) -> None:
        self._config, self._report = config, report
        self._is_started = self._is_over = self._is_cut_off = False
        self._may_be_empty = report.only is not None or report.lenient

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        """Starts the report, before any conftest.py can fail to load."""
        options = self._config.known_args_namespace
        if not any(getattr(options, name, None) for name in _RUN_NO_TESTS):
            with self._report.harmless:
                self._start()
            if self._report.only is not None:
                options.cov_fail_under = 0  # A part of the tests covers a part of the code.
        self._note_failure((yield))

    def _start(self) -> None:
        is_script = os.path.basename(sys.argv[0]) in ("pytest", "py.test")
        program = [os.path.abspath(sys.argv[0])] if is_script else ["-m", "pytest"]
        self._config.add_cleanup(self._finish)
        self._report.start("pytest", [*program, *map(str, self._config.invocation_params.args)])
        self._is_started = True
        _follow(self._config, self._report)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self) -> Generator[None, Any, None]:
        """Reports what stopped the collection as a whole."""
        self._note_failure((yield))

    def _note_failure(self, outcome: Any) -> None:
        """Of a conftest.py that cannot load, or of an argument that names nothing."""
        error = outcome.excinfo and outcome.excinfo[1]
        report = self._report
        with report.harmless:
            if type(error).__name__ == "ConftestImportFailure":
                file = report.places.relative(str(error.path))
                report.unloaded(file, file, report.describe(error.__cause__ or error))
                self._is_over = True
            elif isinstance(error, pytest.UsageError):
                report.unloaded("pytest", None, {"message": "\n".join(map(str, error.args))})
            elif error and not isinstance(error, pytest.Session.Failed):
                self._is_cut_off = True

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        """Lets the workers find the reporter."""
        os.environ["PYTHONPATH"] = variables.with_site(os.environ.get("PYTHONPATH", ""))

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """Tells a worker which report to add to."""
        if self._is_started:
            node.workerinput[_WORKER_KEY] = self._report.path

    def pytest_collectreport(self, report: Any) -> None:
        """Notes that a tolerated file may have held all the tests."""
        self._may_be_empty |= report.skipped and TOLERATED in str(report.longrepr)

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        """Notes that the call was cut off."""
        # pytest and xdist raise an Interrupted to stop in good order.
        self._is_cut_off |= excinfo.typename != "Interrupted"

    def pytest_internalerror(self) -> None:
        """Notes that the call was cut off."""
        self._is_cut_off = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        """Makes finding no test a success, if the wishes left them all out."""
        self._is_over = True
        if self._may_be_empty and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK

    def _finish(self) -> None:
        with self._report.harmless:
            examine_modules(self._config, self._report)
        self._report.end(is_whole=self._is_over and not self._is_cut_off)


class MaybeWorker:
    """The plugin for a nested pytest, which reports only if it is a worker of pytest-xdist."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> None:
        """Joins the report that the worker was told of."""
        path = getattr(config, "workerinput", {}).get(_WORKER_KEY)
        if path:
            with Harmless():
                report = PythonReport(path)
                report.open()
                _follow(config, report)
