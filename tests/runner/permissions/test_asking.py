"""The built-in agent under `ask`, with a user who answers and with none."""

import hashlib
import sys

from ralph_server.host.storage import journal
from ralph_server.runner.agent.permissions.commands import allowed_note
from tests.support import bare_acp_agent
from tests.support.model.steps import Say, claim, use
from tests.support.scenario import CALC, PYTEST, QUICK, commit_all, write

MEND = use("write_file", path="calc.py", content=CALC["calc.py"].replace("-", "+"))


def runs(*commands):
    return [use("run", command=command) for command in commands]


def test_with_nobody_to_ask_the_agent_can_still_look_around_and_run_a_test(calc, scripted):
    commit_all(write(calc.path, {"check.sh": PYTEST, "keep/me": ""}))
    model = scripted(
        *runs(
            "grep -rn 'a - b' .",
            f"cd {calc.path} && pytest -q tests/test_calc.py::test_add 2>&1 | tail -3",
            "pytest --basetemp=keep",
        ),
        MEND,
        *runs("git diff -- calc.py"),
        claim(),
    )
    status = calc.play(model, "sh check.sh")
    assert status.verified
    assert status.denied == ["run pytest --basetemp=keep"]
    for seen in ("calc.py:2:", "1 failed in", "+    return a + b"):
        assert seen in model.requests[-1].text


def test_for_this_run_grants_the_prefix_that_the_prompt_shows(calc, scripted, open_editor):
    commands = runs("mkdir a", "mkdir -p b/c", f"cd {calc.path} && mkdir d", "mkdir e && ls")
    editor = open_editor()
    editor.start(scripted(*commands, MEND, claim()), QUICK)
    assert editor.answer("Allow for this run").endswith("(for this run: any `mkdir` command)")
    assert editor.answer("Deny").endswith("run mkdir e && ls")
    assert editor.ended()["denied"] == ["run mkdir e && ls"]
    assert [(calc.path / name).exists() for name in "abde"] == [True, True, True, False]
    assert [asked.allow for asked in calc.events("permission_asked")] == ["mkdir", "mkdir e && ls"]


def journal_in(tmp_path):
    (path,) = tmp_path.glob("state/workspaces/*/runs/*/journal.jsonl")
    return path


def test_an_exact_grant_of_the_first_release_holds_and_grants_no_prefix(calc, scripted, tmp_path):
    model = scripted(*runs("mkdir é"), Say("Hm."), *runs("mkdir é", "mkdir b"), MEND, claim())
    calc.play(model, QUICK, maxIterations=1, maxTurns=1)
    (denial,) = calc.events("permission_answered")
    key = hashlib.sha256(rb"Action(kind='command', subject='mkdir \xe9', paths=())").hexdigest()
    path = journal_in(tmp_path)
    path.write_text(path.read_text().replace('"deny"', '"run"').replace(denial.key, key[:32]))
    assert calc.resume(maxTurns=2).denied == ["run mkdir b"]
    assert (calc.path / "é").exists()


def test_the_note_names_what_is_allowed(calc, scripted, tmp_path):
    calc.play(scripted(MEND, claim()), PYTEST, allow=["npm install"])
    replay = journal.Replay(journal_in(tmp_path).parent)
    list(replay.catch_up())
    state = replay.state

    def note(**changes):
        state.spec = state.spec.model_copy(update=changes)
        return allowed_note(state)

    assert all(named in note() for named in ("`pytest`", "`npm install`", "`grep`"))
    assert "cd " not in note() + note(agent="claude")
    assert f"`cd {calc.path} &&`" in note(agent="codex")
    assert note(permissions="auto") == ""


def test_after_a_prompt_times_out_no_other_takes_its_place(calc, open_editor):
    editor = open_editor()
    argv = [sys.executable, bare_acp_agent.__file__, "touch first", "rmdir second"]
    spec = {"agent": {"acp": argv}, "permissionTimeoutSeconds": 1}
    editor.request("ralph/start", {"objective": "Tidy up", **spec})
    status = editor.ended()
    (asked,) = calc.events("permission_asked")
    assert asked.allow in status["detail"]
    assert status["needsYou"][0]["allow"] == asked.allow
