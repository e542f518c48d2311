"""Running the checks with the hidden tests, and reducing their results to names and counts."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ralph_server.core.base.text import listing, one_line
from ralph_server.core.results.checks import Finding
from ralph_server.core.results.hidden import HiddenTests
from ralph_server.core.results.ledger import Ledger, without_case
from ralph_server.core.results.proof import LISTED
from ralph_server.ecosystems import table
from ralph_server.ecosystems.syntax.source import TestFunction, posix
from ralph_server.ecosystems.syntax.test_functions import find_tests, reported_among
from ralph_server.host.processes.isolation import Crashed
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.threads import computed
from ralph_server.verify.checkout.checkout import CannotJudge, Runs, Today
from ralph_server.verify.checks.check import Check
from ralph_server.verify.checks.check_runner import CheckRunner
from ralph_server.verify.hidden.overlay import Hidden, hidden_checkout


@dataclass(frozen=True)
class Trial:
    """What the hidden tests gave."""

    result: HiddenTests | None = None
    obstacle: str = ""
    """Why they have not passed, although nothing failed. It is for the user alone."""


async def try_hidden_tests(
    store: SnapshotStore,
    in_place: CheckRunner,
    checks: Sequence[Check],
    today: Today,
    folder: Path,
    paths: Sequence[str],
) -> Trial:
    """Run checks that pass today with these files of the folder laid over the work.

    They first run in the same copy without those, so that a failure is not the copy's doing.
    """
    try:
        hidden = await computed(lambda: {path: _tests_in(folder, path) for path in paths})
        async with hidden_checkout(store, folder, in_place) as checkout:
            without = await checkout.run(today.tree, checks, today)
            runs = await checkout.run_with(folder, hidden, today.tree, checks)
    except (CannotJudge, OSError) as cause:
        return Trial(obstacle=f"No private copy of the project can run the hidden tests: {cause}")
    return await computed(_judge, hidden, checks, without, runs)


def _tests_in(folder: Path, path: str) -> list[TestFunction]:
    if table.is_code(path):
        with contextlib.suppress(Crashed):
            return find_tests(path, (folder / path).read_text("utf-8", "replace"))
    return []


def _judge(hidden: Hidden, checks: Sequence[Check], without: Runs, runs: Runs) -> Trial:
    failed, doubts = list[str](), list[str]()
    reported, passed, excused, with_runs = set[str](), set[str](), set[str](), set[str]()
    for check in checks:
        run, before = runs[check.command], without[check.command].ledger
        ledger = run.ledger
        names = sorted({*ledger.having("failed"), *ledger.hanging})
        if not (run.result.passed or names):
            names = [f"the check `{check.command}`"]
        failed += names
        doubts += [*ledger.problems, *ledger.doubts]
        for test, path in _hidden_among(ledger, before, hidden):
            outcome = ledger.outcomes[test]
            reported.add(test)
            if outcome == "passed":
                passed.add(test)
                with_runs.add(path)
            elif outcome == "tolerated" and test not in check.starting.outcomes:
                failed.append(test)  # A tolerated file or function stands for the old tests only.
            elif outcome in ("tolerated", check.starting.outcomes.get(test)):
                excused.add(test)  # As a starting test, it did not run or pass either.
    passed -= set(failed)
    failed = list(dict.fromkeys(map(without_case, failed)))
    result = HiddenTests(
        passed=len(passed), total=len(reported), failed=failed[:LISTED], failed_count=len(failed)
    )
    if failed:
        return Trial(result)
    if unrun := sorted(set(map(without_case, reported - passed - excused))):
        doubts.append(f"These were skipped: {listing([one_line(test, 200) for test in unrun])}.")
    elif idle := [path for path in hidden if _holds_tests(path, hidden) and path not in with_runs]:
        doubts.append(f"No check reported a passing test in {listing(idle)}.")
    elif not passed:
        doubts.append("No check reported a test in their files.")
    lead = "The hidden tests were not shown to pass."
    return Trial(result, " ".join([lead, *dict.fromkeys(doubts)]) if doubts else "")


def _holds_tests(path: str, hidden: Hidden) -> bool:
    """Whether the file is no mere helper: by its source if that is read, and else by its name."""
    row = table.row_of(path)
    if row is None or row.source.find_tests:
        return bool(hidden[path])
    return table.is_named(path, row.files.test_names)


def _hidden_among(ledger: Ledger, before: Ledger, hidden: Hidden) -> Iterator[tuple[str, str]]:
    """Yield each hidden test with its file, or with "" if that is not known.

    Where a runner names no file of the project, a test is known by its name, or by being new.
    """
    yield from ((test, file) for test, file in ledger.files.items() if file in hidden)
    unplaced = [test for test in ledger.outcomes if test not in ledger.files]
    yield from ((test, "") for test in unplaced if test not in before.outcomes)
    findings = [Finding(message="", name=test) for test in unplaced]
    for path in (path for path in hidden if _holds_tests(path, hidden)):
        if hidden[path]:
            named = reported_among(hidden[path], path, findings)
            yield from ((finding.name or "", path) for _, finding in named)
        else:
            stem = re.compile(rf"\b{re.escape(posix(path).stem)}\b")
            yield from ((test, path) for test in unplaced if stem.search(test))
