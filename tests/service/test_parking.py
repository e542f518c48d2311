"""Items that cannot be finished, and what the user does about them."""

import json
import re

import pytest

from ralph_server.core.base.errors import Refusal
from tests.support.model.steps import Say, claim
from tests.support.scenario import (
    CLAIM,
    PYTEST,
    QUICK,
    TEST,
    WORK,
    cli,
    commit_all,
    ending,
    git,
    write,
)

DO = f"{WORK}; {CLAIM}"
ASK = "echo '<blocked>May I delete tmp_cache?</blocked>'"
MESS = "echo 'def (' >> calc.py; echo junk > junk.txt"
GREEN = {"calc.py": "def add(a, b):\n    return a + b\n"}
SWAP = f"sed -i s/add/plus/ calc.py {TEST}; {CLAIM}"


def by_item(**scripts):
    cases = "".join(f"{title}) {script};; " for title, script in scripts.items())
    return f'case "$RALPH_ITEM" in {cases}*) {DO};; esac'


def plan(calc, agent, titles, *checks, **spec):
    write(calc.path, {"plan.md": "".join(f"- [ ] {title}\n" for title in titles.split(","))})
    return calc.play(agent, *checks, objective="", file="plan.md", **{"maxIterations": 1, **spec})


def ticked(calc):
    return re.findall(r"\[x\] (\w+)", calc.read("plan.md"))


def notices(calc):
    return "\n".join(notice.message for notice in calc.events("notice"))


def test_a_failed_items_mess_is_set_aside_and_comes_back_with_it(calc, shell_agent):
    mend = f"test -e junk.txt && sed -i '$d' calc.py; {CLAIM}"
    write(calc.path, {"calc.py": "def add(a, b):\n    return a - b\n\n\n\n# end\n"})
    agent = shell_agent(MESS, f"sed -i 's/a - b/a + b/' calc.py; {CLAIM}", mend)
    status = plan(calc, agent, "One,Two", PYTEST)
    assert (status.state, status.blocked_items, ticked(calc)) == (
        "budget_limited",
        ["One"],
        ["Two"],
    )
    assert not (calc.path / "junk.txt").exists()
    assert "Set aside: calc.py, junk.txt" in calc.log()
    assert set(calc.diff(item="one")) == {"calc.py", "junk.txt"}
    assert calc.resume().verified
    assert "SyntaxError" in agent.prompt(3), "it is shown what its earlier work does"


def test_the_last_items_work_stays_in_place_and_a_skip_takes_it_out(calc, shell_agent):
    status = plan(calc, shell_agent(by_item(Two=MESS)), "One,Two", "true")
    assert (status.blocked_items, calc.read("junk.txt")) == (["Two"], "junk\n")
    assert ending(calc.skip("two")) == ("paused", "user")
    assert not (calc.path / "junk.txt").exists()
    status = calc.resume()
    assert (status.verified, ticked(calc)) == (True, ["One"])
    assert "Skipped, and not ticked: Two" in status.detail


def test_tests_written_ahead_and_an_old_red_one_block_no_item(calc, shell_agent):
    ahead = "import {0}\ndef test_it(): assert {0}.ok\n"
    write(calc.path, {f"tests/test_{name}.py": ahead.format(name) for name in ("one", "two")})
    work = {name.title(): f"echo ok = 1 > {name}.py; {CLAIM}" for name in ("one", "two")}
    agent = shell_agent(by_item(**work))
    status = plan(calc, agent, "One,Two", f"{PYTEST} -x && test -e calc.py")
    assert (ticked(calc), status.verified) == (["One", "Two"], False)
    assert "test_one.py" in agent.prompt(1).partition("Failing since before this item")[2]
    assert "checks passed" not in agent.prompt(1)
    assert "--tolerate" not in status.detail, "the last work fixed nothing, so it may be the goal"
    status = calc.resume(tolerate=["test_add"])
    assert (status.verified, status.evidence, len(agent.calls)) == (True, "fixed", 3)


@pytest.mark.parametrize(
    "harm",
    [
        "sed -i 's/a - b/0/' calc.py",
        "echo 'def test_new(): assert 0' > tests/test_new.py",
        "rm kept",
    ],
    ids=["a test that passed", "a new test", "the rest of the command"],
)
def test_an_old_red_test_hides_nothing_that_an_item_breaks(calc, shell_agent, harm):
    write(calc.path, {"kept": ""})
    status = plan(
        calc, shell_agent(f"{harm}; {CLAIM}"), "One verify: `true`", f"{PYTEST} && ls kept"
    )
    assert (ticked(calc), len(status.blocked_items)) == ([], 1)


def test_items_that_changed_nothing_are_named(calc, shell_agent):
    status = plan(calc, shell_agent(DO, CLAIM), "One,Two,Three", "true")
    assert "Done with no change to any file: Two, Three." in status.detail


def test_an_answer_reaches_only_its_item_with_its_question(calc, shell_agent):
    tasks = [{"id": "a", "title": "A"}, {"id": "b", "title": "B", "dependsOn": ["a"]}]
    write(calc.path, {"prd.json": json.dumps({"tasks": [*tasks, {"id": "c", "title": "C"}]})})
    agent = shell_agent(ASK, DO)
    status = calc.play(agent, "true", objective="", file="prd.json")
    assert (*ending(status), status.question) == (
        "paused",
        "needs_input",
        "May I delete tmp_cache?",
    )
    assert calc.resume(message="Yes, delete it").verified
    assert "tmp_cache?\nThe user answered: Yes, delete it" in agent.prompt(3)
    assert "delete it" not in agent.prompt(4)


def test_with_two_questions_an_answer_must_name_its_item(calc, shell_agent):
    plan(calc, shell_agent(ASK, ASK, DO), "One,Two", "true")
    with pytest.raises(Refusal, match="which question this answers: one, two"):
        calc.resume(message="Yes")
    with pytest.raises(Refusal, match=r"no item 'three'. Parked: one, two"):
        calc.resume(item="three", message="Yes")
    assert calc.resume(item="two", message="Yes").blocked_items == ["One"]


def test_an_accepted_items_tests_become_the_starting_ones(calc, shell_agent):
    write(calc.path, GREEN)
    agent = shell_agent(by_item(One=f"echo 'As asked. <notes>Call plus.</notes>'; {SWAP}"))
    status = plan(calc, agent, "One,Two", PYTEST)
    assert "| As asked." in status.detail
    assert re.search(r"not in the files now:\W+Call plus", agent.prompt(2))
    assert (status.state, ticked(calc), status.review.files) == ("needs_review", ["Two"], [TEST])
    assert "plus" not in calc.read("calc.py")
    assert calc.accept(item="one").state == "paused"
    assert ("plus" in calc.read(TEST), ticked(calc)) == (True, ["One", "Two"])
    status = calc.resume()
    assert (*ending(status), status.verified, status.round) == ("complete", "accepted", False, 2)


def test_accepting_one_item_blesses_no_other_items_change(calc, shell_agent):
    write(calc.path, GREEN | {"tests/test_old.py": "def test_old(): assert 0\n"})
    gut = f"echo 'def test_old(): pass' > tests/test_old.py; {CLAIM}"
    plan(calc, shell_agent(by_item(One=SWAP, Two=gut)), "One,Two", PYTEST)
    calc.accept(item="one")
    status = calc.resume()
    assert (status.state, status.proof.failed) == ("needs_review", ["tests/test_old.py::test_old"])


def test_accepting_an_item_leaves_a_later_item_its_own_changes(calc, shell_agent):
    write(calc.path, GREEN)
    plan(calc, shell_agent(SWAP, DO), "One,Two", PYTEST)
    calc.accept(item="one")
    assert calc.diff(item="two").keys() - {"plan.md"} == {"notes.txt"}


def test_work_that_no_longer_merges_is_kept_and_said(calc, shell_agent):
    write(calc.path, GREEN)
    two = f"sed -i 's/(a, b):/(a, b=0):/' calc.py; {CLAIM}"
    agent = shell_agent(SWAP, two, DO)
    plan(calc, agent, "One,Two", PYTEST)
    before = calc.read("calc.py")
    with pytest.raises(Refusal, match=r"conflicts with later changes to calc.py") as refusal:
        calc.accept(item="one")
    assert (calc.read("calc.py"), ticked(calc)) == (before, ["Two"])
    with open(re.search(r"patch: (\S+)", str(refusal.value))[1]) as patch:
        assert "+def plus" in patch.read()
    assert calc.resume(item="one").verified
    assert "+def plus" in agent.prompt(3)


def test_three_failures_in_a_row_stop_the_run(calc, shell_agent):
    status = plan(calc, shell_agent(WORK), "A,B,C,D", "true")
    assert (status.blocked_items, "stopped early" in status.detail) == (["A", "B", "C"], True)


def test_a_failing_check_with_no_report_stops_the_run_after_one_item(calc, shell_agent):
    status = plan(calc, shell_agent(DO), "A,B", QUICK)
    assert (status.blocked_items, f"`{QUICK}` failed before" in status.detail) == (["A"], True)


def test_a_skipped_item_takes_those_that_need_it_along(calc, shell_agent):
    tasks = [{"id": "a", "title": "A"}, {"id": "b", "title": "B", "dependsOn": ["a"]}]
    write(calc.path, {"prd.json": json.dumps({"tasks": tasks})})
    calc.play(shell_agent(ASK, DO), "true", objective="", file="prd.json")
    assert "as it needs one that is: B" in cli(calc.path, "skip", "--item", "a").stderr
    assert "Skipped, and not ticked: A, B" in calc.resume().detail
    assert (calc.resume(item="a").state, calc.read("prd.json").count("true")) == ("complete", 2)


def test_setting_aside_spares_the_users_edit_and_an_agents_commit(calc, shell_agent):
    lines = "".join(f"{n}\n" for n in range(9))
    commit_all(write(calc.path, {"list.txt": lines}))
    commit = "git -c user.name=A -c user.email=a@example.invalid commit -qam Work"
    agent = shell_agent(f"sed -i 1s/0/agent/ list.txt; {commit}; {ASK}", DO)
    plan(calc, agent, "One", "true")
    head = git(calc.path, "rev-parse", "HEAD")
    write(calc.path, {"list.txt": calc.read("list.txt") + "mine\n"})
    calc.skip("one")
    assert (calc.read("list.txt"), git(calc.path, "rev-parse", "HEAD")) == (lines + "mine\n", head)
    assert "HEAD has moved" in notices(calc)


def started(calc):
    return [event.title for event in calc.events("item_started") if event.id]


def test_an_item_whose_check_cannot_run_is_parked_with_no_spend(calc, shell_agent):
    agent = shell_agent(DO)
    status = plan(calc, agent, "One verify: `tesst -e calc.py`,Two", "true")
    assert (status.blocked_items, ticked(calc), agent.calls) == (["One"], ["Two"], [1])
    calc.edit({"plan.md": calc.read("plan.md").replace("tesst", "test")})
    assert calc.resume(item="one").verified


def test_an_item_is_named_as_at_the_start_and_as_the_file_now_reads(calc, shell_agent):
    agent = shell_agent(ASK, ASK, ASK, DO)
    plan(calc, agent, "T01 Add codes,Use redis,Use tabs", "true")
    with pytest.raises(Refusal, match=r"fits several items.*use-redis, use-tabs"):
        calc.skip("use")
    edited = calc.read("plan.md").replace("redis", "sqlite").replace("tabs", "tabs now")
    write(calc.path, {"plan.md": f"{edited}- [ ] Later\n"})
    with pytest.raises(Refusal, match=r"no longer in the plan.*use-sqlite"):
        calc.resume(item="use-redis", message="Yes")
    assert calc.resume(item="use-tabs-now", message="Eight wide").blocked_items == ["T01 Add codes"]
    assert "answered: Eight wide" in agent.prompt(4)
    write(calc.path, {"plan.md": calc.read("plan.md") + "- [ ] Never\n"})
    calc.skip("nev")
    assert calc.resume(item="t01", message="Yes").verified


def test_a_run_of_one_item_takes_no_answer_for_another(calc, shell_agent):
    plan(calc, shell_agent(ASK), "One,Two", "true", item="one")
    with pytest.raises(Refusal, match="works on one alone"):
        calc.resume(item="two", message="Yes")


@pytest.mark.parametrize("stop", [ASK, "exit 1"], ids=["parked", "in hand"])
def test_an_item_that_the_user_takes_out_leaves_with_its_work(calc, shell_agent, stop):
    agent = shell_agent(by_item(Two=f"touch half; {stop}"))
    plan(calc, agent, "One,Two", "true", maxIterations=4)
    calls = agent.calls
    write(calc.path, {"plan.md": "- [x] One\n"})
    assert calc.resume().verified
    assert (agent.calls, (calc.path / "half").exists()) == (calls, False)


def test_a_tick_by_hand_says_that_it_brought_no_work_back(calc, shell_agent):
    plan(calc, shell_agent(f"touch half; {ASK}", DO), "One,Two", "true")
    write(calc.path, {"plan.md": "- [x] One\n- [x] Two\n"})
    assert "still set aside: One" in calc.resume().detail


def test_work_stays_aside_if_its_item_is_stopped_before_it_is_back(calc, shell_agent):
    plan(calc, shell_agent(f"touch half; {ASK}", DO), "One,Two", "true")
    assert calc.resume(item="one", verify={"commands": ["tru"]}).reason == "check_error"
    calc.skip("one")
    assert calc.resume(item="one", verify={"commands": ["true"]}).verified
    assert (calc.path / "half").exists()


def test_a_complete_plan_goes_on_after_an_undo(calc, shell_agent):
    plan(calc, shell_agent(DO), "One,Two", "true")
    for which in ({}, {"item": "two"}):
        calc.undo()
        assert calc.resume(**which).verified
    assert started(calc) == ["One", "Two", "Two", "Two"]


def test_an_item_answers_for_the_half_that_an_undo_leaves_of_it(calc, shell_agent):
    write(calc.path, GREEN)
    agent = shell_agent("sed -i 's/a + b/0/' calc.py", "sed -i 's/0/a + b/' calc.py; " + CLAIM, DO)
    plan(calc, agent, "One", PYTEST, maxIterations=2)
    calc.undo(toRound=1)
    assert (calc.resume().blocked_items, ticked(calc)) == (["One"], [])
    assert "return 0" in calc.read("calc.py")


@pytest.mark.parametrize("accept_last", [False, True], ids=["accept, undo", "undo, redo, accept"])
def test_an_undo_takes_back_only_an_acceptance_that_came_before_it(calc, shell_agent, accept_last):
    write(calc.path, GREEN)
    plan(calc, shell_agent(SWAP, DO), "One,Two", PYTEST)
    steps = [calc.undo, calc.undo, calc.accept] if accept_last else [calc.accept, calc.undo]
    for step in steps:
        step(**({"item": "one"} if step == calc.accept else {}))
    status = calc.resume()
    assert ending(status) == ("complete", "accepted" if accept_last else None)
    assert started(calc).count("One") == (1 if accept_last else 2)


def test_a_skip_does_not_make_undone_work_acceptable(calc, shell_agent):
    write(calc.path, GREEN)
    plan(calc, shell_agent(SWAP, f"touch half; {ASK}"), "One,Two", PYTEST)
    calc.undo(toRound=0)
    calc.skip("two")
    with pytest.raises(Refusal, match="has been undone"):
        calc.accept(item="one")


def test_an_item_taken_up_after_the_end_is_held_to_earlier_items_tests(calc, shell_agent):
    write(calc.path, GREEN)
    one = f"touch one; echo 'def test_one(): open(\"one\")' > tests/test_one.py; {CLAIM}"
    two = f"rm one; echo 'def test_one(): pass' > tests/test_one.py; {CLAIM}"
    agent = shell_agent(one, ASK, two)
    plan(calc, agent, "One,Two", PYTEST)
    calc.skip("two")
    assert calc.resume().state == "complete"
    assert calc.resume(item="two").state == "needs_review"


def test_a_test_that_the_user_mends_in_the_morning_parks_no_item(calc, shell_agent):
    write(calc.path, GREEN | {"tests/test_old.py": "def test_old(): assert 0\n"})
    plan(calc, shell_agent(f"touch half; {ASK}", DO), "One,Two", PYTEST)
    write(calc.path, {"tests/test_old.py": "def test_old(): assert 1\n"})
    status = calc.resume(message="Yes")
    assert (status.state, ticked(calc)) == ("needs_review", ["One", "Two"])
    assert status.review.files == ["tests/test_old.py"]


def test_a_question_is_not_asked_again_while_a_new_item_is_open(calc, shell_agent):
    plan(calc, shell_agent(ASK, DO), "One", "true")
    write(calc.path, {"plan.md": "- [ ] One\n- [ ] Two\n"})
    assert (calc.resume().blocked_items, ticked(calc)) == (["One"], ["Two"])


def test_each_item_has_a_conversation_of_its_own_and_the_notes(calc, scripted):
    model = scripted(claim("<notes>Money is in cents.</notes>"), Say("SECRET"), claim(), claim())
    assert plan(calc, model, "One,Two,Three", "true", maxIterations=2).state == "complete"
    first, second, again, third = model.requests
    assert len(first.messages) == len(second.messages) == len(third.messages)
    assert "Money is in cents." in third.text
    assert "SECRET" not in third.text
    assert "- One (done)\n- Two (your task)\n- Three (open)" in second.last
    assert "(your task)" not in again.last
    assert "How this loop works" not in again.last


def test_a_flow_that_the_user_names_keeps_its_one_conversation(calc, scripted):
    model = scripted(claim("SECRET"), claim())
    plan(calc, model, "One,Two", "true", flow="stateful_ralph")
    assert "SECRET" in model.requests[1].text
    assert model.requests[1].text.count("- `true`") == 2
    assert model.requests[1].text.count("You may forget this conversation") == 1


def test_a_kept_conversation_is_told_to_leave_the_tests_with_its_first_check(calc, scripted):
    model = scripted(claim(), claim())
    plan(calc, model, "One,Two verify: `true`", flow="stateful_ralph")
    assert model.requests[1].text.count("do not delete, skip or weaken") == 1
