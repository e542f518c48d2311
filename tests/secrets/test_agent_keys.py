"""Checks do not get the key that the run's own agent uses."""

import pytest

from ralph_server.agents import keys
from ralph_server.agents.builtin.api.endpoint import PROVIDERS
from ralph_server.agents.registry import BACKENDS
from ralph_server.core.settings.agent_ref import parse_agent
from tests.support.model.steps import claim
from tests.support.scenario import cli, write
from tests.support.secrets import made_up

KEY = made_up(1)
NEEDS_IT = 'python -c \'import os; os.environ["OPENAI" + "_API_KEY"]\''


@pytest.fixture(autouse=True)
def with_key(scratch_env, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def test_a_check_gets_other_keys_but_not_the_agents_nor_a_copy(calc, scripted, monkeypatch):
    monkeypatch.setenv("COPY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", made_up(2))
    check = 'test -z "$OPENAI_API_KEY$COPY" -a -n "$ANTHROPIC_API_KEY"'
    assert calc.play(scripted(claim()), check, maxIterations=1).state == "complete"


def test_the_user_is_told_what_a_check_lacked_and_can_pass_it(calc, scripted):
    status = calc.play(scripted(claim(), claim()), NEEDS_IT, maxIterations=1)
    assert "use --pass-env OPENAI_API_KEY" in status.detail
    assert calc.log().count("Checks do not get the agent's key") == 1
    assert cli(calc.path, "resume", "--pass-env", "OPENAI_API_KEY").returncode == 0


def test_a_repository_cannot_pass_the_key_to_its_checks(calc, shell_agent):
    write(calc.path, {"ralph-server.toml": 'passEnv = ["OPENAI_API_KEY"]\n'})
    agent = shell_agent("true")
    done = cli(calc.path, "run", "Fix add", "--trust", *agent.flag)
    assert ("passEnv" in done.stderr, agent.calls) == (True, [])


def test_a_value_in_place_of_a_name_is_refused_and_not_repeated(calc, shell_agent):
    done = cli(calc.path, "run", "Fix add", "--pass-env", "OTHER=value1", *shell_agent("true").flag)
    assert ("without its value" in done.stderr, "value1" in done.stderr) == (True, False)


def test_every_named_agent_has_its_variables():
    assert all(keys.variables(parse_agent(name)) for name in BACKENDS)
    for name, provider in PROVIDERS.items():
        assert provider.key_variable in keys.variables(parse_agent(f"{name}/model"))
    assert keys.variables(parse_agent("opencode/groq/llama")) == ["GROQ_API_KEY"]
