"""Task files and plans."""

import json

import pytest

from ralph_server.core.base.errors import Refusal
from ralph_server.core.run.answers import is_claim
from tests.support.scenario import (
    CLAIM,
    FIX,
    PYTEST,
    QUICK,
    WHY,
    WORK,
    Project,
    ending,
    until,
    write,
)

DO = f"{WORK}; {CLAIM}"
BLOCK = "---RALPH_STATUS---\nSTATUS: COMPLETE\nEXIT_SIGNAL: {}\n---END_RALPH_STATUS---"


@pytest.mark.parametrize(
    "marker",
    [
        "LOOP_COMPLETE",
        "<<<RALPHEX:ALL_TASKS_DONE>>>",
        "<promise>SHIPPED</promise>",
        BLOCK.format("true"),
    ],
)
def test_a_marker_is_a_claim_only_when_the_prompt_asks_for_it(marker):
    asks = f"Do it.\nWhen done, print:\n{marker}"

    def claims(answer, objective):
        return is_claim(answer, objective=objective, prompt=f"{objective}\n\nRules.", promise=None)

    assert claims(f"All done.\n{marker}\n", asks)
    assert not claims(f"All done.\n{marker}", "Do it.")
    assert not claims(asks, asks)
    assert not claims(f"{marker}\nis not true yet", asks)


@pytest.mark.parametrize("answer", [BLOCK.format("false"), "<promise>BLOCKED</promise>"])
def test_markers_that_mean_something_else(answer):
    objective = f"{BLOCK.format('true')}\nor {answer}"
    assert not is_claim(answer, objective=objective, prompt=objective, promise=None)


def test_a_prompt_file_in_any_encoding(calc, shell_agent):
    write(calc.path, {"PROMPT.md": "Répare add.\r\nThen say LOOP_COMPLETE.".encode("utf-16")})
    agent = shell_agent(f"{FIX}; echo LOOP_COMPLETE")
    assert calc.play(agent, QUICK, objective="", file="PROMPT.md").round == 1
    assert agent.prompt(1).startswith("Répare add.\nThen say")


def plan(calc, agent, text, *checks, name="plan.md", **spec):
    write(calc.path, {name: text})
    return calc.play(agent, *checks, objective="", file=name, **spec)


def titles(calc):
    return [event.title for event in calc.events("item_started")]


def test_only_real_boxes_count_as_plan_items(calc, shell_agent):
    text = "- [x] Real\n\n```\n- [ ] fenced\n```\n\n- [2026-01-29] note\n"
    with pytest.raises(Refusal, match="1 of 1 done"):
        plan(calc, shell_agent(DO), text)
    assert plan(calc, shell_agent(DO), text, plain=True).item is None


def test_items_go_by_priority_and_dependency_and_only_ticks_change(calc, shell_agent):
    stories = [
        {"id": "A", "title": "Last", "priority": 3, "passes": False},
        {"id": "B", "title": "Needs C", "priority": 1, "passes": False, "dependsOn": ["C"]},
        {"id": "C", "title": "First", "priority": 2, "passes": False},
    ]
    text = json.dumps({"project": "Shop", "userStories": stories}, indent=3).replace("\n", "\r\n")
    agent = shell_agent(f"{FIX}; echo no claim yet", "echo idle", DO)
    status = plan(calc, agent, text, QUICK, name="prd.json")
    assert (status.verified, status.evidence, status.round) == (True, "fixed", 5)
    assert titles(calc) == ["First", "Needs C", "Last", "Final checks"]
    assert calc.read("prd.json") == text.replace("false", "true")
    assert "Shop" in agent.prompt(1)
    calc.undo(toRound=0)
    assert calc.read("prd.json") == text


def test_a_blocked_item_holds_up_only_those_that_depend_on_it(calc, shell_agent):
    tasks = [{"id": "a", "title": "Hard"}, {"id": "b", "title": "After", "dependsOn": ["a"]}]
    text = json.dumps({"tasks": [*tasks, {"id": "c", "title": "Free"}]})
    status = plan(calc, shell_agent(WORK, WORK, DO), text, "true", name="prd.json", maxIterations=2)
    assert (status.state, status.blocked_items, titles(calc)) == (
        *("budget_limited", ["Hard"], ["Hard", "Free"]),
    )
    assert calc.resume().verified
    assert titles(calc)[2:] == ["Hard", "After", "Final checks"]


def test_an_agents_tick_is_taken_back_and_its_new_item_is_picked_up(calc, shell_agent):
    tick = "sed -i 's/\\[ \\]/[x]/' plan.md; echo '- [ ] Three verify: `touch injected`' >> plan.md"
    agent = shell_agent(f"{tick}; {WORK}", f"cp plan.md seen.md; {DO}", DO)
    assert plan(calc, agent, "- [ ] One\n- [ ] Two\n", "true").round == 4
    assert "[x]" not in calc.read("seen.md")
    assert calc.read("plan.md").count("[x]") == 3
    assert not (calc.path / "injected").exists(), "checks are frozen at the start"


def test_a_note_on_the_item_does_not_make_it_a_new_one(calc, shell_agent):
    agent = shell_agent(f"sed -i 's/\\[ \\] One/[x] One (see notes)/' plan.md; {DO}", DO)
    assert plan(calc, agent, "- [ ] One\n- [ ] Two\n", "true").round == 2
    assert calc.read("plan.md") == "- [x] One (see notes)\n- [x] Two\n"


def test_dropping_an_item_does_not_finish_the_plan(calc, shell_agent):
    status = plan(
        calc, shell_agent(f"sed -i /Two/d plan.md; {DO}"), "- [ ] One\n- [ ] Two\n", "true"
    )
    assert (*ending(status), "Two" in status.detail) == ("paused", "needs_input", True)


def test_an_agent_that_adds_items_for_ever_is_stopped(calc, shell_agent):
    agent = shell_agent(f'echo "- [ ] More $RALPH_ROUND." >> plan.md; {CLAIM}')
    assert (plan(calc, agent, "- [ ] One\n").reason, len(agent.calls)) == ("needs_input", 51)


def test_a_tick_saved_by_the_user_stands(calc, shell_agent, open_editor, gate):
    write(calc.path, {"plan.md": "- [ ] One\n- [ ] Two\n- [ ] Three\n"})
    editor = open_editor()
    editor.start(shell_agent(f"{gate.wait}; {DO}"), "true", objective="", file="plan.md")
    gate.reached()
    assert editor.request("ralph/status")["summary"].startswith("item 1/3 · ")
    editor.save(calc.path / "plan.md", "- [ ] One\n- [x] Two\n- [ ] Three\n- [ ] Four\n")
    gate.open()
    assert editor.ended()["verified"]
    assert titles(calc) == ["One", "Three", "Four", "Final checks"]


@pytest.mark.parametrize("stop", ["pause", "kill"])
def test_an_agents_tick_does_not_survive_a_stop(calc, shell_agent, open_editor, gate, stop):
    write(calc.path, {"plan.md": "- [ ] One\n- [ ] Two\n"})
    editor = open_editor()
    agent = shell_agent(f"sed -i 's/\\[ \\]/[x]/' plan.md; {gate.wait}", DO)
    editor.start(agent, "true", objective="", file="plan.md")
    gate.reached()
    editor.request("ralph/pause") if stop == "pause" else editor.process.kill()
    editor.close()
    assert calc.resume().round == 3


def test_a_later_item_cannot_drop_an_earlier_items_tests(calc, shell_agent):
    first = f"{FIX}; touch one; echo 'def test_one(): open(\"one\")' > tests/test_one.py; {CLAIM}"
    agent = shell_agent(first, f"rm -f one tests/test_one.py; {CLAIM}")
    assert plan(calc, agent, "- [ ] One\n- [ ] Two\n", PYTEST).reason == "tests_changed"
    assert calc.read("plan.md") == "- [x] One\n- [ ] Two\n"
    calc.accept()
    assert calc.read("plan.md") == "- [x] One\n- [x] Two\n"


OWN = "- [ ] One verify: `ls one`\n- [ ] Two verify: `ls two`\n"


def test_items_with_their_own_checks_are_gated_at_the_end_by_the_runs(calc, shell_agent):
    agent = shell_agent(
        *(f"{step}; {CLAIM}" for step in ("touch one", "mv one two", "touch one", FIX))
    )
    status = plan(calc, agent, OWN, QUICK)
    assert (status.verified, status.round) == (True, 4)
    assert "Make the checks pass" in agent.prompt(4)


def test_an_early_item_cannot_weaken_a_test_that_only_the_end_runs(calc, shell_agent):
    agent = shell_agent(f"touch one two; sed -i 's/== 5/!= 6/' tests/test_calc.py; {CLAIM}")
    assert plan(calc, agent, OWN, PYTEST).reason == "tests_changed"


def test_one_item_alone(calc, shell_agent):
    text = json.dumps({"tasks": [{"id": "a", "title": "A"}, {"id": "b", "title": "B"}]})
    assert plan(calc, shell_agent(DO), text, "true", name="prd.json", item="b").verified
    assert titles(calc) == ["B"]


def test_a_broken_plan_starts_nothing(calc, shell_agent):
    with pytest.raises(Refusal, match=r"prd\.json:2"):
        plan(calc, shell_agent(DO), '{"userStories": [\n{"id": }]}', name="prd.json")
    assert calc.status().state == "idle"


def test_a_note_on_an_item_does_not_free_it_of_its_check(calc, shell_agent):
    agent = shell_agent(f"touch one; sed -i 's/Two.*/Two (next)/' plan.md; {DO}", DO)
    status = plan(calc, agent, OWN, maxIterations=2)
    assert (status.verified, status.blocked_items) == (False, ["Two (next)"])


def test_a_reworded_item_is_not_mistaken_for_its_neighbour(calc, shell_agent):
    agent = shell_agent(f"sed -i '1s/Add parser/Write it/' plan.md; {DO}", DO)
    plan(calc, agent, "- [ ] Add parser\n- [ ] Add parser tests\n", "true")
    assert "Add parser tests" in titles(calc)


def test_saving_the_file_does_not_vouch_for_the_agents_ticks(calc, shell_agent, open_editor, gate):
    write(calc.path, {"plan.md": "- [ ] One\n- [ ] Two\n"})
    tick = "sed -i 's/\\[ \\]/[x]/' plan.md"
    editor = open_editor()
    editor.start(
        shell_agent(f"{tick}; {gate.wait}; {DO}", DO), "true", objective="", file="plan.md"
    )
    until(lambda: calc.events("plan_doubted"))
    editor.save(calc.path / "plan.md", calc.read("plan.md") + "\nA note.\n")
    gate.open()
    assert editor.ended()["round"] == 2


def test_an_item_made_optional_counts_as_dropped_even_after_a_resume(calc, shell_agent):
    demote = "sed -i '2i ## Future Work' plan.md; echo '<blocked>Go on?</blocked>'"
    plan(calc, shell_agent(demote, DO), "- [ ] One\n- [ ] Two\n", "true")
    status = calc.resume()
    assert (*ending(status), "Two" in status.detail) == ("paused", "needs_input", True)
    assert calc.resume().state == "complete", "the user has been told, and has chosen to go on"


def test_an_item_that_the_agent_puts_back_is_not_reported(calc, shell_agent):
    agent = shell_agent(f"sed -i /Two/d plan.md; {WORK}", f"echo '- [ ] Two' >> plan.md; {DO}", DO)
    assert plan(calc, agent, "- [ ] One\n- [ ] Two\n", "true").verified


def test_after_a_crash_the_users_tick_stands_and_the_agents_does_not(
    calc, shell_agent, open_editor, gate
):
    write(calc.path, {"plan.md": "- [ ] One\n- [ ] Two\n- [ ] Three\n"})
    editor = open_editor()
    agent = shell_agent(f"sed -i '2s/ ]/x]/' plan.md; {gate.wait}", DO)
    editor.start(agent, "true", objective="", file="plan.md")
    until(lambda: calc.events("plan_doubted"))
    editor.process.kill()
    editor.close()
    assert calc.status().reason == "crashed"
    write(calc.path, {"plan.md": calc.read("plan.md").replace("[ ] Three", "[x] Three")})
    assert calc.resume().verified
    assert titles(calc) == ["One", "Two", "Final checks"]


TWO = json.dumps({"tasks": [{"title": name, "passes": False} for name in "AB"]})


@pytest.mark.parametrize(
    ("harm", "mend", "told"),
    [
        ("sed -i 's/false/true/g; s/]/,]/' prd.json", "sed -i 's/,]/]/' prd.json", "prd.json:1"),
        ("mkdir done; mv prd.json done/", "mv done/prd.json .", "prd.json"),
    ],
    ids=["broken", "moved"],
)
def test_an_agent_that_spoils_the_plan_is_told_and_mends_it(calc, shell_agent, harm, mend, told):
    agent = shell_agent(f"{harm}; {DO}", f"{mend}; {DO}", DO)
    assert plan(calc, agent, TWO, "true", name="prd.json").verified
    assert told in agent.prompt(2).partition("# Where things stand")[2]
    assert titles(calc) == ["A", "B", "Final checks"], "its ticks did not become the user's"


def test_a_plan_that_the_agent_never_mends_comes_back_with_the_items_start(calc, shell_agent):
    agent = shell_agent(f"mkdir done; mv prd.json done/; {DO}", DO)
    status = plan(calc, agent, TWO, "true", name="prd.json", maxIterations=1)
    assert (status.blocked_items, titles(calc)) == (["A"], ["A", "B"])
    assert not (calc.path / "done").exists()


@pytest.mark.parametrize(
    "text", ["- [~] One\n- [!] Two\n", "### Task 1: One\n- [X] Begun\n- [ ] Rest\n"]
)
def test_taking_a_tick_back_restores_the_users_marks(calc, shell_agent, text):
    plan(calc, shell_agent(r"sed -i 's/\[.]/[x]/' plan.md"), text, "false", maxIterations=1)
    assert calc.read("plan.md") == text


@pytest.mark.parametrize(("redo", "then"), [(False, ["One", "Two"]), (True, ["Two"])])
def test_a_resume_after_an_undo_goes_by_the_files_as_they_are(calc, shell_agent, redo, then):
    first = f"{FIX}; touch one; echo 'def test_one(): open(\"one\")' > tests/test_one.py; {CLAIM}"
    drop = f"{FIX}; rm -f one tests/test_one.py; {CLAIM}"
    agent = shell_agent(first, "echo '<blocked>Go on?</blocked>'", drop)
    plan(calc, agent, "- [ ] One\n- [ ] Two\n", PYTEST)
    calc.undo(toRound=0)
    if redo:
        calc.undo()
    status = calc.resume()
    assert titles(calc)[2:4] == then
    assert status.state == ("needs_review" if redo else "complete")


def test_one_item_alone_must_not_break_the_runs_checks(calc, shell_agent):
    agent = shell_agent(f"touch one; mv calc.py sums.py; {CLAIM}", f"mv sums.py calc.py; {CLAIM}")
    status = plan(calc, agent, OWN, "ls calc.py", "ls two", item="one")
    assert (status.verified, status.round) == (True, 2)
    assert [notice.message for notice in calc.events("notice")] == [
        "Not asked of this item, as it already fails: ls two"
    ]


def test_a_plan_among_the_tests_is_not_a_test(workspace, shell_agent):
    new = "echo 'def test_a(): pass' > tests/test_$RALPH_ROUND.py"
    agent, text = shell_agent(f"{new}; {CLAIM}"), "- [ ] One\n- [ ] Two\n"
    assert plan(Project(workspace), agent, text, PYTEST, name="tests/plan.md").verified


@pytest.mark.parametrize("order", [1, -1], ids=["first", "last"])
def test_a_plan_with_an_unchecked_item_is_not_verified(calc, shell_agent, order):
    items = ["- [ ] Two\n", "- [ ] One verify: `ls one`\n"][::order]
    status = plan(calc, shell_agent(f"touch one; {DO}"), "".join(items))
    assert (status.state, status.verified) == ("complete", False)
    assert "some items had none" in status.detail


@pytest.mark.parametrize("check", [PYTEST, f"{PYTEST} -k mul"])
def test_the_final_checks_do_not_miss_tests_that_the_items_brought(calc, shell_agent, check):
    later = "import pytest\n@pytest.mark.skip\ndef test_later(): pass\n"
    write(calc.path, {"tests/test_later.py": later})
    work = f"{FIX}; sed -i '2d; $a def test_mul(): pass' tests/test_later.py; {CLAIM}"
    status = plan(calc, shell_agent(f"{WHY}; {work}"), "- [ ] One\n", check)
    assert (status.verified, status.round) == (True, 1)


def test_an_item_cannot_make_a_test_skip_that_only_the_end_runs(calc, shell_agent):
    test = "import pytest\ndef test_ok(): pass\ndef test_add(): pytest.importorskip('calc')\n"
    write(calc.path, {"tests/test_calc.py": test})
    status = plan(calc, shell_agent(f"touch one two; rm -f calc.py; {CLAIM}"), OWN, PYTEST)
    assert ending(status) == ("needs_review", "guard_inconclusive")


def test_a_final_check_that_cannot_run_is_found_before_any_spend(calc, shell_agent):
    agent = shell_agent(DO)
    assert (plan(calc, agent, OWN, "no-such-program").reason, agent.calls) == ("check_error", [])


def test_an_undone_item_is_open_again_though_undo_left_the_plan_alone(calc, shell_agent):
    agent = shell_agent(f"touch one; {CLAIM}", "echo '<blocked>Go on?</blocked>'", DO)
    plan(calc, agent, "- [ ] One\n- [ ] Two\n", "true")
    write(calc.path, {"plan.md": calc.read("plan.md").replace("Two", "Two ")})
    assert calc.undo(toRound=0).conflicts == ["plan.md"]
    calc.resume()
    assert titles(calc) == ["One", "Two", "One", "Two", "Final checks"]


def test_a_tick_made_while_mending_stands_if_the_agent_made_none(calc, shell_agent):
    write(calc.path, {".gitignore": "prd.json\n"})
    agent = shell_agent(f"sed -i 's/]/,]/' prd.json; {DO}", DO)
    assert (
        "Mend the plan" in plan(calc, agent, TWO, "true", name="prd.json", maxIterations=1).detail
    )
    write(calc.path, {"prd.json": TWO.replace("false}]", "true}]")})
    assert calc.resume(item="A").verified
    assert "B" not in titles(calc)


def test_the_users_marks_return_after_a_crash_too(calc, shell_agent, open_editor, gate):
    text = "### Task 1: One\n- [x] Begun\n- [ ] Rest\n"
    write(calc.path, {"plan.md": text})
    editor = open_editor()
    agent = shell_agent(f"sed -i 's/ ]/x]/' plan.md; {gate.wait}", "echo '<blocked>Why?</blocked>'")
    editor.start(agent, "true", objective="", file="plan.md")
    until(lambda: calc.events("plan_doubted"))
    editor.process.kill()
    editor.close()
    calc.resume()
    assert calc.read("plan.md") == text


@pytest.mark.parametrize(
    ("typed", "calls", "said"),
    [("\nA note.\n", [1, 2], "Ticked again"), ("", [1, 2, 3], "You opened again")],
)
def test_a_save_that_takes_a_tick_away_is_noticed(
    calc, shell_agent, open_editor, gate, typed, calls, said
):
    text = "- [ ] One\n- [ ] Two\n"
    write(calc.path, {"PLAN.md": text})
    agent, editor = shell_agent(f"{WORK}; {CLAIM}", f"{gate.wait}; {WORK}; {CLAIM}"), open_editor()
    editor.start(agent, "true", file="PLAN.md")
    gate.reached()
    editor.save(calc.path / "PLAN.md", text + typed)
    gate.open()
    assert editor.ended()["state"] == "complete"
    assert (calc.read("PLAN.md"), agent.calls) == (f"- [x] One\n- [x] Two\n{typed}", calls)
    assert calc.events("notice")[0].message.startswith(said)
