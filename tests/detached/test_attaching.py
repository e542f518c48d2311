"""Following a detached run, and answering it, from terminals and editors."""

import contextlib
import os

import anyio
import pytest

from ralph_server.cli.terminal import Terminal, with_service
from ralph_server.core.base.errors import Refusal
from ralph_server.core.view.requests import AnswerParams
from tests.support import detached, sandbox
from tests.support.editor import ErrorReply
from tests.support.model.steps import claim, use
from tests.support.scenario import (
    CALC,
    CLAIM,
    FIX,
    QUICK,
    TEST,
    UNITTEST,
    cli,
    naming,
    until,
    write,
)
from tests.support.warm import RALPH

MEND = use("write_file", path="calc.py", content=CALC["calc.py"].replace("-", "+"))
OWN_UI = {"experimental": {"ralph": {"ownUi": True}}}


def touching(*names):
    return [use("run", command=f"touch {name}") for name in names]


def test_attach_answers_permissions_and_ctrl_c_leaves_the_run_going(calc, scripted, open_terminal):
    calc.play(scripted(*touching("a", "b", "c"), MEND, claim()), QUICK, detach=True)
    terminal = open_terminal("attach")
    terminal.sees("[3] no? ")
    assert "Permission needed: run touch a" in terminal.screen
    terminal.type("1\n")
    terminal.sees("[3] no? ", 2)
    cli(calc.path, *calc.status().needs_you[0].steps[2].command.split()[1:])
    terminal.sees("That prompt is no longer open.")
    terminal.sees("[3] no? ", 3)
    terminal.type("\x03")
    terminal.sees("ralph-server attach --run")
    assert terminal.wait() == 0
    cli(calc.path, *calc.status().needs_you[0].steps[0].command.split()[1:])
    done = cli(calc.path, "attach")
    assert (done.returncode, done.stdout[:18]) == (0, "Complete, verified")
    assert "Denied: run touch b" in done.stderr
    assert [(calc.path / name).exists() for name in "abc"] == [True, False, True]


def test_attach_answers_a_question_and_a_review(calc, shell_agent, open_terminal):
    test = "import unittest\nfrom calc import add\nclass T(unittest.TestCase):\n"
    test += "    def test_add(self): self.assertEqual(add(2, 3), 5)\n"
    write(calc.path, {"test_sum.py": test})
    agent = shell_agent(
        "echo '<blocked>Which sign?</blocked>'", f"sed -i 's/, 5/, -1/' test_sum.py; {CLAIM}"
    )
    calc.play(agent, UNITTEST, detach=True, maxIterations=2)
    terminal = open_terminal("attach")
    terminal.sees("Not now? ")
    terminal.type("answer\n")
    terminal.sees("Your answer:\r\n> ")
    terminal.type("Keep the Minus\n")
    terminal.sees("Not now? ", 2)
    assert "Keep the Minus" in agent.prompt(2)
    assert "+    def test_add(self): self.assertEqual(add(2, 3), -1)" in terminal.screen
    assert len(calc.events("detached")) == 2
    terminal.type("accept\n")
    terminal.sees("accepted by you")
    assert terminal.wait() == 0


def test_two_clients_that_answer_at_once_give_one_answer(calc, scripted, open_editor):
    calc.play(scripted(*touching("a"), MEND, claim()), QUICK, detach=True)
    plain, *others = [open_editor(), *(open_editor(capabilities=OWN_UI) for _ in range(2))]
    plain.next("window/showMessageRequest")
    which = {"id": until(lambda: calc.status().permission).id}
    assert all(editor.request("ralph/attach")["permission"] for editor in others)
    sent = {
        answer: (editor, editor.begin("ralph/answer", which | {"answer": answer}))
        for editor, answer in zip(others, ("once", "deny"), strict=True)
    }
    refused = {}
    for answer, (editor, request) in sent.items():
        try:
            editor.result(request)
        except ErrorReply as error:
            refused[answer] = str(error)
    assert list(refused.values()) == ["That prompt is no longer open."]
    plain.next("window/showMessage", lambda shown: "no longer open" in shown["message"])
    assert all(editor.ended()["verified"] for editor in (plain, *others))
    assert [event.answer for event in calc.events("permission_answered")] == [*{*sent} - {*refused}]


def test_an_answer_that_is_taken_counts_although_a_dialog_answers_too(calc, scripted):
    class Dialog(Terminal):
        async def ask(self, asked):
            self.id = asked.id
            self.shown.set()
            await self.clicked.wait()
            return "once"

    async def work(service):
        dialog.can_ask, dialog.shown, dialog.clicked = True, anyio.Event(), anyio.Event()
        goal = {
            "objective": "Fix add",
            "workspace": str(calc.path),
            "verify": {"commands": [QUICK]},
        }
        started = await service.start(goal | naming(scripted(*touching("a"), MEND, claim())))
        await dialog.shown.wait()
        dialog.clicked.set()
        await service.answer(AnswerParams(run_id=started.run_id, id=dialog.id, answer="deny"))
        await service.finished()

    with_service(dialog := Dialog(trust=True), work)
    assert [event.answer for event in calc.events("permission_answered")] == ["deny"]


def test_an_editor_follows_a_stopped_run_that_a_terminal_resumes(
    calc, shell_agent, gate, open_editor
):
    agent = shell_agent("echo '<blocked>Which sign?</blocked>'", f"{gate.wait}; {FIX}; {CLAIM}")
    editor = open_editor(capabilities=OWN_UI)
    editor.start(agent, QUICK, detach=True, maxIterations=2)
    editor.status(reason="needs_input")
    assert "not delivered" not in cli(calc.path, "resume", "--detach", "--message", "Plus").stderr
    editor.status(state="active", round=2)
    gate.open()
    assert editor.status(state="complete")["verified"]


def test_a_plain_editor_starts_one_and_answers_it(calc, scripted, open_editor):
    editor = open_editor()
    assert editor.start(scripted(*touching("a"), MEND, claim()), QUICK, detach=True)["holder"]
    editor.answer(None)
    editor.request("ralph/attach")
    assert "run touch a" in editor.answer("Allow once")
    assert editor.ended()["verified"]
    numbers = [notice["event"]["seq"] for notice in editor.sent("ralph/event")]
    assert numbers == list(range(1, len(numbers) + 1))


def test_a_save_during_a_detached_call_is_the_users(calc, shell_agent, gate, open_editor):
    editor = open_editor()
    editor.start(shell_agent(f"{gate.wait}; {FIX}; {CLAIM}"), QUICK, detach=True)
    gate.reached()
    editor.save(calc.path / TEST, CALC[TEST] + "# Mine.\n")
    editor.next("ralph/event", lambda notice: notice["event"]["type"] == "user_saved")
    gate.open()
    editor.ended()
    assert set(calc.diff(round=1)) == {"calc.py"}


@pytest.mark.parametrize(("fence", "told"), [("on", "no run"), ("off", "own agent and checks")])
def test_the_runs_own_agent_cannot_attach(calc, shell_agent, fence, told):
    if fence == "on":
        sandbox.require()
    agent = shell_agent(f"{' '.join(RALPH)} attach 2> told.txt; {FIX}; {CLAIM}")
    calc.play(agent, QUICK, detach=True, sandbox=fence)
    detached.ended(calc)
    assert told in calc.read("told.txt")


def test_another_user_is_told_why_the_run_is_closed(calc, shell_agent):
    calc.play(shell_agent(f"{FIX}; {CLAIM}"), QUICK)
    state = os.environ["RALPH_SERVER_STATE_DIR"]
    with contextlib.ExitStack() as restore:
        if os.geteuid() == 0:
            os.seteuid(65534)
            restore.callback(os.seteuid, 0)
        else:
            os.chmod(state, 0)
            restore.callback(os.chmod, state, 0o700)
        with pytest.raises(Refusal, match="Only the user who started a run"):
            calc.status()
