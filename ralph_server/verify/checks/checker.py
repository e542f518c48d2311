"""Running one check on the files as they are. Nothing is recorded."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ralph_server.core.results.checks import NOT_FOUND
from ralph_server.core.run import events as ev
from ralph_server.ecosystems.reports.reporter import Wishes
from ralph_server.host.threads import computed
from ralph_server.runner.checks.baselines import Baselines
from ralph_server.runner.run import Run
from ralph_server.verify.checks import foreign_checkout
from ralph_server.verify.checks.check_run import Checked, result_of
from ralph_server.verify.checks.reporters import Observed, Observer

if TYPE_CHECKING:
    from ralph_server.ecosystems.reports.reader import Reports, RunnerCall


class Checker:
    def __init__(self, run: Run, baselines: Baselines) -> None:
        self.run = run
        self._baselines = baselines
        self._detached: set[str] = set()
        self._secret = run.redact.holders()

    async def check(self, command: str, **wishes: Any) -> Checked:
        """`wishes` are fields of `Wishes`."""
        return await self._read(command, await self._observe(command, wishes))

    async def baseline(self, command: str) -> Checked:
        """A runner that stopped early is also called alone, to learn which tests can pass."""
        seen = await self._observe(command, {"survey": True})
        if await self._may_be_our_doing(command, seen):
            bare = await self._observer().bare(command)
            if bare.exit_code != seen.exit_code:
                self._detach(command)
                seen = bare
        if (
            seen.reports
            and seen.exit_code is not None
            and any(seen.reports.ledger.having("listed"))
        ):
            stopped = [call for call in seen.reports.calls if call.stopped_early]
            await self.call_alone(command, stopped, seen.reports, go_on=True)
        return await self._read(command, seen)

    async def call_alone(
        self, command: str, calls: Iterable["RunnerCall"], into: "Reports", **wishes: Any
    ) -> None:
        """Start runners as a check started them, without what comes before or after them."""
        for rerun in filter(None, (call.rerun for call in calls)):
            environment = self.run.environment.with_variables(rerun.env).within(Path(rerun.cwd))
            observer = dataclasses.replace(self._observer(), environment=environment)
            try:
                seen = await observer.observe(rerun.argv, await self._wishes(command, wishes))
            except OSError:
                continue  # The check has removed its own tools. Their tests stay unheard of.
            if seen.reports:
                into.ledger.add(seen.reports.ledger)

    async def _observe(self, command: str, wishes: dict[str, Any]) -> Observed:
        state = self.run.state
        by_exit_code = command.lstrip().startswith("!") or not state.spec.verify.test_reports
        if by_exit_code or command in self._detached or not state.started.has_ledger:
            return await self._observer().bare(command)
        seen = await self._observer().observe(command, await self._wishes(command, wishes))
        if seen.detached:
            self._detach(command)
        return seen

    async def _may_be_our_doing(self, command: str, seen: Observed) -> bool:
        """A command may rely on a variable being unset that a reporter sets. Then its tests cannot
        be loaded, or a program is not found."""
        unloaded = seen.reports and seen.reports.ledger.unloaded
        stopped = seen.exit_code in NOT_FOUND or (seen.exit_code and unloaded)
        return bool(stopped) and await self._baselines.tolerate(command) is None

    def _detach(self, command: str) -> None:
        self._detached.add(command)
        message = f"`{command}` cannot start with a reporter, so its exit code alone judges it."
        self.run.emit(ev.Notice(message=message))

    def _observer(self) -> Observer:
        verify = self.run.state.spec.verify
        return Observer(
            self.run.environment, verify.timeout_seconds, verify.reports, self.run.redact
        )

    async def _wishes(self, command: str, given: dict[str, Any]) -> Wishes:
        since, tolerate = self.run.state.started.at, await self._baselines.tolerate(command)
        return Wishes(str(self.run.workdir), since, tolerate, secret=self._secret, **given)

    async def _read(self, command: str, seen: Observed) -> Checked:
        def read() -> Checked:
            if (
                seen.reports
                and (files := self._baselines.of(command).files) == seen.reports.ledger.files
            ):
                seen.reports.ledger.files = files  # In a large suite, one copy is large enough.
            foreign = foreign_checkout.loaded(self.run.workdir, seen.reports, seen.started)
            if seen.reports and foreign:
                seen.reports.ledger.doubts.append(f"The tests load another checkout: {foreign}.")
            result = result_of(command, seen, self.run.redact)
            printed = self.run.redact(seen.longer.text() if seen.longer else seen.output)
            more = "" if printed == result.output else printed
            checked = Checked(result, seen.reports, foreign, printed=more)
            if self._baselines.excuses_exit(command):
                return checked.by_its_tests()
            return self._tolerating(checked) if checked.cannot_tolerate else checked

        return await computed(read) if seen.output or seen.reports else read()

    def _tolerating(self, checked: Checked) -> Checked:
        """Where a check is its runner and no more, the report can stand in for the exit code."""
        from ralph_server.verify.commands import check_command

        command = checked.result.command
        by_ledger = command in self.run.state.by_ledger
        if not (by_ledger or check_command.is_one_command(command, self.run.workdir)):
            return dataclasses.replace(checked, stops_short=True)
        return checked.by_its_tests()
