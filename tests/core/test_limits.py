"""Turns, rounds and the budget, as docs/goals.md and configuration.md state them."""

from ralph_server.core.rules import limits
from ralph_server.core.run import events as ev
from ralph_server.core.run import spend
from ralph_server.core.run.spend import Spend, Usage
from ralph_server.core.settings.spec import Budget
from tests.core.history import (
    RED,
    done,
    ended,
    fold,
    goal,
    item,
    parked,
    plan,
    played,
    resumed,
    spent,
    table,
)

TWO_BY_THREE = goal(RED, max_turns=2, max_iterations=3)
ONE_ROUND = [*goal(RED, max_iterations=1), played(RED)]
ONE_ROUND_AN_ITEM = [*plan(RED, max_iterations=1), item("a", RED), played(RED)]


@table(
    "history, expected",
    {
        "before the first round": ([goal(RED, max_iterations=1)], True),
        "after a whole first turn": ([TWO_BY_THREE, [played(RED)] * 3], True),
        "after five of six rounds": ([TWO_BY_THREE, [played(RED)] * 5], True),
        "after all six": ([TWO_BY_THREE, [played(RED)] * 6], False),
        "with unlimited turns": (
            [goal(RED, max_turns="unlimited", max_iterations=1), [played(RED)] * 30],
            True,
        ),
        "an interrupted round counts": (
            [
                goal(RED, max_iterations=1),
                played(interrupted=True),
                ended("paused", "user"),
                resumed(),
            ],
            False,
        ),
        "a resume gives the new total": (
            [ONE_ROUND, ended("budget_limited"), resumed(max_turns=2)],
            True,
        ),
        "and the old turns count": (
            [ONE_ROUND, ended("budget_limited"), resumed(max_turns=2), played(RED)],
            False,
        ),
        "a follow-up gets the limits anew": ([ONE_ROUND, ended("complete"), resumed()], True),
        "an item uses up its own": ([ONE_ROUND_AN_ITEM], False),
        "the next item has its own": ([ONE_ROUND_AN_ITEM, parked("a"), item("b", RED)], True),
        "a parked item gets its turns again": (
            [ONE_ROUND_AN_ITEM, parked("a"), resumed(), item("a", RED, continued=True)],
            True,
        ),
        "a paused item does not": (
            [ONE_ROUND_AN_ITEM, ended("paused", "user"), resumed(), item("a", RED, continued=True)],
            False,
        ),
        "the budget counts for the whole plan": (
            [
                plan(RED, budget={"dollars": 1}),
                item("a", RED),
                spent(dollars=1),
                done("a"),
                item("b", RED),
            ],
            False,
        ),
        "spend is kept across a pause": (
            [
                goal(RED, budget={"dollars": 1}),
                spent(dollars=0.5),
                ended("paused", "user"),
                resumed(),
                spent(dollars=0.5),
            ],
            False,
        ),
        "the hours are up": ([goal(RED, budget={"hours": 1}), ev.Heartbeat(seconds=3600)], False),
    },
)
def test_whether_a_round_is_left(history, expected):
    assert limits.round_left(fold(*history)) is expected


@table(
    "history, expected",
    {
        "a spent limit must be raised": ([ONE_ROUND, ended("budget_limited")], False),
        "a turn that is half used": ([TWO_BY_THREE, [played(RED)] * 4, ended("stalled")], True),
        "a turn that is not begun": ([TWO_BY_THREE, [played(RED)] * 3, ended("stalled")], True),
        "a follow-up": ([ONE_ROUND, ended("complete")], True),
        "a parked item": ([ONE_ROUND_AN_ITEM, parked("a"), ended("budget_limited")], True),
    },
)
def test_whether_a_resume_has_turns(history, expected):
    assert limits.has_turns_on_resume(fold(*history)) is expected


@table(
    "ending, expected",
    {
        "a pause": (ended("paused", "user"), True),
        "a crash": (ended("paused", "crashed"), True),
        "a question": (ended("paused", "needs_input"), False),
        "a stall": (ended("stalled", "no_progress"), False),
        "still running": ([], False),
    },
)
def test_whether_a_run_was_stopped_from_outside(ending, expected):
    assert limits.was_interrupted(fold(ONE_ROUND, ending)) is expected


@table(
    "budget, used, between_rounds, during_a_call",
    {
        "under the cap": (Budget(dollars=10), Spend(dollars=9.99), None, None),
        "at the cap": (Budget(dollars=10), Spend(dollars=10), "dollars", None),
        "within the grace": (Budget(dollars=10), Spend(dollars=10.99), "dollars", None),
        "past the grace": (Budget(dollars=10), Spend(dollars=11.01), "dollars", "dollars"),
        "a null grace": (Budget(dollars=10, grace=None), Spend(dollars=99), "dollars", None),
        "a grace of 0": (Budget(dollars=10, grace=0), Spend(dollars=10.01), "dollars", "dollars"),
        "tokens at the cap": (Budget(output_tokens=100), Spend(output_tokens=100), "tokens", None),
        "tokens past the grace": (
            Budget(output_tokens=100),
            Spend(output_tokens=111),
            "tokens",
            "tokens",
        ),
        "tokens at the very end of it": (
            Budget(output_tokens=100, grace=0.5),
            Spend(output_tokens=150),
            "tokens",
            None,
        ),
        "input tokens are not capped": (
            Budget(output_tokens=100),
            Spend(input_tokens=999),
            None,
            None,
        ),
        "under the hours": (Budget(hours=1), Spend(seconds=3599), None, None),
        "hours never cut a call off": (Budget(hours=1), Spend(seconds=36_000), "hours", None),
        "0 lifts a cap": (
            Budget(output_tokens=0),
            Spend(output_tokens=10**9, dollars=99),
            None,
            None,
        ),
        "an unknown cost": (Budget(dollars=10), Spend(), None, None),
    },
)
def test_which_cap_stops_a_run(budget, used, between_rounds, during_a_call):
    assert spend.exhausted(budget, used) == between_rounds
    assert spend.runaway(budget, used) == during_a_call


@table(
    "costs, total",
    {
        "unknown is never 0": ([None, None], None),
        "what is known is kept": ([1.5, None], 1.5),
        "free is not unknown": ([None, 0], 0),
        "cents add up exactly": ([0.1, 0.2], 0.3),
    },
)
def test_costs_add_up(costs, total):
    first, second = (Usage(dollars=cost) for cost in costs)
    assert Spend().plus(first).plus(second).dollars == total
