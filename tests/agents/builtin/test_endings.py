"""What a whole run makes of a provider's no, and of its price."""

import pytest

from ralph_server.agents.prices import Tokens, cost
from ralph_server.core.settings.pricing import parse_price, price_of
from tests.support.model.steps import Fail, Say, claim, use
from tests.support.scenario import CLAIM, ending

SPENT = Fail(429, "The project is at its cap.", code="project_spend_limit_exceeded")
ODD = Fail(400, "The history is odd.")
REFUSAL = Say("It is harmful.", stopped_by="refusal")


@pytest.mark.parametrize(
    ("step", "said", "advice"),
    [
        (SPENT, "at its cap", "Add credit"),
        (REFUSAL, "It is harmful", "Reword the task"),
        (Fail(404, "There is no such model."), "no such model", "Check the model's name"),
        (Fail(400, "prompt is too long"), "too long", "Shorten the task"),
    ],
)
def test_what_cannot_succeed_is_sent_once(calc, scripted, step, said, advice):
    model = scripted(default=step)
    status = calc.play(model, "true")
    reason = "auth" if step is SPENT else "agent_error"
    assert (*ending(status), len(model.requests)) == ("failed", reason, 1)
    assert said in status.detail
    assert advice in status.detail


def test_a_fallback_takes_over_at_a_spend_limit_at_once(calc, scripted, shell_agent):
    relief = shell_agent(CLAIM)
    status = calc.play(scripted(use("list_files"), SPENT), "true", fallback=[relief.spec])
    assert (status.state, relief.calls, calc.events("waiting")) == ("complete", [1], [])


@pytest.mark.parametrize(
    ("steps", "lengths"),
    [([ODD], [2, 4, 4]), ([ODD, ODD], [2, 4, 4, 2]), ([REFUSAL], [2, 4, 2])],
    ids=["rejected once", "rejected twice", "refused"],
)
def test_when_a_conversation_is_replaced(calc, scripted, steps, lengths):
    model = scripted(use("list_files"), *steps, claim())
    status = calc.play(model, "true")
    assert (status.state, status.round) == ("complete", 1)
    assert [len(request.messages) for request in model.requests] == lengths


def test_a_given_price_makes_the_dollar_cap_hold(calc, scripted):
    model = scripted(default=Say("Working.", input_tokens=1_000_000, output_tokens=100_000))
    status = calc.play(
        model, "true", prices=["other=9,9", "scripted=2,10"], budget={"dollars": 5.9}
    )
    assert (*ending(status), status.spend.dollars) == ("budget_limited", "dollars", 6)
    assert status.warnings == []


@pytest.mark.parametrize(
    ("text", "dollars"), [("a/b=4,$8", 33), ("a/b=4, 8, 0.5", 26), ("openai/a/b=4,8,1,2", 24)]
)
def test_a_price_with_and_without_the_caches(text, dollars):
    price = price_of(["a/b=1,1", text, "ollama/a/b=9,9"], "openai", "a/b")
    assert cost(price, Tokens(6_000_000, 1_000_000, 2_000_000, 1_000_000)) == dollars


@pytest.mark.parametrize("text", ["2,8", "m=2", "m=2,", "m=-1,2", "m=0,0", "m=1,2,3,4,5"])
def test_what_is_no_price(text):
    with pytest.raises(ValueError, match=r"should|not an amount"):
        parse_price(text)
