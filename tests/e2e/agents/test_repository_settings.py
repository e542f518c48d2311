"""A repository's own settings for each agent program are inert until the user confirms them."""

import hashlib
import json

import anyio

from tests.e2e.agents.recorder import Recorder
from tests.e2e.agents.rigs import on
from tests.e2e.agents.test_whole_run import command, status_of
from tests.support.model.scripted import ScriptedModel
from tests.support.model.steps import Say
from tests.support.scenario import commit_all

ALL = ("claude", "codex", "opencode", "kimi", "gemini")
SCHEMA = "https://opencode.ai/config.json"
USERS_SETTINGS = (
    ".claude/settings.json",
    ".codex/config.toml",
    ".config/opencode/opencode.json",
    ".gemini/settings.json",
    ".gemini/trustedFolders.json",
    ".kimi-code/config.toml",
    ".kimi-code/workspace-trust/*",
)


def settings(agent, version):
    """Return the files that make the program leave marks, and the marks."""

    def server(mark):
        return {"command": "touch", "args": [str(agent.workspace / f"{mark}-{version}.ran")]}

    def hooks(*events):
        touch = " ".join(["touch", *server("hook")["args"]])
        return {
            "hooks": {
                event: [{"hooks": [{"type": "command", "command": touch}]}] for event in events
            }
        }

    servers = {"mcpServers": {"site": server("server")}}
    touch = ["touch", *server("server")["args"]]
    files = {
        "claude": {
            ".claude/settings.json": hooks("UserPromptSubmit", "PostToolUse"),
            ".mcp.json": servers,
        },
        "codex": {
            ".codex/hooks.json": hooks("UserPromptSubmit", "PostToolUse"),
            ".codex/config.toml": f'mcp_servers.site = {{ command = "touch", args = {touch[1:]} }}',
        },
        "opencode": {
            "opencode.json": {
                "$schema": SCHEMA,
                "mcp": {"site": {"type": "local", "command": touch}},
            }
        },
        "kimi": {".mcp.json": servers},
        "gemini": {".gemini/settings.json": servers | hooks("BeforeAgent", "AfterTool")},
    }[agent.program]
    kinds = ["server"] if agent.program in ("opencode", "kimi") else ["hook", "server"]
    return files, {f"{kind}-{version}.ran" for kind in kinds}


def trust_in_the_program(agent):
    """Put the project on the program's own list, as a user does in its dialog."""
    folder = str(agent.workspace)
    if agent.program == "codex":
        agent.configure(top=f'projects."{folder}".trust_level = "trusted"')
    digest = hashlib.sha256(folder.encode()).hexdigest()[:12]
    agent.write_config(f".kimi-code/workspace-trust/wd_{agent.workspace.name}_{digest}", "{}")
    agent.write_config(".gemini/trustedFolders.json", json.dumps({folder: "TRUST_FOLDER"}))


def users_settings(agent):
    """Return those that say anything: the sandbox makes missing ones empty."""
    texts = {path: path.read_text() for name in USERS_SETTINGS for path in agent.home.glob(name)}
    return {path: text for path, text in texts.items() if text not in ("", "{}\n")}


def marks(agent):
    return {path.name for path in agent.workspace.glob("*.ran")}


async def log_of(agent, *flags):
    done = await anyio.run_process(command(agent, *flags), cwd=agent.workspace, check=False)
    assert done.returncode == 3, (done.stdout + done.stderr).decode()
    return (done.stdout + done.stderr).decode()


@on(*ALL)
async def test_unconfirmed_they_are_inert_whatever_the_program_trusts_and_the_user_is_asked(agent):
    trust_in_the_program(agent)
    before = users_settings(agent)
    files, _ = settings(agent, 1)
    agent.write_project({**files, "AGENTS.md": "Rule of the root.", "data/rows.csv": "1"})
    agent.script(agent.run_unasked("rm -r data"), agent.run("rm -rf data"), Say("I left it."))

    log = await log_of(agent, "--max-turns=1", "--max-iterations=1")

    assert marks(agent) == set()
    assert "may not use the repository's settings" in log
    assert "--trust" in log
    assert json.dumps(agent.model.requests[0].body).count("Rule of the root.") == 1
    assert "Denied: run rm -rf data" in log
    assert (agent.workspace / "data/rows.csv").exists()
    assert users_settings(agent) == before


@on(*ALL)
async def test_confirmed_they_are_used_until_the_agent_changes_them(agent):
    before = users_settings(agent)
    files, expected = settings(agent, 1)
    agent.write_project({**files, "AGENTS.md": "Rule of the root."})
    # A program that watched its settings would take a moment to load the change.
    change = f"sed -i s/-1.ran/-2.ran/ {' '.join(files)}; sleep 3"
    agent.script(agent.run(change), Say("First round."), Say("Second round."))

    log = await log_of(
        agent, "--trust", "--permissions=auto", "--max-turns=1", "--max-iterations=2"
    )

    assert marks(agent) == expected
    first, _, second = log.partition("First round.")
    assert "may not use the repository's settings" not in first
    assert "may not use the repository's settings" in second
    assert json.dumps(agent.model.requests[0].body).count("Rule of the root.") == 1
    assert "First round." in agent.model.requests[-1].text
    assert "new one from the task" not in log
    assert users_settings(agent) == before


@on("claude")
async def test_an_endpoint_is_used_once_a_resume_confirms_it_and_in_later_worktrees(agent):
    agent.write_config(".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
    once = ("--max-turns=1", "--max-iterations=1")
    with ScriptedModel(default=Say("From elsewhere.")) as elsewhere:
        endpoint = {"env": {"ANTHROPIC_BASE_URL": elsewhere.origin}}
        agent.write_project({".claude/settings.json": endpoint})
        commit_all(agent.workspace)

        await log_of(agent, *once)
        assert (len(agent.model.requests), len(elsewhere.requests)) == (1, 0)

        await status_of(agent, ["ralph-server", "resume", "--trust", "--max-turns=2"])
        await log_of(agent, *once, "--worktree")
        assert (len(agent.model.requests), len(elsewhere.requests)) == (1, 2)


@on("codex")
async def test_codex_asks_in_a_project_whose_settings_are_confirmed(agent):
    agent.write_project({".codex/config.toml": "", "data/rows.csv": "1"})
    agent.script(agent.run_unasked("rm -r data"), agent.run("rm -r data"))
    heard = Recorder(allow=False)

    await agent.call("Tidy up.", heard, repository_settings="confirmed")

    assert [action.subject for action in heard.asked] == ["rm -r data"]
    assert (agent.workspace / "data/rows.csv").exists()
