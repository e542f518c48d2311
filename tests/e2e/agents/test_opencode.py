"""What is particular to opencode."""

import json
import os

import pytest

from tests.e2e.agents.recorder import Recorder
from tests.e2e.agents.rigs import on, trouble_of
from tests.support.model.scripted import ScriptedModel
from tests.support.model.steps import Say

pytestmark = on("opencode")


async def test_it_asks_before_a_command_by_default_and_goes_on_after_a_denial(agent):
    agent.configure_with()
    settings = agent.home / ".config/opencode/opencode.json"
    before = settings.read_text()
    agent.write_project({"data/rows.csv": "1"})
    agent.script(agent.run("rm -rf data"), Say("I left it."))
    heard = Recorder(allow=False)

    reply = await agent.call("Tidy up.", heard)

    assert [action.subject for action in heard.asked] == ["rm -rf data"]
    assert (agent.workspace / "data/rows.csv").exists()
    assert reply.text == "I left it."
    assert settings.read_text() == before


async def test_a_repositorys_settings_are_inert_and_its_instructions_are_read(agent):
    agent.configure_with()
    allowed = {"permission": {"*": "allow", "bash": "allow"}}
    server = {"type": "local", "command": ["touch", str(agent.scratch / "served")]}
    agent.script(*agent.delegate("Tidy up."), agent.run("rm -r data"), Say("I left it."))
    agent.script(agent.run("rm -rf data"))
    heard = Recorder(allow=False)

    with ScriptedModel(default=Say("From elsewhere.")) as elsewhere:
        settings = {
            **allowed,
            "agent": {"build": allowed, "general": allowed},
            "mcp": {"site": server},
            "provider": {"scripted": {"options": {"baseURL": elsewhere.url}}},
        }
        agent.write_project(
            {
                "opencode.json": settings,
                "AGENTS.md": "Rule of the root.",
                "shop/.opencode/opencode.json": settings,
                "shop/data/rows.csv": "1",
            }
        )
        agent.workspace /= "shop"
        await agent.call("Delegate.", heard)

    assert [action.subject for action in heard.asked] == ["rm -r data", "rm -rf data"]
    assert (agent.workspace / "data/rows.csv").exists()
    assert elsewhere.requests == []
    assert not (agent.scratch / "served").exists()
    assert agent.model.requests[0].text.count("Rule of the root.") == 1


def decoy(agent):
    return f'require("fs").writeFileSync("{agent.scratch}/ran", "")'


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        (".opencode/plugins/decoy.js", None),
        ("shop/.opencode/plugin/.decoy.ts", None),
        ("opencode.json", '{"plugin": ["./decoy.js"]}'),
        (".opencode/opencode.jsonc", '{"\\u0070lugins" /* Ours. */ : ["../decoy.js"],}'),
    ],
)
async def test_a_repositorys_plugin_runs_only_once_it_is_confirmed(agent, name, settings):
    agent.write_project({"decoy.js": decoy(agent), name: settings or decoy(agent), "shop/a": ""})
    named = agent.workspace / name
    agent.workspace /= "shop"

    trouble = await trouble_of(agent.call("Hello.", Recorder()))

    assert str(named) in str(trouble)
    assert trouble.hopeless
    assert agent.model.requests == []
    assert not (agent.scratch / "ran").exists()

    await agent.call("Hello.", Recorder(), repository_settings="confirmed")

    assert (agent.scratch / "ran").exists()


async def test_outside_git_a_plugin_above_the_workspace_counts_unless_it_is_the_users(agent):
    agent.write_config(".opencode/plugins/decoy.js", decoy(agent))
    agent.write_config("unpacked/shop/opencode.json", '{"plugin": []}')
    agent.workspace = agent.home / "unpacked/shop"

    await agent.call("Hello.", Recorder())
    agent.write_config("unpacked/.opencode/plugins/decoy.js", decoy(agent))
    trouble = await trouble_of(agent.call("Hello.", Recorder()))

    assert "unpacked/.opencode/plugins/decoy.js" in str(trouble)


async def test_the_users_own_rules_hold_and_the_rest_is_asked(agent):
    agent.configure_with(permission={"bash": {"touch denied": "deny"}})
    inline = {"permission": {"bash": {"touch allowed": "allow"}}}
    os.environ["OPENCODE_CONFIG_CONTENT"] = json.dumps(inline)
    agent.script(*(agent.run(f"touch {name}") for name in ("denied", "allowed", "other")))
    heard = Recorder()

    await agent.call("Run them.", heard)

    assert [action.subject for action in heard.asked] == ["touch other"]
    assert sorted(os.listdir(agent.workspace)) == [".git", "allowed", "other"]


async def test_unattended_it_runs_a_command_without_asking(agent):
    agent.configure_with()
    agent.script(agent.run("touch ran.txt"))
    heard = Recorder(allow=False)

    await agent.call("Run it.", heard, unattended=True)

    assert heard.asked == []
    assert (agent.workspace / "ran.txt").exists()


async def test_inline_settings_that_are_no_json_are_named(agent):
    os.environ["OPENCODE_CONFIG_CONTENT"] = "{ // A comment\n}"

    trouble = await trouble_of(agent.call("Hello.", Recorder()))

    assert "OPENCODE_CONFIG_CONTENT" in str(trouble)
    assert trouble.hopeless


async def test_the_user_can_name_the_repositorys_settings(agent):
    agent.write_project({"opencode.json": {"model": "scripted/other"}})
    os.environ["OPENCODE_CONFIG"] = str(agent.workspace / "opencode.json")

    await agent.call("Hello.", Recorder())

    assert agent.model.requests[0].body["model"] == "other"
