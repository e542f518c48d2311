"""What each service insists on, against a scripted model that insists on it too."""

import json
from dataclasses import replace

import httpx
import pytest

from ralph_server.agents.prices import Tokens, price
from ralph_server.core.agent.ports import Trouble
from tests.agents.builtin.raw_server import delta, event, serving
from tests.agents.builtin.rig import KEY
from tests.support.model import rules
from tests.support.model.scripted import ScriptedModel
from tests.support.model.steps import Fail, Say, use

pytestmark = pytest.mark.anyio

LOOK = Say(tool="list_files", thinking="Let me look.")
ANSWER = Say("Seen.", thinking="That is all.")
THINKERS = {
    "openai/gpt-6-astra": "encrypted_content",
    "openai/deepseek-v4-pro": "reasoning_content",
    "openai/google/gemini-3-pro": "reasoning_details",
    "anthropic/claude-fable-5-1": "signature",
    "ollama/qwen3": "thinking",
}


def sent(request, field):
    return json.dumps(request.messages).count(f'"{field}":')


@pytest.mark.parametrize(("agent", "field"), THINKERS.items())
async def test_thinking_goes_back_as_each_service_requires(rig, agent, field):
    rig.agent = agent
    with ScriptedModel(LOOK, ANSWER, LOOK, ANSWER) as model:
        await rig.send(model)
        assert (await rig.send(model, "Again.")).text == "Seen."
    assert [sent(request, field) for request in model.requests] == [0, 1, 2, 3]
    assert "".join(rig.heard.texts) == "Seen.Seen."


@pytest.mark.parametrize("agent", [agent for agent in THINKERS if "gemini" not in agent])
async def test_a_conversation_of_the_first_release_goes_on(rig, agent):
    rig.agent, rig.heard.id = agent, f"work-{'0' * 32}"
    call = {"id": "c1", "name": "list_files", "arguments": "{}", "cut_off": False, "native": {}}
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "for another prompt"}
    used = {"type": "tool_use", "id": "c1", "name": "list_files", "input": {}}
    claude = agent.startswith("anthropic")
    first = {"content": [thinking, used]} if claude else {"reasoning_content": "Hm."}
    last = {"content": [{"type": "text", "text": "Seen."}]} if claude else {}
    lines = [
        {"text": "Look.", "role": "user"},
        {"text": "", "calls": [call], "cut_off": False, "native": first, "role": "assistant"},
        {"call_id": "c1", "text": "a.txt", "failed": False, "role": "tool"},
        {"text": "Seen.", "calls": [], "cut_off": False, "native": last, "role": "assistant"},
    ]
    rig.stored.parent.mkdir(parents=True)
    rig.stored.write_text("".join(json.dumps(line) + "\n" for line in lines))
    with ScriptedModel(Say("Back.")) as model:
        assert (await rig.send(model)).text == "Back."
    assert all(word in model.requests[0].text for word in ("Look.", "a.txt", "Seen."))


async def test_claudes_thinking_is_left_out_from_before_an_edit_of_agents_md(rig, workspace):
    rig.agent = "anthropic/scripted"
    edit = replace(use("write_file", path="AGENTS.md", content="Use tabs."), thinking="A rule.")
    with ScriptedModel(edit, Fail(429), LOOK, ANSWER, ANSWER) as model:
        with pytest.raises(Trouble):
            await rig.send(model)
        await rig.send(model, retry=True)
        (workspace / "AGENTS.md").unlink()
        await rig.send(model)
    assert [sent(request, "signature") for request in model.requests] == [0, 1, 0, 1, 0]


async def test_claudes_thinking_is_left_out_up_to_a_masked_key(rig):
    rig.agent = "anthropic/scripted"
    with ScriptedModel(LOOK, replace(LOOK, thinking=f"It is {KEY}."), LOOK, ANSWER) as model:
        await rig.send(model)
    assert [sent(request, "signature") for request in model.requests] == [0, 1, 0, 1]


async def test_responses_is_used_only_once_the_server_asks_for_it(rig):
    paths = {}
    for name in ("local", "gpt-6-astra"):
        rig.agent, rig.heard.id = f"openai/{name}", None
        with ScriptedModel(LOOK, ANSWER) as model:
            await rig.send(model)
        paths[name] = {request.path for request in model.requests}, len(model.rejected)
    assert paths == {"local": ({"/v1/chat/completions"}, 0), "gpt-6-astra": ({"/v1/responses"}, 1)}
    body = model.requests[1].body
    assert (body["store"], body["prompt_cache_key"]) == (False, rig.heard.id)


@pytest.mark.parametrize("step", [Say("", "run", '{"command": "ec'), Say("and so")])
async def test_a_cut_off_response_goes_back_without_its_reasoning(rig, step):
    rig.route = "/responses"
    with ScriptedModel(replace(step, cut_off=True, thinking="Long.")) as model:
        await rig.send(model)
    assert "cut off" in model.requests[1].last
    assert (sent(model.requests[1], "id"), rig.heard.tools) == (0, [])


@pytest.mark.parametrize("route", ["", "/responses"])
async def test_writing_the_cache_is_charged(rig, route):
    rig.agent, rig.route = "openai/claude-sonnet-4-5", route
    read, written = ("input", "output") if route else ("prompt", "completion")
    details = {"cached_tokens": 500, "cache_write_tokens": 300}
    usage = {f"{read}_tokens": 900, f"{written}_tokens": 5, f"{read}_tokens_details": details}
    completed = event({"type": "response.completed", "response": {"usage": usage}})
    with serving([completed] if route else [delta("stop"), event({"usage": usage})]) as server:
        await rig.send(server)
    assert rig.heard.usages[0].dollars == price("claude-sonnet-4-5", None, Tokens(900, 5, 500, 300))
    assert rig.heard.usages[0].dollars > price("claude-sonnet-4-5", None, Tokens(900, 5, 500))


@pytest.mark.parametrize(("name", "marks"), [("anthropic/claude-opus-5", [0]), ("a/b", [])])
async def test_claude_behind_a_gateway_gets_cache_marks(rig, name, marks):
    rig.agent = f"openai/{name}"
    with ScriptedModel(LOOK, LOOK) as model:
        await rig.send(model)
    messages = model.requests[2].messages
    assert [i for i, one in enumerate(messages) if "cache_control" in json.dumps(one)] == marks
    assert ("cache_control" in model.requests[2].body) == bool(marks)


async def test_encrypted_reasoning_is_asked_for_once_a_model_is_seen_to_reason_without_it(rig):
    rig.agent, rig.route = "openai/azure-deployment", "/responses"
    with ScriptedModel(LOOK, LOOK, ANSWER) as model:
        await rig.send(model)
    assert ["include" in request.body for request in model.requests] == [False, True, True]
    assert [sent(request, "encrypted_content") for request in model.requests] == [0, 0, 1]


async def test_deepseek_gets_reasoning_back_for_an_answer_that_had_none(rig):
    rig.agent = "openai/deepseek-v4-pro"
    with ScriptedModel(replace(LOOK, thinking=""), ANSWER) as model:
        assert (await rig.send(model)).text == "Seen."


async def test_mistral_takes_a_conversation_that_was_stopped_after_a_tool_result(rig):
    rig.agent = "openai/devstral-small"
    with ScriptedModel(use("list_files"), Fail(500), Say("Seen.")) as model:
        with pytest.raises(Trouble):
            await rig.send(model, "The task.")
        assert (await rig.send(model, "Go on.")).text == "Seen."
    assert "The task." in model.requests[-1].text


async def test_ollamas_context_grows_and_then_overflows_with_the_task_still_in_it(rig, workspace):
    rig.agent = "ollama/m"
    (workspace / "long.txt").write_text(("word " * 20 + "\n") * 250)
    with (
        ScriptedModel(default=use("read_file", path="long.txt")) as model,
        pytest.raises(Trouble) as raised,
    ):
        await rig.send(model, "The task.")
    sizes = [request.body["options"]["num_ctx"] for request in model.requests]
    assert (raised.value.kind, sizes[0], sizes[-1]) == ("context_full", 32_768, 65_536)
    assert all("The task." in request.text for request in model.requests)


async def test_the_user_can_fix_ollamas_context(rig, monkeypatch):
    rig.agent = "ollama/m"
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "2048")
    with ScriptedModel() as model, pytest.raises(Trouble, match="OLLAMA_CONTEXT_LENGTH higher"):
        await rig.send(model, "word " * 2_000)


async def test_ollamas_lines_are_split_only_at_line_feeds(rig):
    rig.agent = "ollama/m"
    line = json.dumps({"message": {"content": "a\x85b"}, "done": True}, ensure_ascii=False)
    with serving([line[:9], line[9:]], kind="application/x-ndjson") as server:
        assert (await rig.send(server)).text == "a\x85b"


async def test_a_gateway_without_ollamas_own_api_gets_chat_completions(rig):
    rig.agent = "ollama/m"
    with ScriptedModel(Fail(404, "page not found"), Say("Hi.")) as model:
        assert (await rig.send(model)).text == "Hi."
    assert model.requests[1].path == "/v1/chat/completions"
    with (
        ScriptedModel(Fail(404, "model 'm' not found")) as model,
        pytest.raises(Trouble, match="ollama pull"),
    ):
        await rig.send(model)


USER = {"role": "user", "content": "Hello."}
CALLING = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"arguments": "{}"}}]}
ANSWERED = [USER, CALLING, {"role": "tool", "tool_call_id": "1"}]
TOOLS = [{"type": "function", "function": {"name": "run"}}]
UNSIGNED = {"role": "model", "parts": [{"functionCall": {"name": "run"}}]}
RESPONSE = {"functionResponse": {"name": "run"}}
MARKED = {"type": "text", "text": "a", "cache_control": {"type": "ephemeral"}}


def claude(*blocks, **fields):
    return {"max_tokens": 9, "messages": [{"role": "assistant", "content": list(blocks)}], **fields}


BROKEN = [
    {"model": "gpt-6", "messages": [USER], "tools": TOOLS},
    {"messages": [USER, CALLING, USER]},
    {"model": "deepseek-flash", "messages": ANSWERED, "tools": TOOLS},
    {"model": "google/gemini-3", "messages": ANSWERED},
    {"model": "anthropic/claude", "messages": [USER, CALLING, ANSWERED[2] | {"content": [MARKED]}]},
    {"model": "devstral-small", "messages": [*ANSWERED, USER]},
    {"input": [USER], "reasoning_effort": "low"},
    {"input": [USER], "tools": TOOLS},
    {"input": [{"type": "function_call", "call_id": "1"}]},
    {"input": [{"type": "reasoning", "id": "rs"}, {"role": "assistant"}], "store": False},
    {"model": "gpt-6-astra", "input": [USER], "reasoning": {"effort": "none"}},
    claude({"type": "text", "text": " "}),
    claude({"type": "tool_use", "id": "1"}),
    claude(*[MARKED] * 5),
    claude({"type": "thinking", "thinking": "Hm.", "signature": "another"}),
    claude(MARKED, model="claude-fable-5", thinking={"type": "disabled"}),
    {"messages": ANSWERED},
    {"messages": [USER] * 1_000, "truncate": False},
    {"contents": [UNSIGNED]},
    {"model": "gemini-3", "contents": [UNSIGNED, {"role": "user", "parts": [RESPONSE]}]},
]


def test_the_scripted_model_enforces_each_rule():
    with ScriptedModel() as model, httpx.Client(headers={"anthropic-version": "1"}) as http:
        for rule, body in zip(rules.RULES, BROKEN, strict=True):
            gemini = f"/v1beta/models/{body.get('model')}" if "contents" in body else ""
            assert http.post(model.origin + gemini + rule.path, json=body).status_code == 400
            assert model.rejected.pop() == f"{next(rule.find_faults(body))} ({rule.source})"
        assert model.requests == []
        http.post(f"{model.origin}/api/chat", json={"model": "m", "messages": [USER] * 500})
    assert len(model.requests[0].messages) < 500
