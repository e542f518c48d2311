"""How each event of an older journal reads today. tests/compat opens whole stored runs."""

from pydantic import TypeAdapter

from ralph_server.core.base.hints import worded
from ralph_server.core.run import events as ev
from ralph_server.host.storage import upgrade
from tests.core.history import (
    ended,
    parked,
    started,
    table,
)

EVENT = TypeAdapter(ev.Event)
SPEC = {"agent": "claude", "workspace": "/project", "objective": "Add coupons"}
START = {"type": "run_started", "spec": SPEC, "message": "", "hasLedger": True}
PARKED = {"type": "item_finished", "id": "a", "title": "A", "done": False}
ROUND = [
    {"type": "turn_started", "turn": 1},
    {"type": "round_started", "round": 1},
    {"type": "agent_finished", "tree": "t1"},
]


def read(*stored):
    return [EVENT.validate_python(event) for event in map(upgrade.Upgrade(), stored)]


def test_only_an_older_journal_is_upgraded():
    assert upgrade.is_needed(START)
    assert not upgrade.is_needed(started().to_json())


@table(
    "keys, kind, has_rounds",
    {
        "a goal": ({"base": None, "itemChecks": None}, "goal", True),
        "a plan with no checks": ({"itemChecks": {}}, "plan", True),
        "a plan being written": ({"drafts": "PLAN.md"}, "draft", True),
        "a branch": ({"base": "abc123"}, "verify", False),
        "applied work": ({"applies": "run"}, "apply", False),
    },
)
def test_a_run_gets_its_kind_and_has_rounds_only_with_an_agent(keys, kind, has_rounds):
    first, *rest = read(START | keys, *ROUND)
    assert first.kind == kind
    with_agent = [event["type"] for event in ROUND]
    without = ["skipped", "skipped", "changes_submitted"]
    assert [event.type for event in rest] == (with_agent if has_rounds else without)


def test_a_run_from_before_test_reports_is_judged_by_exit_codes():
    (before,) = read({"type": "run_started", "spec": SPEC, "message": ""})
    (after,) = read(START)
    assert (before.has_ledger, before.spec.verify.test_reports) == (False, False)
    assert (after.has_ledger, after.spec.verify.test_reports) == (True, True)


def test_warnings_are_kept():
    assert read(START | {"warnings": ["No check."]})[0].warnings == ["No check."]


@table(
    "detail, in_an_editor",
    {
        "out of turns": (
            "The limit of 2 is reached. Resume with --max-turns 3 or more to go on.\nx",
            "The limit of 2 is reached. Resume with more turns.\nx",
        ),
        "out of budget": (
            "The allowance is spent. Resume with a higher --output-tokens to go on.",
            "The allowance is spent. Resume with a higher limit.",
        ),
        "other text": ("The agent asks: --max-turns 3?", "The agent asks: --max-turns 3?"),
    },
)
def test_an_ending_keeps_its_words_and_gains_an_editors(detail, in_an_editor):
    _, end = read(START, {"type": "run_ended", "state": "failed", "detail": detail})
    assert end.detail == detail
    assert worded(end.facts, "editor") == in_an_editor


@table(
    "before, reason, expected",
    {
        "as its parked item did": ([PARKED], "max_turns", True),
        "at a cap of the budget": ([PARKED], "dollars", False),
        "with no parked item": ([], "max_turns", False),
    },
)
def test_whether_an_old_plan_ended_for_its_parked_items(before, reason, expected):
    end = {"type": "run_ended", "state": "budget_limited", "reason": reason}
    assert read(START, *before, end)[-1].for_parked is expected


@table(
    "own, listed",
    {
        "format 1": ([], "Blocked: A. Resume to give each blocked item its turns again."),
        "format 2": ([], "0 of 1 item done. Parked: 1.\n\n* A\n  1 of 2 items done. Parked: 9."),
        "stopped early": (["The run stopped early."], "0 of 4 items done. Parked: 3.\n\n* A"),
    },
)
def test_the_list_of_parked_items_is_kept_apart_from_an_endings_own_facts(own, listed):
    detail = "\n".join([*own, listed])
    stored = {"type": "run_ended", "state": "stalled", "reason": "no_progress", "detail": detail}
    end = read(START, PARKED, stored)[-1]
    assert ([fact.text for fact in end.facts], end.detail) == (own, detail)


def test_each_note_of_a_complete_run_is_a_fact_of_its_own():
    notes = ["The work is on the branch b.", "No hook was run."]
    _, end = read(START, {"type": "run_ended", "state": "complete", "detail": "\n".join(notes)})
    assert [fact.text for fact in end.facts] == notes


def test_a_parked_item_keeps_its_cause_or_counts_as_failing():
    cause = {"title": "A", "kind": "question", "state": "paused", "why": "Which?"}
    _, without, asked = read(START, PARKED, PARKED | {"parked": cause})
    assert without.parked.kind == "failing"
    assert (asked.parked.kind, asked.parked.why) == ("question", "Which?")


def test_todays_events_after_a_resume_pass_unchanged():
    todays = [parked("b"), ended("budget_limited", "max_turns")]
    assert read(START, PARKED, *(event.to_json() for event in todays))[2:] == todays
