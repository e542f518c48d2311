"""Planted secrets are searched for in every prompt, stored file, log, status, report and commit."""

import os
import re

import pytest

from ralph_server.host.secrets.masking import MASK
from tests.support.model.steps import claim, use
from tests.support.scenario import CLAIM, FIX, PYTEST, QUICK, TEST, cli, commit_all, git, write
from tests.support.secrets import leaks, made_up, printed, stored

KEY, STRIPE, DATABASE, PG, IN_LINE, LATE = (made_up(seed) for seed in range(6))
ENV = f"DEBUG=true\nAPI_KEY={KEY}\n"
TELLING = """import os, pytest
def key(): return open(".env").read().split("API_KEY=")[1].strip()
def test_shortened(): assert key() == "x"
def test_in_a_dict(): assert {"key": os.environ["STRIPE_KEY"]} == {}
@pytest.mark.parametrize("url", [os.environ["DATABASE_URL"]])
def test_in_an_id(url): raise ValueError(url)
def test_flood(): print(f"{os.environ['PGPASSWORD']} {os.environ['TOKEN']}\\n" * 9000); assert 0
"""


@pytest.fixture
def project(calc):
    write(calc.path, {".gitignore": ".env\n__pycache__/\n", ".env": ENV})
    commit_all(calc.path)
    for setting in ("user.name Test", "user.email test@example.invalid"):
        git(calc.path, "config", *setting.split())
    return calc


def everything(project, tmp_path, agent=None):
    prompts = {f"prompt {n}": agent.prompt(n) for n in agent.calls} if agent else {}
    mirror = {file.name: file.read_text() for file in project.path.glob(".ralph-server/*")}
    return prompts | mirror | stored(tmp_path / "state") | printed(project.path)


def test_what_a_failing_check_prints_is_masked(project, shell_agent, monkeypatch, tmp_path):
    monkeypatch.setenv("STRIPE_KEY", STRIPE)
    monkeypatch.setenv("PGPASSWORD", PG)
    monkeypatch.setenv("DATABASE_URL", f"postgres://app:{DATABASE}@db.example/shop")
    write(project.path, {TEST: TELLING})
    agent = shell_agent("cat .env; env; echo 1 > notes")
    project.play(agent, f"TOKEN={IN_LINE} {PYTEST}", maxIterations=1)
    texts = everything(project, tmp_path, agent)
    assert leaks([KEY, STRIPE, DATABASE, PG], texts) == []
    assert leaks([IN_LINE], texts) == ["private-commands"]
    assert f"postgres://app:{MASK}@db.example/shop" in agent.prompt(1)
    assert "DEBUG=true" in texts["log"]
    assert list(tmp_path.glob("state/**/outputs/*"))


def test_an_env_file_that_appears_or_changes_is_masked(project, shell_agent, tmp_path):
    write(tmp_path, {"late": f"API_KEY={LATE}\n", "other": f"PGPASSWORD={PG}\n"})
    in_pieces = "head -c 20 .env.local; sleep 0.2; tail -c +21 .env.local"
    agent = shell_agent(f"cp ../late .env.local; {in_pieces}")
    project.play(agent, "cat ../other >> .env; cat .env; false", maxIterations=2)
    assert leaks([KEY, LATE, PG], everything(project, tmp_path, agent)) == []


def test_the_built_in_agent_sees_masks_and_its_edits_keep_the_values(project, scripted, tmp_path):
    model = scripted(
        use("read_file", path=".env"),
        use("search", pattern="API_KEY", path=".env"),
        use("run", command="grep -r API_KEY ."),
        use("edit_file", path=".env", old_text="DEBUG=true", new_text="DEBUG=false"),
        use("write_file", path=".env", content=f"API_KEY={MASK}\nDEBUG=false\nPORT=1\n"),
        use("run", command=f"echo 'API_KEY={MASK}' > .env"),
        claim(),
    )
    project.play(model, "true", permissions="auto")
    sent = {f"request {n}": request.text for n, request in enumerate(model.requests)}
    assert leaks([KEY], sent | everything(project, tmp_path)) == []
    assert model.requests[3].text.count(f"API_KEY={MASK}") == 3
    assert project.read(".env") == f"API_KEY={KEY}\nDEBUG=false\nPORT=1\n"


def test_a_dummy_that_is_committed_is_read_as_it_is(project, scripted, monkeypatch):
    write(project.path, {".env.example": f"API_KEY={LATE}\n", "keys.py": f"TEST = '{STRIPE}'\n"})
    commit_all(project.path)
    write(project.path, {".env": f"API_KEY={LATE}\nOTHER_KEY={KEY}\n"})
    monkeypatch.setenv("STRIPE_KEY", STRIPE)
    model = scripted(use("run", command="cat .env keys.py"), claim())
    project.play(model, "true", permissions="auto")
    assert all(part in model.requests[1].text for part in (LATE, STRIPE, f"OTHER_KEY={MASK}"))


@pytest.mark.parametrize("committer", ["user", "agent"])
def test_a_commit_does_not_make_a_real_key_a_dummy(project, shell_agent, tmp_path, committer):
    if committer == "user":
        git(project.path, "add", "-f", ".env")
        commit_all(project.path)
    copy = "cp .env keys; echo >> keys; git add keys; git commit -qm Keys"
    agent = shell_agent(copy if committer == "agent" else "echo 1 > notes", "cat .env")
    project.play(agent, "cat .env; false", maxIterations=1)
    project.resume(maxTurns=2)
    assert leaks([KEY], everything(project, tmp_path, agent)) == []


@pytest.mark.parametrize("is_ignored", [True, False])
def test_the_diff_masks_an_env_file_that_is_gone(project, shell_agent, tmp_path, is_ignored):
    write(project.path, {".gitignore": ".env\n" if is_ignored else ""})
    agent = shell_agent("mv .env settings; echo PORT=1 >> settings")
    project.play(agent, "false", maxIterations=1)
    texts = everything(project, tmp_path, agent)
    assert leaks([KEY], texts) == []
    assert f"+API_KEY={MASK}" in texts["diff"]
    assert f"{MASK} in place of secrets" in texts["diff"]


def test_a_checks_password_serves_the_resume_the_guard_and_the_apply(
    project, shell_agent, tmp_path
):
    write(tmp_path, {"password": IN_LINE})
    test = f"import os\ndef test_login(): assert os.environ['PGPASSWORD'] == open({str(tmp_path / 'password')!r}).read()\n"  # noqa: E501
    write(project.path, {"tests/test_login.py": test})
    commit_all(project.path)
    agent = shell_agent("echo 1 > notes", f"{FIX}; echo '# more' >> {TEST}; {CLAIM}")
    project.play(agent, f"PGPASSWORD='{IN_LINE}' {PYTEST}", worktree=True, maxIterations=1)
    status = project.resume(maxTurns=2)
    assert status.verified
    texts = everything(project, tmp_path, agent) | {"commits": git(project.path, "log", "--all")}
    assert leaks([IN_LINE], texts) == ["private-commands"]
    assert project.apply().status.state == "complete"


def test_a_resume_takes_a_corrected_password(project, shell_agent, tmp_path):
    write(tmp_path, {"password": PG})
    check = "PGPASSWORD={} sh -c 'test $PGPASSWORD = $(cat ../password)'"
    project.play(shell_agent(CLAIM), check.format(IN_LINE), maxIterations=1)
    status = project.resume(maxTurns=2, verify={"commands": [check.format(PG)]})
    assert status.state == "complete"
    assert leaks([IN_LINE, PG], everything(project, tmp_path)) == ["private-commands"]


def test_a_password_in_settings_or_a_plan_is_no_change_on_resume(project, shell_agent, tmp_path):
    files = {
        "ralph-server.toml": f'[verify]\ncommands = ["TOKEN={PG} true"]\n',
        "plan.md": f"- [ ] Fix add\n  - Verify: `TOKEN={IN_LINE} {QUICK}`\n",
    }
    write(project.path, files)
    agent = shell_agent("echo 1 > notes", f"{FIX}; {CLAIM}")
    limits = ("--max-iterations", 1, "--max-turns", 1)
    first = cli(project.path, "run", "--file", "plan.md", "--trust", *limits, *agent.flag)
    second = cli(project.path, "resume", "--max-turns", 2)
    texts = everything(project, tmp_path, agent) | {"run": first.stdout + second.stdout}
    assert second.returncode == 0, second.stdout + second.stderr
    assert f"TOKEN={MASK} grep" in texts["log"]
    assert re.findall("(?:Changed in the settings|Not run|No longer run).*", texts["log"]) == []
    assert leaks([IN_LINE, PG], texts) == ["private-commands"]


def test_the_built_in_agent_can_run_a_check_that_has_a_password(project, scripted):
    check = "PGPASSWORD={} sh -c 'echo ${{#PGPASSWORD}} long; false'"
    model = scripted(use("run", command=check.format(MASK)), claim())
    project.play(model, check.format(IN_LINE), maxIterations=1)
    assert "32 long\n[Exit code 1.]" in model.requests[1].text.replace("\\n", "\n")


def test_only_the_user_can_read_the_copies_of_their_files(project, shell_agent, tmp_path):
    state = tmp_path / "state"
    state.mkdir(mode=0o755)
    write(project.path, {".worktreeinclude": ".env\n"})
    agent = shell_agent(f"{FIX}; echo '# more' >> {TEST}; {CLAIM}")
    before = os.umask(0o022)
    try:
        assert project.play(agent, PYTEST, worktree=True).verified
        assert project.discard().removed
    finally:
        os.umask(before)
    assert {"checkouts", "worktrees", "workspaces"} <= {path.name for path in state.iterdir()}
    assert [path.name for path in state.iterdir() if path.stat().st_mode & 0o077] == []
