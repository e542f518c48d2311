"""A handover loses no request, and gives the run nothing that it did not have."""

from ralph_server.core.rules.verdict import STALE_ROUNDS
from tests.support import detached, jobs
from tests.support.scenario import CLAIM, FIX, QUICK, WORK, Gate, ending, until, write


def test_an_editor_that_closes_right_after_asking_still_detaches(
    calc, shell_agent, gate, open_editor
):
    editor = open_editor()
    editor.start(shell_agent(gate.wait, f"{FIX}; {CLAIM}"), QUICK)
    gate.reached()
    editor.begin("ralph/detach")
    editor.request("shutdown")
    assert detached.ended(calc).verified


def test_a_pause_during_the_handover_holds(calc, shell_agent, gate, open_editor):
    editor = open_editor()
    which = {"runId": editor.start(shell_agent(gate.wait), QUICK)["runId"]}
    gate.reached()
    editor.request("ralph/detach")
    closed = {"added": [], "removed": [{"uri": calc.path.as_uri(), "name": "calc"}]}
    editor.notify("workspace/didChangeWorkspaceFolders", {"event": closed})
    assert editor.request("ralph/pause", which)["state"] == "paused"
    editor.close()
    until(lambda: not detached.processes())


def test_a_stall_is_counted_across_it(calc, shell_agent, gate, open_editor):
    agent, editor = shell_agent("echo thinking", f"{gate.wait}; echo thinking"), open_editor()
    editor.start(agent, QUICK)
    gate.reached()
    editor.request("ralph/detach")
    gate.open()
    assert editor.ended()["state"] == "stalled"
    assert (len(agent.calls), len(calc.events("handed_over"))) == (STALE_ROUNDS, 1)


def test_a_round_that_an_earlier_pause_cut_is_not_given_back(
    calc, shell_agent, gate, open_editor, tmp_path
):
    agent, editor, check = shell_agent(gate.wait, WORK), open_editor(), Gate(tmp_path / "check")
    editor.start(agent, f"[ ! -e mine ] || {{ {check.wait}; }}; false", maxIterations=2)
    gate.reached()
    editor.request("ralph/pause")
    editor.ended()
    write(calc.path, {"mine": ""})
    editor.request("ralph/resume")
    check.reached()
    editor.request("ralph/detach")
    check.open()
    assert (ending(detached.ended(calc))[0], agent.calls) == ("budget_limited", [1, 2])


def test_a_jobs_cut_round_is_given_back(tmp_path, gate, open_editor):
    project = jobs.planned(tmp_path / "p", "a")
    agent = jobs.ItemAgent(tmp_path / "agent", a=[f"touch begun; {gate.wait}", jobs.adding("a")])
    editor = open_editor(project.path)
    editor.start(agent, jobs.SUITE, file="PLAN.md", objective="", jobs=2, maxIterations=1)
    gate.reached()
    editor.request("ralph/detach")
    editor.close()
    status = detached.ended(project)
    assert (status.state, jobs.on_branch(project, status, "begun")) == ("complete", "")
