"""Every kind of ordinary repository, in each way of working."""

import shutil
import subprocess
from pathlib import Path

import pytest

from ralph_server.core.base.errors import Refusal
from ralph_server.host.checkouts import pool
from tests.support import repositories
from tests.support.repositories import DATA
from tests.support.scenario import CLAIM, FIX, NEW_TEST, PYTEST, TEST, Project, cli, git

# With a starting test file changed, only a checkout that can judge makes the result verified.
WORK = f"{FIX}; {NEW_TEST} >> {TEST}"


@pytest.fixture(autouse=True)
def quick_and_identified(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    repositories.identify()


@pytest.fixture(params=repositories.KINDS, ids=lambda kind: kind.__name__)
def kind(request):
    return request.param


@pytest.fixture
def project(kind, workspace):
    return Project(kind(workspace))


@pytest.fixture
def work(kind):
    """What the agent does, and the files that this changes."""
    if kind is repositories.submodule:
        return WORK, ["calc.py", TEST]
    return f"{WORK}; echo more >> {DATA}", ["calc.py", DATA, TEST]


def changed(project, *commits):
    return git(project.path, "diff", "--relative", "--name-only", *commits).split()


def is_clean(project):
    return not git(project.path, "status", "--porcelain")


def test_a_run_in_place_is_verified_and_undone(project, work, shell_agent):
    script, files = work
    status = project.play(shell_agent(f"{script}; {CLAIM}"), PYTEST, prove=True)
    assert (status.verified, status.proof.proven) == (True, 1), status.detail
    assert sorted(project.diff()) == files
    (checkout,) = pool.every()
    assert [file.read_text()[:5] for file in checkout.root.rglob("rates.txt")] == ["plain"]
    project.undo()
    assert is_clean(project)


def test_a_commit_holds_what_git_itself_would_commit(project, work, shell_agent):
    status = project.play(shell_agent(f"{work[0]}; {CLAIM}"), PYTEST, commit=True)
    assert status.verified, status.detail
    git(project.path, "-c", "core.safecrlf=false", "commit", "-qam", "By hand")
    assert git(project.path, "diff-tree", "-r", "HEAD", status.branch) == ""


def test_a_worktree_is_committed_made_again_and_applied(project, work, shell_agent):
    script, files = work
    agent = shell_agent(f"git status --porcelain || exit; {script}; {CLAIM}", CLAIM)
    status = project.play(agent, PYTEST, worktree=True)
    assert (status.verified, status.proof.proven, agent.calls) == (True, 1, [1]), status.detail
    assert "lacks" not in status.detail
    assert is_clean(project)
    assert changed(project, "HEAD", status.branch) == files
    made = sorted(path.name for path in Path(status.workdir).iterdir() if path.name[0] not in "._")
    assert project.discard().unfinished_branch is None
    assert project.resume(message="Look again").verified
    assert [name for name in made if not Path(status.workdir, name).exists()] == []
    assert not Path(status.workdir, "far").exists() or (project.path / "far").exists()
    assert project.apply().status.state == "complete"
    git(project.path, "-c", "core.safecrlf=false", "commit", "-qam", "By hand")
    assert git(project.path, "diff-tree", "-r", "HEAD", status.branch) == ""


def test_a_branch_is_verified_against_its_base(project, work):
    git(project.path, "branch", "base")
    subprocess.run(["sh", "-c", work[0]], cwd=project.path, check=True)
    git(project.path, "-c", "core.safecrlf=false", "commit", "-qam", "Work")
    done = cli(project.path, "verify", "--base", "base", "--verify", PYTEST)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "all 3 starting tests pass" in done.stdout
    assert is_clean(project)


@pytest.mark.parametrize("way", ["commit", "worktree"])
def test_a_filter_that_fails_is_refused_before_any_spend(workspace, shell_agent, way):
    project, agent = Project(repositories.encrypted(workspace)), shell_agent(f"{FIX}; {CLAIM}")
    shutil.rmtree(workspace / ".git/git-crypt")
    with pytest.raises(Refusal, match=f"cannot commit {DATA}, because its filter `git-crypt`"):
        project.play(agent, PYTEST, **{way: True})
    assert (agent.calls, git(workspace, "branch", "--list", "ralph/*")) == ([], "")


def test_a_worktree_is_made_again_without_the_lfs_files_that_were_never_downloaded(
    workspace, shell_agent
):
    project = Project(repositories.lfs(workspace))
    pointer = git(workspace, "show", f"HEAD:{DATA}")
    (workspace / DATA).write_text(pointer)
    git(workspace, "add", DATA)
    shutil.rmtree(workspace / ".git/lfs/objects")
    status = project.play(shell_agent(f"{FIX}; {CLAIM}"), f"{PYTEST} {TEST}", worktree=True)
    project.discard()
    assert project.resume(message="Look again").verified
    assert Path(status.workdir, DATA).read_text() == pointer


def test_a_branch_that_changed_files_outside_the_sparse_folders_is_verified_offline(workspace):
    repositories.partial_and_sparse(workspace)
    subprocess.run(["sh", "-c", WORK], cwd=workspace, check=True)
    done = cli(workspace, "verify", "--base", "HEAD~", "--verify", PYTEST)
    assert done.returncode == 0, done.stdout + done.stderr
