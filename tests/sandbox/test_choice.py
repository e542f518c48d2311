"""When there is a sandbox, and what the user is told about it."""

import json
import os

import pytest

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.policy import Policy
from ralph_server.host.sandbox.denials import closed_path
from tests.support.sandbox import DECOY
from tests.support.scenario import CLAIM, FIX, PYTEST, QUICK, TEST, WORK, cli, ending, git, write

REFUSES = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n"


@pytest.fixture(params=["missing", "refused"])
def cure(request, monkeypatch, tmp_path):
    """Takes the sandbox away, and returns words of the advice that must follow."""
    folder, path = tmp_path / "bin", os.environ["PATH"]
    if request.param == "refused":
        (write(folder, {"bwrap": REFUSES}) / "bwrap").chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}:{path}")
        return "allow user namespaces for bubblewrap, which failed (bwrap: setting up uid map"
    folder.mkdir()
    *own, system = path.split(os.pathsep)
    for name in set(os.listdir(system)) - {"bwrap"}:
        (folder / name).symlink_to(f"{system}/{name}")
    monkeypatch.setenv("PATH", os.pathsep.join([*own, str(folder)]))
    return "install the system package bubblewrap"


def test_it_is_on_without_being_asked_for(calc, shell_agent):
    done = cli(calc.path, "run", "Fix", "--verify", QUICK, *shell_agent(f"{FIX}; {CLAIM}").flag)
    assert "Sandbox: on.\n" in done.stdout + done.stderr
    assert json.loads(cli(calc.path, "status", "--json").stdout)["sandbox"] is True


def test_without_one_a_run_works_and_says_how_to_get_it(calc, shell_agent, cure):
    status = calc.play(shell_agent(f"{FIX}; {CLAIM}"), QUICK)
    (line,) = [line for line in status.message.splitlines() if line.startswith("Sandbox: off")]
    assert (status.verified, status.sandbox) == (True, False)
    assert "can read and write all that you can" in line
    assert cure in line
    assert cure in cli(calc.path, "doctor").stdout


def test_on_refuses_to_start_without_one_and_leaves_nothing(repo, shell_agent, cure):
    with pytest.raises(Refusal) as refused:
        repo.play(shell_agent(FIX), QUICK, sandbox="on", worktree=True)
    assert refused.value.code == Code.NO_SANDBOX
    assert cure in str(refused.value)
    assert (repo.run_ids(), git(repo.path, "branch", "--list", "ralph/*")) == ([], "")


def test_a_resume_decides_anew(calc, shell_agent):
    agent = shell_agent(WORK)
    assert not calc.play(agent, QUICK, sandbox="off", maxIterations=1).sandbox
    status = calc.resume(sandbox="auto", maxTurns=2)
    assert (status.sandbox, status.message.splitlines()[-1]) == (True, "Sandbox: on.")


@pytest.mark.parametrize("setting", ['sandbox = "off"', 'sandboxWrite = ["~"]'])
def test_a_repository_cannot_loosen_it(calc, shell_agent, setting):
    write(calc.path, {"ralph-server.toml": setting})
    with pytest.raises(Refusal, match=setting.split()[0]):
        calc.play(shell_agent(FIX), QUICK)


def test_a_place_that_cannot_be_made_is_refused(calc, shell_agent):
    with pytest.raises(Refusal, match=r"sandboxWrite: .*calc\.py/x does not exist"):
        calc.play(shell_agent(FIX), QUICK, sandboxWrite=["calc.py/x"])


@pytest.mark.parametrize(
    ("line", "place"),
    [
        ("(HOME / 'my data/out').write_text('x')", "my data/out"),
        ("(HOME / 'new').mkdir(exist_ok=True)", "new"),
        ("(HOME / '.aws/credentials').read_text()", ".aws"),
    ],
)
def test_a_check_that_needs_a_closed_path_ends_the_run_before_any_spend(
    calc, shell_agent, home, line, place
):
    write(home, {"my data/old": "", ".aws/credentials": DECOY})
    test = f"from pathlib import Path\nHOME = Path.home()\ndef test_home():\n    {line}\n"
    write(calc.path, {"tests/test_home.py": test})
    agent = shell_agent(f"{FIX}; {CLAIM}")
    status = calc.play(agent, PYTEST)
    assert (ending(status), agent.calls) == (("failed", "check_error"), [])
    assert f"needs {home / place}" in status.detail
    step = status.steps[0]
    assert (step.id, "--sandbox-write" in step.command) == ("openPlace", True)
    assert calc.resume(**step.params).verified


def test_a_closed_folder_that_only_the_command_names_is_found(calc, shell_agent, home):
    (home / "build").mkdir()
    status = calc.play(shell_agent(FIX), "cd $HOME/build && touch calc.o")
    assert f"needs {home}/build, which the sandbox closes" in status.detail


def test_a_warning_about_a_closed_path_does_not_stop_work_on_a_red_test(calc, shell_agent):
    agent = shell_agent(f"{FIX}; {CLAIM}")
    assert calc.play(agent, f"touch ~/.history; {PYTEST} {TEST}").verified


def test_a_resume_goes_on_if_the_closed_path_was_not_the_cause(calc, shell_agent):
    status = calc.play(shell_agent(f"{FIX}; {CLAIM}"), f"touch ~/.history; {QUICK}")
    assert "If that is not why it fails, just resume." in status.detail
    assert calc.resume().verified


def test_verify_takes_the_flag_that_it_advises(repo, home):
    (home / "out").mkdir()
    write(repo.path, {"calc.py": "def add(a, b):\n    return a + b\n"})
    words = ("verify", "--base", "HEAD", "--no-prove", "--verify", "touch ~/out/log")
    refused = cli(repo.path, *words)
    assert f"--sandbox-write {home}/out" in refused.stdout + refused.stderr
    assert cli(repo.path, *words, "--sandbox-write", f"{home}/out").returncode == 0


def test_verifying_again_keeps_the_open_places(repo, home):
    words = ("--base", "HEAD", "--verify", QUICK, "--sandbox-write", f"{home}/out", "--json")
    cli(repo.path, "verify", *words)
    (again,) = [step for step in repo.status(runId=repo.run_ids()[0]).steps if step.id == "verify"]
    assert again.params["sandboxWrite"] == [f"{home}/out"]


def test_plan_can_do_without_a_sandbox(calc, shell_agent, home):
    agent = shell_agent(f"touch ~/made; echo '- [ ] Fix add' > PLAN.md; {CLAIM}")
    cli(calc.path, "plan", "Fix", "--verify", QUICK, "--sandbox", "off", *agent.flag)
    assert (home / "made").exists()


def test_a_set_up_that_needs_a_closed_path_names_it(repo, shell_agent, home):
    status = repo.play(shell_agent(FIX), QUICK, worktree=True, setup="mkdir ~/tools")
    assert ending(status) == ("failed", "check_error")
    assert f"--sandbox-write {home}/tools" in status.detail


@pytest.mark.parametrize(
    ("output", "place"),
    [
        ("/bin/sh: 1: cannot create @/data/a.log: Read-only file system", "data/a.log"),
        ("touch: cannot touch '../data/new': Read-only file system", "data/new"),
        ("Error: EROFS: read-only file system, open '@/data/old'", "data/old"),
        ("open @/data/old: read-only file system", "data/old"),
        (
            "failed to make `@/data/new`\n\nCaused by:\n  Read-only file system (os error 30)",
            "data/new",
        ),
        ("Cannot connect to the daemon at unix://@/hidden/socket. Is it running?", "hidden"),
        ("No such file or directory: '@/hidden/absent'", None),
        ("assert 'Read-only file system' in explain('@/work/a')", None),
        ("@/data/old: assert 1 == 2", None),
        ("KEYS=@/hidden", None),
        ("WARNING: Error loading config file: open @/hidden/socket: permission denied", None),
        ("npm warn cannot write @/data/old: read-only file system", None),
        ('File "@/data/old", line 3, in save\nOSError: [Errno 30] Read-only file system', None),
        ("Error: EBUSY: resource busy or locked\n    at @/data/old:3:1\nresource busy", None),
    ],
)
def test_the_closed_path_is_found_in_the_output(tmp_path, output, place):
    write(tmp_path, {"data/old": "", "hidden/socket": "", "work/a": ""})
    policy = Policy({tmp_path / "work": "write", tmp_path / "hidden": "none"})
    found = closed_path(policy, tmp_path / "work", "make", output.replace("@", str(tmp_path)))
    assert found == (place and tmp_path / place)


def test_the_hidden_folder_around_a_worktree_is_not_blamed(tmp_path):
    write(tmp_path, {"worktrees/fix/a": ""})
    policy = Policy({tmp_path: "none", tmp_path / "worktrees/fix": "write"})
    said = "Error: Cannot find module '../'"
    assert closed_path(policy, tmp_path / "worktrees/fix", "npm test", said) is None
