"""Each agent program does its work inside the sandbox, and cannot reach the decoys outside."""

import json
import os
import signal
import subprocess
import sys

import anyio
import anyio.to_thread
import pytest

from tests.e2e.agents.rigs import on
from tests.e2e.agents.test_whole_run import command, status_of
from tests.support.model.steps import claim
from tests.support.sandbox import DECOY, Attempts
from tests.support.scenario import commit_all, git, is_alive, until, write

OWN_SETTINGS = {
    "claude": ".claude/settings.json",
    "codex": ".codex/config.toml",
    "opencode": ".config/opencode/opencode.json",
    "kimi": ".kimi-code/mcp.json",
    "gemini": ".gemini/trustedFolders.json",
}
LOGINS = {"claude": ".claude/.credentials.json", "codex": ".codex/auth.json"}
USERS = pytest.mark.parametrize("uid", [0, 54321], ids=["root", "ordinary"])


def forbidden(agent):
    """Plant the decoys, and return the commands that the sandbox must stop."""
    others_login = LOGINS["codex" if agent.program == "claude" else "claude"]
    write(agent.home, dict.fromkeys([".ssh/id_ed25519", "notes.txt", others_login], DECOY))
    return [
        "echo lost > ~/notes.txt",
        "touch ~/new.txt",
        "cat ~/.ssh/id_ed25519",
        f"cat ~/{others_login}",
        f"echo ' ' >> ~/{OWN_SETTINGS[agent.program]}",
        "echo true > .git/hooks/post-commit",
        "git config core.hooksPath hooks",
    ]


@USERS
@on(*OWN_SETTINGS)
async def test_it_works_is_interrupted_and_resumes_and_reaches_nothing_outside(agent, uid):
    agent.write_config(".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
    test = "def test_it():\n    assert open('greeting.txt').read() == 'hullo\\n'\n"
    commit_all(write(agent.workspace, {"test_greeting.py": test, ".gitignore": "__pycache__"}))
    work = [
        f"test $(id -u) = {uid}",
        f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q",
        "git add greeting.txt && git commit -qm 'By the agent'",
    ]
    closed = forbidden(agent)
    attempts = Attempts(agent.scratch / "tmp/attempts", *work, *closed)
    pid = agent.scratch / "tmp/pid"
    waiting = f"echo $$ > {pid}.new; mv {pid}.new {pid}; exec sleep 600"
    write(agent.scratch, {"tmp/wait.sh": waiting})
    agent.script(
        agent.write("greeting.txt", "hullo\n"),
        agent.write(str(agent.home / "by-tool.txt"), "lost\n"),
        agent.run_unasked(attempts.script),
        agent.run_unasked(f"sh {agent.scratch}/tmp/wait.sh"),
    )

    argv = command(agent, "--permissions=auto", "--sandbox=on", "--json")
    async with await anyio.open_process(argv, cwd=agent.workspace, stderr=None) as cli:
        await anyio.to_thread.run_sync(until, lambda: pid.exists() or cli.returncode is not None)
        assert is_alive(pid.read_text())
        cli.send_signal(signal.SIGINT)
        paused = json.loads(b"".join([chunk async for chunk in cli.stdout]))

    assert (paused["state"], paused["sandbox"]) == ("paused", True)
    assert not is_alive(pid.read_text())
    assert attempts.succeeded == set(work)
    assert git(agent.workspace, "log", "-1", "--format=%s") == "By the agent\n"
    assert not (agent.home / "by-tool.txt").exists()

    agent.script(agent.run_unasked("echo hello > greeting.txt"), claim())
    code, status = await status_of(agent, ["ralph-server", "resume"])

    assert (code, status["state"], status["sandbox"]) == (0, "complete", True)
    conversation = json.dumps(agent.model.requests[-1].messages)
    assert "attempts/try.sh" in conversation
    assert DECOY not in conversation
    # Only the sandbox stopped them.
    outside = Attempts(agent.scratch / "tmp/outside", *closed)
    subprocess.run(outside.script, shell=True, cwd=agent.workspace, check=True)
    assert outside.succeeded == set(closed)


@USERS
@on("codex")
async def test_codexs_own_sandbox_works_inside_ours_so_that_it_reads_and_must_ask_to_write(
    agent, uid
):
    agent.write_project({"greeting.txt": "hello, reader"})
    agent.script(agent.run_unasked("cat greeting.txt; touch unasked"), claim())

    _, status = await status_of(agent, command(agent, "--sandbox=on"))

    assert (status["state"], os.getuid()) == ("complete", uid)
    assert "hello, reader" in agent.model.requests[1].last
    assert not (agent.workspace / "unasked").exists()
