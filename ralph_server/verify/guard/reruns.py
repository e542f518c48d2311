"""Running checks again with some files changed. Nothing else in the guard touches the workdir."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ralph_server.core.results.changes import Change
from ralph_server.core.run import events as ev
from ralph_server.ecosystems.table import is_code
from ralph_server.host.threads import computed
from ralph_server.verify import swap
from ralph_server.verify.checks.check_run import CheckRun
from ralph_server.verify.checks.check_runner import CheckRunner
from ralph_server.verify.guard.classification import Classification
from ralph_server.verify.guard.submission import Submission


class FilesDisturbed(Exception):
    """Someone changed files while they were swapped, so the rerun shows nothing."""

    def __init__(self, paths: list[str]) -> None:
        self.paths = paths


@dataclass(frozen=True)
class GuardContext:
    """What every rerun of one submission needs."""

    runner: CheckRunner
    submission: Submission
    files: Classification


async def rerun_with(
    context: GuardContext,
    changes: Sequence[Change],
    commands: Sequence[str],
    *,
    lenient: bool = True,
    purpose: ev.SwapPurpose = "tests",
) -> dict[str, CheckRun]:
    """Return what the checks give with these changes made, or raise FilesDisturbed.

    Unless it is `lenient`, a check fails if a test that it names is not there.
    """
    submission, recorder = context.submission, context.runner.recorder
    if not (changes and commands):
        return {command: submission.runs[command] for command in commands}
    recorder.emit(ev.PhaseChanged(phase="guard"))
    async with swap.swapped(recorder, submission.store, changes, purpose) as edits:
        runs = {command: await _run(context, command, changes, lenient) for command in commands}
    edited = (change for change in changes if change.path in edits)
    if paths := [c.path for c in edited if await _disturbs(context, c, edits[c.path])]:
        raise FilesDisturbed(sorted(paths))
    return runs


async def _run(
    context: GuardContext, command: str, changes: Sequence[Change], lenient: bool
) -> CheckRun:
    """Run a check, and then alone each test runner that it reaches today and did not reach now.

    Something may stop the command short of a runner, such as a linter that dislikes an old test.
    """
    submission, store = context.submission, context.submission.store
    check, today = submission.checks[command], submission.runs[command].reports
    run = await context.runner.run(check, go_on=True, lenient=lenient)
    if today is None or run.result.timed_out or (run.result.failed_tests and run.reports):
        return run
    reports = run.reports or today.empty()
    unreached = [call for call in today.calls if not any(map(call.is_like, reports.calls))]
    if not unreached:
        return run
    # A runner of built files is of no use alone: they hold today's tests.
    stored = set(await store.paths(submission.tree))
    gone = {store.workdir / change.path for change in changes if change.after is None}
    calls = filter(None, (call.without(gone) for call in unreached if call.files <= stored))
    await context.runner.call_alone(check, calls, reports, go_on=True, lenient=True)
    return CheckRun(run.result, reports if reports.ledger.runners else run.reports)


async def _disturbs(context: GuardContext, change: Change, edited: bytes | None) -> bool:
    """Return whether an edit in mid-swap is more than a formatter's work or a test's output."""
    path, submission = change.path, context.submission
    if not is_code(path):
        return submission.is_just_saved(path) or not context.files.is_test(path)
    if not edited:
        return True
    blobs = await submission.store.read([change.after.blob] if change.after else [])
    return not await computed(_has_same_tokens, b"".join(blobs.values()), edited)


def _has_same_tokens(before: bytes, after: bytes) -> bool:
    tokens = ((m[0] for m in re.finditer(rb"""\w+|[^\w\s"'(),;]""", t)) for t in (before, after))
    return all(old == new for old, new in itertools.zip_longest(*tokens))
