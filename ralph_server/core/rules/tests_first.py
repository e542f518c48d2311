"""Tests first: when tests are being written, and what is said of those that are proposed."""

from ralph_server.core.base.hints import Advice, Fact
from ralph_server.core.base.text import listing, one_line, plural, quoted
from ralph_server.core.results import failure_list
from ralph_server.core.results.changes import Change
from ralph_server.core.results.review import Review
from ralph_server.core.rules import explanations
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.run.kind import RunKind
from ralph_server.core.state.run import RunState

_LIST_CHARS = 2_500


def is_writing(state: RunState) -> bool:
    """Return whether the work in hand must have its tests approved before it goes on."""
    work = state.work
    has_goal = state.kind is RunKind.GOAL or work.item_id is not None
    is_open = not (
        work.proposal.approved or work.follows_up or state.jobs.landing or state.jobs.winner
    )
    return state.spec.tests_first and has_goal and is_open and bool(work.commands)


def ending(state: RunState, proposed: ev.TestsProposed) -> Ending | None:
    """Return how finished tests stop the run, or None if the agent has yet to write any."""
    why = state.work.why and f"The agent's reason:\n{quoted(state.work.why)}"
    if proposed.fails or why:
        return Ending.of("paused", "tests_proposed", describe(proposed), why, _way_on())
    if not proposed.files:
        return None
    lead = Fact(
        f"{describe(proposed)} If the goal is met already, accept. Otherwise make a test fail and "
        "resume, or resume to have the tests written again."
    )
    return Ending.of("needs_review", "goal_not_shown", lead)


def describe(proposed: ev.TestsProposed) -> str:
    """Return what the proposed tests give on today's code."""
    files = listing(proposed.files)
    if not proposed.files:
        return "No test is proposed."
    if proposed.passing and not proposed.fails:
        names = listing([one_line(test, 200) for test in proposed.passing])
        return f"The proposed tests already pass, so they show nothing: {names}."
    if not proposed.fails:
        return f"The proposed tests in {files} already pass, or no check runs them."
    if not proposed.tests:
        return f"With the tests in {files}, this fails: {listing(proposed.checks)}."
    failures = failure_list.listed(proposed.tests, proposed.test_count, _LIST_CHARS)
    return f"Proposed in {files}, with {plural(proposed.test_count, 'failure')}:\n{failures}"


def review(state: RunState) -> Review | None:
    """Return the tests that wait for the user, with their diff."""
    proposed = state.work.proposal.latest
    if not (proposed and is_writing(state)):
        return None
    return Review(
        tests=proposed.tests,
        test_count=proposed.test_count,
        files=proposed.files,
        patch=proposed.patch,
        explanation=explanations.account(state, state.work),
    )


def approved_edits(state: RunState) -> list[Change]:
    """Return the edits of earlier tests that the user approved for a plan's finished items."""
    done = (work for item, work in state.works.items() if item in state.plan.done)
    approvals = sorted(filter(None, (work.proposal.approved for work in done)), key=lambda e: e.seq)
    return list({c.path: c for approved in approvals for c in approved.edits}.values())


def _way_on() -> Fact:
    return Fact("Read the tests, and edit them if you like.", Advice.APPROVE_TESTS())
