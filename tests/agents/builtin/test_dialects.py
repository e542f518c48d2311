"""What is particular to each API, and to the servers that imitate them."""

import json

import pytest

from ralph_server.agents.prices import Tokens, price
from ralph_server.core.agent.ports import Trouble
from ralph_server.core.run.spend import Usage
from ralph_server.core.settings.agent_ref import parse_agent
from tests.agents.builtin.raw_server import delta, event, serving
from tests.support.model.scripted import ScriptedModel
from tests.support.model.steps import use

pytestmark = pytest.mark.anyio

DONE = [delta("stop", content="Done.")]


def write(name):
    return {"name": "write_file", "arguments": json.dumps({"path": name, "content": name})}


def message(*blocks, stop="end_turn", **usage):
    """Each block is its start, then its deltas."""
    yield event({"type": "message_start", "message": {"usage": {"output_tokens": 1, **usage}}})
    yield event({"type": "some_future_event"})
    for index, (start, *deltas) in enumerate(blocks):
        yield event({"type": "content_block_start", "index": index, "content_block": start})
        for piece in deltas:
            yield event({"type": "content_block_delta", "index": index, "delta": piece})
    yield event(
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 50}}
    )
    yield event({"type": "message_stop"})


@pytest.mark.parametrize(
    ("agent", "fields"),
    [
        ("openai/m", {}),
        ("openai/m:high", {"reasoning_effort": "high"}),
        ("ollama/m:none", {"think": False}),
        ("ollama/m:minimal", {"think": "low"}),
        ("openai/gpt-6:high", {"reasoning": {"effort": "high"}}),
        ("anthropic/m", {}),
        ("anthropic/m:none", {"thinking": {"type": "disabled"}}),
        ("anthropic/m:max", {"thinking": {"type": "adaptive"}, "output_config": {"effort": "max"}}),
    ],
)
async def test_model_and_effort_are_passed_on(rig, agent, fields):
    rig.agent = agent
    with ScriptedModel() as model:
        await rig.send(model)
    body = model.requests[0].body
    assert body["model"] == parse_agent(agent).model
    names = body.keys() & {"reasoning_effort", "reasoning", "think", "thinking", "output_config"}
    assert {name: body[name] for name in names} == fields


@pytest.mark.parametrize(
    "parts",
    [
        [
            {"index": 0, "id": "1", "function": write("a")},
            {"index": 0, "id": "2", "function": write("b")},
        ],
        [{"function": write("a")}, {"function": write("b")}],
        [{"index": i, "id": "same", "function": write(name)} for i, name in enumerate("ab")],
        [
            {
                "index": 0,
                "id": "1",
                "function": {"name": "write_file", "arguments": '{"path":"a",'},
            },
            {
                "index": 1,
                "id": "2",
                "function": {"name": "write_file", "arguments": {"path": "b", "content": "b"}},
            },
            {"index": 0, "function": {"name": "write_file", "arguments": '"content":"a"}'}},
        ],
    ],
    ids=["one index", "no index or id", "one id", "interleaved"],
)
async def test_parallel_calls_however_they_are_numbered(rig, workspace, parts):
    with serving([*(delta(tool_calls=[part]) for part in parts), delta("stop")], DONE) as server:
        await rig.send(server)
    assert [(workspace / name).read_text() for name in "ab"] == ["a", "b"]
    answer, *results = server.bodies[1]["messages"][2:]
    ids = [call["id"] for call in answer["tool_calls"]]
    assert ids == [result["tool_call_id"] for result in results]
    assert len(set(ids)) == 2


async def test_only_the_call_that_was_cut_off_is_held_back(rig, workspace):
    calls = [{"index": i, "id": name, "function": write(name)} for i, name in enumerate("ab")]
    with serving([delta("length", tool_calls=calls)], DONE) as server:
        await rig.send(server)
    assert [path.name for path in workspace.iterdir()] == ["a"]


async def test_reasoning_goes_back_with_its_call_and_is_not_shown(rig):
    call = {"index": 0, "id": "1", "function": write("a"), "extra_content": {"signature": "s"}}
    first = [delta(reasoning_content="Let me see."), delta("tool_calls", tool_calls=[call])]
    with serving(first, DONE) as server:
        await rig.send(server)
    answer = server.bodies[1]["messages"][2]
    assert answer["reasoning_content"] == "Let me see."
    assert answer["tool_calls"][0]["extra_content"] == {"signature": "s"}
    assert rig.heard.texts == ["Done."]


async def test_usage_is_estimated_when_the_server_sends_none(rig):
    with serving([delta(content="word" * 100), "data: [DONE]\n\n"]) as server:
        await rig.send(server)
    (usage,) = rig.heard.usages
    assert usage.output_tokens == 100
    assert usage.input_tokens > 0


async def test_cached_input_is_cheaper(rig):
    rig.agent = "openai/gpt-5"
    counts = {"prompt_tokens": 900, "completion_tokens": 5}
    usage = {**counts, "prompt_tokens_details": {"cached_tokens": 800}}
    with serving([*DONE, event({"choices": [], "usage": usage})]) as server:
        await rig.send(server)
    dollars = price("gpt-5", "openai", Tokens(900, 5, cache_read=800))
    assert rig.heard.usages == [Usage(input_tokens=900, output_tokens=5, dollars=dollars)]
    assert dollars < price("gpt-5", "openai", Tokens(900, 5))
    assert server.bodies[0]["stream_options"] == {"include_usage": True}


async def test_a_server_that_does_not_stream(either):
    whole = {
        "openai/scripted": {"choices": [{"message": {"content": "Hi."}, "finish_reason": "stop"}]},
        "anthropic/scripted": {
            "type": "message",
            "content": [{"type": "text", "text": "Hi."}],
            "stop_reason": "end_turn",
        },
    }
    with serving([json.dumps(whole[either.agent])], kind="application/json") as server:
        assert (await either.send(server)).text == "Hi."


async def test_anthropic_cache_marks_follow_the_conversation(rig):
    rig.agent = "anthropic/scripted"
    with ScriptedModel(*[use("read_file", path="a")] * 4) as model:
        await rig.send(model)
    last = model.requests[-1]
    marked = [i for i, m in enumerate(last.messages) if "cache_control" in m["content"][-1]]
    assert marked == [len(last.messages) - 3, len(last.messages) - 1]
    assert "cache_control" in last.body["system"][-1]
    assert json.dumps(last.body).count("cache_control") == 3


async def test_anthropic_cached_tokens_are_counted_and_priced(rig):
    rig.agent = "anthropic/claude-sonnet-4-5"
    usage = {
        "input_tokens": 10,
        "cache_read_input_tokens": 9000,
        "cache_creation_input_tokens": 400,
    }
    with serving(message(**usage)) as server:
        await rig.send(server)
    dollars = (10 * 3 + 9000 * 0.3 + 400 * 3.75 + 50 * 15) / 1e6
    (used,) = rig.heard.usages
    assert (used.input_tokens, used.output_tokens) == (9410, 50)
    assert used.dollars == pytest.approx(dollars)


async def test_anthropic_thinking_survives_reopening_in_its_order(rig):
    rig.agent = "anthropic/scripted:high"
    thinking = (
        {"type": "thinking", "thinking": ""},
        {"type": "thinking_delta", "thinking": "Hm."},
        {"type": "signature_delta", "signature": "signed"},
    )
    hidden = {"type": "redacted_thinking", "data": "opaque"}
    call = {"type": "tool_use", "id": "t1", "name": "list_files", "input": {}}
    first = message(thinking, [{"type": "text", "text": ""}], [hidden], [call], stop="tool_use")
    with serving(first, [], message()) as server:
        with pytest.raises(Trouble):
            await rig.send(server)
        await rig.send(server, retry=True)
    signed = {"type": "thinking", "thinking": "Hm.", "signature": "signed"}
    assert server.bodies[2]["messages"][1]["content"] == [signed, hidden, call]
    assert rig.heard.texts == []


async def test_anthropic_context_that_fills_in_mid_answer(rig):
    rig.agent = "anthropic/scripted"
    full = message(stop="model_context_window_exceeded")
    with serving(full) as server, pytest.raises(Trouble) as raised:
        await rig.send(server)
    assert raised.value.kind == "context_full"
    assert rig.heard.usages[0].output_tokens == 50
