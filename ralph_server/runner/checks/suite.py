"""Running all the checks of the work in hand, and recording their results."""

import contextlib
import posixpath
import time
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import anyio.to_thread

from ralph_server.core.base.text import listing
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.state.work import Round
from ralph_server.host import threads
from ralph_server.runner.checks import agent_keys, validation
from ralph_server.runner.checks.baselines import Baselines
from ralph_server.runner.checks.dependencies import has_installed
from ralph_server.runner.files.tracker import Tracker
from ralph_server.verify.checks.check import Check
from ralph_server.verify.checks.check_run import CheckRun
from ralph_server.verify.checks.check_runner import CheckRunner
from ralph_server.verify.checks.failing_first import FailingFirst
from ralph_server.verify.checks.flakes import Flakes

if TYPE_CHECKING:
    from ralph_server.verify.checkout.checkout import Checkout

RUNS_WHILE_EDITING = 3


@dataclass(frozen=True)
class SuiteResult:
    """What the checks, and then the guard, said of the files."""

    runs: Sequence[CheckRun] = ()
    attempts: int = 1
    """How often the checks were run. Edits made meanwhile have them run again."""
    unseen: Sequence[str] = ()
    """The files that were still being edited when the checks had run for the last time."""
    tracked: Sequence[str] = ()
    """The new files that git listed while the checks ran, as it will in a clone."""
    guard: ev.GuardFinished | None = None
    foreseen_guard: ev.GuardFinished | None = None
    """What the guard has found of the same work in a job."""
    check_error: Ending | None = None
    """From a baseline: why the run cannot go on with these checks."""

    @property
    def passed(self) -> bool:
        """Whether every check passed."""
        return all(run.result.passed for run in self.runs)

    def added_to(self, current: Round) -> Round:
        """Return a round with these results. An earlier finding stands until there is a new one."""
        checks = [run.result.summary() for run in self.runs]
        return replace(current, checks=checks, guard=self.guard or current.guard)


class Foreseen(NamedTuple):
    """What the checks, and perhaps the guard, have said of the same files in a job's place."""

    passes: Mapping[tuple[str, str | None], CheckRun]
    """By command, and by the tests that were allowed to fail."""
    guard: ev.GuardFinished | None = None


class _Reusable(NamedTuple):
    """Results that may serve as the next baseline."""

    round: int
    tree: str | None
    runs: Sequence[CheckRun]


class CheckSuite:
    """Runs the checks of the work in hand. Every check of a run is run from here."""

    def __init__(self, tracker: Tracker) -> None:
        run = tracker.run
        self.tracker = tracker
        self.state = run.state
        self.baselines = Baselines(run)
        spec, began = run.state.spec, run.state.started.at
        self._withheld = agent_keys.withheld(spec)
        self.runner = CheckRunner(
            lambda: replace(run.environment, turns=run.shared.check_turns),
            spec.verify,
            began,
            run.redact,
            run,
            self._withheld,
        )
        self._has_named_keys = False
        self._emit = run.emit
        self._failing_first = FailingFirst(self.runner)
        self._flakes = Flakes()
        self._recorded_at = 0.0
        self._reusable: _Reusable | None = None
        self.foreseen: Foreseen | None = None
        """Stands in for the next `run`."""
        self._checkout: Checkout | None = None
        self._holder = contextlib.ExitStack()

    async def checkout(self) -> "Checkout":
        """Return the private copy in which other trees than today's are checked."""
        await threads.load("ralph_server.verify.checkout.checkout")
        from ralph_server.verify.checkout.checkout import Checkout

        store, project = self.tracker.store, self.state.project
        self._checkout = self._checkout or Checkout(store, project, self.runner, self._holder)
        return self._checkout

    def close(self) -> None:
        """Leave the checkout to the next run."""
        self._holder.close()

    async def take_baseline(self, *, reusable: bool = False) -> SuiteResult:
        """Check the files before any round, and on resuming.

        The results of the latest round serve if the files are unchanged. With `reusable`, these
        results serve the next baseline in the same way.
        """
        if check_error := await self._baseline_new_checks():
            return SuiteResult(check_error=check_error)
        known = await self._take_reusable()
        self.tracker.before_checks()
        runs = [
            known.get(check.command) or await self.runner.run_baseline(check)
            for check in await self.baselines.checks()
        ]
        if check_error := await self._record_baseline(runs):
            return SuiteResult(check_error=check_error)
        await self.tracker.snapshot()
        self._flakes.note_output(self._files())
        if reusable:
            self.assume(runs)
        return SuiteResult(runs)

    async def take_baseline_of(self, base: str, today: str) -> Ending | None:
        """Check a branch's base, and return an ending if the run cannot go on with these checks."""
        runs = await self._run_elsewhere(base, today, await self.baselines.checks(), "base")
        return await self._record_baseline(runs) if runs else None

    async def run(self, *, failing_first: bool = False) -> SuiteResult:
        """Check what the latest round left. A pass is repeated if a file changed meanwhile."""
        self._reusable = None
        if not self.state.work.commands:
            return SuiteResult()
        if self.state.phase != "checks":
            self._emit(ev.PhaseChanged(phase="checks"))
        runner = self._failing_first if failing_first else self.runner
        for attempt in range(1, RUNS_WHILE_EDITING + 1):
            if self.state.starting_tests.have_moved:
                await self._baseline_new_checks()
            began = time.monotonic()
            self.tracker.before_checks()
            (known, guard), self.foreseen = self.foreseen or Foreseen({}), None
            checks = await self.baselines.checks()
            is_foreseen = all((check.command, check.tolerate) in known for check in checks)
            async with self._tracking_new_files(is_needed=not is_foreseen) as tracked:
                runs = [known.get((c.command, c.tolerate)) or await runner.run(c) for c in checks]
            await self._record(runs, self._files())
            guard = guard if is_foreseen else None
            checked = SuiteResult(runs, attempt, tracked=tracked, foreseen_guard=guard)
            edited = await self.tracker.after_checks(
                time.monotonic() - began, passed=checked.passed
            )
            if not edited:
                self._flakes.note_output(self._files())
                self.assume(runs)
            if not (edited and checked.passed):
                return checked
            runner = self.runner
        message = f"The checks may not have seen the latest edit of {listing(edited)}."
        self._emit(ev.Notice(message=message))
        return replace(checked, unseen=edited)

    def assume(self, runs: Sequence[CheckRun], tree: str | None = None) -> None:
        """Have these results serve as a baseline. They are of `tree`, or the latest snapshot."""
        self._reusable = _Reusable(self.state.round, tree or self.state.files.tree, runs)

    @property
    def latest_runs(self) -> Sequence[CheckRun]:
        """The latest results, unless the files changed while the checks ran."""
        return self._reusable.runs if self._reusable else ()

    async def run_unless_known(self) -> SuiteResult:
        """Return the latest results if the files are as they were then, or else run the checks."""
        latest = self._reusable
        if latest and latest.tree and not await self.tracker.changed_since(latest.tree):
            return SuiteResult(latest.runs)
        return await self.run()

    def note_flakes(self, tests: Iterable[str]) -> None:
        """Record those of these flaky tests that are news."""
        if new := sorted(set(tests) - self.state.flaky):
            self._emit(ev.FlakesFound(tests=new))

    @contextlib.asynccontextmanager
    async def _tracking_new_files(self, *, is_needed: bool) -> AsyncIterator[Sequence[str]]:
        """Only a worktree's index is ours to write. This spares it a second run, in a clone."""
        start = self.state.work.start.tree
        if not (self.state.spec.worktree and start):
            yield ()
            return
        from ralph_server.host.worktrees import new_files

        names = [c.path for c in await self.tracker.changes_from(start) if c.before is None]
        async with new_files.tracked(self.tracker.run.workdir, names if is_needed else ()) as does:
            yield names if does else ()

    async def _baseline_new_checks(self) -> Ending | None:
        """Run on the starting files each check that came after the work had begun, to learn its
        starting tests. Every check is new once the user has accepted other starting tests."""
        state, work = self.state, self.state.work
        wanted = work.commands if work.item_id else state.spec.verify.commands
        known = {check.command for check in state.guard_baseline}
        new = [command for command in work.commands if command in wanted and command not in known]
        has_begun = not work.is_unbegun if state.has_own_start else state.round > 0
        if not (new and has_begun):
            return None
        await self.tracker.snapshot()
        tree, self._reusable = work.start.tree or "", None
        back = [change.reversed() for change in await self.tracker.changes_from(tree)]
        if not await self.tracker.can_restore(back):
            return None
        checks = [check for check in await self.baselines.checks() if check.command in new]
        if not (runs := await self._run_elsewhere(tree, state.files.tree or "", checks, "start")):
            return None
        if check_error := validation.ending(state.spec, runs):
            return check_error
        results = await anyio.to_thread.run_sync(list, map(self.baselines.stored, runs))
        self._emit(ev.BaselineTaken(tree=tree, results=results))
        return None

    async def _run_elsewhere(
        self, tree: str, today: str, checks: Sequence[Check], purpose: ev.RerunPurpose
    ) -> list[CheckRun]:
        """Return the checks' baseline on an earlier tree, or nothing if no copy can tell it."""
        checkout = await self.checkout()
        from ralph_server.verify.checkout.checkout import CannotJudge, Today

        if tree == today:
            return [await self.runner.run_baseline(check) for check in checks]
        self._emit(ev.CheckoutUsed(purpose=purpose))
        try:
            return list((await checkout.run_baseline(tree, checks, Today(today))).values())
        except CannotJudge as cause:
            lead = "What the checks gave at the start is unknown, as no private copy can run them"
            self._emit(ev.Notice(message=f"{lead}: {cause}"))
            return []

    async def _record_baseline(self, runs: Sequence[CheckRun]) -> Ending | None:
        await self._record(runs)
        if self.state.round == 0:
            for message in validation.warnings(self.state.spec, runs):
                self._emit(ev.Notice(message=message))
            if ending := validation.closed_path(self.tracker.run, runs):
                return ending
        return validation.ending(self.state.spec, runs)

    async def _record(self, runs: Sequence[CheckRun], files: object = None) -> None:
        """Record results. A baseline has no `files`, as nothing before it is compared with it."""
        if not runs:
            return
        since, self._recorded_at = self._recorded_at, time.time()
        if self._flakes.would_mark(files, runs) and await has_installed(self.tracker, since):
            self._flakes = Flakes()  # What failed had other dependencies.
        self._flakes.mark(files, runs)
        for run in runs:
            self._failing_first.note(run)
        if any(run.reports or run.printed for run in runs):
            self._emit(await anyio.to_thread.run_sync(self.baselines.event_for, runs))
        else:
            self._emit(self.baselines.event_for(runs))
        self.note_flakes(test for run in runs for test in run.ledger.flaky)
        if self._withheld and not (self._has_named_keys or SuiteResult(runs).passed):
            self._has_named_keys = True
            self._emit(agent_keys.notice(self._withheld))

    def _files(self) -> object:
        """Return what identifies today's files: the tree, and the agent's work on ignored ones."""
        ignored = self.state.ignored
        return self.state.files.tree, {path: ignored.net[path] for path in ignored.by_agent}

    async def _take_reusable(self) -> dict[str, CheckRun]:
        """Return the latest results by command, once, if only a plan's ticks have changed since.

        An agent call ends their use, as it may change ignored files such as installed packages.
        """
        latest, self._reusable = self._reusable, None
        if latest is None or latest.tree is None or latest.round != self.state.round:
            return {}
        plan = self.tracker.run.plan_path
        if set(await self.tracker.changed_since(latest.tree)) - {plan}:
            return {}
        return {
            result.command: run
            for run in latest.runs
            if not (result := run.result).partial
            and not (plan and posixpath.basename(plan) in result.command)
            and (result.command in self.state.by_ledger or not result.was_excused)
        }
