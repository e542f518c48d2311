"""A cap that the user gave is enforced, or the run stops."""

import pytest

from ralph_server.core.base.errors import Refusal
from tests.support.model.steps import claim
from tests.support.scenario import CLAIM, WORK, cli, ending, write

PRICED = "openai/gpt-4o"


@pytest.mark.parametrize(
    ("spec", "named"),
    [
        ({"agent": "openai/unlisted"}, "openai/unlisted"),
        ({"agent": PRICED, "fallback": ["openai/unlisted"]}, "the fallback openai/unlisted"),
        ({"agent": PRICED, "flow": "rlar", "reviewer": "openai/new"}, "the reviewer openai/new"),
    ],
)
def test_a_dollar_cap_and_a_model_with_no_price_are_refused(calc, scripted, spec, named):
    model = scripted(claim())
    with pytest.raises(Refusal, match=f"cost of {named} is unknown.*--price.*--dollars 0"):
        calc.play(model, budget={"dollars": 2}, **spec)
    assert (model.requests, calc.run_ids()) == ([], [])


def test_with_a_price_of_the_users_the_cap_holds(calc, scripted):
    status = calc.play(scripted(claim()), budget={"dollars": 0.004}, prices=["scripted=1,2"])
    assert (ending(status), status.spend.dollars) == (("complete", None), 0.00012)
    assert status.budget.describe() == "10m output tokens, $0.0040"


@pytest.mark.parametrize("cap", [("--dollars", 2), ("--output-tokens", "10m")])
def test_a_cap_on_an_agent_that_reports_nothing_is_refused_and_can_be_lifted(
    calc, shell_agent, cap
):
    agent = shell_agent(CLAIM)

    refused = cli(calc.path, "run", "Fix add", *agent.flag, *cap)

    assert (refused.returncode, agent.calls) == (2, [])
    assert f"{cap[0]} 0" in refused.stderr
    assert cli(calc.path, "run", "Fix add", *agent.flag, cap[0], 0).returncode == 0


def test_a_token_cap_in_a_file_is_given_and_the_default_one_is_not(calc, shell_agent):
    agent = shell_agent(CLAIM)
    assert any("token cap cannot be enforced" in line for line in calc.play(agent).warnings)

    write(calc.path, {"ralph-server.toml": "[budget]\noutputTokens = 10000000"})
    with pytest.raises(Refusal, match="token cap cannot be enforced"):
        calc.play(agent)


def test_a_resume_is_refused_likewise(calc, shell_agent):
    agent = shell_agent(WORK)
    calc.play(agent, maxIterations=1)
    for budget in ({"dollars": 2}, {"outputTokens": "10m"}):
        with pytest.raises(Refusal, match="cap cannot be enforced"):
            calc.resume(maxTurns=2, budget=budget)
    assert agent.calls == [1]
