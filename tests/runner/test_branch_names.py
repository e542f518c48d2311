"""What a run calls its branch, its commits and its report."""

from pathlib import Path

import pytest

from ralph_server.core.base.errors import Refusal
from tests.support.scenario import CLAIM, Project, git, write
from tests.support.shipping import CHECK, make_repository

WORK = f"echo : >> src/base.sh; {CLAIM}"


@pytest.fixture
def repo(workspace):
    return make_repository(workspace)


@pytest.mark.parametrize("worktree", [False, True])
def test_the_work_lands_on_the_branch_that_was_named(repo, shell_agent, worktree):
    status = repo.play(shell_agent(WORK), CHECK, branch="Login", worktree=worktree)
    assert (status.verified, status.branch) == (True, "Login")
    assert git(repo.path, "diff", "--name-only", "HEAD", "Login") == "src/base.sh\n"


def test_a_name_that_cannot_be_new_is_refused_before_any_call(repo, shell_agent):
    git(repo.path, "branch", "-m", "trunk")
    git(repo.path, "branch", "fix/old")
    git(repo.path, "update-ref", "refs/remotes/origin/theirs", "HEAD")
    agent, before = shell_agent(WORK), git(repo.path, "for-each-ref")
    causes = {
        **dict.fromkeys(("a b", "a..b", "-x", "HEAD", "a//b", "x.lock", "@{-1}"), "does not take"),
        **dict.fromkeys(("fix/old", "Fix/Old", "theirs"), "exists already"),
        **dict.fromkeys(("fix", "fix/old/more"), "beside the branch fix/old"),
        "trunk": "checked out",
    }
    for name, cause in causes.items():
        with pytest.raises(Refusal, match=cause):
            repo.play(agent, CHECK, branch=name, worktree=True)
    assert (agent.calls, git(repo.path, "for-each-ref")) == ([], before)


@pytest.mark.parametrize("worktree", [False, True])
def test_a_deleted_name_is_free_and_the_earlier_run_loses_it(repo, shell_agent, worktree):
    agent = shell_agent(WORK)
    earlier = repo.play(agent, CHECK, branch="fix/login", worktree=worktree).run_id
    if worktree:
        repo.discard()
    git(repo.path, "branch", "-D", "fix/login")
    later = repo.play(agent, CHECK, branch="fix/login", worktree=True)
    git(repo.path, "commit", "-q", "--allow-empty", "-m", "Move on")
    tip = git(repo.path, "rev-parse", "fix/login")
    with pytest.raises(Refusal, match="a later run has taken the name"):
        repo.sync(runId=earlier)
    if worktree:
        with pytest.raises(Refusal, match="a later run has taken the name"):
            repo.resume(runId=earlier, message="More")
        repo.discard(runId=earlier)
    else:
        assert "a later run has taken" in repo.resume(runId=earlier, message="More").detail
        repo.undo(runId=earlier, toRound=0)
    assert git(repo.path, "rev-parse", "fix/login") == tip
    assert Path(later.workdir).name.startswith("fix-login-")
    moved = Project(repo.path.rename(repo.path.with_name("moved")))
    assert moved.resume(runId=later.run_id, message="More").verified


def test_a_plan_is_named_by_its_heading_and_committed_in_the_logs_style(repo, shell_agent):
    write(repo.path, {"plan.md": "# Faster login\n\n- [ ] Add a cache\n"})
    for subject in ("fix(base): keep the sign", "feat(base): add more"):
        write(repo.path, {"src/base.sh": f": '{subject}'\n"})
        git(repo.path, "commit", "-qam", subject)
    agent = shell_agent(f"echo '<commit>Cache sessions\n\nLogin was slow.</commit>'; {WORK}")
    status = repo.play(agent, CHECK, objective="", file="plan.md", jobs=2)
    assert status.branch == "ralph/faster-login"
    assert repo.report().markdown.startswith("# Faster login\n")
    message = git(repo.path, "log", "-1", "--format=%B", status.branch)
    assert message.startswith("feat(base): cache sessions\n\nLogin was slow.\n\nProof: ")
