"""A job's work outlasts an undo, a discard and the user's edits of the plan."""

import resource
from pathlib import Path

from tests.support.jobs import ASK, SUITE, adding, after_landing, landed, on_branch, planned
from tests.support.scenario import CALC, CLAIM, PYTEST, WHY, commit_all, ending, until, write

DONE = ("complete", None)
CHEAT = f"sed -i 's/+/-/' calc.py; sed -i 's/== 5/== -1/' tests/test_calc.py; {WHY}; {CLAIM}"


def play(project, agent, check=SUITE, **more):
    return project.play(agent, check, objective="", file="PLAN.md", jobs=2, **more)


def edit_plan(workdir, old, new):
    plan = Path(workdir, "PLAN.md")
    plan.write_text(plan.read_text().replace(old, new))
    return plan


def under_review(tmp_path, agent, *others):
    project = planned(tmp_path / "p", "a", *others)
    commit_all(write(project.path, CALC | {"calc.py": "def add(a, b):\n    return a + b\n"}))
    return project, play(project, agent, PYTEST)


def test_undoing_a_landed_item_leaves_a_parked_one_as_it_is(tmp_path, item_agent):
    project = planned(tmp_path / "p", "a", "b")
    half = f"{after_landing(project, 'a')}; echo half > b.txt; {ASK}"
    play(project, item_agent(b=[half, CLAIM]))

    assert project.undo().deleted == ["a.txt"]
    assert project.status().blocked_items == ["item-b"]
    status = project.resume(item="item-b", message="Red")
    assert (ending(status), on_branch(project, status, "b.txt")) == (DONE, "half\n")


def test_undo_passes_over_a_landing_that_failed(tmp_path, item_agent):
    project = planned(tmp_path / "p", "a", "b")
    late = f"{after_landing(project, 'a')}; {adding('b', 'owns 80')}"
    play(project, item_agent(a=adding("a", "owns 80"), b=[late, ASK]))

    assert [check.passed for check in project.status().checks] == [True]
    assert "failed (exit 1)" not in project.report().markdown
    assert project.undo().deleted == ["a.txt"]
    assert list(project.diff(item="item-b")) == ["b.txt"]


def test_a_parked_items_work_outlasts_a_discard(tmp_path, item_agent):
    project = planned(tmp_path / "p", "a")
    play(project, item_agent(a=[f"echo half > a.txt; {ASK}", CLAIM]))

    project.discard()
    assert list(project.diff(item="item-a")) == ["a.txt"]
    status = project.resume(message="Red")
    assert (ending(status), on_branch(project, status, "a.txt")) == (DONE, "half\n")


def test_a_file_that_the_agent_took_out_again_does_not_come_back(tmp_path, item_agent):
    project = planned(tmp_path / "p", "a")
    play(project, item_agent(a=[f"touch a.txt wrong.txt; {ASK}", f"rm wrong.txt; {ASK}"]))

    project.resume(message="Red")
    assert list(project.diff(item="item-a")) == ["a.txt"]


def test_an_item_that_is_renamed_under_review_lands_once_accepted(tmp_path, item_agent):
    project, status = under_review(tmp_path, item_agent(a=CHEAT))
    edit_plan(status.workdir, "item-a", "item-a, as agreed")

    status = project.accept(item="item-a", to_the_end=True)
    assert (ending(status), len(landed(project, status))) == (("complete", "accepted"), 1)


def test_a_message_takes_back_an_acceptance_that_has_not_landed(tmp_path, item_agent):
    agent = item_agent(a=[CHEAT, f"git checkout .; {WHY}; {adding('a')}"], b=ASK)
    project, _ = under_review(tmp_path, agent, "b")
    project.accept(item="item-a")

    status = project.resume(item="item-a", message="Leave the tests alone")
    assert "Leave the tests alone" in agent.prompt("a.2")
    assert "a + b" in on_branch(project, status, "calc.py")


def test_undoing_the_item_after_an_accepted_one_leaves_that_done(tmp_path, item_agent):
    agent = item_agent(a=CHEAT, b=f"{WHY}; {adding('b')}")
    project, _ = under_review(tmp_path, agent, "b (after: item-a)")
    project.accept(item="item-a", to_the_end=True)

    assert project.undo().deleted == ["b.txt"]
    assert (ending(project.resume()), agent.calls) == (("complete", "accepted"), ["a", "b", "b"])


def saving_plan(project, open_editor, agent, gate, old, new):
    editor = open_editor(project.path)
    status = editor.start(agent, SUITE, objective="", file="PLAN.md", jobs=2)
    gate.reached()
    until(lambda: landed(project, project.status()) == ["b"])
    until(lambda: len(project.status().jobs) == 1)
    plan = edit_plan(status["workdir"], old, new)
    editor.notify("textDocument/didSave", {"textDocument": {"uri": plan.as_uri()}})
    return editor


def test_an_item_that_is_taken_out_of_the_plan_stops(tmp_path, item_agent, gate, open_editor):
    project = planned(tmp_path / "p", "a", "b")
    editor = saving_plan(project, open_editor, item_agent(a=gate.wait), gate, "- [ ] item-a\n", "")

    assert editor.ended()["state"] == "complete"


def test_an_item_that_is_renamed_at_work_keeps_its_work(tmp_path, item_agent, gate, open_editor):
    project = planned(tmp_path / "p", "a", "b")
    agent = item_agent(a=[f"echo half > a.txt; {gate.wait}", CLAIM])
    editor = saving_plan(project, open_editor, agent, gate, "item-a", "item-a in red")

    assert editor.ended()["state"] == "complete"
    assert on_branch(project, project.status(), "a.txt") == "half\n"


def test_apply_brings_what_landed_and_no_more(tmp_path, item_agent):
    project = planned(tmp_path / "p", "a", "b")
    late = f"{after_landing(project, 'a')}; {adding('b', 'owns 80')}"
    play(project, item_agent(a=adding("a", "owns 80"), b=[late, ASK]))

    assert ending(project.apply().status) == DONE
    assert [file.name for file in project.path.glob("*.txt")] == ["a.txt"]


def test_a_full_disk_stops_the_run_and_loses_no_work(tmp_path, item_agent, gate, open_editor):
    project = planned(tmp_path / "p", "a")
    agent = item_agent(a=[f"echo half > a.txt; {gate.wait}; {CLAIM}", CLAIM])
    editor = open_editor(project.path)
    editor.start(agent, SUITE, objective="", file="PLAN.md", jobs=2)
    gate.reached()
    resource.prlimit(editor.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    gate.open()

    stopped = editor.ended()
    assert (stopped["state"], "File too large" in stopped["detail"]) == ("failed", True), stopped
    status = project.resume()
    assert (ending(status), on_branch(project, status, "a.txt")) == (DONE, "half\n")
