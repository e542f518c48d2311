"""Running the new and changed tests on the starting source, in the checkout.

They run there on today's source first. A test counts only if it passes then, so a failure is the
source's doing, and not that of the copy or of running apart from the other tests.
"""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import Any

from ralph_server.core.base.text import one_line
from ralph_server.core.results import contrast
from ralph_server.core.results.changes import Change
from ralph_server.core.results.checks import Finding
from ralph_server.core.results.comparison import Comparison
from ralph_server.core.run import events as ev
from ralph_server.ecosystems.syntax.test_functions import find_tests, reported_among
from ralph_server.host.snapshots import patches
from ralph_server.host.threads import computed
from ralph_server.verify.checkout.checkout import CannotJudge, Runs
from ralph_server.verify.goal.assertions import hollow_tests
from ralph_server.verify.guard import reruns
from ralph_server.verify.guard.classification import Classification
from ralph_server.verify.guard.reruns import GuardContext
from ralph_server.verify.guard.restoration import plan_starting_source

# A test of a mended endless loop hangs on the old code, and need not use up the check's own limit.
_SPARE_SECONDS, _SLOWDOWN = 20, 5
_TURNED_OFF = "Running new tests on the old code is turned off."


@dataclass(frozen=True, kw_only=True)
class Trial:
    """How the new and changed tests fare on the old code."""

    failing: Set[str] = frozenset()
    hollow: Set[str] = frozenset()
    """These fail there too, but assert nothing."""
    passing: Set[str] = frozenset()
    """New tests that pass there."""
    was_made: bool = False
    obstacle: str = ""
    """Why there are tests that were not tried."""


async def try_new_tests(
    context: GuardContext, whole: Comparison, fixed: Set[str], obstacle: str
) -> Trial:
    """Return how the new and changed tests fare on the old code. The `fixed` ones are known."""
    submission, files = context.submission, context.files
    written = [path for path in files.changes if _may_hold_tests(files, path)]
    changed = whole.new | whole.renamed | await computed(_edited_tests, context, written)
    is_reported = any(run.reports for run in submission.runs.values())
    if not (is_reported and written and (changed or files.of_kind("test"))):
        return Trial()
    if obstacle or not submission.prove:
        return Trial(obstacle=obstacle or _TURNED_OFF)
    if not (back := await plan_starting_source(submission.store, files)):
        return Trial(passing=whole.new, was_made=True)

    for only in await computed(_scopes, context, changed, written):
        try:
            today, old = await _run_both(context, back, only)
        except CannotJudge as cause:
            return Trial(obstacle=f"No private copy of the project can run the new tests: {cause}")
        trial = await _compare(context, today, old, whole, changed, fixed | whole.flaky, written)
        if trial.failing:
            break
    return trial


def _scopes(
    context: GuardContext, changed: Set[str], written: Sequence[str]
) -> list[list[str] | None]:
    """Return the files whose tests to try, and then None for all if any test may be affected."""
    files, ledgers = context.files, [run.ledger for run in context.submission.runs.values()]
    homes = {one.files.get(test) for one in ledgers for test in changed if test in one.outcomes}
    homes |= {path for path in written if path in files.reported and path not in files.inline}
    if None in homes or not homes:
        return [None]
    only = sorted(filter(None, homes))
    has_shared_edit = any(
        c.before and c.after and c.path not in homes for c in files.of_kind("test")
    )
    return [only, None] if has_shared_edit else [only]


def _may_hold_tests(files: Classification, path: str) -> bool:
    is_there = files.changes[path].after is not None
    return is_there and (files.kinds[path] in ("test", "inline") or path in files.reported)


def _edited_tests(context: GuardContext, paths: Sequence[str]) -> set[str]:
    """Return the ids of the passing tests in these files whose text is not what it was."""
    files, edited = context.files, set[str]()
    ledgers = [run.ledger for run in context.submission.runs.values()]
    for path in (path for path in paths if files.changes[path].before):
        old, new = files.texts(path)
        known = {_text_of(old, test.line, test.end_line) for test in find_tests(path, old)}
        tests = [t for t in find_tests(path, new) if _text_of(new, t.line, t.end_line) not in known]
        passed = [
            Finding(message="", name=test, path=ledger.files.get(test))
            for ledger in (ledgers if tests else ())
            for test in ledger.having("passed")
            if ledger.files.get(test, path) == path
        ]
        edited.update(found.key for _, found in reported_among(tests, path, passed))
    return edited


def _text_of(text: str, first: int, last: int) -> str:
    return "".join("".join(text.split("\n", last)[first - 1 : last]).split())


async def _run_both(
    context: GuardContext, back: Sequence[Change], only: Sequence[str] | None
) -> tuple[Runs, Runs]:
    """Return what the tests of the files in `only` give on today's source, and on the old."""
    submission, checkout, store = context.submission, context.checkout, context.submission.store

    def has_tests(command: str) -> bool:
        ledger = submission.runs[command].ledger
        return bool(ledger.outcomes) and not (only and {*ledger.files.values()}.isdisjoint(only))

    builds = {command for command, reading in context.files.commands.items() if reading.builds}
    checks = [submission.checks[c] for c in submission.runs if has_tests(c) or c in builds]
    wishes: dict[str, Any] = {"only": only, "go_on": True, "lenient": True}
    context.runner.recorder.emit(ev.PhaseChanged(phase="guard"))
    context.runner.recorder.emit(ev.CheckoutUsed(purpose="source"))
    today = await checkout.observe(submission.tree, checks, **wishes)
    await store.keep(back)
    tree = await patches.overlay(store.folder, submission.tree, back)
    slowest = max((run.result.seconds for run in today.values()), default=0)
    old = await checkout.observe(tree, checks, _SPARE_SECONDS + _SLOWDOWN * slowest, **wishes)
    for check in checks:
        command = check.command
        if reruns.stopped_short(old[command], today[command]):
            runner = await checkout.set_to(tree, checks)
            old[command] = await reruns.call_unreached(
                context, runner, back, old[command], today[command], **wishes
            )
    return today, old


async def _compare(
    context: GuardContext,
    today: Runs,
    old: Runs,
    whole: Comparison,
    changed: Set[str],
    known: Set[str],
    written: Sequence[str],
) -> Trial:
    submission = context.submission
    failing, hollow, tried = set[str](), set[str](), set[str]()
    for command, run in today.items():
        then, in_place = old[command], submission.runs[command].ledger
        is_red = not then.result.passed or bool(then.ledger.unloaded)
        found = await computed(
            contrast.failing_on_old_code, then.ledger, run.ledger, changed, is_red
        )
        found = found.intersection(in_place.having("passed")) - known - run.ledger.flaky
        failing |= found
        hollow |= await hollow_tests(submission.store, submission.tree, in_place, found, written)
        tried.update(run.ledger.having("passed"))
    untried = sorted(whole.new - tried)
    lead = "In a private copy of the project, apart from the other tests, this does not pass"
    return Trial(
        failing=failing - hollow,
        hollow=hollow,
        passing={test for run in old.values() for test in run.ledger.having("passed")}
        & (whole.new - failing),
        was_made=bool(failing or not untried),
        obstacle=f"{lead}: {one_line(untried[0], 200)}." if untried else "",
    )
