"""Deciding whether the starting tests get a second run, because a failure may be a flake.

The second run is whole, so that a test which passes only alone, or only after an added test, fails
again. And a test that the work changed gets none: it may have been weakened to hide a race.
"""

from collections.abc import Mapping, Sequence

from ralph_server.core.results.changes import Change
from ralph_server.core.results.checks import Finding
from ralph_server.ecosystems.syntax.source import TestFunction
from ralph_server.ecosystems.syntax.test_functions import find_tests, reported_as
from ralph_server.host.snapshots.contents import blobs_of
from ralph_server.host.threads import computed
from ralph_server.verify.checks.check_run import CheckRun
from ralph_server.verify.guard.classification import Classification
from ralph_server.verify.guard.submission import Submission

MOST_FLAKES = 5


async def is_deserved(
    submission: Submission,
    files: Classification,
    restored: Sequence[Change],
    runs: Mapping[str, CheckRun],
) -> bool:
    """Return whether only a few tests failed, each unchanged and just seen to pass."""
    failed = [(c, test) for c, run in runs.items() for test in run.ledger.having("failed")]
    if not 0 < len(failed) <= MOST_FLAKES or any(run.result.timed_out for run in runs.values()):
        return False
    if any(files.kinds.get(change.path) not in ("test", "inline") for change in restored):
        return False
    edited = {change.path: change for change in restored if change.after}
    for command, test in failed:
        ledger = runs[command].ledger
        if submission.runs[command].ledger.outcomes.get(test) != "passed":
            return False
        file = ledger.files.get(test)
        if file is None and edited:
            return False
        if file in edited and await _was_changed(submission, edited[file], ledger.finding(test)):
            return False
    return True


async def _was_changed(submission: Submission, back: Change, failure: Finding) -> bool:
    """Return whether a failed test's function differs today, or cannot be found."""
    if not (back.before and back.after):
        return True
    contents = await submission.store.read(blobs_of([back]))
    today, starting = [
        await computed(_source_of, failure, back.path, contents[entry.blob])
        for entry in (back.before, back.after)
    ]
    return not starting or starting != today


def _source_of(failure: Finding, path: str, content: bytes) -> list[list[str]]:
    text = content.decode(errors="replace")

    def lines(test: TestFunction) -> list[str]:
        return text.split("\n")[test.line - 1 : test.end_line]

    return [lines(test) for test in find_tests(path, text) if reported_as(test, path, failure)]
