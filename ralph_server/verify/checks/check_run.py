"""One run of one check: its result, from its exit code, its reports and its output."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ralph_server.core.base.text import clip_log
from ralph_server.core.results.checks import CheckResult, Finding, Reported, Tally
from ralph_server.core.results.failure_list import FAILURE_CHARS
from ralph_server.core.results.ledger import Ledger
from ralph_server.verify.checks.reporters import Observed

if TYPE_CHECKING:
    from ralph_server.ecosystems.reports.reader import Reports

_PASSED_CHARS = 2_000
_FINDINGS = 200
_NAMES = 50


@dataclass(frozen=True)
class Checked:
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
        """Empty if no runner reported."""
        return self.reports.ledger if self.reports else Ledger()

    @property
    def cannot_tolerate(self) -> bool:
        """A tolerated test failed, and its runner made the check exit with an error for that."""
        calls = self.reports.calls if self.reports and self.result.exit_code else ()
        return any(call.tolerated and not call.tolerates for call in calls)

    def by_its_tests(self) -> "Checked":
        """Passed whatever its exit code, if it has a whole report with no failure in it."""
        ledger = self.ledger
        if (
            not self.reports
            or self.result.timed_out
            or ledger.problems
            or any(ledger.having("failed"))
        ):
            return self
        excused = {"passed": True, "failing": 0, "failed_tests": [], "findings": []}
        return dataclasses.replace(self, result=self.result.model_copy(update=excused))


def result_of(command: str, seen: Observed, redact: Callable[[str], str]) -> CheckResult:
    """Its cost grows with the output and the reports."""
    ledger = seen.reports.ledger if seen.reports else Ledger()
    counts, failed = ledger.counts(), list(ledger.having("failed"))
    passed = seen.exit_code == 0 and not failed
    output = redact(seen.output)
    tally, count, findings = _read(output, passed) if output else (None, None, [])
    if failed or counts["tolerated"]:
        # The output's own account of those tests would be a second one. Linters' findings stay.
        places = {(found.path, found.line) for found in ledger.findings.values()}
        findings = [f for f in findings if count and not f.name and (f.path, f.line) not in places]
        count = len(failed) + len(findings) or None
        findings = [*map(ledger.finding, failed[:_FINDINGS]), *findings][:_FINDINGS]
    report = None
    if seen.reports:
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
        exit_code=seen.exit_code,
        timed_out=seen.exit_code is None,
        seconds=seen.seconds,
        failing=0 if passed else count,
        failed_tests=[found.name for found in findings if found.name][:_NAMES],
        tests=tally,
        report=report,
        partial=ledger.partial,
        output=clip_log(output, _PASSED_CHARS if passed else FAILURE_CHARS),
        findings=findings,
        tolerated_findings=[*map(ledger.finding, report.tolerated)] if report else [],
    )


def _read(output: str, passed: bool) -> tuple[Tally | None, int | None, list[Finding]]:
    from ralph_server.ecosystems.output.findings import read_findings, read_tally

    failing, findings = (None, []) if passed else read_findings(output)
    return read_tally(output), failing, findings
