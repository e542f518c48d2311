"""Judging tests that are written before the work: what they change, and whether they fail."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

from ralph_server.core.results import causes
from ralph_server.core.results.changes import Change
from ralph_server.core.results.checks import Finding
from ralph_server.core.results.proof import LISTED
from ralph_server.core.run import events as ev
from ralph_server.ecosystems import table
from ralph_server.host.snapshots.contents import blobs_of
from ralph_server.host.snapshots.diffs import file_diffs
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.threads import computed
from ralph_server.verify.guard import additions, hunks
from ralph_server.verify.guard.classification import Classification, classify_changes
from ralph_server.verify.guard.restoration import plan_restoration, plan_starting_source
from ralph_server.verify.guard.submission import Submission


@dataclass(frozen=True)
class ProposedTests:
    """The changes since the start, sorted by what they do."""

    event: ev.TestsProposed
    changes: list[Change]
    """Those to tests, their data and their settings."""
    edits: list[Change]
    """Those of them that do more than add tests."""


async def examine(submission: Submission) -> ProposedTests:
    """Return what a submission proposes. Unlike the guard's, its checks need not pass."""
    store, files = submission.store, await classify_changes(submission)
    source = await _changed_source(store, files)
    changes = [change for change in submission.changes if _is_for_tests(files, change, source)]
    restoration = await plan_restoration(submission, files)
    edited = {c.path for c in await additions.more_than_added_tests(submission, restoration)}
    failing, passing = await computed(_new_results, submission)
    tests = await computed(causes.sample, failing, LISTED)
    event = ev.TestsProposed(
        files=[change.path for change in changes],
        tests=tests,
        test_count=causes.size(failing),
        checks=[] if failing or passing else _turned_red(submission, files),
        passing=heapq.nsmallest(LISTED, passing),
        source=[path for path in source if table.is_code(path)],
        patch=await computed(hunks.patch, await file_diffs(store, changes), tests),
    )
    return ProposedTests(event, changes, [change for change in changes if change.path in edited])


async def _changed_source(store: SnapshotStore, files: Classification) -> list[str]:
    """Return the files that differ in more than their tests and their spacing."""
    back = await plan_starting_source(store, files)
    texts = await store.read(blobs_of([c for c in back if files.kinds[c.path] == "inline"]))

    def differs(change: Change) -> bool:
        if not (files.kinds[change.path] == "inline" and change.before and change.after):
            return files.kinds[change.path] != "setting"
        return texts[change.before.blob].split() != texts[change.after.blob].split()

    return [change.path for change in back if differs(change)]


def _is_for_tests(files: Classification, change: Change, source: Sequence[str]) -> bool:
    is_output = files.kinds[change.path] == "neither" and not files.protection.is_free(change.path)
    return not (change.path in source or is_output)


def _new_results(submission: Submission) -> tuple[list[Finding], set[str]]:
    """Return the failures that the start did not have, and the new tests that pass."""
    failing, passing = dict[str, Finding](), set[str]()
    for command, run in submission.runs.items():
        before = submission.checks[command].starting.outcomes
        failing |= {f.key: f for f in run.ledger.failures() if before.get(f.key) != "failed"}
        passing.update(test for test in run.ledger.having("passed") if test not in before)
    return list(failing.values()), passing


def _turned_red(submission: Submission, files: Classification) -> list[str]:
    """A test of a missing name may fail the build, and some runners report no test.

    A check that reports only its old failures has not turned red.
    """
    return [
        command
        for command, run in submission.runs.items()
        if not (run.result.passed or files.commands[command].lints_only)
        and not set(run.ledger.having("failed")) - run.ledger.unloaded
    ]
