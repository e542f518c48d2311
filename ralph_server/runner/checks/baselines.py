"""The ledgers that later results are compared with, and the storing of new ones."""

from collections.abc import Sequence

from ralph_server.core.results import comparison, tolerance
from ralph_server.core.results.checks import CheckResult, CheckSummary
from ralph_server.core.results.ledger import Ledger
from ralph_server.core.run import events as ev
from ralph_server.ecosystems.syntax.test_functions import spellings
from ralph_server.host.storage import ledgers, outputs
from ralph_server.host.threads import computed
from ralph_server.runner.run import Run
from ralph_server.verify.checks.check import Check
from ralph_server.verify.checks.check_run import CheckRun

_PATTERNS_KEPT = 16


class Baselines:
    """Loads a run's stored results, and works out from them what each check is held to."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._loaded: dict[str, Ledger] = {}
        self._patterns: dict[tuple[str, ...], str | None] = {}

    async def checks(self) -> list[Check]:
        """Return the checks of the work in hand, each with what it is held to."""
        return [await self._check(command) for command in self._run.state.work.commands]

    async def _check(self, command: str) -> Check:
        state, baseline = self._run.state, self._summary(command)
        report = baseline.report if baseline else None
        if report and report.ledger not in self._loaded:
            await computed(self._load, baseline)
        is_lenient = command in state.by_ledger
        before = self._before_approval(command)
        exited_red = bool(before and before.report and before.exit_code)
        return Check(
            command,
            baseline,
            starting=self._load(baseline),
            tolerate=await self._may_fail(command),
            is_lenient=is_lenient,
            excuses_exit=is_lenient and exited_red and not state.work.is_unbegun,
            flaky=state.flaky,
        )

    def _starting(self, command: str) -> Ledger:
        return self._load(self._summary(command))

    async def _may_fail(self, command: str) -> str | None:
        """A regular expression for the ids of the tests that may fail."""
        state = self._run.state
        is_first = state.spec.tolerate_failing and state.round == 0
        is_unbegun = state.work.is_unbegun and not state.work.proposal.approved
        if is_first or (command in state.by_ledger and is_unbegun):
            return tolerance.EVERY_TEST
        red = self._red_before(command)
        if not red or self._key(red) in self._patterns:
            return self._tolerated(command)
        return await computed(self._tolerated, command)

    def _tolerated(self, command: str) -> str | None:
        """Like `_may_fail`, but never every test: those that are owed at the start stay owed."""
        state, red = self._run.state, self._red_before(command)
        if (key := self._key(red)) not in self._patterns:
            failed = (test for check in red for test in self._load(check).having("failed"))
            # A file that could not load at an item's start may hold tests for later items.
            is_lenient = red and command in state.by_ledger
            files = self._load(self._before_approval(command)).unloaded if is_lenient else ()
            pattern = tolerance.pattern([*spellings(state.spec.tolerate), *sorted(files)], failed)
            self._patterns = dict([*self._patterns.items(), (key, pattern)][-_PATTERNS_KEPT:])
        return self._patterns[key]

    def _key(self, red: Sequence[CheckSummary]) -> tuple[str, ...]:
        """Return all that a pattern is made from. The user may choose old failures in mid-run."""
        return (*self._run.state.spec.tolerate, *_names(red))

    def _summary(self, command: str) -> CheckSummary | None:
        return next((c for c in self._run.state.guard_baseline if c.command == command), None)

    def passed_before_approval(self) -> set[str]:
        """Return the tests that passed without the approved ones, which may break their build."""
        before = map(self._load, self._run.state.work.proposal.baseline)
        return {test for ledger in before for test in ledger.having("passed")}

    def _before_approval(self, command: str) -> CheckSummary | None:
        """Return the baseline without the work's approved tests, which may never go on failing."""
        proposal = self._run.state.work.proposal
        baseline = proposal.baseline if proposal.approved else self._run.state.guard_baseline
        return next((check for check in baseline if check.command == command), None)

    def _red_before(self, command: str) -> list[CheckSummary]:
        """The results whose failed tests may go on failing."""
        state = self._run.state
        first = state.starting_tests.checks.values() if state.spec.tolerate_failing else ()
        found = [*first, self._before_approval(command) if command in state.by_ledger else None]
        return [c for c in found if c and c.report and (c.report.failed or c.report.tolerated)]

    def event_for(self, checked: Sequence[CheckRun]) -> ev.ChecksFinished:
        """Store the ledgers, and return the event that names them. The cost grows with them."""
        results = [self.stored(one) for one in checked]
        if any(result.partial for result in results):
            return ev.ChecksFinished(results=results)
        is_first, accounts = self._run.state.work.is_unbegun, []
        for one in checked:
            command, now = one.result.command, one.ledger
            terms = comparison.Exemptions(self._tolerated(command), flaky=self._run.state.flaky)
            accounts.append(
                comparison.compare_results(
                    now if is_first else self._starting(command), now, now, terms
                )
            )
        return ev.ChecksFinished(
            results=results, proof=comparison.combine_comparisons(accounts).proof()
        )

    def stored(self, checked: CheckRun) -> CheckResult:
        """Store a check's ledger and long output, and return its result with their names."""
        result, ledger = checked.result, checked.ledger
        if not self._run.state.work.is_unbegun and (baseline := self._summary(result.command)):
            result = checked.beside(baseline, self._load(baseline))
        if checked.printed:
            name = outputs.save(self._run.folder, checked.printed)
            result = result.model_copy(update={"stored_output": name})
        if result.report is None:
            return result
        first = self._run.state.starting_tests.checks.get(result.command)
        then = self._load(first if result.report.failed else None)
        old = sum(then.outcomes.get(test) == "failed" for test in ledger.having("failed"))
        facts = {"ledger": ledgers.save(self._run.folder, ledger), "old": old}
        return result.model_copy(update={"report": result.report.model_copy(update=facts)})

    def _load(self, check: CheckSummary | None) -> Ledger:
        if check is None or check.report is None:
            return Ledger()
        name = check.report.ledger
        if name not in self._loaded:
            state = self._run.state
            in_use = (*state.starting_tests.checks.values(), *state.guard_baseline)
            in_use += (*state.work.proposal.baseline,)
            names = {check.report.ledger for check in in_use if check.report}
            self._loaded = {key: kept for key, kept in self._loaded.items() if key in names}
            ledger = ledgers.load(self._run.folder, name) or Ledger(lost=True)
            # What was let pass then need not be now: a plan's end asks for every test.
            ledger.outcomes |= dict.fromkeys(ledger.having("tolerated"), "failed")
            self._loaded[name] = ledger
        return self._loaded[name]


def _names(checks: Sequence[CheckSummary]) -> tuple[str, ...]:
    return tuple(check.report.ledger for check in checks if check.report)
