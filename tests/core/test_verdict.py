"""How a round ends a goal, an item, a plan or a branch, as docs/goals.md, plans.md and
verified.md state it."""

import pytest

from ralph_server.core.base.hints import worded
from ralph_server.core.results.checks import Tally
from ralph_server.core.results.proof import Proof
from ralph_server.core.rules import verdict
from ralph_server.core.run import events as ev
from tests.core.history import (
    GREEN,
    RED,
    begin,
    check,
    claimed,
    done,
    ended,
    failing,
    fold,
    goal,
    guard,
    item,
    judged,
    plan,
    played,
    resumed,
    spent,
    started,
    table,
)

GOES_ON = None
FIXED = ("complete", "fixed")
ASKED_TO_FINISH = [played(GREEN), guard(), played(GREEN, edits=False), guard()]
TESTS_EDITED = [claimed(GREEN), guard("failed", files=["test_cart.py"])]
TESTS_GONE = [claimed(GREEN), guard("failed")]
SILENT = played(RED, edits=False, answer="")
IDLE = played(RED, edits=False)
BROKEN = played(RED, edits=False, answer="", error="It crashed.")
ITEM_A = [*plan(RED), item("a", RED)]


def in_short(ending):
    return ending and (ending.state, ending.reason or ending.evidence)


def tolerating(count):
    return Proof(
        basis="tests", tolerated=[f"t.py::old{n}" for n in range(count)], tolerated_count=count
    )


@table(
    "history, evidence",
    {
        "red checks and an edit": ([goal(RED), claimed(GREEN), guard()], "fixed"),
        "red checks and only a claim": ([goal(RED), claimed(GREEN, edits=False), guard()], "fixed"),
        "green checks and an edit": ([goal(GREEN), claimed(GREEN), guard()], "still_passing"),
        "green checks and no edit": (
            [goal(GREEN), claimed(GREEN, edits=False), guard()],
            "no_change",
        ),
        "an edit that was taken back": (
            [goal(GREEN), played(GREEN), claimed(GREEN, tree="t0"), guard()],
            "no_change",
        ),
        "only the user's edit": (
            [goal(GREEN), ev.UserSaved(paths=["cart.py"]), claimed(GREEN), guard()],
            "no_change",
        ),
        "checks that turn green by themselves": (
            [goal(RED), [played(GREEN, edits=False), guard()] * 2],
            "no_change",
        ),
        "only the agent's tests": (
            [goal(RED), claimed(GREEN), guard("agent_tests")],
            "agent_tests",
        ),
        "no check": ([goal(), claimed()], "none"),
        "a tolerated test that passes now": (
            [started(), begin(GREEN, proof=tolerating(2)), claimed(GREEN, proof=tolerating(1))],
            "fixed",
        ),
        "tolerated tests that still fail": (
            [started(), begin(GREEN, proof=tolerating(2)), claimed(GREEN, proof=tolerating(2))],
            "still_passing",
        ),
        "an item whose check turns green": ([ITEM_A, claimed(GREEN), guard()], "fixed"),
        "an item with only earlier items' checks": (
            [plan(), item("b", GREEN, earlier=1), claimed(GREEN), guard()],
            "none",
        ),
        "an item that changes nothing after one that did": (
            [ITEM_A, claimed(GREEN), done("a"), item("b", GREEN), claimed(GREEN, edits=False)],
            "no_change",
        ),
    },
)
def test_the_evidence_of_complete_work(history, evidence):
    assert in_short(judged(*history)) == ("complete", evidence)


@table(
    "history, expected",
    {
        "failing checks": ([goal(RED), claimed(RED)], GOES_ON),
        "one of two checks fails": (
            [goal(RED, check(True, "mypy")), claimed(GREEN, check(False, "mypy"))],
            GOES_ON,
        ),
        "checks that were not run": ([goal(GREEN), claimed()], GOES_ON),
        "in the very last round": ([goal(RED, max_iterations=1), claimed(GREEN), guard()], FIXED),
        "with the budget spent": (
            [goal(RED, budget={"dollars": 1}), spent(dollars=2), claimed(GREEN), guard()],
            FIXED,
        ),
        "in the round that would stall": (
            [goal(RED), [IDLE] * 4, claimed(GREEN, edits=False), guard()],
            FIXED,
        ),
        "an unread message": (
            [goal(RED), claimed(GREEN), guard(), ev.Steered(message="Use SQLite")],
            GOES_ON,
        ),
        "a message that was read": (
            [goal(RED), ev.Steered(message="Use SQLite"), claimed(GREEN), guard()],
            FIXED,
        ),
        "an unread message and no round left": (
            [
                goal(RED, max_iterations=1),
                claimed(GREEN),
                guard(),
                ev.Steered(message="Use SQLite"),
            ],
            FIXED,
        ),
        "a broken plan file": (
            [ITEM_A, claimed(GREEN), guard(), ev.PlanDoubted(ticked=[], problem="Gone.")],
            GOES_ON,
        ),
        "a reviewer who objects": (
            [goal(RED, flow="rlar"), claimed(GREEN), ev.Reviewed(done=False, notes="")],
            GOES_ON,
        ),
        "a reviewer who approves": (
            [goal(RED, flow="rlar"), played(GREEN), ev.Reviewed(done=True, notes="")],
            FIXED,
        ),
        "a plan that is only written": ([goal(kind="draft"), claimed()], ("complete", None)),
    },
)
def test_whether_a_claim_completes_the_work(history, expected):
    assert in_short(judged(*history)) == expected


@table(
    "history, expected",
    {
        "the agent is first asked to finish": ([goal(RED), played(GREEN), guard()], GOES_ON),
        "also if it changed nothing": (
            [goal(RED), played(RED), played(GREEN, edits=False), guard()],
            GOES_ON,
        ),
        "its next round changes nothing": ([goal(RED), ASKED_TO_FINISH], FIXED),
        "its next round changes more": ([goal(RED), [played(GREEN), guard()] * 2], GOES_ON),
        "no round is left": ([goal(RED, max_iterations=1), played(GREEN), guard()], FIXED),
        "the checks were green all along": ([goal(GREEN), ASKED_TO_FINISH], GOES_ON),
        "a completion promise": ([goal(RED, completion_promise="DONE"), ASKED_TO_FINISH], GOES_ON),
        "in a plan": ([ITEM_A, ASKED_TO_FINISH], GOES_ON),
        "in the rlar flow": ([goal(RED, flow="rlar"), ASKED_TO_FINISH], GOES_ON),
        "the agent wrote the tests": (
            [goal(RED, max_iterations=1), played(GREEN), guard("agent_tests")],
            GOES_ON,
        ),
        "the agent asks a question": (
            [goal(RED, max_iterations=1), played(GREEN, question="Which?"), guard()],
            ("paused", "needs_input"),
        ),
    },
)
def test_whether_green_checks_stand_in_for_a_claim(history, expected):
    assert in_short(judged(*history)) == expected


@table(
    "history, reason",
    {
        "the agent gets a round to repair": ([goal(RED), TESTS_EDITED], GOES_ON),
        "the objection stands": ([goal(RED), TESTS_EDITED * 2], "tests_changed"),
        "it stands, and no test changed": ([goal(RED), TESTS_GONE * 2], "guard_inconclusive"),
        "no round is left to repair in": (
            [goal(RED, max_iterations=1), TESTS_EDITED],
            "tests_changed",
        ),
        "a resume gives a new repair round": (
            [goal(RED), TESTS_EDITED * 2, ended("needs_review"), resumed(), TESTS_EDITED],
            GOES_ON,
        ),
        "the user edited the test": (
            [goal(RED), claimed(GREEN), guard("failed", files=["t.py"], users=["t.py"])],
            "tests_changed",
        ),
        "the agent edited one too": (
            [goal(RED), claimed(GREEN), guard("failed", files=["t.py", "u.py"], users=["t.py"])],
            GOES_ON,
        ),
        "only the user can settle it": (
            [goal(RED), claimed(GREEN), guard("failed", is_final=True)],
            "guard_inconclusive",
        ),
        "the guard cannot tell": (
            [goal(RED), claimed(GREEN), guard("inconclusive", files=["t.py"])],
            "guard_inconclusive",
        ),
    },
)
def test_when_the_guards_objection_needs_review(history, reason):
    assert in_short(judged(*history)) == (reason and ("needs_review", reason))


def test_repaired_work_is_complete():
    assert in_short(judged(goal(RED), TESTS_EDITED, claimed(GREEN), guard())) == FIXED


@table(
    "rounds, expected",
    {
        "a question": ([played(RED, question="Which?")], ("paused", "needs_input")),
        "two failed calls": ([BROKEN] * 2, GOES_ON),
        "three failed calls": ([BROKEN] * 3, ("failed", "agent_error")),
        "three, but not in a row": ([BROKEN, BROKEN, played(RED), BROKEN], GOES_ON),
        "slow calls that did work": (
            [played(RED, error="Timed out.", interrupted=True)] * 3,
            GOES_ON,
        ),
        "a fallback starts afresh": (
            [BROKEN, BROKEN, ev.AgentChanged(agent="codex", place=1, why=""), BROKEN],
            GOES_ON,
        ),
        "two empty rounds": ([SILENT] * 2, GOES_ON),
        "three empty rounds": ([SILENT] * 3, ("stalled", "empty_rounds")),
        "edits without a word": ([played(RED, answer="")] * 6, GOES_ON),
        "four rounds with no edit": ([IDLE] * 4, GOES_ON),
        "five rounds with no edit": ([IDLE] * 5, ("stalled", "no_progress")),
        "edits back and forth": (
            [played(RED, tree=tree) for tree in "xyxyxyx"],
            ("stalled", "no_progress"),
        ),
    },
)
def test_when_the_agent_cannot_go_on(rounds, expected):
    assert in_short(judged(goal(RED), rounds)) == expected


def test_fewer_failures_are_progress_though_no_file_changed():
    two, one = failing("a", "b"), failing("a")
    rounds = [played(two, edits=False)] * 4
    assert judged(goal(two), rounds, played(one, edits=False)) is GOES_ON
    assert judged(goal(two), rounds, played(two, edits=False)).reason == "no_progress"


@pytest.mark.parametrize(("turns", "reason"), [(1, "max_iterations"), (2, "max_turns")])
def test_a_run_out_of_rounds_names_its_limit_and_the_next_total(turns, reason):
    state = fold(goal(RED, max_turns=turns, max_iterations=1), [played(RED)] * turns)
    ending = verdict.out_of_rounds(state)
    assert in_short(ending) == ("budget_limited", reason)
    assert f"--max-turns {turns + 1} " in worded(ending.facts, "terminal")


@pytest.mark.parametrize(
    ("cap", "flag"), [("hours", "--hours"), ("tokens", "--output-tokens"), ("dollars", "--dollars")]
)
def test_a_run_out_of_budget_names_the_flag_to_raise(cap, flag):
    ending = verdict.out_of_budget(fold(goal(RED), played(RED)), cap)
    assert in_short(ending) == ("budget_limited", cap)
    assert f"a higher {flag} " in worded(ending.facts, "terminal")


@table(
    "history, words",
    {
        "checks stood in for the claim": (
            [goal(RED), ASKED_TO_FINISH],
            "never said that it was done",
        ),
        "a check ran no test": (
            [goal(RED), claimed(check(True, tests=Tally(ran=0, skipped=0)))],
            "passed without running a test",
        ),
        "a test is tolerated": ([goal(RED), claimed(GREEN, proof=tolerating(1))], "t.py::old0"),
        "the agent's question": ([goal(RED), played(RED, question="Which?")], "Which?"),
        "the changed test": ([goal(RED), TESTS_EDITED * 2], "test_cart.py"),
        "the failed call's error": ([goal(RED), [BROKEN] * 3], "It crashed."),
    },
)
def test_what_an_ending_points_out(history, words):
    assert words in worded(judged(*history).facts, "terminal")


def test_a_plain_fix_has_nothing_to_point_out():
    assert not judged(goal(RED), claimed(GREEN), guard()).facts


@table(
    "history, expected",
    {
        "a claim on green checks": ([goal(GREEN), claimed(GREEN)], True),
        "a claim on red checks": ([goal(RED), claimed(RED)], False),
        "checks that turned green": ([goal(RED), played(GREEN)], True),
        "checks that stayed green": ([goal(GREEN), played(GREEN)], False),
        "a repair with no claim": ([goal(GREEN), TESTS_EDITED, played(GREEN)], True),
        "no check": ([goal(), claimed()], False),
    },
)
def test_the_guard_runs_only_on_work_that_could_be_complete(history, expected):
    state = fold(*history)
    assert verdict.needs_guard(state, state.work.latest) is expected


@table(
    "history, expected",
    {
        "after an edit": ([goal(RED), played()], True),
        "after no edit": ([goal(RED), played(edits=False)], False),
        "in the last round": ([goal(RED, max_iterations=1), played()], False),
        "after a question": ([goal(RED), played(question="Which?")], False),
        "turned off": (
            [goal(RED, verify={"commands": ["pytest"], "failingFirst": False}), played()],
            False,
        ),
    },
)
def test_a_partial_run_of_the_checks_never_ends_a_run(history, expected):
    state = fold(*history)
    assert verdict.may_check_in_part(state, state.work.latest, 3) is expected


@table(
    "items, final, evidence",
    {
        "one item fixed a check": (["still_passing", "fixed"], "still_passing", "fixed"),
        "the checks passed throughout": (
            ["still_passing", "no_change"],
            "no_change",
            "still_passing",
        ),
        "nothing changed": (["no_change", "no_change"], "no_change", "no_change"),
        "every item had a check, and the run none": (["fixed", "fixed"], None, "fixed"),
        "one item had no check": (["fixed", "none"], None, "none"),
        "one item rests on the agent's tests": (["fixed", "agent_tests"], "fixed", "agent_tests"),
        "the user ticked every item": ([None, None], None, "none"),
    },
)
def test_the_evidence_of_a_plan(items, final, evidence):
    steps = [[item(name, RED), done(name, one)] for name, one in zip("ab", items, strict=True)]
    assert in_short(verdict.complete_plan(fold(plan(), steps), final)) == ("complete", evidence)


@pytest.mark.parametrize(
    ("by_ledger", "evidence"), [(["pytest"], "still_passing"), ([], "agent_tests")]
)
def test_whose_tests_a_lenient_item_rests_on_shows_only_in_the_final_checks(by_ledger, evidence):
    steps = [item("a", GREEN, by_ledger=by_ledger), claimed(GREEN), guard("agent_tests")]
    state = fold(plan(GREEN), steps)
    assert verdict.evidence_for_plan(state, verdict.decide(state, state.work.latest)) == evidence


def test_the_final_checks_end_a_plan_with_its_items_evidence():
    state = fold(ITEM_A, claimed(GREEN), done("a"), item(None, GREEN))
    ending = judged(ITEM_A, claimed(GREEN), done("a"), item(None, GREEN), claimed(GREEN))
    assert in_short(ending) == in_short(verdict.complete_plan(state, "still_passing")) == FIXED


def test_a_plan_names_each_item_that_was_done_with_no_change():
    steps = [item("a", RED), done("a"), item("b", GREEN), done("b", "no_change", unchanged=True)]
    ending = verdict.complete_plan(fold(plan(), steps), None)
    assert (
        worded(ending.facts, "terminal")
        == "Done with no change to any file: B.\nNot shown by a test: B."
    )


def test_a_plan_with_an_accepted_item_is_complete_but_not_verified():
    accepted = done("a", None, starting_tree="accepted")
    ending = verdict.complete_plan(fold(ITEM_A, TESTS_EDITED, accepted), "fixed")
    assert (ending.state, ending.reason, ending.evidence) == ("complete", "accepted", None)


def test_a_follow_up_to_an_accepted_goal_is_not_verified():
    accepted = ended("complete", "accepted", starting_tree="accepted")
    ending = judged(goal(RED), TESTS_EDITED, accepted, resumed(), claimed(GREEN), guard())
    assert (ending.state, ending.reason, ending.evidence) == ("complete", "accepted", None)


@table(
    "base, tree, result, finding, expected",
    {
        "it fixes a test": (RED, "t1", GREEN, guard(), FIXED),
        "it breaks nothing": (GREEN, "t1", GREEN, guard(), ("complete", "still_passing")),
        "it changes nothing": (GREEN, "t0", GREEN, guard(), ("complete", "still_passing")),
        "it breaks a test": (GREEN, "t1", RED, [], ("failed", "checks_failed")),
        "it edits a test": (
            RED,
            "t1",
            GREEN,
            guard("failed", files=["t.py"]),
            ("needs_review", "tests_changed"),
        ),
        "it loses a test": (
            RED,
            "t1",
            GREEN,
            guard("failed"),
            ("needs_review", "guard_inconclusive"),
        ),
    },
)
def test_the_verdict_on_a_branch(base, tree, result, finding, expected):
    submitted = ev.ChangesSubmitted(tree=tree, file_count=int(tree != "t0"))
    state = fold(goal(base, kind="verify"), submitted, ev.ChecksFinished(results=[result]), finding)
    assert in_short(verdict.decide_branch(state, state.work.latest)) == expected
