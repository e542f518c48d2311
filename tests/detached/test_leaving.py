"""A detached run outlives whatever started it, ends by itself and leaves no process."""

import json
import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from ralph_server.core.base.errors import Refusal
from tests.support import detached, jobs
from tests.support.editor import ErrorReply
from tests.support.model.steps import Hold, claim, use
from tests.support.scenario import (
    CALC,
    CLAIM,
    FIX,
    QUICK,
    WORK,
    Gate,
    cli,
    commit_all,
    ending,
    git,
    is_alive,
    until,
    write,
)

MEND = use("write_file", path="calc.py", content=CALC["calc.py"].replace("-", "+"))
KEY = "sk-decoy-4f9a1c7e2b8d4a6f9c3e5b7d"


def goal(agent, *more):
    return ["run", "Fix add", "--verify", QUICK, *agent.flag, *more]


def test_a_detached_start_returns_at_once_and_the_run_ends_by_itself(
    calc, shell_agent, gate, tmp_path
):
    agent, told = shell_agent(f"{gate.wait}; {FIX}; {CLAIM}"), tmp_path / "told"
    done = cli(calc.path, *goal(agent, "--detach", "--json", "--notify", f"cat > {told}"))
    started = json.loads(done.stdout)
    assert (done.returncode, started["state"], started["detached"]) == (0, "active", True)
    assert started["summary"].endswith("· detached")
    assert f"Next: ralph-server attach --run {started['runId']}" in done.stderr
    gate.reached()
    detached.driver(calc).send_signal(signal.SIGHUP)
    gate.open()
    assert detached.ended(calc).verified
    until(lambda: not detached.processes())
    assert json.loads(told.read_text())["verified"]
    assert not calc.events("handed_over")


def test_refusals_and_confirmations_reach_the_caller(calc, shell_agent):
    write(calc.path, {"ralph-server.toml": '[verify]\ncommands = ["sh foreign.sh"]\n'})
    done = cli(calc.path, "run", "Fix add", *shell_agent(FIX).flag, "--detach")
    assert (done.returncode, calc.run_ids()) == (2, [])
    assert "Not confirmed" in done.stderr
    until(lambda: not detached.processes())
    assert "There is no run" in cli(calc.path, "attach").stderr
    calc.play(shell_agent(f"{FIX}; {CLAIM}"), QUICK)
    assert "resume with --detach" in cli(calc.path, "detach").stderr


def test_a_process_that_cannot_start_fails_the_run_and_says_why(calc, shell_agent, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/bin/false")
    agent = shell_agent(f"{FIX}; {CLAIM}")
    status = calc.play(agent, QUICK, detach=True)
    assert (ending(status), agent.calls) == (("failed", "internal"), [])
    assert "could not be detached" in status.detail


def test_a_call_under_way_ends_where_it_began(calc, shell_agent, gate, open_terminal, tmp_path):
    second = Gate(tmp_path / "second")
    agent = shell_agent(f"{gate.wait}; {WORK}", f"{second.wait}; {FIX}; {CLAIM}")
    terminal = open_terminal(*goal(agent))
    gate.reached()
    assert cli(calc.path, "detach").returncode == 0
    terminal.sees("This round ends here first")
    assert calc.status().detached
    gate.open()
    terminal.sees("Next: ralph-server attach")
    assert terminal.wait() == 0
    second.open()
    assert detached.ended(calc).verified
    assert (agent.calls, calc.read("notes.txt")) == ([1, 2], "1\n")
    assert [call.interrupted for call in calc.events("agent_finished")] == [False, False]
    assert len(calc.events("run_ended")) == 1


@pytest.mark.parametrize("end", ["hang up", "kill the group"])
def test_a_terminal_that_goes_in_mid_call_costs_no_work_and_no_round(
    calc, shell_agent, gate, open_terminal, end
):
    agent = shell_agent(f"{WORK}; {gate.wait}", f"{FIX}; {CLAIM}")
    terminal = open_terminal(*goal(agent, "--max-turns", 1, "--max-iterations", 1))
    first_call = gate.reached()
    assert cli(calc.path, "detach").returncode == 0
    terminal.hang_up() if end == "hang up" else os.killpg(terminal.process.pid, signal.SIGKILL)
    assert detached.ended(calc).verified
    assert not is_alive(first_call)
    assert set(calc.diff(round=1)) == {"notes.txt"}
    (asked,), (moved,) = calc.events("detached"), calc.events("handed_over")
    assert moved.seconds > asked.seconds, "the time in between counts against --hours"


def test_a_run_that_ends_before_the_handover_leaves_no_process(
    calc, shell_agent, gate, open_editor
):
    editor = open_editor()
    editor.start(shell_agent(f"{gate.wait}; {FIX}; {CLAIM}"), QUICK)
    gate.reached()
    assert editor.request("ralph/detach")["detached"]
    assert editor.request("ralph/detach")["detached"]
    gate.open()
    assert editor.ended()["verified"]
    editor.close()
    until(lambda: not detached.processes())
    assert len(calc.events("detached")) == 1


def test_an_editors_key_reaches_the_run_and_is_stored_nowhere(
    calc, scripted, open_editor, tmp_path
):
    first, second = Hold(), Hold(MEND)
    model, editor = scripted(first, second, claim()), open_editor()
    editor.request("ralph/keys", {"keys": {"OPENAI_API_KEY": KEY}})
    step = next(s for s in editor.start(model, QUICK)["steps"] if s["id"] == "detach")
    until(first.reached.is_set)
    editor.request(f"ralph/{step['request']}", step["params"])
    editor.close()
    until(second.reached.is_set)
    process = detached.driver(calc)
    assert KEY in str(model.requests[-1].headers)
    assert KEY not in f"{process.cmdline()} {process.environ()}"
    state = Path(os.environ["RALPH_SERVER_STATE_DIR"])
    assert stat.S_IMODE(state.stat().st_mode) == 0o700
    # The run's temporary files come and go meanwhile, which grep passes over.
    assert not subprocess.run(
        ["grep", "-rlsF", "-Dskip", KEY, tmp_path], capture_output=True
    ).stdout
    second.release.set()
    assert detached.ended(calc).verified


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGTERM])
def test_after_a_reboot_it_shows_as_crashed_and_resumes(calc, shell_agent, gate, end):
    agent = shell_agent(f"{WORK}; {gate.wait}", f"{FIX}; {CLAIM}")
    calc.play(agent, QUICK, detach=True)
    gate.reached()
    detached.driver(calc).send_signal(end)
    status = detached.ended(calc)
    assert (ending(status), status.detached) == (("paused", "crashed"), False)
    assert status.steps[0].command.endswith("--detach")
    until(lambda: not detached.processes())
    assert not [p for p in Path(os.environ["RALPH_SERVER_STATE_DIR"]).rglob("*") if p.is_fifo()]
    assert calc.resume().verified, "a bare resume belongs to its terminal"
    assert calc.read("notes.txt") == "1\n"


def test_the_setting_holds_for_a_resume_and_the_workspace_stays_locked(calc, shell_agent, gate):
    agent = shell_agent(WORK, f"{gate.wait}; {FIX}; {CLAIM}")
    calc.play(agent, QUICK, maxIterations=1)
    write(Path.home(), {".config/ralph-server/config.toml": "detach = true\n"})
    assert calc.resume(maxTurns=2).detached
    with pytest.raises(Refusal, match=r"A detached ralph-server .* is already running"):
        calc.play(agent, QUICK)
    assert cli(calc.path, "pause").returncode == 0
    assert ending(calc.status()) == ("paused", "user")
    until(lambda: not detached.processes())


def test_jobs_are_handed_over_once_none_has_a_call(tmp_path, open_editor):
    project = jobs.planned(tmp_path / "p", "a", "b", "c")
    a, b = Gate(tmp_path / "a"), Gate(tmp_path / "b")
    scripts = {"a": f"{a.wait}; {jobs.adding('a')}", "b": f"{b.wait}; {jobs.adding('b')}"}
    agent, editor = jobs.ItemAgent(tmp_path / "agent", **scripts), open_editor(project.path)
    editor.start(agent, jobs.SUITE, file="PLAN.md", objective="", jobs=2)
    a.reached(), b.reached()
    editor.request("ralph/detach")
    a.open()
    editor.next("ralph/event", lambda notice: notice["event"]["type"] == "committed")
    assert not project.events("handed_over")
    b.open()
    assert editor.ended()["state"] == "complete"
    assert sorted(jobs.landed(project, project.status())) == sorted(agent.calls) == ["a", "b", "c"]
    assert project.events("handed_over")


def test_a_sync_goes_on_detached(tmp_path):
    project = jobs.planned(tmp_path / "p", "a")
    agent = jobs.ItemAgent(tmp_path / "agent")
    branch = project.play(agent, jobs.SUITE, file="PLAN.md", objective="", worktree=True).branch
    write(project.path, {"theirs.txt": "new\n"})
    commit_all(project.path)
    assert json.loads(cli(project.path, "sync", "--detach", "--json").stdout)["detached"]
    assert cli(project.path, "attach").returncode == 0
    assert git(project.path, "show", f"{branch}:theirs.txt") == "new\n"


def test_a_recheck_is_not_detached(calc, shell_agent, gate, open_editor):
    calc.play(shell_agent(WORK), f"[ ! -e mine ] || {{ {gate.wait}; }}; false", maxIterations=1)
    write(calc.path, {"mine": ""})
    editor = open_editor()
    editor.begin("ralph/recheck")
    gate.reached()
    with pytest.raises(ErrorReply, match="cannot be detached"):
        editor.request("ralph/detach")
