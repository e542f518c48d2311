"""Provider trouble, and streams that break, stall or never end."""

import itertools
import json
import threading
from datetime import UTC, datetime

import anyio
import pytest

from ralph_server.agents.builtin.api import client
from ralph_server.agents.builtin.api.faults import retry_after
from ralph_server.core.agent.ports import Trouble
from ralph_server.core.run.spend import Budget, Spend, runaway
from tests.agents.builtin.raw_server import delta, event, serving
from tests.agents.builtin.rig import KEY
from tests.support.model.scripted import ScriptedModel
from tests.support.model.steps import Fail, Hold, Say, use

pytestmark = pytest.mark.anyio

RELAYED = json.dumps({"error": {"message": "prompt is too long"}})


async def trouble(rig, server):
    with server as running, pytest.raises(Trouble) as raised:
        await rig.send(running)
    return raised.value


@pytest.mark.parametrize(
    ("failure", "kind"),
    [
        (Fail(401, f"Bad key {KEY[:12]}***"), "auth"),
        (Fail(403, f"Not for {KEY}"), "auth"),
        (Fail(429, code="insufficient_quota"), "spend_limit"),
        (Fail(400, "Your credit balance is too low."), "spend_limit"),
        (Fail(429, code="project_spend_limit_exceeded"), "spend_limit"),
        (
            Fail(429, more={"details": {"error_code": "enforced_spend_limit_reached"}}),
            "spend_limit",
        ),
        (Fail(400, "You have reached your specified API usage limits."), "spend_limit"),
        (Fail(403, "You've reached your usage limit for this billing cycle."), "spend_limit"),
        (Fail(400, f"Incorrect API key provided: {KEY[:12]}***"), "auth"),
        (Fail(400, code="content_filter"), "refused"),
        (Fail(403, "This model requires moderation. Your input was flagged."), "refused"),
        (Fail(429, "Request too large for gpt-5 on tokens per min (TPM)"), "context_full"),
        (Fail(400, "The input token count (9) exceeds the maximum number"), "context_full"),
        (Fail(400, "This model's maximum prompt length is 8"), "context_full"),
        (Fail(400, "The tokens to keep are greater than the context length"), "context_full"),
        (Fail(400, "The prompt is longer than the maximum model length of 8"), "context_full"),
        (Fail(400, "prompt too long; exceeded max context length by 9 tokens"), "context_full"),
        (Fail(400, "invalid params, context window exceeds limit"), "context_full"),
        (Fail(400, "Range of input length should be [1, 8]"), "context_full"),
        (Fail(400, more={"metadata": {"raw": RELAYED}}), "context_full"),
        (Fail(500, "model requires more system memory (9 GiB)"), "rejected"),
        (Fail(500, "error parsing tool call: raw='prompt is too long'"), "dropped"),
        (Fail(429, "Try less than the maximum context length"), "rate_limit"),
        (Fail(503), "rate_limit"),
        (Fail(529, type="overloaded_error"), "rate_limit"),
        (Fail(408), "dropped"),
        (Fail(400, code="context_length_exceeded"), "context_full"),
        (Fail(400, type="exceed_context_size_error"), "context_full"),
        (Fail(400, "prompt is too long: 9 tokens > 8 maximum"), "context_full"),
        (Fail(413), "context_full"),
        (Fail(400, f"Odd request from {KEY}"), "rejected"),
        (Fail(404, "no such model"), "rejected"),
    ],
)
async def test_http_errors(rig, failure, kind):
    model = ScriptedModel(failure)
    raised = await trouble(rig, model)
    assert raised.kind == kind
    assert KEY[:12] not in str(raised)
    assert len(model.requests) == 1
    assert rig.heard.usages == rig.heard.estimates == []


@pytest.mark.parametrize(
    "failure", [Fail(400, "No."), Fail(400, "prompt is too long")], ids=["rejected", "too long"]
)
async def test_only_a_first_request_is_beyond_a_new_conversations_help(every, failure):
    first = await trouble(every, ScriptedModel(failure))
    every.heard.id = None
    later = await trouble(every, ScriptedModel(use("list_files"), failure))
    assert (first.hopeless, later.hopeless) == (True, False)
    assert failure.message in str(first)


@pytest.mark.parametrize("every", ["chat", "responses", "anthropic"], indirect=True)
@pytest.mark.parametrize("by", ["refusal", "content_filter"])
async def test_a_refused_answer_is_charged_and_runs_nothing(every, by):
    step = Say("It is harmful.", "list_files", stopped_by=by)
    raised = await trouble(every, ScriptedModel(step))
    filtered = by == "content_filter" and "anthropic" not in every.agent
    assert ("content filter" if filtered else "refused: It is harmful.") in str(raised)
    assert (raised.kind, every.heard.tools, len(every.heard.usages)) == ("refused", [], 1)


@pytest.mark.parametrize("agent", ["anthropic/claude-fable-5:none", "openai/gpt-6-astra:none"])
async def test_a_model_that_must_think_says_to_change_the_effort(rig, agent):
    rig.agent = agent
    raised = await trouble(rig, ScriptedModel())
    assert raised.hopeless
    assert "leave the effort out" in str(raised)


async def test_a_rate_limit_carries_its_wait(either):
    raised = await trouble(either, ScriptedModel(Fail(429, headers={"Retry-After": "7"})))
    assert raised.retry_after == 7


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after": "2", "retry-after-ms": "1250"}, 1.25),
        ({"retry-after": "Tue, 01 Jan 2030 00:01:30 GMT"}, 90),
        ({"retry-after": "Mon, 01 Jan 2029 00:00:00 GMT"}, 0),
        ({"retry-after": "-3"}, 0),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "soon"}, None),
        ({}, None),
    ],
)
def test_retry_after_forms(headers, seconds):
    assert retry_after(headers, datetime(2030, 1, 1, tzinfo=UTC)) == seconds


async def test_what_the_model_says_is_never_trouble(either):
    text = json.dumps({"error": {"type": "rate_limit_error", "message": "prompt is too long"}})
    with ScriptedModel(Say(text)) as model:
        assert (await either.send(model)).text == text


@pytest.mark.parametrize(
    ("piece", "kind"),
    [
        (event({"type": "error", "error": {"type": "overloaded_error"}}), "rate_limit"),
        (event({"error": {"code": 429, "message": "slow down"}}), "rate_limit"),
        (
            event({"error": {"code": 500, "message": "Context size has been exceeded."}}),
            "context_full",
        ),
        (
            event({"type": "response.failed", "response": {"error": {"code": "bio_policy"}}}),
            "refused",
        ),
        (event({"error": "the model crashed"}), "error"),
        ("event: error\ndata: not JSON\n\n", "error"),
        ('data: {"choices": [{"del\n\n', "dropped"),
        (event({"type": "content_block_start", "choices": [3]}), "dropped"),
        ("", "dropped"),
    ],
)
async def test_trouble_inside_a_stream(either, piece, kind):
    assert (await trouble(either, serving([piece]))).kind == kind


@pytest.mark.parametrize(
    ("status", "kind"), [(200, "error"), (502, "rate_limit"), (301, "rejected")]
)
async def test_a_web_page_in_place_of_an_answer(rig, status, kind):
    page = serving(["<html>" + "x" * 9_000], kind="text/html", status=status)
    raised = await trouble(rig, page)
    assert raised.kind == kind
    assert len(str(raised)) < 600


async def test_a_dropped_stream_runs_nothing_and_is_charged(either, workspace):
    step = Say("", "run", {"command": "touch ran"}, drop_after=4)
    assert (await trouble(either, ScriptedModel(step))).kind == "dropped"
    assert not (workspace / "ran").exists()
    assert either.heard.estimates[-1].output_tokens > 0


async def test_a_silent_server_is_a_stall(rig, monkeypatch):
    monkeypatch.setattr(client, "STALL_SECONDS", 0.1)
    raised = await trouble(rig, ScriptedModel(Hold()))
    assert raised.kind == "dropped"
    assert "sent nothing" in str(raised)


async def test_keep_alives_alone_are_a_stall(either, monkeypatch):
    monkeypatch.setattr(client, "STALL_SECONDS", 0.1)
    pings = itertools.repeat(": alive\n\n" + event({"type": "ping"}))
    assert "sent nothing" in str(await trouble(either, serving(pings)))


async def test_the_end_of_an_answer_does_not_wait_for_the_server_to_hang_up(rig):
    answered = threading.Event()

    def lingering():
        yield delta("stop", content="Hi.") + "data: [DONE]\n\n"
        answered.wait()

    with serving(lingering()) as server:
        assert (await rig.send(server)).text == "Hi."
        answered.set()


@pytest.mark.parametrize("field", ["content", "reasoning_content"])
async def test_an_endless_stream_can_be_cut_off_just_past_the_grace(rig, field):
    budget = Budget(output_tokens=1_000)

    def enforce(usage):
        rig.heard.estimates.append(usage)
        if runaway(budget, Spend().plus(usage)):
            scope.cancel()

    rig.heard.estimate = enforce
    with (
        serving(itertools.repeat(delta(**{field: "more"}))) as server,
        anyio.CancelScope() as scope,
    ):
        await rig.send(server)
    assert 1_100 < rig.heard.estimates[-1].output_tokens < 1_200


@pytest.mark.parametrize("piece", [delta(content="x" * 9_000), "x" * 9_000], ids=["text", "line"])
async def test_an_endless_stream_ends_even_with_no_budget(rig, piece):
    raised = await trouble(rig, serving(itertools.repeat(piece)))
    assert "without ending" in str(raised)
