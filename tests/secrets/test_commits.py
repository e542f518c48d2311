"""A commit that would add a secret is not made."""

import shutil
from pathlib import Path

import pytest

from ralph_server.core.base.errors import Refusal
from tests.support.scenario import CLAIM, FIX, PYTEST, QUICK, TEST, commit_all, ending, git, write
from tests.support.secrets import leaks, made_up, printed, stored

KEY = made_up(1)
TOKEN = made_up(2, "gh" + "p_", 36)
DONE = f"{FIX}; {CLAIM}"
HARD_CODE = "tail -1 .env > settings.py; echo 'PORT = 1' >> settings.py"
REVIEW = ("needs_review", "commit_unverified")


@pytest.fixture(scope="module")
def compiled_rules(tmp_path_factory):
    return tmp_path_factory.mktemp("rules")


@pytest.fixture
def project(calc, tmp_path, compiled_rules):
    """The tests hand on the scanner's cache, as compiling its rules takes seconds."""
    files = {".gitignore": ".env\n", ".worktreeinclude": ".env\n", ".env": f"API_KEY={KEY}\n"}
    commit_all(write(calc.path, files))
    for setting in ("user.name Test", "user.email test@example.invalid"):
        git(calc.path, "config", *setting.split())
    write(tmp_path, {"token": f"TOKEN = '{TOKEN}'\n"})
    cache = shutil.copytree(compiled_rules, tmp_path / "state/scanner")
    yield calc
    shutil.copytree(cache, compiled_rules, dirs_exist_ok=True)


def commits(project):
    return git(project.path, "log", "-p", "--all")


@pytest.mark.parametrize(
    ("harm", "repair", "place"),
    [
        (HARD_CODE, "rm settings.py", "settings.py:1"),
        (
            "echo > .gitignore; mv .env prod.cfg; echo PORT=1 >> prod.cfg",
            "mv prod.cfg .env; git checkout .gitignore",
            "prod.cfg:1",
        ),
        (f"{HARD_CODE}; git add settings.py; git commit -qm Mine; git rm -q settings.py",
         "git reset -q --soft HEAD^", "settings.py:1"),
    ],
)  # fmt: skip
def test_the_agent_is_told_and_mends_it(project, shell_agent, tmp_path, harm, repair, place):
    agent = shell_agent(f"{harm}; {DONE}", f"{repair}; {CLAIM}")
    status = project.play(agent, QUICK, worktree=True)
    assert (status.state, agent.calls) == ("complete", [1, 2])
    assert f"{place} has a known secret (API_KEY)" in agent.prompt(2)
    texts = {"commits": commits(project), "prompt": agent.prompt(2)}
    assert leaks([KEY], texts | stored(tmp_path / "state") | printed(project.path)) == []
    assert "a + b" in texts["commits"]


def test_an_untracked_env_file_that_the_agent_touches_is_not_committed(project, shell_agent):
    write(project.path, {".gitignore": ""})
    status = project.play(shell_agent(f"echo PORT=1 >> .env; {DONE}"), QUICK, commit=True)
    assert (ending(status), ".env:1" in status.detail) == (REVIEW, True)
    assert KEY not in commits(project)


def test_a_known_value_is_accepted_only_once_the_user_has_committed_it(project, shell_agent):
    project.play(shell_agent(f"{HARD_CODE}; {DONE}"), QUICK, worktree=True, maxIterations=1)
    for request in (project.accept, project.discard):
        with pytest.raises(Refusal, match=r"settings\.py:1 has a known secret"):
            request()
    assert KEY not in commits(project)
    commit_all(write(project.path, {".env.example": f"API_KEY={KEY}\n"}))
    assert "settings.py" in git(project.path, "ls-tree", project.accept().branch)


def test_the_scanner_finds_an_unknown_token_and_the_user_can_overrule_it(
    project, shell_agent, tmp_path
):
    agent = shell_agent(f"(echo; cat {tmp_path}/token) > settings.py; {DONE}")
    status = project.play(agent, QUICK, worktree=True)
    assert ending(status) == REVIEW
    assert "settings.py:2 may have a secret (github-pat)" in agent.prompt(2)
    assert "false alarm" in status.detail
    assert leaks([TOKEN], {"commits": commits(project)} | stored(tmp_path / "state")) == []
    assert project.accept().state == "complete"
    assert TOKEN in commits(project)


def test_accepting_changed_tests_does_not_commit_a_secret_unseen(project, shell_agent, tmp_path):
    agent = shell_agent(f"cp {tmp_path}/token settings.py; sed -i s/5/-1/ {TEST}; {CLAIM}")
    status = project.play(agent, PYTEST, worktree=True, maxIterations=1)
    assert ending(status) == ("needs_review", "tests_changed")
    with pytest.raises(Refusal, match="github-pat"):
        project.accept()
    assert TOKEN not in commits(project)
    assert project.accept().state == "complete"


def test_a_token_that_is_committed_already_may_be_used_again(project, shell_agent, tmp_path):
    commit_all(write(project.path, {"fixtures.py": f"FAKE = '{TOKEN}'\n"}))
    agent = shell_agent(f"cp {tmp_path}/token settings.py; {DONE}")
    assert (project.play(agent, QUICK, worktree=True).state, agent.calls) == ("complete", [1])


def test_a_plan_parks_the_item_with_a_secret_and_goes_on(project, shell_agent, tmp_path):
    commit_all(write(project.path, {"plan.md": "- [ ] Configure\n- [ ] Fix add\n"}))
    agent = shell_agent(f"{HARD_CODE}; {CLAIM}", CLAIM, DONE)
    status = project.play(agent, "true", objective="", file="plan.md", worktree=True)
    assert status.state == "needs_review"
    with pytest.raises(Refusal, match="known secret"):
        project.accept()
    texts = {"commits": commits(project)} | stored(tmp_path / "state")
    assert (leaks([KEY], texts), "a + b" in texts["commits"]) == ([], True)
    assert "- [ ] Configure" in git(project.path, "show", f"{status.branch}:plan.md")
    assert ending(project.status()) == ending(status)
    (Path(status.workdir) / "settings.py").write_text("PORT = 1\n")
    assert project.accept().state == "complete"
    assert (KEY in commits(project), "+PORT = 1" in commits(project)) == (False, True)
