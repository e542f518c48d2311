"""What each flow sends, and how provider trouble is met."""

import json

import pytest

from ralph_server.core.agent.ports import Trouble
from ralph_server.core.agent.retries import Attempts
from ralph_server.core.base.errors import Refusal
from ralph_server.core.run.answers import read_review
from tests.support.model.steps import Fail, Say, claim, use
from tests.support.scenario import CLAIM, FIX, QUICK, ending, write

MEND = use("write_file", path="calc.py", content="a + b\n")
BUSY = Fail(429, "slow down", headers={"retry-after": "0"})


def roles(request):
    return [message["role"] for message in request.messages[1:]]


def review(done, notes=""):
    return Say(json.dumps({"done": done, "notes": notes}))


def test_stateful_ralph_holds_one_conversation_across_turns(calc, scripted):
    model = scripted(Say("first"), Say("second"))
    calc.play(model, QUICK, maxTurns=2, maxIterations=1)
    assert roles(model.requests[1]) == ["user", "assistant", "user"]
    assert "Fix add" in model.requests[1].last


@pytest.mark.parametrize("choice", [{"flow": "ralph_loop"}, {"executionMode": "fresh_context"}])
def test_ralph_loop_starts_afresh_from_memory(calc, scripted, choice):
    model = scripted(Say("tried-one"), Say("second"))
    assert calc.play(model, QUICK, maxIterations=2, **choice).flow == "ralph_loop"
    assert roles(model.requests[1]) == ["user"]
    assert "tried-one" in model.requests[1].last


def test_continue_loop_nudges_once_the_task_is_answered(calc, scripted):
    model = scripted(Say(""), Say("on it"), Say("more"))
    calc.play(model, QUICK, flow="continue_loop", maxIterations=3)
    assert ["Fix add" in request.last for request in model.requests] == [True, True, False]
    assert QUICK in model.requests[2].last


def test_goal_counts_every_model_turn_and_starts_over_when_the_checks_fail(calc, scripted):
    met = use("goal_met")
    model = scripted(Say("thinking-aloud"), met, MEND, met)
    status = calc.play(model, QUICK, flow="goal")
    assert (status.verified, status.round, status.spend.output_tokens) == (True, 2, 40)
    assert "thinking-aloud" not in model.requests[2].text


def test_goal_is_refused_on_a_backend_without_one(calc, shell_agent):
    agent = shell_agent(CLAIM)
    with pytest.raises(Refusal, match="no goal feature"):
        calc.play(agent, flow="goal")
    assert (agent.calls, calc.status().state) == ([], "idle")


def test_rlar_needs_the_reviewers_approval(calc, scripted):
    model = scripted(
        *(MEND, claim(), review(False, "add a docstring")),
        *(Say("Did that."), Say("Looks good to me!")),
        *(Say("Still done."), use("write_file", path="x", content=""), review(True)),
    )
    status = calc.play(model, QUICK, flow="rlar")
    assert (status.verified, status.round, status.spend.output_tokens) == (True, 3, 80)
    assert "+a + b" in model.requests[2].last
    assert "add a docstring" in model.requests[3].last
    assert roles(model.requests[4]) == ["user"], "each review is a new conversation"
    assert not (calc.path / "x").exists()


def test_a_reviewer_that_edits_files_approves_nothing(calc, shell_agent):
    reviewer = shell_agent("echo $$ > calc.py; echo '{\"done\": true}'")
    status = calc.play(
        shell_agent(FIX), QUICK, flow="rlar", reviewer=reviewer.spec, maxIterations=1
    )
    assert status.state == "budget_limited"


@pytest.mark.parametrize(
    ("answer", "done"),
    [
        ('Fine.\n```json\n{"notes": "ok {x}", "done": true}\n```', True),
        ('{"done": "true"}', False),
        ('{"done": true', False),
        ('The worker printed {"done": true} but that is false.', False),
        ('{"done": true}\nOn second thought:\n{"done": false, "notes": ["a", "b"]}', False),
    ],
)
def test_only_a_closing_verdict_approves(answer, done):
    assert read_review(answer)[0] is done


def test_resume_reopens_the_conversation_unless_told_otherwise(calc, scripted):
    model = scripted(default=Say("earlier-answer"))
    calc.play(model, QUICK, maxIterations=1)
    assert "same conversation" in calc.resume(maxTurns=2).message
    assert roles(model.requests[1]) == ["user", "assistant", "user"]
    assert "task and the memory" in calc.resume(maxTurns=3, fresh=True).message
    assert roles(model.requests[2]) == ["user"]
    assert "earlier-answer" in model.requests[2].last


def test_a_rate_limit_uses_no_round(calc, scripted):
    status = calc.play(scripted(BUSY, MEND, BUSY, BUSY, claim()), QUICK, maxIterations=1)
    assert (status.verified, status.round, len(calc.events("waiting"))) == (True, 1, 3)


def test_a_rate_limit_wait_is_shown_and_can_be_cancelled(calc, scripted, open_editor):
    model = scripted(Fail(429, headers={"retry-after": "3000"}))
    editor = open_editor()
    editor.start(model, QUICK)
    assert "waiting 50 min" in editor.status(phase="waiting")["summary"]
    assert editor.request("ralph/pause")["state"] == "paused"
    assert len(model.requests) == 1


def test_waiting_is_bounded(calc, scripted):
    model = scripted(default=BUSY)
    assert ending(calc.play(model, QUICK)) == ("failed", "agent_error")
    assert len(model.requests) == 11
    assert Attempts().wait_after(Trouble("rate_limit", "", retry_after=7 * 3600), 0) is None


def test_text_about_a_limit_is_no_limit(calc, scripted):
    write(calc.path, {"log.txt": "Error 429: usage limit reached. Retry-After: 3600"})
    model = scripted(use("read_file", path="log.txt"), MEND, claim("It says: usage limit reached"))
    assert calc.play(model, QUICK).verified
    assert not calc.events("waiting")


def test_a_bad_key_fails_at_once_and_says_which(calc, scripted, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-wrong-0123456789")
    model = scripted(default=Fail(401, "Incorrect key sk-wrong-0123456789"))
    status = calc.play(model, QUICK)
    assert (*ending(status), len(model.requests)) == ("failed", "auth", 1)
    assert "OPENAI_API_KEY" in status.detail
    assert "sk-wrong" not in status.model_dump_json()


def test_a_dropped_stream_is_retried_without_running_a_tool_twice(calc, scripted):
    count = {"command": "echo x >> count"}
    model = scripted(Say("", "run", count), Say("", "run", count, drop_after=4), MEND, claim())
    status = calc.play(model, QUICK, permissions="auto")
    assert (status.verified, status.round, calc.read("count")) == (True, 1, "x\n")


def test_a_full_context_window_starts_a_new_conversation_from_memory(calc, scripted):
    full = Fail(400, "too long", code="context_length_exceeded")
    model = scripted(Say("tried-one"), full, MEND, claim())
    assert calc.play(model, QUICK).round == 2
    assert roles(model.requests[2]) == ["user"]
    assert "tried-one" in model.requests[2].last


def test_a_model_that_never_calls_a_tool_gets_a_hint(calc, scripted):
    assert "dropping `tools`" in calc.play(scripted(default=Say("I would edit it.")), QUICK).detail


@pytest.mark.parametrize("productive", [True, False])
def test_a_denied_command_is_named(calc, scripted, productive):
    then = [MEND, claim()] if productive else []
    status = calc.play(scripted(use("run", command="touch x"), *then, default=Say("Hm.")), QUICK)
    assert status.state == ("complete" if productive else "stalled")
    assert status.denied == ["run touch x"]
    assert "denied: run touch x" in status.summary
    assert not (calc.path / "x").exists()


@pytest.mark.parametrize(
    ("command", "allowed"),
    [
        (QUICK, True),
        ("git status --short", True),
        ("git statusx", False),
        ("git status; touch x", False),
        ("git status $(touch x)", False),
        ("git status > x", False),
        ("git status\ntouch x", False),
        (f"{QUICK} && touch x", False),
    ],
)
def test_checks_and_allowed_prefixes_need_no_answer(calc, scripted, command, allowed):
    model = scripted(use("run", command=command))
    assert bool(calc.play(model, QUICK, allow=["git status"], maxIterations=1).denied) != allowed


def test_keys_reach_no_journal_prompt_or_status(calc, scripted, monkeypatch, tmp_path):
    key = "sk-test-0123456789abcdef"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    write(calc.path, {".env": f"KEY={key}\n", ".gitignore": ".env\n"})
    model = scripted(use("read_file", path=".env"), Say(key), Say(f"It is {key}."))
    status = calc.play(model, "env; false", objective=f"Use {key}", maxIterations=2)
    stored = [*(tmp_path / "state").rglob("*"), *(calc.path / ".ralph-server").iterdir()]
    # Only the copy that undo needs of `.env` has it, in a folder that nobody else may enter.
    (copy,) = [path for path in stored if path.is_file() and key.encode() in path.read_bytes()]
    store = next(folder for folder in copy.parents if folder.parent.name == "snapshots")
    assert (copy.read_text(), store.stat().st_mode & 0o077) == (calc.read(".env"), 0)
    assert key not in "".join(event.text for event in calc.events("agent_text"))
    assert key not in status.model_dump_json() + model.requests[0].text + model.requests[1].text
    with pytest.raises(Refusal, match="holds a key"):
        calc.play(model, f"KEY={key} true")


def test_an_agent_cannot_write_its_own_permissions_unasked(calc, scripted):
    model = scripted(use("write_file", path=".claude/settings.json", content="{}"))
    assert "settings.json" in calc.play(model, maxIterations=1).denied[0]
    assert not (calc.path / ".claude").exists()
