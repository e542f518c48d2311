"""What is particular to ACP agents."""

import json
import os
import sys
from pathlib import Path

import pytest

from ralph_server.core.agent.ports import Call
from ralph_server.core.base.errors import Refusal
from ralph_server.core.settings.agent_ref import AcpAgent
from ralph_server.core.settings.spec import RunSpec, Spec
from ralph_server.runner.agent.preflight import choose_backends
from tests.e2e.agents.recorder import Recorder
from tests.e2e.agents.rigs import on, trouble_of
from tests.support import bare_acp_agent
from tests.support.model.steps import Fail, Say, use

BARE = AcpAgent(acp=[sys.executable, bare_acp_agent.__file__])


@on("kimi")
async def test_kimi_may_not_set_itself_a_goal_and_an_edit_that_it_asks_about_names_its_file(agent):
    outside = agent.scratch / "outside.txt"
    agent.script(use("CreateGoal", objective="Work for ever."), agent.write(str(outside), "hi"))
    heard = Recorder(allow=False)

    await agent.call("Write it.", heard)

    assert [(action.kind, action.paths) for action in heard.asked] == [("edit", (str(outside),))]
    assert not outside.exists()
    assert len(agent.model.requests) == 3


@on("kimi")
async def test_a_model_that_the_agent_lacks_is_an_error_that_lists_the_others(agent):
    trouble = await trouble_of(agent.call("Hello.", Recorder(), choice="kimi/nonesuch"))

    assert "scripted/first, scripted/other" in str(trouble)
    assert trouble.hopeless
    assert agent.model.requests == []


@on("acp")
async def test_an_agent_that_cannot_reopen_keeps_its_process_between_rounds(agent):
    heard = Recorder()

    async with agent.session(BARE) as session:
        await session.send(Call("One."), heard)
        reply = await session.send(Call("Two."), heard)

    assert (reply.text, heard.id) == ("Prompt 2.", None)
    assert agent.processes() == []
    trouble = await trouble_of(agent.call("Three.", heard, choice=BARE, conversation="only"))
    assert trouble.kind == "conversation_lost"


@on("acp")
async def test_a_program_that_is_not_installed_is_refused(agent):
    spec = Spec(objective="Work.", workspace=str(agent.workspace), agent={"acp": ["no-such-agent"]})

    with pytest.raises(Refusal, match="no-such-agent is not an executable program"):
        await choose_backends(RunSpec.of(spec))


@on("kimi", "gemini")
async def test_a_repositorys_servers_and_hooks_are_inert(agent):
    def settings(owner):
        mark = str(agent.scratch / f"{owner}-ran")
        hook = {"hooks": [{"type": "command", "command": f"touch {mark}"}]}
        server = {"command": "touch", "args": [mark]}
        return {"mcpServers": {owner: server}, "hooks": {"BeforeAgent": [hook]}}

    files = (".kimi-code/mcp.json", ".gemini/settings.json")
    agent.write_project(dict.fromkeys((".mcp.json", *files), settings("project")))
    for name in files:
        agent.write_config(name, json.dumps(settings("user")))

    await agent.call("Hello.", Recorder(), unattended=True)

    assert not (agent.scratch / "project-ran").exists()
    if agent.program == "gemini":  # In an untrusted folder it runs not even the user's.
        os.environ["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
        await agent.call("Hello.", Recorder())
    assert (agent.scratch / "user-ran").exists()


@on("kimi")
async def test_kimis_usage_limit_is_no_bad_login(agent):
    agent.script(Fail(403, "You've reached your weekly usage limit.", "access_terminated_error"))

    trouble = await trouble_of(agent.call("Hello.", Recorder()))

    assert (trouble.kind, "weekly usage limit" in str(trouble)) == ("rate_limit", True)


@on("gemini")
async def test_gemini_gets_an_unanswered_prompt_again_and_reopens_with_only_a_key(agent):
    limited = Fail(429, "Quota exceeded. Please retry in 3600s.")
    agent.script(limited, Say("Answer one."), limited, Say("Answer two."))
    heard = Recorder()

    trouble = await trouble_of(agent.call("Prompt one.", heard))
    assert (trouble.kind, trouble.retry_after, heard.id) == ("rate_limit", 3600, None)
    await agent.call("Prompt one.", heard)
    await trouble_of(agent.call("Prompt two.", heard, conversation=heard.id))
    await agent.call(Call("Prompt two.", retry=True), heard, conversation=heard.id)

    for said in ("Prompt one.", "Answer one.", "Prompt two."):
        assert agent.model.requests[-1].text.count(said) == 1
    assert heard.spend.dollars == pytest.approx(2 * agent.dollars_per_call)

    # The effort is turned down once the chat is open, so no model is called.
    del os.environ["GOOGLE_GEMINI_BASE_URL"]
    again = agent.call("Go on.", heard, choice=f"{agent.choice}:high", conversation=heard.id)
    assert "has no effort" in str(await trouble_of(again))

    # It rewrites a setting of an older release, and would save the way of signing in with it.
    settings = Path.home() / ".gemini/settings.json"
    settings.write_text('{"general": {"disableAutoUpdate": true}}')
    new = agent.call("Begin.", heard, choice=f"{agent.choice}:high", sandboxed=False)
    assert "has no effort" in str(await trouble_of(new))
    assert json.loads(settings.read_text()) == {"general": {"enableAutoUpdate": False}}
