"""Tests first: judging the tests that a round wrote, and making them starting tests."""

import contextlib
from dataclasses import replace
from typing import TYPE_CHECKING

from ralph_server.core.results.changes import Change
from ralph_server.core.run import events as ev
from ralph_server.host import threads
from ralph_server.host.snapshots import patches
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.runner.authors import authorship
from ralph_server.runner.checks.guard import submission_of
from ralph_server.runner.checks.suite import CheckSuite, SuiteResult
from ralph_server.runner.files import rebase
from ralph_server.runner.files.tracker import Tracker

if TYPE_CHECKING:
    from ralph_server.verify.goal.proposed_tests import ProposedTests


async def propose(suite: CheckSuite, checked: SuiteResult) -> ev.TestsProposed:
    """Record and return what the tests that were written so far give."""
    return suite.tracker.run.emit((await _examine(suite, checked)).event)


async def approve(suite: CheckSuite, checked: SuiteResult, *, by_user: bool) -> None:
    """Make the proposed tests starting tests.

    Only the user can approve an edit of an earlier test. Otherwise it is left for the guard.
    """
    state, found = suite.state, await _examine(suite, checked)
    today = state.files.tree or ""
    changes = found.changes if by_user else [c for c in found.changes if c not in found.edits]
    start = state.work.start.tree or today
    tree = await patches.overlay(suite.tracker.store.folder, start, changes)
    is_whole = by_user or not await suite.tracker.changes_from(tree)
    suite.tracker.run.emit(
        ev.TestsApproved(
            tree=today if is_whole else tree, changes=changes, edits=found.edits if by_user else []
        )
    )


async def approved_earlier(tracker: Tracker) -> ev.TestsApproved | None:
    """Return the approval of an item's earlier try, carried over to the files as they are now."""
    state = tracker.run.state
    if (earlier := state.work.proposal.earlier) is None:
        return None
    with contextlib.suppress(SnapshotError):
        await tracker.store.keep(earlier.changes)
        changes, conflicts = await rebase.rebase_changes(tracker.store, earlier.changes)
        if not conflicts:
            tree = await patches.overlay(tracker.store.folder, state.work.start.tree or "", changes)
            return ev.TestsApproved(
                tree=tree, changes=changes, edits=_among(changes, earlier.edits)
            )
    return None


def _among(changes: list[Change], others: list[Change]) -> list[Change]:
    paths = {change.path for change in others}
    return [change for change in changes if change.path in paths]


async def _examine(suite: CheckSuite, checked: SuiteResult) -> "ProposedTests":
    await threads.load("ralph_server.verify.goal.proposed_tests")
    from ralph_server.verify.goal import proposed_tests

    found = await proposed_tests.examine(await submission_of(suite, checked, with_saves=False))
    agents = await authorship.changed_by_rounds(suite.state, suite.tracker.store)
    source = [path for path in found.event.source if path in agents]
    return replace(found, event=found.event.model_copy(update={"source": source}))
