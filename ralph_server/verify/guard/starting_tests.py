"""What the guard finds, as the user and the agent are told it."""

from collections.abc import Sequence

from ralph_server.core.base.text import listing, plural
from ralph_server.core.results import comparison
from ralph_server.core.results.changes import Change
from ralph_server.core.run import events as ev
from ralph_server.ecosystems.table import is_code
from ralph_server.host.snapshots import diffs
from ralph_server.host.snapshots.base import SnapshotError, Store, changes_in
from ralph_server.host.snapshots.gitstore import GitStore
from ralph_server.host.threads import computed
from ralph_server.runner.checks.suite import Checks
from ralph_server.runner.files import authorship
from ralph_server.verify.cheats.flags import Flagged, flags_in
from ralph_server.verify.guard import hunks, new_tests
from ralph_server.verify.guard.classification import Sorting
from ralph_server.verify.guard.difference import Difference
from ralph_server.verify.guard.protection import Protection
from ralph_server.verify.guard.reruns import Examination, Verdict


async def finding(checks: Checks) -> ev.GuardFinished:
    """Call this when the checks pass, and a snapshot has been taken since."""
    try:
        return await _examine(checks)
    except SnapshotError as error:
        return _inconclusive(f"The tests cannot be compared with the starting ones: {error}.")


async def _examine(checks: Checks) -> ev.GuardFinished:
    state, store = checks.run.state, checks.tracker.store
    commands = state.work.commands
    protection = Protection(state.spec.protect, state.spec.unprotect, commands)
    sorting = Sorting(await Difference.of(checks.tracker, protection), protection)
    start = await computed(list, map(checks.baselines.of, commands))
    if any(ledger.lost for ledger in start):
        return _inconclusive("The stored list of the starting tests is gone or damaged.")
    decided = await authorship.take_over(checks.run, sorting.difference)
    await sorting.sort(commands, start, [one.ledger for one in checks.latest])
    examination = Examination(checks, sorting, decided.own)
    back = await examination.prepare()
    if shared := [change.reversed() for change in back if change.path in decided.shared]:
        return await _for_the_user(store, shared)
    needed = [change.path for change in back if change.after]
    if needed and not isinstance(store, GitStore):
        note = f"Without git, the starting version of {listing(needed)} cannot be tested."
        return _inconclusive(note, needed)
    verdicts = list((await examination.verdicts()).values())
    # Tests write logs and databases beside themselves, but no code.
    output = {p for p in examination.trials.disturbed if sorting.is_test(p) and not is_code(p)}
    if disturbed := sorted(examination.trials.disturbed - (output - state.files.saved)):
        note = f"{listing(disturbed)} changed while the starting tests were being run."
        return _inconclusive(note, disturbed)
    found = await _told(checks, sorting, verdicts, await _flagged(sorting))
    if found.is_fine and found.proof and found.proof.new and state.spec.prove:
        new = set[str]().union(*(verdict.account.new for verdict in verdicts))
        proven = {"proven": await new_tests.failing_at_start(checks, sorting, new)}
        found = found.model_copy(update={"proof": found.proof.model_copy(update=proven)})
    if own := [path for path in decided.own if sorting.is_test(path) or protection.role(path)]:
        note = f"You saved {listing(own)} during the run, so that is the starting version."
        found = found.model_copy(update={"note": f"{found.note} {note}".strip()})
    return found


async def _flagged(sorting: Sorting) -> Flagged:
    store = sorting.difference.store
    source = [change for change in sorting.changes("source", "inline") if change.after]
    if isinstance(store, GitStore):
        return await flags_in(store, sorting.difference.start, source, sorting.is_test)
    note = "Without git, the changes were not searched for source written for the tests."
    return Flagged(note=note if any(is_code(change.path) for change in source) else "")


async def _for_the_user(store: Store, shared: Sequence[Change]) -> ev.GuardFinished:
    files, patch = [change.path for change in shared], ""
    if isinstance(store, GitStore):
        patch = await computed(hunks.patch, await diffs.file_diffs(store, shared))
    note = (
        f"The agent changed {listing(files)}, and then you saved it. A file that you work on "
        "is not swapped, so its starting tests were not run."
    )
    return ev.GuardFinished(outcome="failed", files=files, patch=patch, note=note, is_final=True)


async def _told(
    checks: Checks, sorting: Sorting, verdicts: Sequence[Verdict], found: Flagged
) -> ev.GuardFinished:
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
    store, patch, tests = checks.tracker.store, "", await computed(whole.findings)
    if isinstance(store, GitStore):
        flagged = {flag.path: sorting.difference.changes[flag.path] for flag in flags}
        shown = {change.path: change for change in causes} | flagged
        files = await diffs.file_diffs(store, list(shown.values()))
        patch = await computed(hunks.patch, files, tests, flags)
    return ev.GuardFinished(
        outcome="failed",
        files=[change.path for change in causes],
        users=await _not_the_agents(checks, causes),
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


async def _not_the_agents(checks: Checks, changes: Sequence[Change]) -> list[str]:
    """Starting files that were changed between rounds, not in one."""
    spans = [span for span in checks.run.state.files.spans if span.round is not None]
    steps = await changes_in(checks.tracker.store, spans) if changes else []
    touched = {c.path for span, step in steps for c in step if c.path not in span.saved}
    return [change.path for change in changes if change.before and change.path not in touched]


def _inconclusive(note: str, files: Sequence[str] = ()) -> ev.GuardFinished:
    return ev.GuardFinished(outcome="inconclusive", note=note, files=list(files))
