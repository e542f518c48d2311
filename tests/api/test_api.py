"""The inner runner as a Python library."""

import asyncio
import subprocess
import sys

import anyio
import pytest

import ralph_server
from ralph_server import (
    Agent,
    AgentConfig,
    AgentReply,
    CompletionCriteria,
    ModelConfig,
    RalphConfig,
    RalphRunner,
    RalphVerifyConfig,
    Refusal,
    Runners,
    Task,
)
from tests.support.model.steps import Say, claim, use
from tests.support.scenario import PYTEST, QUICK, ending

pytestmark = pytest.mark.anyio
MEND = use("write_file", path="calc.py", content="def add(a, b):\n    return a + b\n")


@pytest.fixture(autouse=True)
def in_the_project(calc, monkeypatch):
    monkeypatch.chdir(calc.path)


def builder(model):
    llm = ModelConfig(llm_model_name="m", llm_base_url=model.url, llm_api_key="sk-library-key")
    return Agent(name="builder", conf=AgentConfig(llm_config=llm))


class Team:
    def __init__(self, reply="Working."):
        self.reply = reply
        self.requests = []

    async def run(self, request):
        self.requests.append(request)
        (request.workspace / "notes.txt").write_text(str(request.round))
        if isinstance(self.reply, Exception):
            raise self.reply
        return self.reply if self.reply else await anyio.sleep_forever()


async def test_the_quick_start(scripted):
    model = scripted(claim("Too early."), MEND, claim())
    agent = builder(model)
    config = RalphConfig.create(model_config=agent.conf.llm_config)
    config.execution_mode = "reuse_context"
    config.verify = RalphVerifyConfig(
        enabled=True, commands=[PYTEST], run_on_each_iteration=False, run_before_completion=True
    )
    task = Task(input="Fix add", agent=agent, conf=config)
    result = await Runners.ralph_run(
        task=task, completion_criteria=CompletionCriteria(max_iterations=5)
    )
    assert (result.success, result.verified, result.reason, result.iterations) == (
        True,
        True,
        None,
        2,
    )
    assert result.goal_shown
    assert (result.answer, result.spend.output_tokens) == (claim().text, 30)
    assert model.requests[0].headers["authorization"] == "Bearer sk-library-key"


def test_reuse_context_mirrors_the_execution_mode():
    config = RalphConfig.create(reuse_context=False)
    assert config.execution_mode == "fresh_context"
    config.reuse_context = True
    assert config.execution_mode == "reuse_context"
    config.execution_mode = "fresh_context"
    assert config.reuse_context is False
    with pytest.raises(ValueError, match="execution_mode"):
        config.execution_mode = "fresh"


@pytest.mark.parametrize(("reuse", "new"), [(True, [True, False]), (False, [True, True])])
async def test_an_agent_of_your_own(reuse, new):
    team = Team()
    task = Task("Fix add", team, RalphConfig(reuse_context=reuse))
    result = await RalphRunner(
        task=task, completion_criteria=CompletionCriteria(max_iterations=2)
    ).run()
    assert (result.success, result.reason, result.spend.dollars) == (False, "max_iterations", None)
    assert [request.new_conversation for request in team.requests] == new


@pytest.mark.parametrize(
    ("criteria", "reply", "reason", "iterations"),
    [
        ({"max_tokens": 20}, AgentReply("x", output_tokens=10), "tokens", 2),
        ({"max_cost": 0.3}, AgentReply("x", dollars=0.1), "dollars", 3),
        ({"max_tokens": 10_000_000}, AgentReply("x", dollars=0.1), "cap_unenforceable", 1),
        ({"max_cost": 0.3}, "x", "cap_unenforceable", 1),
        ({"max_consecutive_failures": 2}, RuntimeError("boom"), "agent_error", 2),
        ({"timeout": 4}, None, "hours", 1),
        ({"custom_stop": lambda state: state.iteration == 4}, "x", None, 4),
    ],
)
async def test_each_criterion(criteria, reply, reason, iterations):
    result = await Runners.ralph_run(Task("Fix add", Team(reply)), CompletionCriteria(**criteria))
    assert (result.reason, result.iterations) == (reason, iterations)


async def test_the_cap_that_is_offered_to_be_lifted_is_the_one_that_cannot_be_enforced(calc):
    criteria = CompletionCriteria(max_tokens=20, max_cost=5)
    await Runners.ralph_run(Task("Fix add", Team(AgentReply("x", dollars=0.1))), criteria)
    status = await anyio.to_thread.run_sync(calc.status)
    (step,) = [step for step in status.steps if step.id == "liftCap"]
    assert step.params["budget"] == {"outputTokens": 0}


async def test_custom_stop_is_only_a_claim():
    async def always(state):
        return True

    config = RalphConfig(verify=RalphVerifyConfig(commands=[QUICK]))
    result = await Runners.ralph_run(
        Task("Fix", Team(), config), CompletionCriteria(custom_stop=always)
    )
    assert not result.success


async def test_an_exception_inside_a_run_ends_it_and_frees_the_workspace():
    criteria = CompletionCriteria(custom_stop=lambda state: 1 / 0)
    result = await Runners.ralph_run(Task("Fix", Team()), criteria)
    assert ending(result) == ("failed", "internal")
    assert (await Runners.ralph_run(Task("Fix", Team(AgentReply("ok", done=True))))).success


async def test_cancelling_the_caller_pauses_the_run(calc):
    team = Team(None)
    async with anyio.create_task_group() as group:
        group.start_soon(Runners.ralph_run, Task("Fix", team))
        while not team.requests:
            await anyio.sleep(0.01)
        group.cancel_scope.cancel()
    assert ending(await anyio.to_thread.run_sync(calc.status)) == ("paused", "user")


async def test_a_custom_agent_that_is_cancelled_cancels_the_caller(calc):
    class Cancelled:
        async def run(self, request):
            raise asyncio.CancelledError

    caller = asyncio.create_task(Runners.ralph_run(Task("Fix", Cancelled())))
    await asyncio.wait([caller])
    assert caller.cancelled()
    assert ending(await anyio.to_thread.run_sync(calc.status)) == ("paused", "user")


async def test_pursue_hands_the_objective_to_the_goal_feature(scripted):
    result = await builder(scripted(MEND, Say("Nearly."), use("goal_met"))).pursue("Fix add")
    assert (result.success, result.iterations, result.spend.output_tokens) == (True, 1, 30)


async def test_a_missing_agent_is_refused():
    with pytest.raises(Refusal, match="npm install"):
        await Runners.ralph_run(Task("Fix", "claude"))


def test_every_name_imports_and_importing_loads_nothing():
    assert all(getattr(ralph_server, name) for name in ralph_server.__all__)
    probe = "import sys, ralph_server.lsp.server; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", probe]).returncode == 0
