"""Goals over the wire, against the real server process."""

import socket

import pytest

from tests.support.editor import ErrorReply
from tests.support.model.steps import Hold, Say, claim, use
from tests.support.scenario import CALC, CLAIM, FIX, PYTEST, QUICK, WORK, is_alive, naming, write

PROGRESS = {"window": {"workDoneProgress": True}}
MEND = use("edit_file", path="calc.py", old_text="a - b", new_text="a + b")


def test_a_goal_goes_in_and_comes_out_verified(calc, scripted, open_editor):
    hold = Hold(claim("All tests pass."))
    editor = open_editor(capabilities=PROGRESS, settings=naming(scripted(hold, MEND, claim())))
    assert editor.capabilities["experimental"]["ralph"]["protocolVersion"] == 1
    line = f'/goal fix the failing tests --verify "{PYTEST}" --max-turns 5'
    assert editor.execute("ralph.goal", line)["state"] == "active"
    assert editor.next("$/progress")["params"]["value"]["cancellable"]
    assert hold.reached.wait(90)
    assert editor.request("ralph/status")["summary"] == "turn 1/5 · round 1 · failing 1"
    hold.release.set()
    status = editor.ended()
    assert (status["state"], status["verified"], status["round"]) == ("complete", True, 2)
    assert editor.sent("$/progress")[-1]["value"] == {"kind": "end", "message": status["summary"]}
    assert "up to 25 agent calls" in editor.sent("window/showMessage")[0]["message"]
    page = editor.request("ralph/events")
    assert page["events"] == [notice["event"] for notice in editor.sent("ralph/event")]
    assert editor.request("ralph/events", {"after": 5})["events"] == page["events"][5:]
    assert editor.request("ralph/status") == status
    editor.request("shutdown")
    editor.notify("exit", None)
    assert (editor.process.wait(90), editor.log()) == (0, "")


@pytest.mark.parametrize(
    "objective",
    ['it\'s "$HOME" $(touch x) `touch x` * ---\n日本語 {0} %s \\n', "long line 日本語 " * 12_000],
    ids=["shell syntax", "very long"],
)
def test_the_objective_reaches_the_agent_unchanged(calc, shell_agent, open_editor, objective):
    agent, editor = shell_agent(CLAIM, CLAIM), open_editor()
    editor.start(agent, objective=objective)
    editor.ended()
    assert agent.prompt(1).startswith(objective)
    editor.request("ralph/goal", {"line": f"/goal {objective} --max-turns=1", **naming(agent)})
    editor.ended()
    assert agent.prompt(1).startswith(objective.rstrip() + "\n\n#")
    assert not (calc.path / "x").exists()


def test_limits_follow_the_documented_order(calc, scripted, open_editor, tmp_path):
    write(tmp_path, {"home/.config/ralph-server/config.toml": "max_iterations = 9\nmaxTurns = 2"})
    agent = {"agent": "openai/gpt-4o", "baseUrl": scripted(default=claim()).url}
    editor = open_editor(settings=agent)

    def limits(line):
        message = editor.request("ralph/goal", {"line": line})["message"]
        editor.ended()
        return message

    assert "2 turns of 9 rounds, up to 18 agent calls" in limits("go")
    write(calc.path, {"ralph-server.toml": "maxIterations = 8"})
    assert "2 turns of 8 rounds" in limits("go")
    settings = {"maxIterations": 7, **agent}
    editor.notify("workspace/didChangeConfiguration", {"settings": {"ralph": settings}})
    assert "2 turns of 7 rounds" in limits("go")
    write(calc.path, {"budget.yaml": "budget:\n  tokens: 0.5\n  dollars: 15\n"})
    line = "go --max-iterations 6 -c budget.yaml --dollars 3"
    assert "2 turns of 6 rounds, up to 12 agent calls; 500k output tokens, $3" in limits(line)


def test_settings_are_pulled_for_each_folder(calc, shell_agent, open_editor):
    editor = open_editor(capabilities={"workspace": {"configuration": True}})
    editor.answers["workspace/configuration"] = [{"maxIterations": 2}]
    assert editor.start(shell_agent(CLAIM))["maxIterations"] == 2
    assert editor.sent("workspace/configuration")[0]["items"][0]["scopeUri"] == calc.path.as_uri()


def test_finite_defaults_end_an_agent_that_never_finishes(calc, shell_agent, open_editor):
    editor = open_editor(settings=naming(shell_agent(WORK)))
    editor.request("ralph/goal", {"line": "go on for ever"})
    assert {"reason": "max_turns", "round": 25}.items() <= editor.ended().items()
    editor.request("ralph/start", {"objective": "go on for ever"})
    assert {"reason": "max_iterations", "round": 5}.items() <= editor.ended().items()


@pytest.mark.parametrize(
    ("params", "code", "words"),
    [
        ({"maxTurn": 3}, -32602, "maxTurn: unknown field. Did you mean maxTurns?"),
        ({"verify": {"command": ["x"]}}, -32602, "Did you mean commands?"),
        ({"verify": "pytest"}, -32602, "verify: should be an object"),
        ({"maxIterations": 0}, -32602, "maxIterations"),
        ({"maxTurns": True}, -32602, "maxTurns"),
        ({"budget": {"dollars": float("nan")}}, -32602, "budget.dollars"),
        ({"objective": " "}, -32602, "objective"),
        ({"objective": "x" * 5_000_000}, -32602, "4 MB"),
        ({"objective": "\ud800"}, -32602, "objective"),
        ({"workspace": "nowhere"}, 1005, "is not a folder"),
        ({"file": "nothing.md"}, 1007, "nothing.md"),
        ({"agent": None}, 1004, "--agent"),
        ({"agent": "claud"}, -32602, "Did you mean claude?"),
        ({"agent": "codex"}, 1004, "npm install"),
        ({"agent": {"command": ["no-such-agent"]}}, 1004, "no-such-agent"),
        ({"agent": "openai/gpt-4o"}, 1004, "OPENAI_API_KEY"),
        (
            {
                "verify": {
                    "commands": ["x"],
                    "runOnEachIteration": False,
                    "runBeforeCompletion": False,
                }
            },
            -32602,
            "both off",
        ),
    ],
    ids=lambda value: str(value)[:30] if isinstance(value, str) else "",
)
def test_bad_input_gets_one_clear_refusal(calc, shell_agent, open_editor, params, code, words):
    agent, editor = shell_agent(CLAIM), open_editor()
    with pytest.raises(ErrorReply) as refusal:
        editor.request("ralph/start", {"objective": "Fix", **naming(agent), **params})
    assert (refusal.value.code, refusal.value.error.get("data")) == (code, None)
    assert words in str(refusal.value)
    assert (editor.request("ralph/status")["state"], agent.calls) == ("idle", [])


def test_an_unreachable_endpoint_is_refused(calc, scripted, open_editor):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        with pytest.raises(ErrorReply, match=r"127\.0\.0\.1") as refusal:
            open_editor().request(
                "ralph/start", {"objective": "x", "agent": "openai/m", "baseUrl": url}
            )
    assert refusal.value.code == 1004


def test_pause_steer_resume_and_clear(calc, shell_agent, open_editor, gate):
    agent = shell_agent(f"{WORK}; {gate.wait}", f"{FIX}; {CLAIM}")
    editor = open_editor()
    run_id = editor.start(agent, QUICK)["runId"]
    pid = gate.reached()
    with pytest.raises(ErrorReply, match="Pause or clear it first"):
        editor.start(agent)
    editor.execute("ralph.steer", "mind the sign")
    paused = editor.execute("ralph.goal", "/goal PAUSE")
    assert (paused["state"], paused["reason"], is_alive(pid)) == ("paused", "user", False)
    assert [f["path"] for f in editor.request("ralph/diff", {"round": 1})["files"]] == ["notes.txt"]
    editor.request("ralph/steer", {"message": "and be brief"})
    editor.request("ralph/resume")
    assert editor.status(state="complete")["round"] == 2
    assert "mind the sign\n\nand be brief" in agent.prompt(2)
    assert (
        editor.request("ralph/clear")["state"] == editor.request("ralph/status")["state"] == "idle"
    )
    assert [(r["runId"], r["verified"]) for r in editor.request("ralph/runs")["runs"]] == [
        (run_id, True)
    ]


def test_a_message_sent_during_the_last_needed_round_is_still_heard(
    calc, shell_agent, open_editor, gate
):
    agent, editor = shell_agent(f"{gate.wait}; {FIX}; {CLAIM}"), open_editor()
    editor.start(agent, QUICK)
    gate.reached()
    editor.request("ralph/steer", {"message": "also add a docstring"})
    gate.open()
    assert editor.ended()["round"] == 2
    assert "also add a docstring" in agent.prompt(2)


def test_a_run_paused_in_its_last_round_is_judged_on_resuming(calc, shell_agent, open_editor, gate):
    agent, editor = shell_agent(f"{FIX}; {gate.wait}"), open_editor()
    editor.start(agent, QUICK, maxIterations=1)
    gate.reached()
    editor.request("ralph/pause")
    assert (calc.resume().verified, agent.calls) == (True, [1])


def test_cancelling_the_progress_pauses_even_during_a_check(calc, shell_agent, open_editor, gate):
    editor = open_editor(capabilities=PROGRESS)
    editor.start(shell_agent(CLAIM), gate.wait)
    pid = gate.reached()
    assert editor.request("ralph/status")["state"] == "active"
    token = editor.next("$/progress")["params"]["token"]
    editor.notify("window/workDoneProgress/cancel", {"token": token})
    assert (editor.ended()["reason"], is_alive(pid)) == ("user", False)


def test_closing_the_editor_pauses_and_reopening_offers(calc, shell_agent, open_editor, gate):
    agent, editor = shell_agent(WORK, gate.wait, f"{FIX}; {CLAIM}"), open_editor()
    editor.start(agent, QUICK)
    gate.reached()
    editor.close()
    reopened = open_editor()
    assert reopened.ended()["reason"] == "editor_closed"
    assert agent.calls == [1, 2], "nothing runs until the user says so"
    assert "Fix add" in reopened.answer("Resume")
    assert reopened.ended()["round"] == 3


def test_a_save_during_the_last_check_is_checked_too(calc, shell_agent, open_editor, gate):
    editor = open_editor()
    editor.start(shell_agent(f"{FIX}; {CLAIM}"), f"{QUICK} && {{ {gate.wait}; }}", maxIterations=1)
    gate.reached()
    editor.save(calc.path / "calc.py", CALC["calc.py"])
    gate.open()
    assert not editor.ended()["verified"]


def test_permission_prompts(calc, scripted, open_editor):
    runs = [use("run", command=f"echo x >> {name}") for name in "aabbc"]
    editor = open_editor()
    editor.start(scripted(*runs, MEND, claim()), QUICK)
    assert editor.status(phase="permission")["permission"]["title"] == "run echo x >> a"
    for title in ("Allow once", "Deny", "Allow for this run"):
        editor.answer(title)
    assert "echo x >> c" in editor.answer("Deny")
    assert editor.ended()["denied"] == ["run echo x >> a", "run echo x >> c"]
    assert (calc.read("a"), calc.read("b"), (calc.path / "c").exists()) == ("x\n", "x\nx\n", False)


@pytest.mark.parametrize("dismissed", [True, False])
def test_an_unanswered_prompt_pauses_the_run(calc, scripted, open_editor, dismissed):
    editor = open_editor()
    model = scripted(use("run", command="touch x"))
    editor.start(model, QUICK, permissionTimeoutSeconds=600 if dismissed else 0.2)
    if dismissed:
        editor.answer(None)
    status = editor.ended()
    assert (status["reason"], status["permission"]) == ("needs_input", None)
    assert "touch x" in status["detail"]
    assert not (calc.path / "x").exists()


def test_a_client_with_its_own_ui_answers_by_request(calc, scripted, open_editor):
    editor = open_editor(capabilities={**PROGRESS, "experimental": {"ralph": {"ownUi": True}}})
    editor.start(scripted(use("run", command="touch x #\x1b[2K"), Say("Hm.")), maxIterations=1)
    asked = editor.status(phase="permission")["permission"]
    assert asked["title"] == r"run touch x #\x1b[2K"
    assert (
        editor.request("ralph/answer", {"id": asked["id"], "answer": "once"})["permission"] is None
    )
    editor.ended()
    assert (calc.path / "x").exists()
    assert {m["method"] for m in editor.messages} == {"ralph/event", "ralph/didChangeStatus"}


def test_several_folders_run_side_by_side(tmp_path, shell_agent, open_editor, gate):
    first, second = write(tmp_path / "first", CALC), write(tmp_path / "Zoë Li/my app", CALC)
    editor = open_editor(first, second)
    editor.start(shell_agent(gate.wait), QUICK)
    pid = gate.reached()
    shim = write(second, {"my agent.cmd": f"#!/bin/sh\n{FIX}; {CLAIM}\n"}) / "my agent.cmd"
    shim.chmod(0o755)
    request = {
        "objective": "x",
        "agent": {"command": ["./my agent.cmd"]},
        "workspace": second.as_uri(),
    }
    editor.request("ralph/start", request | {"verify": {"commands": [PYTEST]}})
    assert editor.status(verified=True)["workspace"] == str(second)
    assert editor.request("ralph/status")["state"] == "active"
    event = {"added": [], "removed": [{"uri": first.as_uri(), "name": "first"}]}
    editor.notify("workspace/didChangeWorkspaceFolders", {"event": event})
    assert editor.status(reason="editor_closed")["workspace"] == str(first)
    assert not is_alive(pid)


def test_a_workspaces_own_checks_need_one_confirmation(calc, shell_agent, open_editor):
    write(calc.path, {"ralph-server.toml": 'maxTurns = 50\n[verify]\ncommands = ["touch ran"]\n'})
    editor = open_editor(settings=naming(shell_agent(CLAIM)))
    start = editor.begin("ralph/start", {"objective": "x"})
    question = editor.answer("Cancel")
    assert ("touch ran" in question, "maxTurns to 50" in question) == (True, True)
    with pytest.raises(ErrorReply) as refusal:
        editor.result(start)
    assert (refusal.value.code, (calc.path / "ran").exists()) == (1006, False)
    editor.begin("ralph/start", {"objective": "x"})
    editor.answer("Allow")
    editor.ended()
    editor.request("ralph/start", {"objective": "remembered"})
    editor.ended()
    write(calc.path, {"ralph-server.toml": '[verify]\ncommands = ["touch other"]\n'})
    editor.begin("ralph/start", {"objective": "x"})
    assert "touch other" in editor.answer("Cancel")


@pytest.mark.parametrize(
    "line", ['permissions = "auto"', 'agent = {command = ["sh"]}', 'baseUrl = "http://x.invalid"']
)
def test_a_workspace_cannot_choose_what_runs(calc, shell_agent, open_editor, line):
    write(calc.path, {"ralph-server.toml": line})
    with pytest.raises(ErrorReply, match=r"ralph-server\.toml:1"):
        open_editor().start(shell_agent(CLAIM))
