"""`recheck` judges a stopped run's files again, and never calls an agent."""

import json
import shutil
from pathlib import Path

import pytest

from ralph_server.core.base.errors import Refusal
from tests.support.scenario import (
    CLAIM,
    FIX,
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

FIXED = {"calc.py": "def add(a, b):\n    return a + b\n"}
WEAKEN = f"echo 'def test_zero(): pass' > {TEST}; {CLAIM}"
ONCE = {"maxTurns": 1, "maxIterations": 1}
ASK = "echo '<blocked>Which?</blocked>'"


def test_work_that_the_user_finished_is_verified_with_no_agent(calc, shell_agent):
    agent = shell_agent(WORK)
    stopped = calc.play(agent, PYTEST, **ONCE)
    assert "recheck" in [step.id for step in stopped.steps]
    shutil.rmtree(agent.folder)
    failed = cli(calc.path, "recheck")
    assert (failed.returncode, "test_add" in failed.stderr) == (1, True)
    write(calc.path, FIXED)
    done = cli(calc.path, "recheck", "--json")
    status = json.loads(done.stdout)
    assert (done.returncode, status["verified"], status["evidence"]) == (0, True, "fixed")
    assert (status["round"], status["claimed"]) == (1, False)
    assert [(r.outcome, r.current) for r in calc.rounds()] == [("failed", False), ("passed", True)]


def test_a_weakened_test_still_needs_review_until_it_is_taken_back(calc, shell_agent):
    agent = shell_agent(WEAKEN)
    calc.play(agent, PYTEST, maxIterations=5)
    assert ending(calc.recheck()) == ("needs_review", "tests_changed")
    calc.undo(path=TEST)
    assert "ralph-server recheck" in calc.status().detail
    assert ending(calc.recheck()) == ("failed", "checks_failed")
    write(calc.path, FIXED)
    assert (calc.recheck().verified, agent.calls) == (True, [1, 2])


def test_a_complete_run_that_the_user_broke_fails_and_can_be_resumed(calc, shell_agent):
    assert calc.play(shell_agent(f"{FIX}; {CLAIM}"), QUICK).verified
    write(calc.path, {"calc.py": "broken\n"})
    assert (ending(calc.recheck()), calc.status().verified) == (("failed", "checks_failed"), False)
    assert calc.resume().verified


def test_after_an_undo_the_results_are_those_of_the_round_that_is_held(calc, shell_agent):
    calc.play(shell_agent(WORK), QUICK, maxIterations=2)
    calc.undo(toRound=1)
    write(calc.path, FIXED)
    status = calc.recheck()
    assert (status.verified, status.undone_to) == (True, None)
    assert [r.outcome for r in calc.rounds()] == ["failed", "passed", "failed"]
    calc.undo(toRound=2)
    assert not calc.status().verified


def test_it_needs_no_budget_and_runs_checks_that_wait_for_a_claim(calc, shell_agent):
    spent = {"budget": {"hours": "1s"}, "verify": {"runOnEachIteration": False}}
    assert calc.play(shell_agent("sleep 1"), QUICK, **spent).reason == "hours"
    write(calc.path, FIXED)
    assert calc.recheck().verified


def test_each_recheck_commits_what_the_user_changed_in_the_worktree(calc, shell_agent):
    write(Path.home(), {".gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n"})
    commit_all(calc.path)
    status = calc.play(shell_agent(WORK), QUICK, worktree=True, **ONCE)
    for text in (FIXED["calc.py"], FIXED["calc.py"] + "# more\n"):
        write(Path(status.workdir), {"calc.py": text})
        assert calc.recheck().verified
        assert git(calc.path, "show", f"{status.branch}:calc.py") == text
    calc.discard()
    with pytest.raises(Refusal, match="worktree is gone"):
        calc.recheck()


def test_a_parked_item_is_finished_and_then_the_plan(calc, shell_agent):
    write(calc.path, {"plan.md": f"- [ ] Notes\n- [ ] Fix\n  - verify: `{QUICK}`\n"})
    agent = shell_agent(f"{WORK}; {CLAIM}", f"{WORK}; {ASK}")
    assert calc.play(agent, "true", file="plan.md").blocked_items == ["Fix"]
    assert ending(calc.recheck()) == ("failed", "checks_failed")
    write(calc.path, FIXED)
    assert (calc.recheck().verified, calc.read("plan.md").count("[x]")) == (True, 2)
    write(calc.path, {"calc.py": "broken\n"})
    assert (ending(calc.recheck()), agent.calls) == (("failed", "checks_failed"), [1, 2])


def test_no_other_item_is_begun(calc, shell_agent):
    write(calc.path, {"plan.md": "- [ ] One\n- [ ] Two\n"})
    agent = shell_agent(f"{WORK}; exit 1")
    assert calc.play(agent, "true", file="plan.md").reason == "agent_error"
    assert (calc.recheck().state, calc.read("plan.md")) == ("paused", "- [x] One\n- [ ] Two\n")
    assert "recheck" not in [step.id for step in calc.status().steps]
    with pytest.raises(Refusal, match="Resume to go on with the plan"):
        calc.recheck()


def test_a_run_with_nothing_to_judge_by_is_refused(calc, shell_agent):
    calc.play(shell_agent(WORK), **ONCE)
    with pytest.raises(Refusal, match="no checks"):
        calc.recheck()
    calc.play(shell_agent(WORK), "no-such-program")
    with pytest.raises(Refusal, match="no round"):
        calc.recheck()
