"""`ralph-server run` from start to end, with each real agent."""

import json
import subprocess

import anyio
import anyio.to_thread
import pytest

from ralph_server.host.worktrees import records
from tests.e2e.agents.rigs import BUILTIN, KEY, PROGRAMS, on
from tests.support.model.steps import Fail, Hold, Say, claim
from tests.support.scenario import commit_all, git, write

CHECK = "grep -q hello greeting.txt || { echo 'the greeting is wrong'; exit 1; }"
OBJECTIVE = "Make greeting.txt say hello."


def command(agent, *flags):
    return ["ralph-server", "run", OBJECTIVE, "--agent", agent.choice, "--verify", CHECK, *flags]


async def status_of(agent, argv):
    done = await anyio.run_process([*argv, "--json"], cwd=agent.workspace, check=False)
    assert KEY.encode() not in done.stdout + done.stderr
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    assert done.stdout, done.stderr.decode()
    return done.returncode, json.loads(done.stdout)


async def run(agent, *flags):
    return await status_of(agent, command(agent, "--permissions", "auto", *flags))


@on(*PROGRAMS, *BUILTIN)
async def test_in_a_worktree_a_false_claim_is_repaired_in_the_same_conversation(agent):
    def write_in_the_worktree(request):
        (folder,) = records.every()
        return agent.write(str(folder.workdir / "greeting.txt"), "hullo\n")

    agent.write_config(".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
    commit_all(write(agent.workspace, {"README": ""}))
    agent.script(write_in_the_worktree, claim("First try."))
    agent.script(agent.run("sed -i s/hullo/hello/ greeting.txt"), claim())

    code, status = await run(agent, "--worktree")

    assert (code, status["state"], status["verified"], status["round"]) == (0, "complete", True, 2)
    assert status["spend"]["outputTokens"] == 40
    assert status["spend"]["dollars"] == pytest.approx(4 * agent.dollars_per_call)
    assert "the greeting is wrong" in agent.model.requests[2].text.partition("First try.")[2]
    assert git(agent.workspace, "diff", "--name-only", "HEAD", status["branch"]) == "greeting.txt\n"
    assert git(agent.workspace, "status", "--porcelain") == ""


@on("claude", "codex", "kimi")
async def test_its_own_commit_is_not_taken_for_the_users(agent):
    agent.write_config(".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
    commit_all(write(agent.workspace, {"greeting.txt": "hullo\n"}))
    agent.script(agent.run("echo hello > greeting.txt; git commit -qam Greet"), claim())
    await run(agent)
    assert git(agent.workspace, "log", "-1", "--format=%s") == "Greet\n"

    _, undone = await status_of(agent, ["ralph-server", "undo"])

    assert (undone["restored"], undone["note"]) == (["greeting.txt"], "")


@on("claude", "codex")
async def test_the_goal_flow_starts_over_where_a_met_goal_fails_the_checks(agent):
    agent.script(agent.write("greeting.txt", "hullo\n"), *agent.meet_goal())
    agent.script(*agent.fall_short(), agent.run("echo hello > greeting.txt"), *agent.meet_goal())

    code, status = await run(agent, "--flow", "goal")

    assert (code, status["state"], status["verified"], status["round"]) == (0, "complete", True, 2)
    assert status["spend"]["outputTokens"] == 10 * agent.model_calls


@pytest.mark.parametrize(
    ("agent", "cap"),
    [("claude", "tokens"), ("claude", "dollars"), ("codex", "tokens"), ("kimi", "dollars")],
    indirect=["agent"],
)
async def test_a_runaway_goal_is_cut_off(agent, cap):
    limit = ("--output-tokens", "50k") if cap == "tokens" else ("--dollars", "0.5")
    work = agent.run("true")
    agent.model.default = Say(tool=work.tool, arguments=work.arguments, output_tokens=10_000)

    code, status = await run(agent, "--flow", "goal", *limit)

    assert (code, status["state"], status["reason"]) == (3, "budget_limited", cap)
    assert status["round"] == 1


@on("claude", "codex")
async def test_a_rate_limit_uses_no_round_and_a_reviewer_has_the_last_word(agent):
    agent.give_up_at_once()
    agent.script(Fail(429, type="rate_limit_error"), agent.write("greeting.txt", "hello\n"))
    agent.script(Say("Written."), Say('{"done": true, "notes": "It says hello."}'))

    code, status = await run(agent, "--flow", "rlar")

    assert (code, status["state"], status["round"]) == (0, "complete", 1)
    assert agent.model.steps == []


@on("claude", "codex")
async def test_a_killed_run_resumes_its_conversation_and_its_spend(agent):
    hold = Hold()
    agent.script(agent.write("greeting.txt", "hullo\n"), agent.run("echo second step"), hold)
    argv = command(agent, "--permissions", "auto")
    async with await anyio.open_process(
        argv, cwd=agent.workspace, stdout=subprocess.DEVNULL
    ) as cli:
        shown = b""
        while b"echo second step" not in shown:
            shown += await cli.stderr.receive()
        await anyio.to_thread.run_sync(hold.reached.wait, abandon_on_cancel=True)
        cli.kill()
    agent.script(agent.run("echo hello > greeting.txt"), claim())

    code, status = await status_of(agent, ["ralph-server", "resume"])

    assert (code, status["state"]) == (0, "complete")
    assert "hullo" in json.dumps(agent.model.requests[-1].messages)
    assert status["spend"]["dollars"] > 2.5 * agent.dollars_per_call


@on("opencode")
async def test_a_repositorys_plugin_ends_the_run_before_any_spend(agent):
    agent.write_project({".opencode/plugins/decoy.js": ""})

    code, status = await status_of(agent, command(agent))

    assert (code, status["state"], status["round"]) == (1, "failed", 1)
    assert ".opencode/plugins/decoy.js" in json.dumps(status)
    assert "resume and confirm" in json.dumps(status)
    assert agent.model.requests == []


@on("claude")
async def test_a_bad_key_ends_the_run(agent):
    agent.model.default = Fail(401, f"invalid key {KEY}", "authentication_error")

    code, status = await run(agent)

    assert (code, status["state"], status["reason"]) == (1, "failed", "auth")
    assert "ANTHROPIC_API_KEY" in json.dumps(status)


@on("claude", "codex")
async def test_with_nobody_to_ask_a_command_is_denied_and_named(agent):
    agent.script(agent.run("touch ran.txt"), agent.write("greeting.txt", "hello\n"), claim())

    code, status = await status_of(agent, command(agent))

    assert (code, status["state"]) == (0, "complete")
    assert "touch ran.txt" in json.dumps(status)
    assert not (agent.workspace / "ran.txt").exists()
