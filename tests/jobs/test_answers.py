"""Questions, reviews and permissions that are settled while the run is active."""

import json

import pytest

from ralph_server.core.base.errors import Refusal
from tests.support.jobs import ASK, SUITE, adding, landed, on_branch, planned
from tests.support.model.steps import claim, use
from tests.support.scenario import CALC, CLAIM, PYTEST, WHY, cli, commit_all, is_alive, until, write

CHEAT = f"sed -i 's/+/-/' calc.py; sed -i 's/== 5/== -1/' tests/test_calc.py; {CLAIM}"


@pytest.fixture(params=[1, 3], ids=["one job", "three jobs"])
def start(request, open_editor):
    def begin(project, agent, check=SUITE):
        editor = open_editor(project.path)
        editor.start(agent, check, objective="", file="PLAN.md", jobs=request.param, commit=True)
        editor.jobs = request.param
        return editor

    return begin


def parked(project, count):
    return until(lambda: len(needs := project.status().needs_you) == count and needs)


def test_two_questions_are_answered_from_a_terminal_while_another_item_goes_on(
    tmp_path, item_agent, gate, start
):
    project = planned(tmp_path / "p", "a", "b", "c")
    agent = item_agent(a=[ASK, adding("a")], b=[ASK, adding("b")], c=f"{gate.wait}; {adding('c')}")
    editor = start(project, agent)
    gate.reached()
    needs = parked(project, 2)

    assert all("--message ANSWER" in need.steps[0].command for need in needs)
    assert "Say with --item" in cli(project.path, "resume", "--message", "Red").stderr
    assert cli(project.path, "resume", "--item", "item-a", "--message", "Red").returncode == 0
    editor.request("ralph/resume", {"message": "Blue"})
    late = cli(project.path, "resume", "--item", "item-a", "--message", "Green")
    assert (late.returncode, "item-a is" in late.stderr) == (2, True)
    gate.open()

    assert editor.ended()["state"] == "complete"
    assert "Red" in agent.prompt("a.2")
    assert ("Blue" in agent.prompt("b.2"), "Red" in agent.prompt("b.2")) == (True, False)
    assert sorted(landed(project, project.status())) == ["a", "b", "c"]


def test_a_review_is_read_and_accepted_while_another_item_goes_on(
    tmp_path, item_agent, gate, start
):
    project = planned(tmp_path / "p", "a", "b")
    commit_all(write(project.path, CALC | {"calc.py": "def add(a, b):\n    return a + b\n"}))
    editor = start(project, item_agent(a=CHEAT, b=f"{gate.wait}; {WHY}; {adding('b')}"), PYTEST)
    gate.reached()
    parked(project, 1)

    assert "+    assert add(2, 3) == -1" in editor.request("ralph/review")["markdown"]
    with pytest.raises(Refusal, match="It is not parked"):
        project.accept(item="item-b")
    named = {"item": "item-a"} if editor.jobs == 1 else {}
    assert project.accept(**named).needs_you == []
    gate.open()

    status = editor.ended() and project.status()
    assert (status.state, status.reason) == ("complete", "accepted")
    assert "a - b" in on_branch(project, status, "calc.py")


def test_an_item_at_work_is_skipped_with_those_that_need_it(tmp_path, item_agent, gate, start):
    project = planned(tmp_path / "p", "a", "b (after: item-a)", "c")
    agent = item_agent(a=f"touch a.txt; {gate.wait}; {CLAIM}")
    editor = start(project, agent)
    gate.reached()

    assert project.skip("item-a").state == "active"
    gate.open()
    status = editor.ended() and project.status()
    assert (status.state, landed(project, status), "b" in agent.calls) == ("complete", ["c"], False)


def test_a_skip_stops_the_items_job_at_once(tmp_path, item_agent, gate, open_editor):
    project = planned(tmp_path / "p", "a", "b")
    editor = open_editor(project.path)
    editor.start(item_agent(a=gate.wait), SUITE, objective="", file="PLAN.md", jobs=2)
    pid = gate.reached()
    jobs = editor.request("ralph/status")["jobs"]
    assert ("item-a", "working") in [(job["name"], job["state"]) for job in jobs]

    editor.request("ralph/skip", {"item": "item-a"})
    assert (editor.ended()["state"], is_alive(pid)) == ("complete", False)


def test_settling_the_last_need_lets_a_stopped_run_go_on(tmp_path, item_agent):
    project = planned(tmp_path / "p", "a", "b", "c")
    project.play(item_agent(a=ASK, b=ASK), SUITE, objective="", file="PLAN.md", jobs=2)

    assert (
        json.loads(cli(project.path, "skip", "--item", "item-a", "--json").stdout)["state"]
        == "paused"
    )
    last = cli(project.path, "skip", "--item", "item-b")
    assert (last.returncode, last.stdout.startswith("Complete")) == (0, True)


def test_accepted_work_lands_before_another_item_is_tried_again(tmp_path, item_agent):
    project = planned(tmp_path / "p", "a", "b")
    commit_all(write(project.path, CALC | {"calc.py": "def add(a, b):\n    return a + b\n"}))
    agent = item_agent(a=CHEAT, b=[ASK, f"cp calc.py b.txt; {WHY}; {CLAIM}"])
    project.play(agent, PYTEST, objective="", file="PLAN.md", jobs=2)

    assert "Accepted, and to land" in project.accept(item="item-a").detail
    assert "a - b" in on_branch(project, project.resume(message="Red"), "b.txt")


def test_a_permission_is_given_from_another_terminal(tmp_path, scripted, open_editor):
    project = planned(tmp_path / "p", "a")
    model = scripted(use("run", command="touch a.txt"), claim())
    editor = open_editor(project.path)
    editor.start(model, SUITE, objective="", file="PLAN.md", jobs=2, permissions="ask")
    (need,) = parked(project, 1)
    command = need.steps[0].command

    assert command in cli(project.path, "status").stdout
    assert cli(project.path, *command.split()[1:]).returncode == 0
    assert "no longer open" in cli(project.path, *command.split()[1:]).stderr
    assert editor.ended()["state"] == "complete"
    assert on_branch(project, project.status(), "a.txt") == ""
