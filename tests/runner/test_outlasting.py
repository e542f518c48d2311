"""Usage limits, agents that fail, a lost network, and telling the user."""

import json
import time

import anyio
import httpx
import pytest

from ralph_server.core.agent import retries
from ralph_server.runner.agent import caller
from ralph_server.service import notifier
from tests.support.model.steps import Fail, Say, claim
from tests.support.scenario import CLAIM, FIX, QUICK, WORK, cli, ending

DONE = f"{FIX}; {CLAIM}"


def limit(seconds):
    return Fail(429, "usage limit", headers={"retry-after": str(seconds)})


def test_a_fallback_takes_over_at_a_long_usage_limit_in_the_same_round(calc, scripted, shell_agent):
    model, relief = scripted(Say("<notes>It is the sign.</notes>"), limit(3600)), shell_agent(DONE)
    status = calc.play(model, QUICK, fallback=[relief.spec])
    assert (status.verified, relief.calls, status.agent) == (True, [2], "command (sh)")
    assert status.spend.output_tokens == 10
    assert "It is the sign." in relief.prompt(2)


@pytest.mark.parametrize(
    ("steps", "end"),
    [((limit(0.1), claim()), ("complete", None)), ((Fail(401),), ("failed", "auth"))],
    ids=["a short limit", "a bad key"],
)
def test_what_no_fallback_takes_over_from(calc, scripted, shell_agent, steps, end):
    relief = shell_agent(DONE)
    assert ending(calc.play(scripted(*steps), "true", fallback=[relief.spec])) == end
    assert relief.calls == []


@pytest.mark.parametrize("script", ["exit 1", "true"], ids=["keeps failing", "stalls"])
def test_fallbacks_take_over_in_order(calc, shell_agent, script):
    second, third = shell_agent(script), shell_agent(DONE)
    others = [second.spec, third.spec]
    assert calc.play(shell_agent(script), QUICK, fallback=others, maxIterations=9).verified
    assert (second.calls, third.calls) == ([4, 5, 6], [7])


def test_a_limit_too_long_to_wait_for_says_when_to_resume(calc, scripted):
    status = calc.play(scripted(limit(3 * 86_400)), QUICK)
    assert status.reason == "agent_error"
    assert "Resume after 20" in status.detail


def test_with_every_agent_at_a_limit_the_first_to_be_free_goes_on(calc, scripted, monkeypatch):
    waits = []

    async def sleep_until(moment):
        waits.append(moment - time.time())

    monkeypatch.setattr(caller, "sleep_until", sleep_until)
    model = scripted(limit(3600), limit(7 * 86_400), claim())
    assert calc.play(model, "true", fallback=["openai/relief"]).state == "complete"
    assert [r.body["model"] for r in model.requests] == ["scripted", "relief", "scripted"]
    assert [wait <= 3600 for wait in waits] == [True]


def test_a_wait_ends_when_the_wall_clock_says_so(calc, scripted, monkeypatch):
    real, sleep, slept = time.time, anyio.sleep, []

    async def lid_closes(seconds):
        slept.append(3600 * (seconds == caller.CLOCK_SECONDS and bool(model.requests)))
        await sleep(min(seconds, 0.05))

    model = scripted(limit(3000), claim())
    monkeypatch.setattr(time, "time", lambda: real() + min(sum(slept), 3600))
    monkeypatch.setattr(anyio, "sleep", lid_closes)
    assert calc.play(model, "true").state == "complete"


@pytest.mark.parametrize("returns", [True, False])
def test_a_lost_network_is_waited_for_once_the_endpoint_has_answered(
    calc, scripted, monkeypatch, returns
):
    model, refused = scripted(Say("Working"), claim()), []
    send = httpx.AsyncHTTPTransport.handle_async_request

    async def unplugged(transport, request):
        if model.requests and not (returns and len(refused) > 5):
            refused.append(request)
            raise httpx.ConnectError("Network is unreachable")
        return await send(transport, request)

    monkeypatch.setattr(httpx.AsyncHTTPTransport, "handle_async_request", unplugged)
    monkeypatch.setattr(caller, "sleep_until", lambda moment: anyio.sleep(0))
    status = calc.play(model, "true")
    waited = sum(wait.wait_seconds for wait in calc.events("waiting"))
    assert (status.round, status.state) == (2, "complete" if returns else "failed")
    assert (waited >= retries.OFFLINE_SECONDS) == ("network is back" in status.detail) != returns


def test_notify_gets_the_status_and_its_failure_changes_nothing(calc, shell_agent, tmp_path):
    notify = f"cat > '{tmp_path}/told'; echo no signal; exit 7"
    done = cli(
        calc.path, "run", "Fix", *shell_agent(DONE).flag, "--verify", QUICK, "--notify", notify
    )
    assert (done.returncode, json.loads((tmp_path / "told").read_text())["verified"]) == (0, True)
    assert "exited with code 7. no signal" in done.stderr


def test_a_notify_command_that_hangs_is_ended(calc, shell_agent, monkeypatch, caplog):
    monkeypatch.setattr(notifier, "SECONDS", 0.2)
    assert calc.play(shell_agent(f"{WORK}; {CLAIM}"), "true", notify="sleep 600").verified
    assert "was ended after" in caplog.text
