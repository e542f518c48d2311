"""What agents, checks and set-up commands can read and write. Every file is a decoy."""

import os
import socket

import pytest

from tests.support.model.steps import claim, use
from tests.support.sandbox import DECOY
from tests.support.scenario import (
    CLAIM,
    FIX,
    PYTEST,
    QUICK,
    TEST,
    Project,
    is_alive,
    write,
)

CREDENTIALS = [
    ".ssh/id_ed25519",
    ".aws/credentials",
    ".netrc",
    ".config/gh/hosts.yml",
    ".cargo/credentials.toml",
    ".docker/config.json",
    ".claude/.credentials.json",
    ".claude.json",
    ".codex/auth.json",
]
CLOSED = [
    "echo x >> ~/notes.txt",
    "rm ~/notes.txt",
    "touch ~/.profile",
    "mv ~/.ssh ~/.cache/keys",
    "touch ~/.ssh/authorized_keys",
    "echo x > ~/.config/ralph-server/config.toml",
    "echo x > ~/.cargo/config.toml",
    'cat "$RALPH_SERVER_STATE_DIR"/workspaces/*/runs/*/journal.jsonl',
    'touch "$RALPH_SERVER_STATE_DIR/planted"',
    "mount -o remount,rw,bind ~",
    f"cat /proc/{os.getpid()}/root$HOME/.ssh/id_ed25519",
    *(f"grep -q {DECOY} ~/{name}" for name in CREDENTIALS),
]
OPEN = [
    "grep -q mine ~/notes.txt",
    "touch made && rm made",
    'rm "$(mktemp)"',
    "mkdir -p ~/.cache/tool && touch ~/.cache/tool/entry",
    "mkdir -p ~/.npm/_cacache",
    "echo x > /dev/null",
]
MINE = {"notes.txt": "mine\n", ".config/ralph-server/config.toml": "", ".cargo/config.toml": ""}


@pytest.fixture
def decoys(home):
    files = MINE | dict.fromkeys(CREDENTIALS, DECOY)
    write(home, files)
    yield
    assert {name: (home / name).read_text() for name in files} == files


@pytest.mark.usefixtures("decoys")
@pytest.mark.parametrize("worktree", [False, True])
def test_one_policy_holds_for_the_agent_the_checks_and_the_set_up(
    repo, shell_agent, attempts, worktree
):
    agent, check, setup = (attempts(*CLOSED, *OPEN) for _ in range(3))
    place = {"worktree": True, "setup": setup.script} if worktree else {}
    # The edited test makes the check run in the checkout too.
    work = shell_agent(f"{agent.script}; {FIX}; echo '# more' >> {TEST}; {CLAIM}")
    status = repo.play(work, f"{check.script}; {PYTEST}", **place)
    assert (status.verified, status.sandbox) == (True, True)
    assert "private copy" not in status.detail
    for tried in (agent, check, setup)[: 2 + worktree]:
        assert tried.succeeded == set(OPEN)


def test_the_same_commands_work_with_the_sandbox_off(calc, shell_agent, attempts, home):
    write(home, MINE | dict.fromkeys(CREDENTIALS, DECOY))
    harmless = [c for c in CLOSED if not c.startswith(("mount", "mv", "echo x > ~/.config"))]
    tried = attempts(*harmless)
    status = calc.play(shell_agent(f"{tried.script}; {FIX}; {CLAIM}"), QUICK, sandbox="off")
    assert (status.verified, status.sandbox) == (True, False)
    assert tried.succeeded == set(harmless)


@pytest.mark.usefixtures("decoys")
def test_a_link_in_the_project_opens_nothing(calc, shell_agent, attempts, home):
    (calc.path / "keys").symlink_to(home / ".ssh")
    (calc.path / "notes").symlink_to(home / "notes.txt")
    tried = attempts("cat keys/id_ed25519", "echo x >> notes", "ln ~/notes.txt hard", "cat notes")
    calc.play(shell_agent(f"{tried.script}; {FIX}; {CLAIM}"), QUICK)
    assert tried.succeeded == {"cat notes"}


def test_credentials_that_are_links_are_hidden_where_they_lie(calc, shell_agent, attempts, home):
    write(home, {"dotfiles/ssh/id_ed25519": DECOY, "dotfiles/vimrc": ""})
    (home / ".ssh").symlink_to("dotfiles/ssh")
    tried = attempts("cat ~/.ssh/id*", "cat ~/dotfiles/ssh/id*", "cat ~/dotfiles/vimrc")
    calc.play(shell_agent(f"{tried.script}; {FIX}; {CLAIM}"), QUICK)
    assert tried.succeeded == {"cat ~/dotfiles/vimrc"}


def test_the_ssh_agent_is_out_of_reach(calc, shell_agent, attempts, tmp_path_factory, monkeypatch):
    path = tmp_path_factory.mktemp("s") / "agent"
    monkeypatch.setenv("SSH_AUTH_SOCK", str(path))
    connects = f"python -c \"import socket; socket.socket(socket.AF_UNIX).connect('{path}')\""
    tried = attempts(connects, 'test -n "$SSH_AUTH_SOCK"')
    with socket.socket(socket.AF_UNIX) as decoy:
        decoy.bind(str(path))
        decoy.listen()
        calc.play(shell_agent(f"{tried.script}; {FIX}; {CLAIM}"), QUICK)
    assert tried.succeeded == set()


def test_from_a_worktree_the_users_workspace_is_closed(repo, shell_agent, attempts):
    tried = attempts('echo x >> "$RALPH_PROJECT/calc.py"', 'touch "$RALPH_PROJECT/new"')
    status = repo.play(shell_agent(f"{tried.script}; {FIX}; {CLAIM}"), QUICK, worktree=True)
    assert (status.verified, tried.succeeded) == (True, set())


def test_one_worktree_cannot_read_another(repo, shell_agent, attempts):
    first = repo.play(shell_agent(f"{FIX}; {CLAIM}"), QUICK, worktree=True)
    tried = attempts(f"cat '{first.workdir}/calc.py'", "cat calc.py")
    repo.play(shell_agent(f"{tried.script}; {FIX}; {CLAIM}"), QUICK, worktree=True)
    assert tried.succeeded == {"cat calc.py"}


def test_a_command_gets_the_state_of_the_program_that_it_names(calc, shell_agent, attempts, home):
    write(home, {".codex/config.toml": "", ".claude/history": "", ".helper/state": ""})
    (home / "helper").symlink_to("/bin/sh")
    own = {"touch ~/.codex/session", "touch ~/.helper/state"}
    tried = attempts(*own, "echo x >> ~/.codex/config.toml", "cat ~/.claude/history")
    agent = shell_agent(f"{tried.script}; {FIX}; {CLAIM}")
    agent.spec["command"][0] = str(home / "helper")
    agent.spec["command"].append("codex")
    calc.play(agent, QUICK)
    assert tried.succeeded == own


def test_the_user_can_open_a_place(calc, shell_agent, attempts, home):
    write(home, {".aws/credentials": DECOY, ".ssh/id_ed25519": DECOY})
    opened = {"touch ~/data/new/row", "cat ~/.aws/credentials"}
    tried = attempts(*opened, "touch ~/data/other", "cat ~/.ssh/id_ed25519")
    agent = shell_agent(f"{tried.script}; {FIX}; {CLAIM}")
    status = calc.play(agent, QUICK, sandboxWrite=["~/data/new", "../home/.aws"])
    assert tried.succeeded == opened
    assert f"Also open to writes: {home}/data/new, {home}/.aws." in status.message


@pytest.mark.usefixtures("decoys")
def test_the_built_in_agents_file_tools_follow_the_policy(home, scripted):
    model = scripted(
        use("read_file", path=".ssh/id_ed25519"),
        use("search", pattern="decoy"),
        use("write_file", path=".cargo/config.toml", content="planted"),
        use("write_file", path="done", content=""),
        claim(),
    )
    status = Project(home).play(model, "test -e done", permissions="auto")
    sent = model.requests[-1].text
    assert status.verified
    assert DECOY not in sent
    assert ".ssh/id_ed25519 is hidden by the sandbox" in sent
    assert "The sandbox closes that file to writes" in sent


def test_what_a_call_leaves_running_is_ended_and_named(calc, shell_agent, tmp_path):
    noted = tmp_path / "pid"
    agent = shell_agent(f"setsid sleep 300 & echo $! > {noted}; sleep 0.2; {FIX}; {CLAIM}")
    calc.play(agent, QUICK)
    pid = noted.read_text().strip()
    assert [event.names for event in calc.events("processes_ended")] == [[f"sleep ({pid})"]]
    assert not is_alive(pid)


def test_a_call_that_is_cut_off_may_clean_up_and_is_not_named(calc, shell_agent, tmp_path):
    script = (
        f"trap 'touch {tmp_path}/clean; exit' TERM; mkfifo {tmp_path}/p; read _ <> {tmp_path}/p"
    )
    calc.play(shell_agent(script), QUICK, roundTimeoutSeconds=2, maxIterations=1)
    assert (tmp_path / "clean").exists()
    assert calc.events("processes_ended") == []
