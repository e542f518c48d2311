"""A worktree starts with the user's uncommitted work. `apply` never takes that away."""

from pathlib import Path

import pytest

from tests.support.scenario import CLAIM, Project, commit_all, git, write

LINES = "one\ntwo\nthree\nfour\nfive\n"
WIPE = "git reset -q --hard; git clean -qfd"


@pytest.fixture
def repo(workspace):
    write(Path.home(), {".gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n"})
    commit_all(write(workspace, dict.fromkeys(["a.txt", "b.txt", "gone.txt"], LINES)))
    return Project(workspace)


@pytest.mark.parametrize("discarded", [False, True])
def test_a_reset_and_a_clean_delete_nothing_of_the_users(repo, shell_agent, discarded):
    mine = {"a.txt": LINES + "mine\n", "b.txt": "mine\n", "new/draft.py": "x\n", "staged": "y\n"}
    write(repo.path, mine)
    (repo.path / "gone.txt").unlink()
    git(repo.path, "add", "staged")
    repo.play(shell_agent(f"{WIPE}; sed -i s/one/ONE/ a.txt; {CLAIM}"), "true", worktree=True)
    if discarded:
        repo.discard()
    applied = repo.apply()
    assert (applied.files, (repo.path / "gone.txt").exists()) == (["a.txt"], False)
    merged = {"a.txt": mine["a.txt"].replace("one", "ONE")}
    assert {name: repo.read(name) for name in mine} == mine | merged
    assert "stays, though the run dropped it: a.txt, b.txt, gone.txt" in applied.status.detail


@pytest.mark.parametrize(
    ("name", "work"), [("a.txt", "sed -i s/five/FIVE/ a.txt"), ("new.txt", "echo its > new.txt")]
)
def test_work_where_the_wiped_lines_were_is_a_conflict(repo, shell_agent, name, work):
    write(repo.path, {name: LINES + "mine\n"})
    repo.play(shell_agent(f"{WIPE}; {work}; {CLAIM}"), "true", worktree=True)
    assert (repo.apply().conflicts, repo.read(name)) == ([name], LINES + "mine\n")


def test_an_agent_may_still_mend_the_users_uncommitted_lines(repo, shell_agent):
    write(repo.path, {"a.txt": LINES + "bug\n", "new.txt": "bug\n"})
    repo.play(shell_agent(f"sed -i s/bug/fix/ *.txt; {CLAIM}"), "true", worktree=True)
    assert repo.apply().files == ["a.txt", "new.txt"]
    assert (repo.read("a.txt"), repo.read("new.txt")) == (LINES + "fix\n", "fix\n")


def test_a_reset_after_an_earlier_apply_deletes_nothing_either(repo, shell_agent):
    write(repo.path, {"b.txt": LINES + "mine\n", "draft.txt": "mine\n"})
    agent = shell_agent(f"sed -i s/one/ONE/ a.txt; {CLAIM}", f"{WIPE}; touch more.py; {CLAIM}")
    repo.play(agent, "true", worktree=True)
    repo.apply()
    write(repo.path, {"a.txt": LINES.replace("one", "reworded")})
    repo.resume(message="More")
    assert repo.apply().files == ["more.py"]
    assert (repo.read("b.txt"), repo.read("draft.txt")) == (LINES + "mine\n", "mine\n")
