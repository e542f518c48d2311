"""Every check of a run is run from here."""

import time
from collections.abc import Sequence

import anyio.to_thread

from ralph_server.core.base.text import listing
from ralph_server.core.results.checks import all_pass
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.host.snapshots.gitstore import GitStore
from ralph_server.runner.checks import validation
from ralph_server.runner.checks.baselines import Baselines
from ralph_server.runner.files.tracker import Tracker
from ralph_server.verify.checks.check_run import Checked
from ralph_server.verify.checks.checker import Checker
from ralph_server.verify.checks.failing_first import FailingFirst

RUNS_WHILE_EDITING = 3


class Checks:
    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker
        self.run = tracker.run
        self.baselines = Baselines(self.run)
        self.checker = Checker(self.run, self.baselines)
        self.latest: list[Checked] = []
        """The results that were recorded last, with their ledgers."""
        self.unseen: list[str] = []
        """The files that were still being edited when the checks had run for the last time."""
        self._failing_first = FailingFirst(self.checker)
        self._judged_tree: str | None = None
        """The snapshot that `latest` is about, until the agent is called again."""

    async def baseline(self) -> Ending | None:
        """Before any round, and on resuming. Returns an ending if a check is of no use."""
        if ending := await self._late_baseline():
            return ending
        known = await self._still_valid()
        self.tracker.before_checks()
        commands = self.run.state.work.commands
        await self._record([known.get(c) or await self.checker.baseline(c) for c in commands])
        if self.run.state.round == 0:
            for message in validation.warnings(self.run.state.spec, self.latest):
                self.run.emit(ev.Notice(message=message))
        return self._unfit(self.latest)

    def keep(self) -> None:
        """Let the next baseline use the one just taken."""
        self._judged_tree = self.run.state.files.tree

    def forget(self) -> None:
        """An agent can change what no snapshot shows."""
        self._judged_tree = None

    async def of_round(self, *, failing_first: bool = False) -> int:
        """Check what the latest round left. Returns how often the checks had to be run."""
        state, self.unseen = self.run.state, []
        if not state.work.commands:
            return 0
        if state.phase != "checks":
            self.run.emit(ev.PhaseChanged(phase="checks"))
        check = self._failing_first.check if failing_first else self.checker.check
        # A pass says nothing of a file that changed while the checks ran.
        for runs in range(1, RUNS_WHILE_EDITING + 1):
            start = time.monotonic()
            self.tracker.before_checks()
            self.latest = []  # Their ledgers may be large.
            await self._record([await check(command) for command in state.work.commands])
            passed = all_pass(state.work.checks)
            edited = await self.tracker.after_checks(time.monotonic() - start, passed=passed)
            self._judged_tree = None if edited else state.files.tree
            if not (edited and passed):
                return runs
            check = self.checker.check
        self.unseen = edited
        message = f"The checks may not have seen the latest edit of {listing(edited)}."
        self.run.emit(ev.Notice(message=message))
        return RUNS_WHILE_EDITING

    def _unfit(self, checked: Sequence[Checked]) -> Ending | None:
        reason = validation.reason(self.run.state.spec, checked)
        return Ending("failed", "check_error", reason) if reason else None

    async def _late_baseline(self) -> Ending | None:
        """A check that comes after work has begun is first run on the starting files, to learn
        which tests it owes. So is every check once the user has accepted other starting tests."""
        state, store = self.run.state, self.tracker.store
        for_item = state.work.item and state.work.item.id
        wanted = state.work.commands if for_item else state.spec.verify.commands
        known = {check.command for check in state.guard_baseline}
        new = [
            command for command in state.work.commands if command in wanted and command not in known
        ]
        begun = not state.work.is_unbegun if for_item else state.round > 0
        if not (new and begun and state.started.has_ledger and isinstance(store, GitStore)):
            return None
        from ralph_server.verify import swap

        await self.tracker.mark()
        tree = state.starting_tests.tree or ""
        (changes,) = await store.changes([(state.files.tree or "", tree)])
        back = [change for change in changes if change.path != self.run.plan_path]
        self.forget()
        async with swap.swapped(self.run, store, back, "start"):
            checked = [await self.checker.baseline(command) for command in new]
        if ending := self._unfit(checked):
            return ending
        results = await anyio.to_thread.run_sync(list, map(self.baselines.stored, checked))
        self.run.emit(ev.BaselineTaken(tree=tree, results=results))
        return None

    async def _record(self, checked: Sequence[Checked]) -> None:
        self.latest = list(checked)
        if not checked:
            return
        for one in checked:
            self._failing_first.note(one)
        if any(one.reports or one.printed for one in checked):
            finished = await anyio.to_thread.run_sync(self.baselines.event_for, checked)
        else:
            finished = self.baselines.event_for(checked)
        self.run.emit(finished)

    async def _still_valid(self) -> dict[str, Checked]:
        """The latest results, once, if the files have not changed since but for a plan's ticks."""
        tree, self._judged_tree = self._judged_tree, None
        if tree is None:
            return {}
        plan = self.run.plan_path
        if set(await self.tracker.changed_since(tree)) - {plan}:
            return {}
        name = (plan or "\0").rpartition("/")[2]
        by_ledger = self.run.state.by_ledger
        return {
            result.command: one
            for one in self.latest
            if not (result := one.result).partial
            and name not in result.command
            and (result.command in by_ledger or not result.was_excused)
        }
