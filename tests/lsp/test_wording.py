"""An editor is given the server's advice in its own words, and everyone else's words unchanged."""

import shlex

import pytest

from tests.lsp.desk import OWN_UI
from tests.support.editor import ErrorReply
from tests.support.scenario import CLAIM, PYTEST, QUICK, TEST, WORK, commit_all, git, write

LIKE_ADVICE = "give --force. Resume with --max-turns 9 or more to go on."


@pytest.fixture
def editor(calc, open_editor):
    return open_editor(capabilities=OWN_UI)


def log(editor):
    return "".join(notice["log"] for notice in editor.sent("ralph/event"))


def test_a_failing_tests_message_is_shown_as_it_is(calc, editor, shell_agent):
    write(calc.path, {TEST: f"def test_it():\n    assert 0, {LIKE_ADVICE!r}\n"})
    editor.start(shell_agent(f"sed -i 's/assert 0/assert 1/' {TEST}; {CLAIM}"), PYTEST)
    assert LIKE_ADVICE in editor.ended()["detail"]
    assert "discard it anyway" not in log(editor)


def test_an_agents_error_is_shown_as_it_is(editor, shell_agent):
    editor.start(shell_agent(f"echo '{LIKE_ADVICE}' >&2; exit 1"), QUICK, maxIterations=1)
    detail = editor.ended()["detail"]
    assert LIKE_ADVICE in detail
    assert "is reached. Resume with more turns." in detail
    assert "discard it anyway" not in log(editor)


def test_a_parked_items_title_check_and_answer_are_shown_as_they_are(calc, editor, shell_agent):
    write(calc.path, {"plan.md": f"- [ ] Say: {LIKE_ADVICE}\n"})
    agent, check = shell_agent(f"{WORK}; echo 'I say: {LIKE_ADVICE}'"), f"false '{LIKE_ADVICE}'"
    editor.start(agent, check, objective=None, file="plan.md", maxIterations=1)
    detail = editor.ended()["detail"]
    assert detail.count(LIKE_ADVICE) == 3
    assert "$ ralph-server" not in detail


def test_output_that_repeats_a_whole_message_of_ours_is_shown_as_it_is(calc, editor):
    commit_all(calc.path)
    git(calc.path, "branch", "base")
    ours = "The limit of 1 turn of 1 round is reached. Resume with --max-turns 2 or more to go on."
    check = f"echo {shlex.quote(ours)}; false"
    editor.request("ralph/verify", {"base": "base", "verify": {"commands": [check]}})
    assert f"\n{ours}\n" in editor.ended()["detail"]


def test_a_refusal_repeats_the_users_words_as_they_are(editor):
    with pytest.raises(ErrorReply, match="give --force"):
        editor.request("ralph/start", {"file": "give --force.md", "agent": "openai/gpt"})
