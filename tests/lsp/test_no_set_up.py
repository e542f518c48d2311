"""The detected check and the old failures, in an editor."""

import tomllib

import pytest

from tests.support.editor import ErrorReply
from tests.support.scenario import CLAIM, FIX, PYTEST, TEST, naming, write

OLD, OLDER = f"{TEST}::test_import", f"{TEST}::test_export"


@pytest.fixture
def legacy(calc):
    red = "def test_import(): assert 0\ndef test_export(): assert 0\n"
    write(calc.path, {TEST: calc.read(TEST) + red})
    return calc


def test_a_goal_with_no_check_is_asked_about_once(legacy, open_editor, shell_agent):
    asks = {"window": {"showMessage": {}}}
    editor = open_editor(capabilities=asks, settings=naming(shell_agent(f"{FIX}; {CLAIM}")))
    dismissed = editor.begin("ralph/goal", {"line": "Fix test_add"})
    editor.answer(None)
    with pytest.raises(ErrorReply, match="Not started"):
        editor.result(dismissed)
    editor.begin("ralph/goal", {"line": "Fix test_add"})
    assert "-m pytest -q" in editor.answer("Start with this check")
    status = editor.ended()
    assert (status["goalShown"], status["proof"]["tolerated"]) == (True, [OLDER, OLD])


def test_a_client_that_declares_no_questions_gets_none(legacy, open_editor, shell_agent):
    editor = open_editor(settings=naming(shell_agent(CLAIM)))
    assert "Checks: none" in editor.request("ralph/goal", {"line": "Tidy up"})["message"]


def test_init_has_the_tests_picked_one_by_one(legacy, open_editor):
    editor = open_editor()
    asked = editor.begin("ralph/init", {"verify": {"commands": [PYTEST]}})
    assert OLDER in editor.answer("Pick one by one")
    assert "test_add" in editor.answer("Not this one")
    editor.answer("This one and the rest")
    assert editor.result(asked)["tolerate"] == [OLD, OLDER]
    assert tomllib.loads(legacy.read("ralph-server.toml"))["tolerate"] == [OLD, OLDER]


@pytest.mark.parametrize("settings", [{}, {"verify": {"commands": [PYTEST]}}])
def test_a_goal_for_one_test_must_not_break_another(legacy, open_editor, shell_agent, settings):
    agent = shell_agent(f"echo 'def add(a, b): return b + 2' > calc.py; {CLAIM}", f"{FIX}; {CLAIM}")
    editor = open_editor(settings=naming(agent) | settings)
    editor.open(legacy.path / TEST)
    line = {"line": 7, "character": 0}
    place = {"textDocument": {"uri": (legacy.path / TEST).as_uri()}, "context": {"diagnostics": []}}
    actions = editor.request(
        "textDocument/codeAction", place | {"range": {"start": line, "end": line}}
    )
    editor.begin("workspace/executeCommand", actions[0]["command"])
    editor.answer("Start")
    status = editor.ended()
    assert (status["verified"], status["proof"]["tolerated"]) == (True, [OLDER, OLD])
    assert "test_zero" in agent.prompt(2)
