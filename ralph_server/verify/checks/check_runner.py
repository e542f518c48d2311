"""Running one check on the files as they are."""

import copy
import dataclasses
import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ralph_server.core.agent.ports import Environment, Variables
from ralph_server.core.results.checks import NOT_FOUND
from ralph_server.core.run import events as ev
from ralph_server.core.settings.spec import Verify
from ralph_server.ecosystems.reports.reporter import Wishes
from ralph_server.host.secrets.redactor import Redactor, key_variables
from ralph_server.host.threads import computed
from ralph_server.verify.checks import foreign_checkout
from ralph_server.verify.checks.check import Check
from ralph_server.verify.checks.check_run import CheckRun, read_result
from ralph_server.verify.checks.reporters import CommandRunner, RawResult
from ralph_server.verify.recorder import Recorder

if TYPE_CHECKING:
    from ralph_server.ecosystems.reports.reader import Reports, RunnerCall


class CheckRunner:
    """Runs checks in one folder, with reporters attached where a check can start with them."""

    def __init__(
        self,
        environment: Callable[[], Environment],
        settings: Verify,
        since: float,
        redact: Redactor,
        recorder: Recorder,
        withheld: Iterable[str] = (),
    ) -> None:
        """`since` is when the work began. A test runner that was edited later is in doubt.

        No check gets the variables that are `withheld`.
        """
        self.recorder = recorder
        self.environment = environment
        self._settings = settings
        self._since = since
        self._redact = redact
        self._withheld: Variables = dict.fromkeys(withheld)
        self._secret = key_variables()
        self._without_reporters: set[str] = set()
        self._as_users: Callable[[str], str] = str

    def in_copy(self, environment: Environment, root: Path, original: Path) -> "CheckRunner":
        """Return a runner for a copy of the project. Its messages name the original's files."""
        runner = copy.copy(self)
        runner.environment = lambda: environment
        runner._since = time.time()  # The copying is no edit of a test runner.
        runner._as_users = lambda text: text.replace(str(root), str(original))
        return runner

    def limited_to(self, seconds: float) -> "CheckRunner":
        """Return a runner that ends a check after this time, if its own limit is not lower."""
        runner, limit = copy.copy(self), min(seconds, self._settings.timeout_seconds)
        runner._settings = self._settings.model_copy(update={"timeout_seconds": limit})
        return runner

    async def run(self, check: Check, **options: Any) -> CheckRun:
        """Run a check once. `options` are fields of `Wishes`."""
        observer = self._observer()
        return await self._read(check, observer, await self._observe(check, observer, options))

    async def run_baseline(self, check: Check) -> CheckRun:
        """Run a check to learn its tests. A runner that stops early is also called alone."""
        observer = self._observer()
        raw = await self._observe(check, observer, {"survey": True})
        if _reporters_may_be_at_fault(check, raw):
            bare = await observer.run_bare(check.command)
            if bare.exit_code != raw.exit_code:
                self._detach_reporters(check)
                raw = bare
        reports = raw.reports
        if reports and raw.exit_code is not None and any(reports.ledger.having("listed")):
            stopped = [call for call in reports.calls if call.stopped_early]
            await self.call_alone(check, stopped, reports, go_on=True)
        return await self._read(check, observer, raw)

    async def call_alone(
        self, check: Check, calls: Iterable["RunnerCall"], into: "Reports", **options: Any
    ) -> None:
        """Start test runners as a check started them, without what comes before or after them."""
        for call in calls:
            if (rerun := call.rerun) is None:
                continue
            observer = self._observer()
            environment = observer.environment.with_variables(rerun.env).within(Path(rerun.cwd))
            alone = dataclasses.replace(observer, environment=environment)
            try:
                raw = await alone.observe(rerun.argv, self._options(check, observer, options))
            except OSError:
                continue  # The check has removed its own tools. Their tests stay unreported.
            if raw.reports:
                _take_starting_ids(check, raw.reports)
                into.add(raw.reports, call.setup)

    async def _observe(
        self, check: Check, observer: CommandRunner, options: dict[str, Any]
    ) -> RawResult:
        command = check.command
        by_exit_code = command.lstrip().startswith("!") or not self._settings.test_reports
        if by_exit_code or command in self._without_reporters:
            return await observer.run_bare(command)
        raw = await observer.observe(command, self._options(check, observer, options))
        if raw.detached:
            self._detach_reporters(check)
        return raw

    def _detach_reporters(self, check: Check) -> None:
        self._without_reporters.add(check.command)
        message = (
            f"`{check.command}` cannot start with a reporter, so its exit code alone judges it."
        )
        self.recorder.emit(ev.Notice(message=message))

    def _observer(self) -> CommandRunner:
        settings = self._settings
        environment = self.environment().with_variables(self._withheld)
        return CommandRunner(environment, settings.timeout_seconds, settings.reports, self._redact)

    def _options(self, check: Check, observer: CommandRunner, given: dict[str, Any]) -> Wishes:
        workdir = str(observer.environment.workdir)
        return Wishes(workdir, self._since, check.tolerate, secret=self._secret, **given)

    async def _read(self, check: Check, observer: CommandRunner, raw: RawResult) -> CheckRun:
        raw.output = self._as_users(raw.output)
        findings = raw.reports.ledger.findings if raw.reports else {}
        for test, finding in findings.items():
            findings[test] = finding.model_copy(update={"message": self._as_users(finding.message)})
        arguments = check, raw, observer.environment.workdir, self._redact
        return await computed(_read, *arguments) if raw.output or raw.reports else _read(*arguments)


def _reporters_may_be_at_fault(check: Check, raw: RawResult) -> bool:
    """A command may rely on a variable being unset that a reporter sets. Then its tests cannot be
    loaded, or a program is not found."""
    unloaded = raw.reports and raw.reports.ledger.unloaded
    stopped = raw.exit_code in NOT_FOUND or (raw.exit_code and unloaded)
    return bool(stopped) and check.tolerate is None


def _read(check: Check, raw: RawResult, workdir: Path, redact: Redactor) -> CheckRun:
    if raw.reports and check.starting.files == raw.reports.ledger.files:
        raw.reports.ledger.files = check.starting.files  # In a large suite, one copy is enough.
    if raw.reports:
        _take_starting_ids(check, raw.reports)
    foreign = foreign_checkout.find_foreign_file(workdir, raw.reports, raw.started)
    if raw.reports and foreign:
        raw.reports.ledger.doubts.append(f"The tests load another checkout: {foreign}.")
    result = read_result(check.command, raw, redact.mask)
    printed = redact.mask(raw.longer.text() if raw.longer else raw.output)
    run = CheckRun(
        result, raw.reports, foreign, printed="" if printed == result.output else printed
    )
    if check.excuses_exit:
        return run.judged_by_tests()
    return _tolerating(check, run, workdir) if run.cannot_tolerate else run


def _take_starting_ids(check: Check, reports: "Reports") -> None:
    """A test whose id holds the time keeps its starting id, and may be tolerated under that."""
    ledger = reports.ledger
    for test in ledger.take_ids_from(check.starting):
        is_tolerated = check.tolerate is not None and re.search(check.tolerate, test)
        if is_tolerated and ledger.outcomes[test] == "failed":
            ledger.outcomes[test] = "tolerated"
            for call in reports.calls:
                call.tolerated, call.tolerates = True, False  # The runner did not know that id.


def _tolerating(check: Check, run: CheckRun, workdir: Path) -> CheckRun:
    """Where a check is its test runner and no more, the report can stand in for the exit code."""
    from ralph_server.verify import check_command

    if check.is_lenient or check_command.is_one_command(check.command, workdir):
        return run.judged_by_tests()
    return dataclasses.replace(run, stops_short=True)
