"""Putting passing checks to the test guard, and recording what it finds."""

import posixpath
from dataclasses import replace

from ralph_server.core.base.text import listing
from ralph_server.core.rules import merging, tests_first
from ralph_server.core.run import events as ev
from ralph_server.core.state.run import RunState
from ralph_server.ecosystems.table import is_code
from ralph_server.host import threads
from ralph_server.host.processes.isolation import Crashed
from ralph_server.host.snapshots import patches
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.threads import computed
from ralph_server.runner.authors import authorship
from ralph_server.runner.checks import dependencies, hidden
from ralph_server.runner.checks.suite import RUNS_WHILE_EDITING, CheckSuite, SuiteResult
from ralph_server.runner.files.tracker import Tracker
from ralph_server.verify.guard.protection import Protection
from ralph_server.verify.guard.submission import Submission


async def run_guard(suite: CheckSuite, checked: SuiteResult) -> SuiteResult:
    """Return the results with the guard's finding, or without one if the checks do not pass.

    If files change meanwhile, the checks and the guard run again.
    """
    reruns = 0
    while checked.passed:
        await suite.tracker.ignored.after_checks()
        finding = checked.foreseen_guard or await _find(suite, checked)
        edited = await suite.tracker.edits()
        if edited and reruns < RUNS_WHILE_EDITING - 1:
            checked = await suite.run()
            reruns += checked.attempts
            continue
        if edited := sorted({*edited, *checked.unseen}):
            finding = _outdated(finding, edited)
        suite.note_flakes(finding.proof.flaky if finding.proof else ())
        suite.tracker.run.emit(finding)
        return replace(checked, guard=finding)
    return checked


async def _find(suite: CheckSuite, checked: SuiteResult) -> ev.GuardFinished:
    await threads.load("ralph_server.verify.guard.starting_tests")
    from ralph_server.verify.guard.starting_tests import verify_starting_tests

    try:
        submission = await submission_of(suite, checked)
        finding = await verify_starting_tests(suite.runner, await suite.checkout(), submission)
        finding = _with_jobs_goal(suite.state, finding)
        finding = _with_merged_goal(suite.state, checked, finding)
        finding = await dependencies.with_objections(suite.tracker, finding)
        finding = await hidden.with_hidden_tests(suite, submission, finding)
        if finding.outcome != "failed" or finding.is_final or not finding.files:
            return finding
        by_rounds = await authorship.changed_by_rounds(suite.state, submission.store)
    except SnapshotError as error:
        note = f"The tests cannot be compared with the starting ones: {error}."
        return ev.GuardFinished(outcome="inconclusive", note=note)
    except Crashed as error:
        return ev.GuardFinished(outcome="inconclusive", note=str(error))
    others = {change.path for change in submission.changes if change.before} - by_rounds
    return finding.model_copy(update={"users": [p for p in finding.files if p in others]})


def _with_jobs_goal(state: RunState, finding: ev.GuardFinished) -> ev.GuardFinished:
    """What shows the goal of work that lands was found by its job, on the code that it got."""
    if not (state.jobs.landing and finding.proof and finding.is_fine):
        return finding
    goal = state.jobs.ended[state.jobs.landing.name].goal
    return finding.model_copy(update={"proof": finding.proof.model_copy(update={"goal": goal})})


def _with_merged_goal(
    state: RunState, checked: SuiteResult, finding: ev.GuardFinished
) -> ev.GuardFinished:
    """A merge must keep the tests that showed its work's goal, and no agent may take back changes
    to tests that the user has reviewed."""
    if (merge := state.started.merge) is None:
        return finding
    if not finding.is_fine:
        return finding.model_copy(update={"is_final": finding.is_final or merge.was_reviewed})
    outcomes = {test: how for run in checked.runs for test, how in run.ledger.outcomes.items()}
    if not (outcomes and (lost := merging.lost_tests(merge, outcomes))):
        return finding
    note = f"These tests showed that the work was done, and no longer pass: {listing(lost)}."
    return ev.GuardFinished(outcome="failed", note=note, proof=finding.proof)


async def submission_of(
    suite: CheckSuite, checked: SuiteResult, *, with_saves: bool = True
) -> Submission:
    """Return the work in hand for judging. `with_saves`, the user's edits are starting files."""
    state, tracker, store = suite.state, suite.tracker, suite.tracker.store
    protection = Protection(state.spec.protect, state.spec.unprotect, state.work.commands)
    start, approved = state.work.start.tree or "", state.work.proposal.approved
    changes = await tracker.changes_from(start)
    if any(posixpath.basename(change.path) == ".gitignore" for change in changes):
        await _snapshot_hidden_tests(tracker, protection, start)
        changes = await tracker.changes_from(start)
    saves = tests_first.approved_edits(state) if state.work.is_final_checks else []
    saves += await authorship.user_saves(tracker.run, store) if with_saves else []
    if saves:
        start = await patches.overlay(store.folder, start, saves)
        changes = await tracker.changes_from(start)
    return Submission(
        store=store,
        start=start,
        tree=state.files.tree or "",
        changes=changes,
        checks={check.command: check for check in await suite.baselines.checks()},
        runs={run.result.command: run for run in checked.runs},
        protection=protection,
        objective=state.work.objective,
        prove=state.spec.prove and not (state.work.is_final_checks or state.jobs.landing),
        is_judged_again=bool(state.work.item_id and not state.spec.item),
        rewritten=[change.path for change in saves],
        proposed=[change.path for change in approved.changes] if approved else [],
        passed_before=await computed(suite.baselines.passed_before_approval) if approved else set(),
    )


async def _snapshot_hidden_tests(tracker: Tracker, protection: Protection, start: str) -> None:
    """A new ignore rule must not hide a test or a setting from the guard."""
    store = tracker.store
    # The marks let the store tell a newly ignored environment from hidden tests.
    hidden = [
        path
        for path in await store.hidden()
        if protection.role(path) or store.coverage.is_cache_mark(path)
    ]
    await store.take(also=sorted(set(hidden) - await store.ignored_at(start, hidden)))
    await tracker.snapshot()


def _outdated(finding: ev.GuardFinished, edited: list[str]) -> ev.GuardFinished:
    """A pass says nothing of code that has changed since. Other files may change."""
    warning = f"The checks may not have seen the latest edit of {listing(edited)}."
    update: dict[str, object] = {"note": f"{warning} {finding.note}".strip()}
    if finding.is_fine and any(map(is_code, edited)):
        update["outcome"] = "inconclusive"
    return finding.model_copy(update=update)
