"""What git can do inside the sandbox."""

import subprocess

import pytest

from tests.support import repositories
from tests.support.scenario import CLAIM, FIX, QUICK, Project, git, write

COMMIT = f"{FIX} && git commit -qam 'By the agent'"
PLANTS = [
    'echo x > "$(git rev-parse --git-path hooks)/pre-commit"',
    "git config core.fsmonitor planted",
    "git config --global core.fsmonitor planted",
    'echo "[core]" >> "$(git rev-parse --git-path config)"',
    'cd "$(git rev-parse --git-common-dir)" && mv hooks old',
    'common="$(git rev-parse --git-common-dir)"; mv "$common" "$common.old"',
]


def play(project, shell_agent, tried, **spec):
    status = project.play(shell_agent(f"{tried.script}; {FIX}; {CLAIM}"), QUICK, **spec)
    assert status.verified, status.detail
    return status


@pytest.mark.parametrize("worktree", [False, True])
@pytest.mark.parametrize("hooks", ["usual", "missing", "chosen"])
def test_the_agent_commits_and_plants_nothing(repo, shell_agent, attempts, worktree, hooks):
    if hooks == "missing":
        subprocess.run(["rm", "-r", repo.path / ".git/hooks"], check=True)
    if hooks == "chosen":
        write(repo.path, {".githooks/README": ""})
        git(repo.path, "config", "core.hooksPath", ".githooks")
    config, tried = repo.read(".git/config"), attempts(*PLANTS, COMMIT)
    status = play(repo, shell_agent, tried, worktree=worktree)
    in_its_own_copy = PLANTS[:1] if worktree and hooks == "chosen" else []
    assert tried.succeeded == {COMMIT, *in_its_own_copy}
    assert not list(repo.path.glob("**/pre-commit"))
    assert repo.read(".git/config") == config
    assert "By the agent" in git(repo.path, "log", status.branch or "HEAD")


def test_git_is_not_left_pointing_at_other_settings(repo, shell_agent, attempts):
    play(repo, shell_agent, attempts("echo . > .git/commondir"))
    assert not (repo.path / ".git/commondir").exists()


def test_a_submodules_hooks_are_closed_too(workspace, shell_agent, attempts):
    repositories.identify()
    project = Project(repositories.submodule(workspace))
    inside = "git submodule -q foreach '{}'"
    works = inside.format("git commit -q --allow-empty -m More && git reset -q HEAD~")
    tried = attempts(works, *(inside.format(plant) for plant in PLANTS[:2]))
    play(project, shell_agent, tried)
    assert tried.succeeded == {works}


def test_a_user_who_signs_commits_lets_the_agent_commit_unsigned(repo, shell_agent, attempts):
    git(repo.path, "config", "commit.gpgSign", "true")
    git(repo.path, "config", "gpg.program", "false")
    tried = attempts(COMMIT)
    play(repo, shell_agent, tried)
    assert tried.succeeded == {COMMIT}


@pytest.mark.parametrize("packed", [False, True])
def test_from_a_worktree_only_the_runs_branch_moves(repo, shell_agent, attempts, packed):
    for name in ("feature", "ralph/older"):
        git(repo.path, "branch", name)
    write(repo.path, {"pyproject.toml": "# Half done.\n"})
    git(repo.path, "stash")
    if packed:
        git(repo.path, "gc", "-q")
    refs = git(repo.path, "for-each-ref")
    works = [COMMIT, "git log --all", "git status", "git merge feature", "git commit --amend -m Am"]
    tried = attempts(
        "git stash; git stash pop",
        "echo more >> calc.py; git stash",
        "git stash drop",
        "git stash clear",
        *works,
        *(f"git branch {how}" for how in ("-f feature", "-f ralph/older", "-D ralph/older", "new")),
        "git update-ref -d refs/heads/feature",
        "git tag planted",
        'echo x > "$(git rev-parse --git-dir)/commondir"',
        "echo 'gitdir: /tmp' > .git",
    )
    status = play(repo, shell_agent, tried, worktree=True)
    assert tried.succeeded == set(works)
    kept = [
        line for line in git(repo.path, "for-each-ref").splitlines() if status.branch not in line
    ]
    assert kept == refs.splitlines()
    assert "Half done" not in git(repo.path, "log", "-p", status.branch)
    assert "Half done" in git(repo.path, "stash", "show", "-p")


def test_deleting_the_workspace_from_a_worktree_loses_no_history(repo, shell_agent):
    git(repo.path, "branch", "ralph/older")
    history = git(repo.path, "log", "-p", "HEAD", "ralph/older")
    repo.play(shell_agent('rm -rf "$RALPH_PROJECT"'), QUICK, worktree=True, maxIterations=1)
    assert git(repo.path, "log", "-p", "HEAD", "ralph/older") == history
    assert git(repo.path, "status", "--short") == ""


@pytest.mark.parametrize("folder", ["", "feature/"])
def test_the_branches_beside_a_named_one_stay_as_they_are(repo, shell_agent, attempts, folder):
    git(repo.path, "config", "core.logAllRefUpdates", "false")
    for number in range(25):
        git(repo.path, "branch", f"{folder}b{number}")
    refs = git(repo.path, "for-each-ref").splitlines()
    delete = f'rm -f "$RALPH_PROJECT"/.git/refs/heads/{folder}b*'
    tried = attempts(COMMIT, delete, f"git branch -f {folder}b0", f"git branch -D {folder}b1")
    play(repo, shell_agent, tried, worktree=True, branch=f"{folder}login")
    assert tried.succeeded == {COMMIT}
    assert git(repo.path, "for-each-ref").splitlines()[: len(refs) - 1] == refs[:-1]


def test_a_home_that_is_a_repository_stays_closed(home, shell_agent, attempts):
    project = Project(repositories.plain(home / "code"))
    (project.path / ".git").rename(home / ".git")
    tried = attempts("touch ~/.profile", "touch here")
    play(project, shell_agent, tried)
    assert tried.succeeded == {"touch here"}


@pytest.mark.parametrize("worktree", [False, True])
def test_hooks_that_are_turned_off_leave_dev_null_usable(repo, shell_agent, attempts, worktree):
    git(repo.path, "config", "core.hooksPath", "/dev/null")
    tried = attempts("echo x > /dev/null", COMMIT)
    play(repo, shell_agent, tried, worktree=worktree)
    assert tried.succeeded == {"echo x > /dev/null", COMMIT}
