"""What the guard finds, as the user and the agent are told it."""

from collections.abc import Sequence

from ralph_server.core.base.text import listing, plural
from ralph_server.core.results import comparison
from ralph_server.core.results.changes import Change
from ralph_server.core.run import events as ev
from ralph_server.ecosystems.table import is_code
from ralph_server.host.snapshots import diffs
from ralph_server.host.snapshots.gitstore import GitStore
from ralph_server.host.threads import computed
from ralph_server.verify.cheats.flags import Flagged, flags_in
from ralph_server.verify.checks.check_runner import CheckRunner
from ralph_server.verify.guard import hunks, new_tests
from ralph_server.verify.guard.classification import Sorting
from ralph_server.verify.guard.difference import Difference
from ralph_server.verify.guard.reruns import Examination, Verdict
from ralph_server.verify.guard.submission import Submission


async def verify_starting_tests(runner: CheckRunner, submission: Submission) -> ev.GuardFinished:
    """Return whether the starting tests pass on today's code, with the reasons if not."""
    if any(check.starting.lost for check in submission.checks.values()):
        return _inconclusive("The stored list of the starting tests is gone or damaged.")
    protection, commands = submission.protection, list(submission.checks)
    sorting = Sorting(await Difference.of(submission), protection)
    start = [check.starting for check in submission.checks.values()]
    await sorting.sort(commands, start, [run.ledger for run in submission.runs.values()])
    examination = Examination(runner, submission, sorting)
    back = await examination.prepare()
    if contested := [change.reversed() for change in back if change.path in submission.contested]:
        return await _for_the_user(submission.store, contested)
    verdicts = list((await examination.verdicts()).values())
    disturbed = sorted(
        path
        for path in examination.trials.disturbed
        # Tests write logs and databases beside themselves, but no code.
        if is_code(path) or submission.is_just_saved(path) or not sorting.is_test(path)
    )
    if disturbed:
        note = f"{listing(disturbed)} changed while the starting tests were being run."
        return _inconclusive(note, disturbed)
    found = await _told(sorting, verdicts, await _flagged(sorting))
    if found.is_fine and found.proof and found.proof.new and submission.prove:
        new = set[str]().union(*(verdict.account.new for verdict in verdicts))
        proven = {"proven": await new_tests.failing_at_start(runner, submission, sorting, new)}
        found = found.model_copy(update={"proof": found.proof.model_copy(update=proven)})
    if own := [p for p in submission.rewritten if sorting.is_test(p) or protection.role(p)]:
        note = f"You saved {listing(own)} during the run, so that is the starting version."
        found = found.model_copy(update={"note": f"{found.note} {note}".strip()})
    return found


async def _flagged(sorting: Sorting) -> Flagged:
    difference = sorting.difference
    source = [change for change in sorting.changes("source", "inline") if change.after]
    return await flags_in(difference.store, difference.start, source, sorting.is_test)


async def _for_the_user(store: GitStore, contested: Sequence[Change]) -> ev.GuardFinished:
    files = [change.path for change in contested]
    patch = await computed(hunks.patch, await diffs.file_diffs(store, contested))
    note = (
        f"The agent changed {listing(files)}, and then you saved it. A file that you work on "
        "is not swapped, so its starting tests were not run."
    )
    return ev.GuardFinished(outcome="failed", files=files, patch=patch, note=note, is_final=True)


async def _told(sorting: Sorting, verdicts: Sequence[Verdict], found: Flagged) -> ev.GuardFinished:
    flags = found.flags
    whole = await computed(comparison.total, [v.account for v in verdicts])
    proof = await computed(whole.proof, flags)
    results = [verdict.result for verdict in verdicts if verdict.result]
    back = {c.path: c.reversed() for verdict in verdicts for c in verdict.back}
    if not flags and all(verdict.is_fine for verdict in verdicts):
        untouched = proof.new and proof.owed and not _source_changed(sorting)
        note = f"{plural(proof.new, 'new test')} came with no change to the source."
        return ev.GuardFinished(
            outcome="agent_tests" if any(v.agent_tests for v in verdicts) else "passed",
            files=list(back),
            results=results,
            proof=proof,
            note=note if untouched else found.note,
        )
    # Where nothing fails, a new file is not the cause: it was out of the way.
    fails = whole.failed or any(verdict.fails for verdict in verdicts)
    causes = [c for c in back.values() if fails or (c.before and not whole.is_settled)]
    tests = await computed(whole.findings)
    flagged = {flag.path: sorting.difference.changes[flag.path] for flag in flags}
    shown = {change.path: change for change in causes} | flagged
    files = await diffs.file_diffs(sorting.difference.store, list(shown.values()))
    patch = await computed(hunks.patch, files, tests, flags)
    return ev.GuardFinished(
        outcome="failed",
        files=[change.path for change in causes],
        patch=patch,
        results=[v.result for v in verdicts if v.result and not v.is_fine],
        not_run=len(whole.missing.keys() - whole.failed.keys()),
        tests=tests,
        proof=proof,
        note=" ".join(filter(None, [*whole.gaps, found.note])),
    )


def _source_changed(sorting: Sorting) -> bool:
    changed = sorting.changes("source", "inline", "neither")
    return any(not change.path.lower().endswith((".md", ".rst")) for change in changed)


def _inconclusive(note: str, files: Sequence[str] = ()) -> ev.GuardFinished:
    return ev.GuardFinished(outcome="inconclusive", note=note, files=list(files))
