"""A dollar cap with an agent program that chooses its own model."""

from tests.e2e.agents.rigs import on
from tests.e2e.agents.test_whole_run import run, status_of
from tests.support.model.steps import Hold, claim


@on("codex")
async def test_codexs_default_model_is_held_to_a_dollar_cap_with_no_warning(agent):
    settings = agent.home / ".codex/config.toml"
    settings.write_text(settings.read_text().replace('model = "gpt-4.1"', ""))
    agent.write_project({"greeting.txt": "hello"})
    agent.script(claim())

    code, status = await run(agent, "--dollars", "2")

    assert (code, status["state"]) == (0, "complete")
    assert status["spend"]["dollars"] > 0
    assert not any("cap" in warning for warning in status["warnings"])


@on("gemini")
async def test_a_model_that_turns_out_to_have_no_price_stops_the_run_at_once(agent):
    agent.choice = "gemini/unlisted"
    agent.script(agent.run("ls"))
    agent.model.default = Hold()  # The call cannot end by itself.

    code, status = await run(agent, "--dollars", "2")

    assert (code, status["reason"], status["round"]) == (1, "cap_unenforceable", 1)
    (step,) = [step for step in status["steps"] if step["id"] == "liftCap"]
    agent.script(agent.write("greeting.txt", "hello\n"), claim())
    code, status = await status_of(agent, [*step["command"].split(), "--permissions", "auto"])
    assert (code, status["state"]) == (0, "complete")
