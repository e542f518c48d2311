"""The goal features of Claude Code, Codex and Kimi Code."""

import anyio.to_thread
import pytest

from ralph_server.core.agent.ports import Action, Call, Trouble
from tests.e2e.agents.recorder import Recorder
from tests.e2e.agents.rigs import on, trouble_of
from tests.support.model.steps import Fail, Hold, Say

each = on("claude", "codex", "kimi")
GOAL = Call("Make <hello.txt> say hi.", as_goal=True)


@each
async def test_a_goal_goes_on_until_it_is_met_and_every_model_call_counts(agent):
    agent.script(*agent.fall_short(), agent.write("hello.txt", "hi\n"), *agent.meet_goal())
    heard = Recorder()

    reply = await agent.call(GOAL, heard)

    assert (reply.text, reply.goal_met) == ("Finished.", True)
    assert (agent.workspace / "hello.txt").exists()
    assert GOAL.prompt in agent.model.requests[0].text
    assert heard.spend.output_tokens == 10 * agent.model_calls
    assert heard.spend.dollars == pytest.approx(agent.dollars_per_call * agent.model_calls)


@on("claude", "codex")
async def test_an_abandoned_goal_is_not_met_even_after_one_that_was(agent):
    agent.script(*agent.meet_goal(), *agent.abandon_goal())

    async with agent.session() as session:
        first = await session.send(GOAL, Recorder())
        second = await session.send(GOAL, Recorder())

    assert first.goal_met
    assert (second.text, second.goal_met) == ("I cannot.", False)


@on("claude")
@pytest.mark.parametrize("verdicts", [["no verdict"], []], ids=["unparsable", "never satisfied"])
async def test_a_goal_that_the_judge_did_not_approve_is_not_met(agent, verdicts):
    agent.verdicts += verdicts

    reply = await agent.call(GOAL, Recorder())

    assert agent.judged
    assert not reply.goal_met


@on("claude")
async def test_a_goal_that_the_users_settings_forbid_is_an_error(agent):
    agent.write_config(".claude/settings.json", '{"disableAllHooks": true}')

    with pytest.raises(Trouble, match="did not accept the goal"):
        await agent.call(GOAL, Recorder())


@on("claude", "codex")
@pytest.mark.parametrize(
    "objective", ["A step.\n" * 25_000 + "End.", "clear"], ids=["long", "word"]
)
async def test_any_objective_can_be_a_goal(agent, objective):
    agent.script(*agent.meet_goal())

    reply = await agent.call(Call(objective, as_goal=True), Recorder())

    arrived = objective in agent.model.requests[0].text
    assert arrived
    assert reply.goal_met


@each
async def test_an_endless_goal_shows_its_spend_and_stays_stopped_once_interrupted(agent):
    hold = Hold()
    agent.script(*[agent.run("true")] * 5, hold)
    heard = Recorder()

    async def it_has_spent():
        await anyio.to_thread.run_sync(hold.reached.wait, abandon_on_cancel=True)
        await heard.until(lambda: (heard.spend.dollars or 0) > 4.5 * agent.dollars_per_call)

    await agent.interrupt(GOAL, heard, it_has_spent)

    assert heard.spend.output_tokens == 50
    assert agent.processes() == []
    before = agent.model_calls
    agent.script(Say("Just this."))
    reply = await agent.call("A plain question.", heard, conversation=heard.id)
    assert (reply.text, reply.goal_met) == ("Just this.", False)
    assert agent.model_calls == before + 1


@each
async def test_a_goal_cut_short_by_a_rate_limit_is_taken_up_again(agent):
    agent.give_up_at_once()
    agent.script(agent.run("true"), Fail(429, type="rate_limit_error"))
    heard = Recorder()

    trouble = await trouble_of(agent.call(GOAL, heard))
    agent.script(*agent.meet_goal())
    again = Call(GOAL.prompt, as_goal=True, retry=True)
    reply = await agent.call(again, heard, conversation=heard.id)

    assert trouble.kind == "rate_limit"
    assert reply.goal_met


@on("kimi")
async def test_kimis_goal_asks_the_user_takes_a_long_task_and_may_be_abandoned(agent):
    objective = "A step.\n" * 25_000 + "End."
    agent.script(*agent.fall_short(), agent.run("touch ran.txt"), *agent.abandon_goal())
    heard = Recorder(allow=False)

    reply = await agent.call(
        Call(objective, as_goal=True), heard, choice=f"{agent.other_model[0]}:low"
    )

    first = agent.model.requests[0]
    arrived = objective in first.text
    assert arrived
    assert (first.body["model"], first.body["reasoning_effort"]) == ("other", "low")
    assert heard.asked == [Action("command", "touch ran.txt")]
    assert not (agent.workspace / "ran.txt").exists()
    assert (reply.text, reply.goal_met) == ("I cannot.", False)
    assert agent.processes() == []
