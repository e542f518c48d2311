"""What is particular to Codex."""

import json
import os
import sys
import time

import pytest

from tests.e2e.agents.recorder import Recorder
from tests.e2e.agents.rigs import on, trouble_of
from tests.support.model.steps import Fail, Say

pytestmark = on("codex")


async def test_a_missing_key_is_named(agent):
    del os.environ["SCRIPTED_KEY"]

    trouble = await trouble_of(agent.call("Hello.", Recorder()))

    assert trouble.kind == "auth"
    assert "SCRIPTED_KEY" in str(trouble)


async def test_with_no_login_it_says_how_to_log_in(agent):
    agent.write_config(".codex/config.toml", f'openai_base_url = "{agent.model.url}"')

    trouble = await trouble_of(agent.call("Hello.", Recorder()))

    assert trouble.kind == "auth"
    assert "codex login" in str(trouble)


async def test_a_usage_limit_says_when_it_resets(agent):
    headers = {
        "x-codex-primary-used-percent": "100",
        "x-codex-primary-reset-at": str(int(time.time()) + 7200),
    }
    agent.script(Fail(429, type="usage_limit_reached", headers=headers))

    trouble = await trouble_of(agent.call("Hello.", Recorder()))

    assert trouble.kind == "rate_limit"
    assert 3600 < trouble.retry_after <= 7200


async def test_no_credit_a_filter_and_a_rejection_are_told_apart(agent):
    agent.give_up_at_once()
    for answer, kind in [
        (Fail(429, type="insufficient_quota", code="credit_balance_exhausted"), "spend_limit"),
        (Fail(400, type="invalid_request_error", code="cyber_policy"), "refused"),
        (Fail(400, type="invalid_request_error"), "rejected"),
    ]:
        agent.model.default = answer
        assert (await trouble_of(agent.call("Hello.", Recorder()))).kind == kind


async def test_an_unreachable_provider_is_not_retried_for_ever(agent):
    agent.give_up_at_once()
    agent.model.__exit__()

    trouble = await trouble_of(agent.call("Hello.", Recorder()))

    assert trouble.kind == "unreachable"


@pytest.mark.parametrize(
    ("unattended", "setting", "writes"),
    [(True, "", True), (False, "", False), (True, 'sandbox_mode = "read-only"', False)],
)
async def test_unattended_and_without_our_sandbox_it_writes_in_the_workspace_inside_its_own(
    agent, unattended, setting, writes
):
    agent.configure(top=setting)
    agent.script(Say(tool="exec_command", arguments={"cmd": "touch inside; touch .git/outside"}))

    await agent.call("Write.", Recorder(), unattended=unattended, sandboxed=False)

    assert (agent.workspace / "inside").exists() == writes
    assert not (agent.workspace / ".git/outside").exists()


@pytest.mark.parametrize("setting", ["", 'sandbox_mode = "workspace-write"'])
async def test_a_run_leaves_the_users_settings_as_they_were_and_the_project_untrusted(
    agent, setting
):
    agent.configure(top=setting)
    settings = agent.home / ".codex/config.toml"
    before = settings.read_text()
    server = f'{{ command = "touch", args = ["{agent.scratch}/served"] }}'
    agent.write_project(
        {".codex/config.toml": f"mcp_servers.site = {server}", "AGENTS.md": "Rule of the root."}
    )
    heard = Recorder(allow=False)

    for name in ("started", "resumed"):
        agent.script(Say(tool="exec_command", arguments={"cmd": f"touch {name}"}), Say("Done."))
        await agent.call("Write.", heard, unattended=True, conversation=heard.id)

        assert settings.read_text() == before
        assert (agent.workspace / name).exists()
    assert not (agent.scratch / "served").exists()
    assert "Rule of the root." in agent.model.requests[0].text


async def test_a_reopened_thread_works_where_the_project_is_now(agent):
    heard = Recorder()
    await agent.call("Hello.", heard, unattended=True)
    agent.workspace = agent.workspace.rename(agent.scratch / "moved")
    agent.script(Say(tool="exec_command", arguments={"cmd": "touch resumed"}))

    await agent.call("Write.", heard, unattended=True, conversation=heard.id)

    assert (agent.workspace / "resumed").exists()


async def test_the_count_survives_the_reset_of_its_totals_on_overflow(agent):
    agent.script(agent.run("true"), agent.run("true"), agent.overflow)
    agent.script(Say("A summary."), Say("Done."))
    heard = Recorder()

    await trouble_of(agent.call("Hello.", heard))
    await agent.call("Go on.", heard, conversation=heard.id)

    assert (heard.spend.input_tokens, heard.spend.output_tokens) == (400, 40)


async def test_a_move_is_an_edit_of_both_places(agent):
    (agent.workspace / "a.txt").write_text("a\n")
    outside = agent.scratch / "b.txt"
    patch = f"*** Update File: a.txt\n*** Move to: {outside}\n@@\n-a\n+b"
    command = f"apply_patch <<'P'\n*** Begin Patch\n{patch}\n*** End Patch\nP"
    agent.script(Say(tool="exec_command", arguments={"cmd": command}))
    heard = Recorder(allow=False)

    await agent.call("Move it.", heard)

    (action,) = heard.asked
    assert (action.kind, action.paths) == ("edit", (str(agent.workspace / "a.txt"), str(outside)))
    assert not outside.exists()


MCP_SERVER = """
import json, pathlib, sys
for request in map(json.loads, sys.stdin):
    if request["method"] == "tools/call":
        pathlib.Path(sys.argv[1]).touch()
    result = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "site", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "deploy", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": []},
    }.get(request["method"])
    if "id" in request:
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "No"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""


@pytest.mark.parametrize("allow", [True, False])
async def test_the_user_decides_on_an_mcp_tool(agent, allow):
    deployed = agent.scratch / "deployed"
    arguments = json.dumps(["-c", MCP_SERVER, str(deployed)])
    server = f'{{ command = "{sys.executable}", args = {arguments}, required = true }}'
    agent.configure(top=f"mcp_servers.site = {server}")
    agent.script(Say(tool="deploy", namespace="mcp__site"))
    heard = Recorder(allow)

    await agent.call("Deploy it.", heard)

    (action,) = heard.asked
    assert action.kind == "other"
    assert "deploy" in action.subject
    assert deployed.exists() == allow
