"""One run of one check: its result, from its exit code, its reports and its output."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ralph_server.core.base.text import clip_log
from ralph_server.core.results import causes, progress
from ralph_server.core.results.checks import CheckResult, CheckSummary, Finding, Reported, Tally
from ralph_server.core.results.failure_list import FAILURE_CHARS
from ralph_server.core.results.ledger import Ledger
from ralph_server.verify.checks import hidden_exits
from ralph_server.verify.checks.reporters import RawResult

if TYPE_CHECKING:
    from ralph_server.ecosystems.reports.reader import Reports

_PASSED_CHARS = 2_000
_FINDINGS = 200
_NAMES = 50


@dataclass(frozen=True)
class CheckRun:
    """One run of one check: its result, and the reports behind that."""

    result: CheckResult
    reports: "Reports | None" = None
    foreign: str | None = None
    """A file of another checkout of the project, which the tests loaded."""
    stops_short: bool = False
    """It `cannot_tolerate`, and has further commands that this may keep from running."""
    printed: str = ""
    """Its output, where the result holds only a part of that."""

    @property
    def ledger(self) -> Ledger:
        """The reported tests. Empty if no runner reported."""
        return self.reports.ledger if self.reports else Ledger()

    @property
    def cannot_tolerate(self) -> bool:
        """Whether a tolerated test failed, and its runner made the check exit with an error."""
        calls = self.reports.calls if self.reports and self.result.exit_code else ()
        return any(call.tolerated and not call.tolerates for call in calls)

    @property
    def stopped_early(self) -> bool:
        """Whether a runner listed a test and did not reach it."""
        return bool(self.reports and any(call.stopped_early for call in self.reports.calls))

    def vanished_tests(self, start: Ledger) -> set[str]:
        """Return the tests of a baseline that no longer run."""
        if self.result.timed_out:
            return set()
        return progress.vanished_tests(start, self.ledger, stopped_early=self.stopped_early)

    def beside(self, baseline: CheckSummary, start: Ledger) -> CheckResult:
        """Return the result, with what became of the tests of a baseline and its ledger."""
        result, ledger = self.result, self.ledger
        if baseline.report is None:
            vanished = progress.vanished_by_tally(baseline, result)
            return result.model_copy(update={"vanished": vanished, "unloaded": 0})
        gone = self.vanished_tests(start)
        facts: dict[str, object] = {
            "vanished": progress.summarize(gone, start, ledger),
            "unloaded": progress.count_unloaded(start, ledger) if gone or not result.passed else 0,
        }
        if result.report and self.stopped_early:
            red = set(start.having("failed")).difference(start.unloaded, gone)
            unreached = sum(ledger.outcomes.get(test, "listed") == "listed" for test in red)
            facts["report"] = result.report.model_copy(update={"unreached": unreached})
        return result.model_copy(update=facts)

    def judged_by_tests(self) -> "CheckRun":
        """Return this run as passed, whatever its exit code, if a whole report has no failure."""
        ledger = self.ledger
        is_whole = self.reports and not (self.result.timed_out or ledger.problems)
        if not is_whole or any(ledger.having("failed")):
            return self
        excused = {"passed": True, "failing": 0, "failed_tests": [], "causes": [], "findings": []}
        return dataclasses.replace(self, result=self.result.model_copy(update=excused))


def read_result(command: str, raw: RawResult, redact: Callable[[str], str]) -> CheckResult:
    """Return a check's result. The cost grows with its output and reports."""
    ledger = raw.reports.ledger if raw.reports else Ledger()
    counts, failed = ledger.counts(), list(ledger.having("failed"))
    passed = raw.exit_code == 0 and not failed
    output = redact(raw.output)
    tally, count, findings = _read_output(output, passed) if output else (None, None, [])
    if failed or counts["tolerated"]:
        # The output's own account of those tests would be a second one. Linters' findings stay.
        places = set(map(_place, ledger.findings.values()))
        findings = [f for f in findings if count and not f.name and _place(f) not in places]
        count = len(failed) + len(findings) or None
        findings = causes.sample([*ledger.failures(), *findings], _FINDINGS)
    report = None
    if raw.reports:
        ran = counts["passed"] + counts["failed"] + counts["tolerated"] - len(ledger.unloaded)
        tally = Tally(ran=max(ran, 0), skipped=counts["skipped"] + counts["expected_failure"])
        report = Reported(
            runners=sorted(ledger.runners),
            ledger="",
            failed=len(failed),
            tolerated=sorted(ledger.having("tolerated"))[:_NAMES],
            tolerated_count=counts["tolerated"],
            problems=ledger.problems,
        )
    return CheckResult(
        command=command,
        passed=passed,
        exit_code=raw.exit_code,
        timed_out=raw.exit_code is None,
        hanging=ledger.hanging,
        seconds=raw.seconds,
        failing=0 if passed else count,
        failed_tests=[finding.name for finding in causes.in_turns(findings) if finding.name][
            :_NAMES
        ],
        causes=causes.summarize(findings),
        unloaded=len(ledger.unloaded),
        exit_is_unsure=passed and not raw.reports and hidden_exits.cannot_be_watched(command),
        tests=tally,
        report=report,
        partial=ledger.partial,
        output=clip_log(output, _PASSED_CHARS if passed else FAILURE_CHARS),
        findings=findings,
        tolerated_findings=[*map(ledger.finding, report.tolerated)] if report else [],
    )


def _place(finding: Finding) -> tuple[str, int | None]:
    return (finding.path or "").removeprefix("./"), finding.line


def _read_output(output: str, passed: bool) -> tuple[Tally | None, int | None, list[Finding]]:
    from ralph_server.ecosystems.output.findings import read_findings, read_tally

    failing, findings = (None, []) if passed else read_findings(output)
    return read_tally(output), failing, findings
