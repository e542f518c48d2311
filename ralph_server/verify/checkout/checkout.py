"""Running checks on a tree in a private copy, and deciding whether their results count.

A pass counts once the check is shown to test the copy. A failure counts only if today's files pass
in the copy: otherwise the copy may lack something, and the tree is not to blame.
"""

import contextlib
import functools
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.text import listing, one_line
from ralph_server.core.results.checks import Finding
from ralph_server.core.results.comparison import find_regressions
from ralph_server.host.checkouts.commit_files import Clone
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.storage import places
from ralph_server.host.threads import computed
from ralph_server.verify import check_command
from ralph_server.verify.checkout import canary
from ralph_server.verify.checkout.project_copy import ProjectCopy
from ralph_server.verify.checks.check import Check
from ralph_server.verify.checks.check_run import CheckRun
from ralph_server.verify.checks.check_runner import CheckRunner
from ralph_server.verify.checks.flakes import Flakes

Runs = dict[str, CheckRun]
"""By command."""
_RunOne = Callable[[CheckRunner, Check], Awaitable[CheckRun]]
_Suspicion = Callable[[Runs], Awaitable[bool]]


class CannotJudge(Exception):
    """What a check gives in the copy says nothing of the tree. The message says why."""

    def __init__(self, why: str, regressions: Mapping[str, Finding] | None = None) -> None:
        """`regressions` count all the same: these tests pass in the copy on today's files."""
        super().__init__(why)
        self.regressions = regressions or {}


@dataclass(frozen=True)
class Today:
    """The workdir's files, and what checks gave on them in place, as far as that is known."""

    tree: str
    runs: Mapping[str, CheckRun] = field(default_factory=dict)


class Checkout:
    """A run's private copy of its project. It is made, or taken warm, at its first use."""

    def __init__(
        self,
        store: SnapshotStore,
        project: Path,
        in_place: CheckRunner,
        holder: contextlib.ExitStack,
    ) -> None:
        """The copy is free for another run once `holder` closes."""
        self._store = store
        self._project = project
        self._in_place = in_place
        self._holder = holder
        self._copy: ProjectCopy | None = None
        self._control: tuple[object, Runs] | None = None

    async def run(
        self,
        tree: str,
        checks: Sequence[Check],
        today: Today,
        may_be_flaky: _Suspicion | None = None,
        **wishes: Any,
    ) -> Runs:
        """Run checks on a tree, one after the other, or raise CannotJudge.

        If their results `may_be_flaky`, they all run once more, and those results stand.
        """
        run_one = functools.partial(CheckRunner.run, **wishes)
        return await self._judge(tree, checks, today, run_one, may_be_flaky)

    async def observe(
        self, tree: str, checks: Sequence[Check], seconds: float | None = None, **wishes: Any
    ) -> Runs:
        """Run checks on a tree, each for at most `seconds`. The caller must show that the results
        count, as by a run on another tree that differs."""

        def run_one(runner: CheckRunner, check: Check) -> Awaitable[CheckRun]:
            return (runner.limited_to(seconds) if seconds else runner).run(check, **wishes)

        return await self._run_all(tree, checks, run_one)

    async def run_baseline(self, tree: str, checks: Sequence[Check], today: Today) -> Runs:
        """Run checks on a tree to learn its tests, or raise CannotJudge."""
        return await self._judge(tree, checks, today, CheckRunner.run_baseline)

    async def run_clone(self, clone: Clone, checks: Sequence[Check], today: Today) -> Runs:
        """Run checks on what a clone of a commit would hold, or raise CannotJudge."""
        return await self._judge(today.tree, checks, today, CheckRunner.run, clone=clone)

    async def run_today(self, checks: Sequence[Check], today: Today) -> Runs:
        """Return what the checks give on today's files in the copy."""
        key = today.tree, [(check.command, check.tolerate) for check in checks]
        if self._control is None or self._control[0] != key:
            self._control = key, await self._run_all(today.tree, checks, CheckRunner.run)
        return self._control[1]

    async def set_to(
        self, tree: str, checks: Sequence[Check], clone: Clone | None = None
    ) -> CheckRunner:
        """Make the copy hold a tree, and return a runner for these checks in it."""
        with _as_cannot_judge():
            copy = await self._taken()
            await copy.set_to(tree)
            if clone:
                await copy.become(clone)
            commands = [check.command for check in checks]
            environment = await copy.environment(self._in_place.environment(), commands)
        return self._in_place.in_copy(environment, copy.root, copy.original)

    async def _taken(self) -> ProjectCopy:
        self._copy = self._copy or await ProjectCopy.take(self._store, self._project, self._holder)
        return self._copy

    async def _run_all(
        self, tree: str, checks: Sequence[Check], run_one: _RunOne, clone: Clone | None = None
    ) -> Runs:
        runner = await self.set_to(tree, checks, clone)
        runs = {check.command: await run_one(runner, check) for check in checks}
        for command, run in runs.items():
            if path := canary.loaded_from(run, await self._taken()):
                raise CannotJudge(f"`{one_line(command)}` loads {path} there.")
        return runs

    async def _judge(
        self,
        tree: str,
        checks: Sequence[Check],
        today: Today,
        run_one: _RunOne,
        may_be_flaky: _Suspicion | None = None,
        clone: Clone | None = None,
    ) -> Runs:
        runs, copy = await self._run_all(tree, checks, run_one, clone), await self._taken()
        # Before today's tests run here, as they may leave something that makes a test pass.
        if may_be_flaky and await may_be_flaky(runs):
            flakes = Flakes()
            flakes.mark(tree, runs.values())
            runs = await self._run_all(tree, checks, run_one, clone)
            flakes.mark(tree, runs.values())
        changed = await self._store.changed_paths(today.tree, tree)
        doubted = [c for c in runs if _is_worse(runs[c], today.runs.get(c), changed)]
        if doubted and (command := await self._fails_in_copy_alone(checks, today, doubted)):
            if copy.is_warm:  # What an earlier run left in it may be the cause.
                with _as_cannot_judge():
                    await copy.empty()
                self._control = None
                return await self._judge(tree, checks, today, run_one, may_be_flaky, clone)
            if clone and await self._passes_with(clone.cached, checks, today):
                return runs  # The copy lacked only what a clone lacks.
            control = await self.run_today(checks, today)
            regressions: dict[str, Finding] = {}
            for one in doubted:
                regressions |= find_regressions(runs[one].ledger, control[one].ledger)
            lacks = f" It lacks what is too large: {listing(copy.too_large)}."
            here = today.runs.get(command)
            only_there = sorted(_newly_failed(control[command], here)) if here else []
            raise CannotJudge(
                f"`{one_line(command)}` does worse there than in your folder, on the same files."
                + (f" Failing only there: {listing(only_there, 3)}." if only_there else "")
                + (lacks if copy.too_large else ""),
                regressions,
            )
        are_covered = canary.are_covered(changed, runs, today.runs)
        for check in checks:
            run = runs[check.command]
            if run.result.passed and (run.reports or run.result.tests or not are_covered):
                await self._require_tests_copy(tree, check, run, changed)
        return runs

    async def _fails_in_copy_alone(
        self, checks: Sequence[Check], today: Today, commands: Sequence[str]
    ) -> str | None:
        """Return the first of the commands that does worse on today's files than in place."""
        control, in_place = await self.run_today(checks, today), today.runs
        if not in_place and any(_is_worse(control[command], None) for command in commands):
            in_place = {check.command: await self._in_place.run(check) for check in checks}
            # A base's failures become the old ones, so none may be the copy's doing.
            for command in commands:
                red = in_place[command].ledger.having("failed", "tolerated")
                if set(control[command].ledger.having("tolerated")).difference(red):
                    return command
        return next((c for c in commands if _is_worse(control[c], in_place.get(c))), None)

    async def _passes_with(
        self, cached: Collection[str], checks: Sequence[Check], today: Today
    ) -> bool:
        """Return whether today's files do as well as in place, once the copy has these caches."""
        if not cached:
            return False
        runner = await self.set_to(today.tree, checks)
        with _as_cannot_judge():
            await (await self._taken()).borrow(cached)
        runs = [await runner.run(check) for check in checks]
        return not any(_is_worse(run, today.runs.get(run.result.command)) for run in runs)

    async def _require_tests_copy(
        self, tree: str, check: Check, run: CheckRun, changed: Sequence[str]
    ) -> None:
        copy = await self._taken()
        reading = await computed(check_command.read_in, check.command, copy.workdir)
        name = canary.digest(check.command, reading, copy.workdir)
        if name in copy.record.tested or not canary.is_needed(run, reading, copy):
            return
        runner = await self.set_to(tree, [check])
        with _as_cannot_judge():
            await canary.spoil(copy, reading, changed)
            if (await runner.run(check)).result.exit_code == 0:
                command = one_line(check.command)
                raise CannotJudge(f"`{command}` passes there whatever the code is.")
            copy.record.tested.add(name)
            copy.save_record()


def _is_worse(run: CheckRun, in_place: CheckRun | None, changed: Collection[str] = ()) -> bool:
    """Return whether more failed, was skipped or is absent than in place.

    With None, whether anything failed. The `changed` files may hold other tests than in place.
    """
    if in_place is None:
        return any(run.ledger.having("failed", "tolerated")) or not run.result.passed
    if in_place.result.passed and not run.result.passed:
        return True
    # By count, as ids may differ from run to run.
    absent = Counter(in_place.ledger.files.values()) - Counter(run.ledger.files.values())
    if in_place.result.passed and absent.keys() - changed:
        return True
    skipped = set(run.ledger.having("skipped")).intersection(in_place.ledger.having("passed"))
    return bool(skipped or _newly_failed(run, in_place))


def _newly_failed(run: CheckRun, in_place: CheckRun) -> set[str]:
    """Return the tests that failed only in this run. A tolerated one may fail anywhere."""
    return set(run.ledger.having("failed")).difference(
        in_place.ledger.having("failed", "tolerated")
    )


@contextlib.contextmanager
def _as_cannot_judge() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise CannotJudge(str(refusal)) from refusal
    except OSError as error:
        raise CannotJudge(str(places.storage_refusal(error))) from error
