"""The guard, from a submission to its result."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ralph_server.core.base.text import listing
from ralph_server.core.results import contrast
from ralph_server.core.results.changes import Change
from ralph_server.core.results.comparison import Comparison, combine_comparisons
from ralph_server.core.run import events as ev
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.snapshots.diffs import file_diffs
from ralph_server.host.threads import computed
from ralph_server.verify.cheats.flags import Flagged, flags_in
from ralph_server.verify.cheats.task import task_of
from ralph_server.verify.checkout.checkout import CannotJudge, Checkout
from ralph_server.verify.checks.check_runner import CheckRunner
from ralph_server.verify.goal import evidence
from ralph_server.verify.guard import additions, hunks, removals, renames
from ralph_server.verify.guard.assessment import Assessment, assess_checks
from ralph_server.verify.guard.classification import classify_changes
from ralph_server.verify.guard.reruns import GuardContext
from ralph_server.verify.guard.restoration import Restoration, plan_restoration
from ralph_server.verify.guard.submission import Submission

_NO_COPY = "The new tests were not run on the old code, as no private copy can run them."


async def verify_starting_tests(
    runner: CheckRunner, checkout: Checkout, submission: Submission
) -> ev.GuardFinished:
    """Return whether the starting tests pass on today's code, with the reasons if not."""
    if any(check.starting.lost for check in submission.checks.values()):
        note = "The stored list of the starting tests is gone or damaged."
        return ev.GuardFinished(outcome="inconclusive", note=note)

    files = await classify_changes(submission)
    restoration = await plan_restoration(submission, files)
    context, in_place = GuardContext(runner, checkout, submission, files), ""
    if submission.is_judged_again and await computed(_may_wait, context, restoration):
        restoration = replace(restoration, tests=())
    rename = await renames.follow(context, restoration)
    restoration = rename.plan
    try:
        assessments = await assess_checks(rename.context, restoration)
    except CannotJudge as cause:
        why = f"A private copy of the project cannot run the starting tests: {cause}"
        if changed := await additions.more_than_added_tests(submission, restoration):
            return await _unjudged_result(submission, changed, why)
        in_place = f"{why} Tests were only added, so the run in your folder judges."
        assessments = await additions.assess_in_place(rename.context, restoration, cause)
    comparison = await computed(combine_comparisons, [one.comparison for one in assessments])
    comparison = await removals.find_removed(context, replace(comparison, renamed=rename.tests))

    source = [change for change in files.of_kind("source", "inline") if change.after]
    cheats = await _cheats(submission, source, files.is_test)

    if cheats.flags or not (comparison.passed and all(one.passed for one in assessments)):
        return await _failed_result(context, assessments, comparison, cheats)
    return await _passed_result(context, assessments, comparison, cheats, in_place, rename.note)


def _may_wait(context: GuardContext, plan: Restoration) -> bool:
    """Return whether test files were only added, and no starting test passes that failed."""
    submission = context.submission

    def has_turned_green(command: str) -> bool:
        starting, today = submission.checks[command].starting, submission.runs[command].ledger
        return bool(contrast.fixed_tests(starting, today, frozenset()))

    return (
        all(c.after is None and c.path in context.files.reported for c in plan.tests)
        and not any(plan.settings.values())
        and all(
            run.reports or context.files.commands[c].lints_only
            for c, run in submission.runs.items()
        )
        and not any(map(has_turned_green, submission.runs))
    )


async def _cheats(
    submission: Submission, source: Sequence[Change], is_test: Callable[[str], bool]
) -> Flagged:
    """Search the source for cheats. A file whose starting content is not stored counts as new."""
    store, task = submission.store, task_of(submission)
    try:
        return await flags_in(store, submission.start, source, is_test, task)
    except SnapshotError:
        lost = await store.missing(change.before.blob for change in source if change.before)
        source = [
            c.model_copy(update={"before": None}) if c.before and c.before.blob in lost else c
            for c in source
        ]
        return await flags_in(store, submission.start, source, is_test, task)


async def _unjudged_result(
    submission: Submission, changes: Sequence[Change], why: str
) -> ev.GuardFinished:
    paths = [change.path for change in changes]
    patch = await computed(hunks.patch, await file_diffs(submission.store, changes))
    return ev.GuardFinished(outcome="failed", files=paths, patch=patch, note=why, is_final=True)


async def _failed_result(
    context: GuardContext, assessments: Sequence[Assessment], whole: Comparison, cheats: Flagged
) -> ev.GuardFinished:
    causes = {c.path: c.reversed() for one in assessments for c in one.restored}
    if not (whole.failed or any(one.exit_fails for one in assessments)):
        # Where nothing fails, a new file is not the cause: it was out of the way.
        causes = {path: c for path, c in causes.items() if c.before and not whole.passed}
    # Source with its starting tests put back is no file that the user ever had.
    inline = [change.path for change in context.files.of_kind("inline") if change.path in causes]
    as_changed = [*inline, *(flag.path for flag in cheats.flags)]
    shown = causes | {path: context.files.changes[path] for path in as_changed}
    diffs = await file_diffs(context.submission.store, list(shown.values()))
    tests, proof = await computed(whole.findings), await computed(whole.proof, cheats.flags)
    return ev.GuardFinished(
        outcome="failed",
        files=list(causes),
        patch=await computed(hunks.patch, diffs, tests, cheats.flags),
        results=[one.result for one in assessments if one.result and not one.passed],
        not_run=len(whole.not_passed()) - proof.failed_count,
        tests=tests,
        proof=proof,
        note=_note(context, *whole.report_problems, cheats.note),
    )


async def _passed_result(
    context: GuardContext,
    assessments: Sequence[Assessment],
    whole: Comparison,
    cheats: Flagged,
    in_place: str,
    renamed: str,
) -> ev.GuardFinished:
    return ev.GuardFinished(
        outcome="agent_tests" if any(one.agent_tests for one in assessments) else "passed",
        files=list(dict.fromkeys(c.path for one in assessments for c in one.restored)),
        results=[one.result for one in assessments if one.result],
        proof=await evidence.proof_with_goal(context, whole, in_place and _NO_COPY),
        note=_note(context, renamed, in_place, cheats.note),
    )


def _note(context: GuardContext, *sentences: str) -> str:
    """Join the sentences, and add one about the tests and settings that the user has saved."""
    files, rewritten = context.files, context.submission.rewritten
    if saved := [path for path in rewritten if files.is_test(path) or files.protection.role(path)]:
        sentences += (
            f"You saved {listing(saved)} during the run, so that is the starting version.",
        )
    return " ".join(filter(None, sentences))
