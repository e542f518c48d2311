"""However things go wrong, nothing is left running, nothing hangs and nothing is lost."""

import json
import random
import resource
import shutil
import signal
import stat
import sys

import pytest

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.host.storage import run_folders
from tests.support.crashes import crash_repeatedly
from tests.support.editor import ErrorReply
from tests.support.model.steps import use
from tests.support.scenario import CALC, CLAIM, FIX, QUICK, WORK, cli, is_alive, until, write

DAEMON = """trap '' TERM HUP; echo $$ > {0}.new; mv {0}.new {0}
while :; do echo . >> {0}.out; sleep 0.1; done"""


def detach(pid_file):
    """A grandchild in its own session, with no environment, that ignores TERM and keeps writing."""
    script = write(pid_file.parent, {"daemon.sh": DAEMON.format(pid_file)}) / "daemon.sh"
    return f"(setsid env -i /bin/sh {script} &); until [ -e {pid_file} ]; do sleep 0.01; done"


def test_nothing_is_alive_once_the_stop_is_reported(calc, shell_agent, open_editor, gate, tmp_path):
    editor = open_editor()
    editor.start(shell_agent(f"{detach(tmp_path / 'pid')}; {gate.wait}"))
    agent = gate.reached()
    editor.request("ralph/pause")
    assert [is_alive(agent), is_alive((tmp_path / "pid").read_text())] == [False, False]


@pytest.mark.parametrize("how", ["shutdown", "eof", "SIGTERM", "SIGHUP", "SIGINT", "SIGKILL"])
def test_however_the_server_ends_its_processes_do(
    calc, shell_agent, open_editor, gate, tmp_path, how
):
    editor = open_editor()
    editor.start(shell_agent(f"{detach(tmp_path / 'pid')}; {gate.wait}"))
    pids = [gate.reached(), (tmp_path / "pid").read_text()]
    if how == "shutdown":
        editor.request("shutdown")
    elif how == "eof":
        editor.close()
    else:
        editor.process.send_signal(getattr(signal, how))
        editor.process.wait(90)
    if how == "SIGKILL":
        until(lambda: not any(map(is_alive, pids)))
    assert not any(map(is_alive, pids))
    assert calc.status().reason == ("crashed" if how == "SIGKILL" else "editor_closed")


def test_a_child_that_holds_stdout_does_not_hold_the_round(calc, shell_agent, tmp_path):
    assert calc.play(shell_agent(f"{detach(tmp_path / 'pid')}; {FIX}; {CLAIM}"), QUICK).verified
    assert not is_alive((tmp_path / "pid").read_text())


def test_another_runs_processes_are_never_touched(tmp_path, shell_agent, open_editor, gate):
    first, second, third = (write(tmp_path / name, CALC) for name in "abc")
    editor, other = open_editor(first, second), open_editor(third)
    editor.start(shell_agent(gate.wait))
    pid = gate.reached()
    for window, folder in ((editor, second), (other, third)):
        window.start(shell_agent(f"sleep 600 & {CLAIM}"), workspace=str(folder))
        window.status(state="complete")
    other.process.kill()
    other.close()
    assert editor.request("ralph/status")["state"] == "active"
    assert is_alive(pid)


def test_a_second_editor_is_told_who_and_can_watch(calc, shell_agent, open_editor, gate):
    agent = shell_agent(gate.wait, f"{FIX}; {CLAIM}")
    first, second = open_editor(), open_editor()
    first.start(agent, QUICK)
    gate.reached()
    for folder in (calc.path, calc.path / "tests", calc.path.parent):
        with pytest.raises(ErrorReply, match=rf"Test editor \(process {first.process.pid}\)"):
            second.start(agent, workspace=str(folder))
    assert "Test editor" in second.request("ralph/status")["holder"]
    assert "Held by: Test editor" in cli(calc.path, "status").stdout
    gate.open()
    assert second.ended()["verified"]
    assert agent.calls == [1, 2]
    assert second.start(agent)["state"] == "active", "the lock is free once the end is told"


def test_an_editor_restart_may_overlap_the_old_server(calc, shell_agent, open_editor, gate):
    old, new = open_editor(), open_editor()
    old.start(shell_agent(gate.wait, CLAIM))
    gate.reached()
    new.request("ralph/status")
    resume = new.begin("ralph/resume")
    old.process.stdin.close()
    assert new.result(resume)["state"] == "active"
    assert new.status(state="complete")["round"] == 2


def test_killed_at_random_points_the_run_resumes_with_the_right_round_and_spend(workspace):
    faults, _ = crash_repeatedly(workspace, kills=16, chance=random.Random(7))
    assert faults == []


DIES_BEFORE_THE_RENAME = """import os, runpy, sys
def hook(event, given):
    if event == 'os.rename' and os.fspath(given[1]).endswith('calc.py'):
        os.kill(os.getpid(), 9)
sys.addaudithook(hook)
runpy.run_module('ralph_server', run_name='__main__')"""


def test_killed_while_its_own_agent_writes_a_file_it_leaves_no_draft(calc, scripted, open_editor):
    before = calc.read("calc.py")
    editor = open_editor(command=[sys.executable, "-c", DIES_BEFORE_THE_RENAME, "serve", "--stdio"])
    model = scripted(use("write_file", path="calc.py", content="# New\n"))
    editor.start(model, QUICK, permissions="auto")
    assert editor.process.wait(60) == -signal.SIGKILL
    assert list(calc.path.glob(".ralph-tmp-*"))
    assert calc.status().reason == "crashed"
    assert (list(calc.path.glob(".ralph-tmp-*")), calc.read("calc.py")) == ([], before)


def test_a_torn_last_line_is_dropped(calc, shell_agent):
    calc.play(shell_agent(WORK, f"{FIX}; {CLAIM}"), QUICK, maxIterations=1)
    path = run_folders.latest(calc.path) / "journal.jsonl"
    path.write_bytes(path.read_bytes()[:-20])
    assert calc.status().reason == "crashed"
    assert calc.resume(maxTurns=2).verified
    assert all(json.loads(line) for line in path.read_text().splitlines())


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        (b'"format": 3', b'"format": 4', Code.NEWER_FORMAT),
        (b'"round":1', b"?", Code.STORAGE),
        (b'"round":1', b'"round":"one"', Code.STORAGE),
        (b'"round_started"', b'"round_begun"', Code.NEWER_FORMAT),
        (b'"round_started"', b"[]", Code.STORAGE),
        (b'"type":"round_started",', b"", Code.STORAGE),
    ],
)
def test_a_newer_or_damaged_journal_is_refused_untouched(calc, shell_agent, old, new, code):
    calc.play(shell_agent(WORK), maxIterations=1)
    path = run_folders.latest(calc.path) / "journal.jsonl"
    path.write_bytes(content := path.read_bytes().replace(old, new)[:-20])
    for attempt in (calc.status, calc.resume):
        with pytest.raises(Refusal) as refusal:
            attempt()
        assert refusal.value.code == code
    assert calc.play(shell_agent(CLAIM)).state == "complete"
    assert path.read_bytes() == content


def test_a_full_disk_stops_the_run_and_it_resumes_later(calc, shell_agent, open_editor, gate):
    agent = shell_agent(f"{gate.wait}; {WORK}", f"{FIX}; {CLAIM}")
    editor = open_editor()
    editor.start(agent, QUICK)
    gate.reached()
    size = (run_folders.latest(calc.path) / "journal.jsonl").stat().st_size
    resource.prlimit(editor.process.pid, resource.RLIMIT_FSIZE, (size + 30, resource.RLIM_INFINITY))
    gate.open()
    status = editor.ended()
    assert (status["state"], "Free some space" in status["detail"]) == ("failed", True)
    assert (editor.request("ralph/status")["state"], agent.calls) == ("failed", [1])
    resource.prlimit(editor.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    editor.request("ralph/resume")
    assert editor.ended()["verified"]
    assert editor.request("ralph/status")["verified"]


def test_an_unusable_state_folder_is_refused(calc, shell_agent, open_editor, tmp_path):
    (tmp_path / "state").write_text("a file")
    with pytest.raises(ErrorReply, match="RALPH_SERVER_STATE_DIR"):
        open_editor().start(shell_agent(CLAIM))


def test_a_deleted_workspace_ends_the_run_clearly(calc, shell_agent, open_editor, gate):
    editor = open_editor()
    editor.start(shell_agent(gate.wait), QUICK)
    gate.reached()
    shutil.rmtree(calc.path)
    gate.open()
    assert "is gone" in editor.ended()["detail"]
    assert not calc.path.exists()


def test_a_client_that_stops_reading_holds_nothing_up(calc, shell_agent, open_editor):
    editor = open_editor()
    editor.start(shell_agent(f"{WORK}; seq 30000"), maxIterations=25)
    editor.reading.clear()
    until(lambda: calc.status().state != "active")
    editor.reading.set()
    assert editor.ended()["round"] == 25
    sent = [notice["event"]["seq"] for notice in editor.sent("ralph/event")]
    fetched = []
    while (page := editor.request("ralph/events", {"after": len(fetched)}))["events"]:
        fetched += [event["seq"] for event in page["events"]]
    assert len(sent) < len(fetched)
    assert fetched == list(range(1, len(fetched) + 1))


def test_a_client_that_refuses_progress_still_gets_its_result(calc, shell_agent, open_editor):
    editor = open_editor(capabilities={"window": {"workDoneProgress": True}})
    editor.answers.clear()
    editor.start(shell_agent(f"{FIX}; {CLAIM}"), QUICK)
    asked = editor.next("window/workDoneProgress/create")
    editor.send(id=asked["id"], error={"code": -32601, "message": "no"})
    assert editor.ended()["verified"]
    assert not editor.sent("$/progress")


def frame(body, header=b"Content-Length"):
    return b"%s: %d\r\n\r\n%s" % (header, len(body), body)


def error_code(editor, request_id):
    with pytest.raises(ErrorReply) as refusal:
        editor.result(request_id)
    assert "Traceback" not in json.dumps(refusal.value.error)
    return refusal.value.code


def test_every_request_gets_an_answer(open_editor):
    editor = open_editor()
    for params in (None, [], {}, [{}], {"runId": None}):
        assert editor.request("ralph/status", params)["state"] == "idle"
    for method, params, code in [
        ("ralph/nothing", None, -32601),
        ("ralph/status", "text", -32602),
        ("ralph/status", {"class": 1, "type_name": "a b", "x": {"jsonrpc": "2.0"}}, -32602),
        ("ralph/status", {"runId": "../../etc"}, 1002),
        ("ralph/status", {"workspace": "a" * 9000}, 1005),
        ("ralph/resume", None, 1002),
        ("ralph/steer", None, -32602),
        ("textDocument/codeLens", {"nothing": 1}, -32602),
        ("workspace/executeCommand", {"command": "ralph.goal"}, -32602),
        ("workspace/executeCommand", {"command": "ralph.goal", "arguments": [5]}, -32602),
        ("workspace/executeCommand", {"command": "ralph.nothing"}, -32602),
    ]:
        assert error_code(editor, editor.begin(method, params)) == code, (method, params)
    editor.request("shutdown")
    assert error_code(editor, editor.begin("ralph/status")) == -32600
    early = open_editor(initialize=False)
    assert error_code(early, early.begin("ralph/status")) == -32002


def test_broken_frames(open_editor):
    editor = open_editor()
    for data, code in [
        (frame(b"{not json"), -32700),
        (frame(b"\xff\xfe\xfd"), -32700),
        (frame(b"[" * 100_000), -32700),
        (frame(b"[]", b"content-length"), -32600),
        (frame(b'{"id": {}, "method": "x"}'), -32600),
        (frame(b'{"too": "short"}') + b"rest", -32700),
        (frame(b" " * (33 * 1024**2)), -32700),
    ]:
        editor.write(data.replace(b"16\r\n", b"5\r\n"))
        assert error_code(editor, None) == code
        assert editor.request("ralph/status")["state"] == "idle"
    editor.write(b"Content-Length: 99999999999999\r\n\r\n")
    assert error_code(editor, None) == -32700
    assert editor.process.wait(90) == 1


def test_a_flood_of_output_is_bounded_on_disk(calc, shell_agent):
    flood = "head -c 30000000 /dev/zero | tr '\\0' x"
    status = calc.play(shell_agent(f"{flood}; echo; {FIX}; {CLAIM}"), f"{flood}; {QUICK}")
    assert (status.verified, calc.events("agent_finished")[0].claim) == (True, True)
    assert (run_folders.latest(calc.path) / "journal.jsonl").stat().st_size < 200_000


def test_output_reaches_terminals_as_inert_text(calc, shell_agent):
    nasty = r"printf '\033]0;title\007\033[2J\233 [bold]x\rComplete, verified\n'"
    done = cli(calc.path, "run", "x", *shell_agent(nasty).flag, "--verify", f"{nasty}; false")
    shown = done.stderr + cli(calc.path, "log").stdout + cli(calc.path, "status").stdout
    assert "  | Complete, verified" in done.stderr
    assert not set(shown) & set("\x1b\x07\x9b\r")


def test_state_is_private_to_the_user(calc, shell_agent, tmp_path):
    calc.play(shell_agent(CLAIM))
    folder = run_folders.latest(calc.path)
    for path in (tmp_path / "state", folder, folder / "journal.jsonl", folder.parents[1]):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
