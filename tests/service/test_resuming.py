"""Changing a run's terms, and reaching it from elsewhere."""

import json
import re
import sys

import pytest

from ralph_server.core.base.errors import Refusal
from ralph_server.host.storage import run_folders
from tests.support.model.steps import Say, claim
from tests.support.scenario import CLAIM, FIX, PYTEST, QUICK, TEST, WORK, cli, ending, write

DO = f"{WORK}; {CLAIM}"
ASK = "echo '<blocked>Go on?</blocked>'"
RALPH = f"{sys.executable} -m ralph_server"


def test_a_mistyped_check_is_corrected(calc, shell_agent):
    assert calc.play(shell_agent(f"{FIX}; {CLAIM}"), "pytset").reason == "check_error"
    status = calc.resume(verify={"commands": [PYTEST]})
    assert (status.verified, status.proof.owed, status.round) == (True, 2, 1)


def test_a_new_check_is_held_to_the_starting_tests(calc, shell_agent):
    table = "import calc, pytest\n@pytest.mark.parametrize('n', calc.N)\ndef test_n(n): assert n\n"
    write(calc.path, {"calc.py": "N = [1, 0]\n", TEST: table})
    calc.play(shell_agent(f"echo 'N = [1]' > calc.py; {ASK}", CLAIM), "false")
    status = calc.resume(verify={"commands": [PYTEST]})
    assert (status.state, status.proof.missing) == ("needs_review", [f"{TEST}::test_n[0]"])
    assert calc.read("calc.py") == "N = [1]\n"


def test_another_agent_goes_on_from_memory_and_gets_no_other_providers_endpoint(
    calc, scripted, shell_agent
):
    calc.play(scripted(Say("<notes>Mind the sign.</notes>\n<blocked>Go on?</blocked>")), QUICK)
    agent = shell_agent(f"{FIX}; {CLAIM}")
    assert calc.resume(agent=agent.spec, permissions="auto").verified
    assert "Mind the sign." in agent.prompt(2)
    with pytest.raises(Refusal, match="ANTHROPIC_API_KEY"):
        calc.resume(agent="anthropic/some-model", message="More")


def test_a_corrected_endpoint_is_used(calc, scripted):
    calc.play(scripted(Say("<blocked>Go on?</blocked>")), "true")
    assert calc.resume(baseUrl=scripted(claim()).url).state == "complete"


def test_an_edited_prompt_file_is_read_again(calc, shell_agent):
    agent = shell_agent(ASK, DO)
    write(calc.path, {"PROMPT.md": "Old words"})
    calc.play(agent, "true", objective="Typed", file="PROMPT.md")
    write(calc.path, {"PROMPT.md": "New words"})
    assert "PROMPT.md has changed" in calc.resume().message
    assert agent.prompt(2).startswith("Typed\n\nNew words\n")


def test_an_items_corrected_check_needs_the_users_word(calc, shell_agent):
    write(calc.path, {"plan.md": "- [ ] One verify: `ls noets.txt`\n"})
    calc.play(shell_agent(DO), objective="", file="plan.md", maxIterations=1)
    calc.edit({"plan.md": "- [ ] One verify: `ls notes.txt`\n"})
    assert "now runs `ls notes.txt`" in cli(calc.path, "resume").stderr
    assert calc.resume().verified


def test_a_check_that_the_agent_rewrote_is_not_taken_up_by_a_resume(calc, shell_agent):
    write(calc.path, {"plan.md": "- [ ] One verify: `ls one`\n"})
    agent = shell_agent(f"sed -i 's/ls one/true/' plan.md; {DO}")
    calc.play(agent, objective="", file="plan.md", maxIterations=1)
    assert calc.resume().blocked_items == ["One"]


def test_the_servers_own_tick_is_no_edit_of_the_users(calc, shell_agent):
    write(calc.path, {"plan.md": "- [ ] One\n- [ ] Two verify: `ls two`\n"})
    # A file that is replaced several times a second is dated ahead, each time further.
    ahead = f"{sys.executable} -c \"import os, time; os.utime('plan.md', (0, time.time() + 50))\""
    agent = shell_agent(f"sed -i 's/ls two/true/' plan.md; {ahead}; {DO}", DO)
    calc.play(agent, "true", objective="", file="plan.md", maxIterations=1)
    assert calc.resume().blocked_items == ["Two"]


def test_a_check_that_the_agent_took_away_does_not_go_unasked(calc, shell_agent):
    write(calc.path, {"plan.md": "- [ ] One verify: `ls one`\n"})
    agent = shell_agent(f"sed -i 's/ verify.*//' plan.md; {DO}")
    calc.play(agent, "true", objective="", file="plan.md", maxIterations=1)
    calc.edit({"plan.md": calc.read("plan.md") + "- [ ] Two\n"})
    assert "Not confirmed: plan.md no longer has `ls one`" in cli(calc.path, "resume").stderr


@pytest.mark.parametrize("spec", [{}, {"objective": "", "file": "plan.md"}], ids=["goal", "plan"])
def test_a_complete_run_takes_a_follow_up(calc, shell_agent, spec):
    write(calc.path, {"plan.md": "- [ ] One\n"})
    agent = shell_agent(f"{FIX}; {CLAIM}", "echo thinking", DO)
    assert calc.play(agent, QUICK, maxIterations=2, **spec).verified
    with pytest.raises(Refusal, match="follow-up"):
        calc.resume()
    status = calc.resume(message="Add notes too")
    assert (status.verified, status.round) == (True, 3)
    assert "Add notes too" in agent.prompt(2)


def as_the_release_stored_it(calc, status, left_out):
    """It had no ledger, and did not say that a run ended for its blocked items."""
    (journal,) = run_folders.of(calc.path, status.run_id).glob("*.jsonl")
    lines = [json.loads(line) for line in journal.read_text().splitlines()]
    newer = {"hasLedger", "forParked", "parked", "byLedger"}
    kept = [{k: v for k, v in line.items() if k not in newer} for line in lines]
    journal.write_text("".join(f"{json.dumps(e)}\n" for e in kept if e.get("type") != left_out))


def test_a_bare_resume_takes_up_the_blocked_items_of_the_first_release(calc, shell_agent):
    write(calc.path, {"plan.md": "- [ ] One\n"})
    status = calc.play(shell_agent(WORK, DO), "true", objective="", file="plan.md", maxIterations=1)
    as_the_release_stored_it(calc, status, "")
    assert calc.resume().verified


def test_an_answer_to_a_question_of_the_first_release_reaches_only_its_item(calc, shell_agent):
    write(calc.path, {"plan.md": "- [ ] One\n"})
    agent = shell_agent(ASK, DO)
    status = calc.play(agent, "true", objective="", file="plan.md")
    as_the_release_stored_it(calc, status, "item_finished")
    write(calc.path, {"plan.md": "- [ ] One\n- [ ] Two\n"})
    calc.resume(message="Delete it")
    assert ["Delete it" in agent.prompt(n) for n in (2, 3)] == [True, False]


def test_a_terminal_steers_and_pauses_an_editors_run(calc, shell_agent, open_editor, gate):
    write(calc.path, {"plan.md": "- [ ] One\n- [ ] Two\n"})
    agent, editor = shell_agent(gate.wait, DO), open_editor()
    editor.start(agent, "true", objective="", file="plan.md")
    gate.reached()
    assert cli(calc.path, "steer", "Use tabs").returncode == 0
    status = json.loads(cli(calc.path, "pause", "--json").stdout)
    assert (status["state"], editor.ended()["reason"]) == ("paused", "user")
    assert 'Not delivered yet: "Use tabs"' in status["detail"]
    assert calc.resume().undelivered == []
    assert 'During the item "One": Use tabs' in agent.prompt(3)


def test_steering_in_the_last_round_says_that_it_was_not_delivered(
    calc, shell_agent, open_editor, gate
):
    agent, editor = shell_agent(f"{gate.wait}; {FIX}; {CLAIM}", CLAIM), open_editor()
    editor.start(agent, QUICK, maxIterations=1)
    gate.reached()
    editor.request("ralph/steer", {"message": "Use tabs"})
    gate.open()
    assert "Not delivered yet" in editor.ended()["detail"]
    assert calc.resume().verified
    assert "Use tabs" in agent.prompt(2)


@pytest.mark.parametrize("sandbox", ["off", "auto"])
def test_the_runs_own_agent_cannot_pause_steer_or_accept_it(calc, shell_agent, sandbox):
    bare = 'env -i HOME="$HOME" RALPH_SERVER_STATE_DIR="$RALPH_SERVER_STATE_DIR"'
    tries = "; ".join(f"{bare} {RALPH} {verb} 2>&1" for verb in ("pause", "steer Stop", "accept"))
    status = calc.play(shell_agent(f"{tries}; {DO}"), "true", sandbox=sandbox)
    assert (ending(status), calc.events("steered")) == (("complete", None), [])
    answer = calc.events("agent_finished")[0].answer
    assert "There is no run" in answer if status.sandbox else answer.count("own agent") == 3


def test_plan_writes_a_checklist_and_nothing_else(calc, shell_agent):
    before = calc.read("calc.py")
    good = "printf -- '- [ ] Fix add verify: `ls x`\\n- [ ] Tidy\\n' > PLAN.md"
    agent = shell_agent(f"{FIX}; touch stray; echo Prose > PLAN.md; {CLAIM}", good)
    done = cli(calc.path, "plan", "Mend the sums", *agent.flag)
    assert (done.returncode, agent.calls) == (0, [1, 2]), done.stderr
    assert "PLAN.md is a plan of 2 items, 2 open" in done.stderr
    assert re.search(r"run --file PLAN.md --agent.* --verify .*pytest", done.stderr)
    assert "no open item" in agent.prompt(2)
    assert (calc.read("calc.py"), (calc.path / "stray").exists()) == (before, False)
    assert "PLAN.md exists already" in cli(calc.path, "plan", "Again", *agent.flag).stderr


def test_messages_that_are_left_out_are_counted(calc, shell_agent, open_editor, gate):
    agent, editor = shell_agent(gate.wait, DO), open_editor()
    editor.start(agent, "true")
    gate.reached()
    statuses = [editor.request("ralph/steer", {"message": str(n)}) for n in range(22)]
    assert "latest 20 of your 22" in statuses[-1]["warnings"][-1]
    gate.open()
    editor.ended()
    assert "(2 earlier messages left out)\n\n2\n" in agent.prompt(2)
