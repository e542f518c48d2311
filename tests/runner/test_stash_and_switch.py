"""What git brings into the files during a round is not that round's, so an undo leaves it."""

from pathlib import Path

import pytest

from tests.support.scenario import CLAIM, Project, commit_all, git, write

LINES = "one\ntwo\nthree\nfour\nfive\n"
EDIT = "sed -i s/one/ONE/ a.txt"


@pytest.fixture
def repo(workspace):
    write(Path.home(), {".gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n"})
    commit_all(write(workspace, {"a.txt": LINES}))
    return Project(workspace)


def test_a_stash_that_is_popped_during_a_call_stays(repo, shell_agent):
    git(write(repo.path, {"a.txt": LINES + "mine\n", "new.txt": "mine\n"}), "stash", "-u")
    repo.play(shell_agent(f"git stash pop; {EDIT}; {CLAIM}"), "true")
    assert (repo.undo().restored, list(repo.diff())) == (["a.txt"], [])
    assert (repo.read("a.txt"), repo.read("new.txt")) == (LINES + "mine\n", "mine\n")


def test_a_stash_that_is_dropped_during_a_call_is_not_brought_in(repo, shell_agent):
    git(write(repo.path, {"a.txt": LINES + "unwanted\n"}), "stash")
    repo.play(shell_agent(f"git stash drop; {EDIT}; {CLAIM}"), "true")
    assert (repo.undo().restored, repo.read("a.txt")) == (["a.txt"], LINES)


def test_what_one_round_stashed_and_another_popped_is_in_doubt(repo, shell_agent):
    write(repo.path, {"a.txt": LINES + "mine\n"})
    repo.play(shell_agent(f"{EDIT}; git stash; echo working", f"git stash pop; {CLAIM}"))
    undone = repo.undo()
    assert (undone.blocking, "mine" in repo.read("a.txt")) == (["a.txt"], True)
    assert "cannot be told from yours in: a.txt" in undone.note


def test_a_switch_away_and_back_between_checks_is_no_work(repo, shell_agent, tmp_path):
    git(repo.path, "branch", "older")
    commit_all(write(repo.path, {"newer.py": "mine\n"}))
    away, back = tmp_path / "away", tmp_path / "back"
    check = (
        f"if rm {back}; then git switch -; elif rm {away}; then git switch older; touch {back}; fi"
    )
    repo.play(shell_agent(f"{EDIT}; touch {away}; {CLAIM}"), check)
    assert not back.exists()
    assert (repo.undo(toRound=0).restored, repo.read("newer.py")) == (["a.txt"], "mine\n")
