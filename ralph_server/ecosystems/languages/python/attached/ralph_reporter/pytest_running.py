"""What came of each test. A plugin can rewrite pytest's reports, so what a test raised is noted
first, and travels on them. These hooks run several times for each test, and must be quick."""

from __future__ import annotations

from typing import Any, Generator

import pytest

from . import errors
from .pytest_collecting import TOLERATED, Collecting
from .report import PythonReport

_PASSED = ("passed", None)
_WORST_FIRST = ("failed", "expected_failure", "skipped")


class Running:
    """The pytest plugin that reports each test's outcome."""

    def __init__(self, report: PythonReport, collecting: Collecting) -> None:
        self._report, self._collecting = report, collecting
        self._calling: set[int] = set()
        self._logged: dict[str, dict[str, Any]] = {}

    def pytest_sessionstart(self, session: Any) -> None:
        """Starts to watch for tests that kill their process."""
        # Registered this late, it is called before the session counts a failure.
        session.config.pluginmanager.register(_Crashes(self._report, self._collecting))

    def _seen(self, item: Any) -> dict[str, Any]:
        """Of its latest try: its name, and by phase the outcome and details of what it raised."""
        seen: dict[str, Any] | None = item.__dict__.get("_ralph_seen")
        if seen is None:
            seen = item._ralph_seen = {"name": self._collecting.name(item)}
        return seen

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> None:
        """Writes that the test has begun."""
        with self._report.harmless:
            self._report.running(self._collecting.name(item)[0])

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> Generator[None, Any, None]:
        """Notes what the test itself raised."""
        item.__dict__.get("_ralph_seen", {}).pop("call", None)
        self._calling.add(id(item))
        outcome = yield
        self._calling.discard(id(item))
        if outcome.excinfo:
            with self._report.harmless:
                self._note(item, "call", self._judge(outcome.excinfo[1]))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        """Puts what was raised on pytest's report, and excuses a tolerated failure."""
        raised = call.excinfo
        outcome = yield
        try:
            result = outcome.get_result()
            # The error of a unittest.TestCase is put on the call only within this hook.
            raised = raised or call.excinfo
            if call.when == "setup":
                item._ralph_seen = None
            seen = self._seen(item)
            is_subtest = id(item) in self._calling
            result.ralph_seen = None if is_subtest else seen
            if raised:
                found = self._judge(raised.value)
                if not is_subtest or self._decides_the_test(item, found):
                    self._note(item, call.when, found)
            if result.outcome == "failed" and self._report.tolerates(seen["name"][0]):
                self._note(item, call.when, _failure(result))
                seen["tolerated"] = True
                _tolerate(result)
        except BaseException:
            self._report.harmless.has_failed = True

    def _decides_the_test(self, item: Any, found: tuple[str, Any]) -> bool:
        """A test may skip a part of itself, and pass."""
        if found[0] == "failed":
            return True
        cause, relative = found[1]["path"], self._report.places.relative
        return bool(cause) and not self._seen(item)["name"][0].startswith(f"{relative(cause)}::")

    def _note(self, item: Any, phase: str, found: tuple[str, Any]) -> None:
        seen = self._seen(item)
        if phase not in seen or (found[0] == "failed" and seen[phase][0] != "failed"):
            seen[phase] = found

    def _judge(self, error: BaseException) -> tuple[str, Any]:
        kinds = {kind.__name__ for kind in type(error).__mro__}
        if kinds.isdisjoint(("Skipped", "SkipTest", "XFailed")):
            return "failed", self._report.describe(error)
        cause = errors.cause_of_skip(self._report.places, str(error), error)
        return "expected_failure" if "XFailed" in kinds else "skipped", {"path": cause}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        """Writes the outcome of a phase."""
        try:
            seen = report.__dict__.get("ralph_seen")
            # One with a node comes from a worker of xdist, which has written it.
            if seen and not hasattr(report, "node"):
                self._log(report, seen)
        except Exception:
            self._report.harmless.has_failed = True

    def _log(self, result: Any, seen: dict[str, Any]) -> None:
        phase, head = result.when, seen["name"][1]
        phases = self._logged.setdefault(head, {})
        if phase == "setup":
            phases.clear()
        if result.outcome == "passed" and phase not in seen and not hasattr(result, "wasxfail"):
            phases[phase] = _PASSED
        else:
            phases[phase] = _outcome(result, seen)
            worst = min(
                (found for found in phases.values() if found is not _PASSED),
                key=lambda found: _WORST_FIRST.index(found[0]),
            )
            self._report.tests([head], *worst)
        if phase == "teardown":
            del self._logged[head]
            errors.skips.clear()
            if phases.get("setup") is phases.get("call") is phases[phase] is _PASSED:
                self._report.passed(head)


class _Crashes:
    """A test that kills its process is reported by the process that started that one."""

    def __init__(self, report: PythonReport, collecting: Collecting) -> None:
        self._report, self._collecting = report, collecting

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome == "failed" and not hasattr(report, "ralph_seen"):
            with self._report.harmless:
                test, head = self._collecting.name_by_nodeid(report.nodeid)
                self._report.tests([head], *_failure(report))
                if self._report.tolerates(test):
                    _tolerate(report)


def _outcome(result: Any, seen: dict[str, Any]) -> tuple[str, Any]:
    """Of a phase that did not simply pass."""
    kind, details = seen.get(result.when, (None, None))
    if kind == "failed" and (seen.get("tolerated") or not result.skipped):
        return kind, details
    if not (result.passed or result.skipped):
        return _failure(result)
    if hasattr(result, "wasxfail"):
        return "expected_failure", details if kind == "expected_failure" else None
    return "skipped", details and {"path": details.get("path")}


def _failure(result: Any) -> tuple[str, Any]:
    return "failed", {"message": str(result.longrepr or "")[-1000:]}


def _tolerate(result: Any) -> None:
    result.outcome, result.wasxfail = "skipped", TOLERATED
