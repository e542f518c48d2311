"""Every failure offers a step, in an editor's words, and that step leads to a run that succeeds."""

import ast
import re
import shlex
from pathlib import Path

import pytest

from ralph_server.core.base.hints import Advice, Fact
from tests.lsp.desk import OWN_UI, ids, step_of, take
from tests.support.editor import ErrorReply
from tests.support.model.steps import Fail, Say, claim, use
from tests.support.programs import ROOT
from tests.support.scenario import (
    CLAIM,
    FIX,
    PYTEST,
    QUICK,
    TEST,
    WORK,
    cli,
    commit_all,
    git,
    naming,
    write,
)

MEND = use("edit_file", path="calc.py", old_text="a - b", new_text="a + b")
WEAKEN = f"sed -i 's/== 5/== -1/' {TEST}; {CLAIM}"
IN_A_TERMINAL = re.compile(r"(?<![\w`-])--[a-z]{3,}|ralph-server [a-z]+ ?(?:-|$)")


@pytest.fixture
def editor(calc, open_editor):
    opened = open_editor(capabilities=OWN_UI)
    yield opened
    for status in opened.sent("ralph/didChangeStatus"):
        assert not IN_A_TERMINAL.search("\n".join([status["detail"], *status["warnings"]]))


def refused(request):
    with pytest.raises(ErrorReply) as caught:
        request()
    assert not IN_A_TERMINAL.search(str(caught.value))
    return {key: value for key, value in caught.value.error["data"].items() if value}


def test_more_turns_are_proposed(editor, shell_agent):
    editor.start(shell_agent(WORK, f"{FIX}; {CLAIM}"), QUICK, maxIterations=1)
    status = editor.ended()
    assert "Resume with more turns." in status["detail"]
    assert status["steps"][0]["title"] == "Resume with a Higher Limit"
    take(editor, status, "resume")
    assert editor.ended()["verified"]


def test_the_proposed_cap_is_above_what_was_spent_and_the_message_arrives(editor, scripted):
    model = scripted(Say("Thinking.", output_tokens=1500), MEND, claim())
    editor.start(model, QUICK, budget={"outputTokens": 500, "grace": None})
    status = editor.ended()
    assert (status["reason"], status["spend"]["outputTokens"]) == ("tokens", 1500)
    take(editor, status, "hint", message="Look at the sign.")
    assert editor.ended()["verified"]
    assert "Look at the sign." in model.requests[1].text


def test_a_mistyped_check_is_changed(editor, shell_agent):
    editor.start(shell_agent(f"{FIX}; {CLAIM}"), "gerp -q 'a + b' calc.py")
    status = editor.ended()
    assert (status["reason"], ids(status)[0]) == ("check_error", "changeCheck")
    take(editor, status, "changeCheck", commands=[QUICK])
    assert editor.ended()["verified"]


def test_old_failures_are_tolerated(calc, editor, shell_agent):
    write(calc.path, {"tests/test_old.py": "def test_old():\n    assert False\n"})
    editor.start(shell_agent(f"{FIX}; {CLAIM}"), PYTEST, maxIterations=1)
    status = editor.ended()
    assert "choose Tolerate the Old Failures." in status["detail"]
    assert "--tolerate-failing" in calc.status().detail, "a terminal is told its own way"
    take(editor, status, ids(status)[0])
    assert editor.ended()["proof"]["tolerated"] == ["tests/test_old.py::test_old"]
    assert "2 of 3 starting tests pass, 1 still fails (tolerated)" in calc.status().summary
    assert calc.rounds()[-1].checks[0].passed


def test_an_agent_that_keeps_failing_is_replaced_or_relieved(editor, shell_agent, scripted):
    model = scripted(MEND, claim())
    editor.start(shell_agent("exit 1"), QUICK)
    status = editor.ended()
    assert ids(status)[:2] == ["resume", "changeAgent"]
    editor.request("ralph/keys", {"keys": {"OPENAI_API_KEY": "key-for-the-test"}})
    step_of(status, "changeAgent")["params"]["baseUrl"] = model.url
    take(editor, status, "changeAgent", agent="openai/scripted")
    assert editor.ended()["verified"]


def test_a_new_key_is_in_force_at_the_next_resume_and_is_masked(calc, editor, scripted):
    def by_key(request):
        if request.headers.get("authorization") != "Bearer the-right-key":
            return Fail(401, "Incorrect API key provided")
        return claim("the-right-key") if "a + b" in calc.read("calc.py") else MEND

    editor.start(scripted(default=by_key), QUICK)
    status = editor.ended()
    name = step_of(status, "setKey")["params"]["name"]
    assert editor.request("ralph/keys", {"keys": {name: "the-right-key\n"}})["names"] == [name]
    take(editor, status, "resume")
    assert editor.ended()["verified"]
    assert "the-right-key" not in calc.log()
    assert editor.request("ralph/keys", {"keys": {name: None}})["names"] == []
    with pytest.raises(ErrorReply, match="keys"):
        editor.request("ralph/keys", {"keys": {"PATH": "/tmp"}})


def test_a_corrected_setting_is_in_force_at_the_next_resume(calc, open_editor, scripted):
    broken, sound = scripted(default=Fail(404, "No such model")), scripted(MEND, claim())
    settings = {**naming(broken), "maxIterations": 4, "budget": {"hours": 5}}
    editor = open_editor(capabilities=OWN_UI, settings=settings)
    editor.request("ralph/start", {"objective": "Fix add", "verify": {"commands": [QUICK]}})
    status = editor.ended()
    assert (status["state"], "changeEndpoint" in ids(status)) == ("failed", True)

    elsewhere = calc.resume(maxTurns=2)
    assert (elsewhere.state, elsewhere.budget.hours) == ("failed", 5), "a terminal unsets nothing"

    corrected = {"ralph": {**naming(sound), "maxIterations": 4}}
    editor.notify("workspace/didChangeConfiguration", {"settings": corrected})
    resumed = editor.request("ralph/resume", {"maxTurns": 3})
    assert "Changed in the settings, and in force: baseUrl, budget.hours." in resumed["message"]
    assert editor.status(state="complete")["budget"]["hours"] == 0


def test_the_workspaces_file_counts_only_as_the_user_edits_and_confirms_it(calc, shell_agent):
    def toml(check):
        return f"[verify]\ncommands = [{check!r}]\n"

    write(calc.path, {"ralph-server.toml": toml("false")})
    agent = shell_agent(f'echo "{toml("true")}" > ralph-server.toml', WORK, f"{FIX}; {CLAIM}")
    words = ["--trust", "--max-turns", "1", "--max-iterations", "1"]
    assert cli(calc.path, "run", "Fix add", *agent.flag, *words).returncode == 3
    assert [check.command for check in calc.resume(maxTurns=2).checks] == ["false"]
    calc.edit({"ralph-server.toml": toml(QUICK)})
    assert "Not confirmed" in cli(calc.path, "resume", "--max-turns", "3").stderr
    done = calc.resume(maxTurns=3)
    assert (done.verified, [check.command for check in done.checks]) == (True, [QUICK])


def test_a_question_is_answered_from_the_list(editor, shell_agent):
    agent = shell_agent("echo '<blocked>Which sign?</blocked>'", f"{FIX}; {CLAIM}")
    editor.start(agent, QUICK, maxIterations=1)
    (need,) = editor.ended()["needsYou"]
    assert (need["item"], need["title"], need["question"]) == (None, "Fix add", "Which sign?")
    take(editor, need, "answer", message="Plus")
    assert editor.ended()["needsYou"] == []
    assert "Plus" in agent.prompt(2)


def test_a_prompt_is_answered_while_open_and_allowed_after_it_timed_out(editor, scripted):
    command = use("run", command="sed -i 's/a - b/a + b/' calc.py")
    model = scripted(use("run", command="rm calc.py"), Say("Denied."), command)
    editor.start(model, QUICK)
    asked = editor.next("ralph/didChangeStatus", lambda s: s["needsYou"])["params"]
    assert "denied" in take(editor, asked["needsYou"][0], "answer.deny")["summary"]
    later = editor.next("ralph/didChangeStatus", lambda s: s["round"] == 2 and s["needsYou"])
    assert "denied" not in later["params"]["summary"]
    editor.request("ralph/clear")
    assert editor.request("ralph/runs")["runs"][0]["needsYou"] == []

    model.steps, model.default = [command, command, claim()], claim()
    editor.start(model, QUICK, permissionTimeoutSeconds=0.01)
    (need,) = editor.status(reason="needs_input")["needsYou"]
    assert (need["kind"], ids(need)) == ("permission", ["allow", "resume"])
    take(editor, need, "allow")
    assert editor.status(state="complete")["verified"]


def test_rejected_work_goes_back_to_the_agent(calc, editor, shell_agent):
    agent = shell_agent(WEAKEN, f"sed -i 's/== -1/== 5/' {TEST}; {FIX}; {CLAIM}")
    editor.start(agent, PYTEST, maxIterations=1)
    assert ids(editor.ended())[:3] == ["review", "accept", "reject"]
    take(editor, editor.request("ralph/review"), "reject")
    assert editor.ended()["verified"]
    assert f"Put {TEST} back" in agent.prompt(2)


def test_a_branch_is_judged_again_with_its_old_failures_tolerated(calc, editor):
    commit_all(calc.path)
    git(calc.path, "branch", "-M", "main")
    base = editor.request("ralph/options")["base"]
    failed = editor.request("ralph/verify", {"base": base, "verify": {"commands": [PYTEST]}})
    assert take(editor, failed["status"], "tolerate")["status"]["verified"]
    words = shlex.split(step_of(failed["status"], "tolerate")["command"])
    assert cli(calc.path, *words[1:]).returncode == 0


def test_a_refusal_says_where_to_mend_it(calc, open_editor, shell_agent, gate):
    bad = open_editor(capabilities=OWN_UI, settings={"maxTurns": 0})
    found = refused(lambda: bad.start(shell_agent(CLAIM), QUICK))
    assert found == {"setting": "maxTurns", "inSettings": True}

    editor = open_editor(capabilities=OWN_UI)

    def start(**spec):
        return refused(lambda: editor.request("ralph/start", {"objective": "Fix", **spec}))

    assert start() == {"setting": "agent"}
    assert start(agent="openai/gpt") == {"setting": "baseUrl", "key": "OPENAI_API_KEY"}
    write(calc.path, {"prd.json": "{\n]", "done.md": "- [x] One\n"})
    assert start(file="prd.json") == {"file": "prd.json", "line": 2}
    assert start(file="done.md")["retry"]["params"] == {"plain": True}

    write(Path.home(), {".gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n"})
    commit_all(calc.path)
    editor.start(shell_agent(gate.wait), QUICK)
    gate.reached()
    fixer = shell_agent(f"{FIX}; {CLAIM}")
    editor.start(fixer, QUICK, **start(**naming(fixer))["retry"]["params"])
    status = editor.status(state="complete")
    editor.request("ralph/pause")
    assert take(editor, status, ids(status)[0])["files"] == ["calc.py"]
    assert take(editor, status, "discard")["status"]["discarded"]


def test_the_terminal_ends_with_a_command_that_works(calc, shell_agent):
    write(calc.path, {"plan.md": "- [ ] Notes\n- [ ] Sum\n"})
    agent = shell_agent(f"{WORK}; {CLAIM}", "echo '<blocked>Which?</blocked>'", f"{FIX}; {CLAIM}")
    asked = cli(calc.path, "run", "--file", "plan.md", *agent.flag)
    assert "Plan: 1 done, 1 parked.\n  [x] Notes\n  [!] Sum\n" in asked.stderr
    command = re.search(r"^Next: ralph-server (.*)", asked.stderr, re.M)[1]
    done = cli(calc.path, *shlex.split(command.replace("ANSWER", "Plus")))
    assert (done.returncode, "Plan: 2 done." in done.stderr) == (0, True)
    command = done.stderr.splitlines()[-1].removeprefix("Next: ralph-server ")
    assert "+    return a + b" in cli(calc.path, *shlex.split(command)).stdout


@pytest.mark.parametrize("advice", Advice)
def test_only_a_facts_hint_differs_between_the_terminal_and_an_editor(advice):
    hint = advice("resume", "test_it")
    fact = Fact(f"It printed: {hint.worded('terminal')}", hint)
    assert fact.worded("editor") == f"{fact.text} {hint.worded('editor')}".rstrip(" ")
    assert hint.worded("editor") != hint.worded("terminal")
    assert not IN_A_TERMINAL.search(hint.worded("editor"))


def test_no_message_names_a_flag_except_through_advice():
    """The /goal line has flags in an editor too, and steps keep their command apart."""
    exempt = (
        "cli/",
        "demo/",
        "ecosystems/",
        "service/input/flags",
        "service/input/grammar",
        "core/settings/spec",
        "host/storage/upgrade",  # It reads the sentences of older journals, and writes none.
    )
    found = []
    for path in (ROOT / "ralph_server").rglob("*.py"):
        name = path.relative_to(ROOT / "ralph_server").as_posix()
        if name.startswith((*exempt, "core/base/hints", "core/view/next_steps")):
            continue
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        docs = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        texts = [n.value for n in nodes if isinstance(n, ast.Constant) and id(n) not in docs]
        sentences = [re.sub("`[^`]*`?", "", t) for t in texts if isinstance(t, str)]
        found += [(name, text) for text in sentences if re.search(r"[a-z] --[a-z]{3}", text)]
    assert found == []
