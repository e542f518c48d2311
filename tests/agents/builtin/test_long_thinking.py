"""A model that thinks unseen, while its server sends only keep-alives."""

import itertools
import time

import pytest

from ralph_server.agents.builtin.api import anthropic, client
from ralph_server.core.agent.ports import Trouble
from tests.agents.builtin.raw_server import delta, event, serving

pytestmark = pytest.mark.anyio

PING = event({"type": "ping"})
BEGIN = event({"type": "message_start", "message": {"usage": {"input_tokens": 100}}})
TEXT = {"type": "text", "text": "Thought through."}
ANSWER = event({"type": "content_block_start", "index": 0, "content_block": TEXT})
END = {"delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 30_000}}


def keeping_alive(sign, times):
    for _ in range(times):
        time.sleep(0.05)
        yield sign


@pytest.fixture(autouse=True)
def short_stall(monkeypatch):
    monkeypatch.setattr(client, "STALL_SECONDS", 1)


async def test_pings_keep_an_answer_that_has_begun_and_it_is_charged_once(rig):
    rig.agent = "anthropic/claude-fable-5-1"
    end = event({"type": "message_delta", **END})
    with serving(itertools.chain([BEGIN], keeping_alive(PING, 25), [ANSWER, end])) as server:
        assert (await rig.send(server)).text == "Thought through."
    assert [usage.output_tokens for usage in rig.heard.usages] == [30_000]


async def test_a_gateways_comments_keep_an_answer_that_has_begun(rig):
    comments = keeping_alive(": working\n\n", 25)
    answer = itertools.chain([delta(role="assistant")], comments, [delta("stop", content="Hi.")])
    with serving(answer) as server:
        assert (await rig.send(server)).text == "Hi."


async def test_thinking_that_is_cut_short_is_charged(rig):
    rig.agent = "anthropic/claude-fable-5-1"
    answer = itertools.chain([BEGIN], keeping_alive(PING, 25))
    with serving(answer) as server, pytest.raises(Trouble, match="hung up"):
        await rig.send(server)
    assert rig.heard.estimates[-1].output_tokens >= anthropic.THINKING_TOKENS_PER_SECOND


async def test_pings_without_end_are_given_up(rig, monkeypatch):
    rig.agent = "anthropic/claude-fable-5-1"
    monkeypatch.setattr(client, "THINKING_SECONDS", 0.1)
    answer = itertools.chain([BEGIN], itertools.repeat(PING))
    with serving(answer) as server, pytest.raises(Trouble, match="nothing of an answer"):
        await rig.send(server)
