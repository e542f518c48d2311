"""The status says when main has moved, and when the user has merged the branch."""

import json
from pathlib import Path

import pytest

from tests.support.merging import agent_for, commit, play
from tests.support.scenario import CLAIM, cli, git


def test_the_status_counts_the_commits_of_the_branch_that_the_run_started_from(repo, shell_agent):
    done = play(repo, agent_for(shell_agent), "true")
    assert (done.onto, done.behind, done.merged) == ("main", 0, False)
    commit(repo, {"a": "1"})
    commit(repo, {"a": "2"})
    git(repo.path, "switch", "-qc", "other")
    commit(repo, {"a": "3"})

    shown = cli(repo.path, "status").stdout
    assert "· 2 commits behind main" in shown
    assert f"Next: ralph-server sync --run {done.run_id}" in shown
    assert json.loads(cli(repo.path, "status", "--all", "--json").stdout)["runs"][0]["behind"] == 2
    git(repo.path, "branch", "-qD", "main")
    assert repo.status().behind is None


def test_a_run_that_ends_behind_says_so(repo, shell_agent):
    moved = f"git -C '{repo.path}' commit -q --allow-empty -m Later"
    agent = shell_agent(f"{moved}; touch new.py; {CLAIM}")
    ran = cli(repo.path, "run", "Add", "--worktree", "--sandbox", "off", *agent.flag)
    assert ran.stdout.strip().endswith("1 commit behind main")
    assert "Next: ralph-server sync" in ran.stderr


def test_a_run_with_no_branch_has_no_standing(repo, shell_agent):
    play(repo, agent_for(shell_agent), "true", worktree=False)
    commit(repo, {"a": "1"})
    assert (repo.status().behind, repo.status().merged) == (None, False)


@pytest.mark.parametrize(
    ("how", "is_edited_later"),
    [
        (["merge -q --no-edit BRANCH"], True),
        (["cherry-pick BRANCH"], True),
        (["merge -q --squash BRANCH", "commit -q --no-edit"], True),
        (["merge -q --squash BRANCH", "commit -qm Squashed"], False),
    ],
)
def test_a_branch_that_was_merged_with_git_is_known_to_be(repo, shell_agent, how, is_edited_later):
    branch = play(repo, agent_for(shell_agent), "true").branch
    commit(repo, {"a": "1"})
    for words in how:
        git(repo.path, *words.replace("BRANCH", branch).split())
    commit(repo, {"calc.py" if is_edited_later else "a": "later"})

    status = repo.status()
    assert (status.merged, status.steps[0].id) == (True, "discard")
    assert status.summary.endswith("merged into main")
    assert {"apply", "sync"}.isdisjoint(step.id for step in status.steps)
    assert repo.sync().run_id == status.run_id
    repo.discard()
    git(repo.path, "branch", "-qD", branch)
    assert repo.status().merged


def test_a_branch_with_no_work_or_with_newer_work_is_not_merged(repo, shell_agent):
    agent = shell_agent("echo '<blocked>Which?</blocked>'", "echo $RALPH_ROUND > n.py; " + CLAIM)
    asking = repo.play(agent, "true", worktree=True)
    commit(repo, {"a": "1"})
    assert (repo.status().behind, repo.status().merged) == (1, False)
    repo.resume(message="This")
    git(repo.path, "cherry-pick", asking.branch)
    assert repo.status().merged
    assert not repo.resume(message="More").merged


def test_a_commit_by_hand_is_merged_only_once_main_has_it_too(repo, shell_agent):
    done = play(repo, agent_for(shell_agent), "true")
    commit(repo, {"a": "1"})
    git(repo.path, "cherry-pick", done.branch)
    commit(type(repo)(Path(done.workdir)), {"mine.py": "1"})
    assert not repo.status().merged
    git(repo.path, "cherry-pick", done.branch)
    commit(repo, {"mine.py": "2"})
    assert repo.status().merged


def test_a_branch_is_not_merged_into_itself(repo, shell_agent):
    git(repo.path, "switch", "-q", "--detach")
    done = play(repo, agent_for(shell_agent), "true")
    git(repo.path, "switch", "-q", "--ignore-other-worktrees", done.branch)
    assert not repo.status().merged
