"""Which items are parked, and how a plan with parked items ends, as docs/plans.md states it."""

from ralph_server.core.results.checks import CheckResult
from ralph_server.core.rules import parking
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.view import needs
from tests.core.history import (
    GREEN,
    RED,
    check,
    claimed,
    done,
    failing,
    fold,
    guard,
    item,
    parked,
    plan,
    played,
    resumed,
    table,
)

ITEM_A = [*plan(RED, item_checks={"a": "tox"}), item("a", RED)]
PROMPT = ev.PermissionAsked(id="1", title="run npm ci", allow="npm ci")
LINT_FAILS = check(False, "ruff")


def not_on_path(command):
    return ev.ChecksFinished(results=[CheckResult(command=command, passed=False, exit_code=127)])


def failed_item(name, before=RED, after=RED):
    return [item(name, before), played(after), parked(name)]


def question(name):
    return parked(name, "question", "paused", "needs_input")


def review(name):
    return parked(name, "review", "needs_review", "tests_changed")


@table(
    "steps, state, reason, kind",
    {
        "a question": (played(RED, question="Which?"), "paused", "needs_input", "question"),
        "a review": ([claimed(GREEN), guard("failed")], "needs_review", "tests_changed", "review"),
        "a prompt that timed out": (PROMPT, "paused", "needs_input", "permission"),
        "out of turns": (played(RED), "budget_limited", "max_turns", "failing"),
        "out of rounds": (played(RED), "budget_limited", "max_iterations", "failing"),
        "no progress": (played(RED), "stalled", "no_progress", "failing"),
        "empty rounds": (played(RED), "stalled", "empty_rounds", "failing"),
        "its own check is not on PATH": (not_on_path("tox"), "failed", "check_error", "failing"),
        "the run's check is not on PATH": (not_on_path("pytest"), "failed", "check_error", None),
        "the budget is spent": (played(RED), "budget_limited", "dollars", None),
        "a bad key": (played(RED), "failed", "auth", None),
        "a broken agent": (played(RED), "failed", "agent_error", None),
        "the user's pause": (PROMPT, "paused", "user", None),
    },
)
def test_which_endings_park_an_item(steps, state, reason, kind):
    why = parking.parked_by(fold(ITEM_A, steps), Ending(state, reason), "A")
    assert (why and (why.kind, why.state, why.reason)) == (kind and (kind, state, reason))


def test_a_parked_item_keeps_what_the_user_needs_to_settle_it():
    def why(ending, *steps):
        return parking.parked_by(fold(ITEM_A, *steps), ending, "A")

    waits = Ending("paused", "needs_input")
    assert why(waits, played(RED, question="Which?")).question == "Which?"
    assert why(waits, PROMPT).allow == "npm ci"
    edited = guard("failed", files=["t.py"])
    assert why(Ending("needs_review"), claimed(GREEN), edited).review.files == ["t.py"]


@table(
    "steps, upcoming, stops",
    {
        "two failed items": ([*map(failed_item, "ab")], [], False),
        "three failed items": ([*map(failed_item, "abc")], [], True),
        "with a done item between": (
            [*map(failed_item, "ab"), done("d"), failed_item("c")],
            [],
            False,
        ),
        "with a question between": (
            [*map(failed_item, "ab"), question("d"), failed_item("c")],
            [],
            False,
        ),
        "a resume tries again": ([*map(failed_item, "abc"), resumed()], [], False),
        "a linter that failed before and after": (
            failed_item("a", LINT_FAILS, LINT_FAILS),
            ["ruff"],
            True,
        ),
        "one that the next item does not need": (
            failed_item("a", LINT_FAILS, LINT_FAILS),
            ["pytest"],
            False,
        ),
        "one that the item broke": (
            failed_item("a", check(True, "ruff"), LINT_FAILS),
            ["ruff"],
            False,
        ),
        "one that the item mended": (
            failed_item("a", LINT_FAILS, check(True, "ruff")),
            ["ruff"],
            False,
        ),
        "after a question": (
            [item("a", LINT_FAILS), played(LINT_FAILS), question("a")],
            ["ruff"],
            False,
        ),
        "a check with a test report": (
            failed_item("a", failing("t"), failing("t")),
            ["pytest"],
            False,
        ),
    },
)
def test_when_a_plan_stops_early(steps, upcoming, stops):
    assert bool(parking.why_stop_early(fold(plan(), steps), upcoming)) is stops


@table(
    "items, state, reason",
    {
        "a question comes first": (
            [parked("a"), review("b"), question("c")],
            "paused",
            "needs_input",
        ),
        "then a review": ([parked("a"), review("b")], "needs_review", "tests_changed"),
        "else the first item": (
            [parked("a", state="stalled", reason="no_progress"), parked("b")],
            "stalled",
            "no_progress",
        ),
    },
)
def test_how_a_plan_with_parked_items_ends(items, state, reason):
    ending = needs.ending_for_parked(fold(plan(), items))
    assert (ending.state, ending.reason, ending.for_parked) == (state, reason, True)
    assert ending.facts == []
