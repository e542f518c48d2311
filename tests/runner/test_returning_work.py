"""A weakened test stays the agent's when a save or a pull brings it back."""

import pytest

from tests.runner.test_head import WEAKEN, repo  # noqa: F401
from tests.support.scenario import CLAIM, FIX, PYTEST, QUICK, TEST, WORK, ending, git, until

REVIEW = ("needs_review", "tests_changed")
DONE = f"{WORK}; {CLAIM}"
ASK = "echo '<blocked>So?</blocked>'"
IN_WORKTREE = f"git worktree add -qb side ../side; (cd ../side; {WEAKEN}; git commit -qam Weak)"
SQUASH = (
    "git switch -qc pr; git commit -qam Weak; git push -q origin pr; git switch -q main; "
    "(git clone -q ../origin.git ../t; cd ../t; git merge --squash origin/pr; "
    f"sed -i '1i # theirs' {TEST}; git commit -qam Squashed; git push -q); git pull -q"
)


@pytest.mark.parametrize(
    "rounds",
    [
        [f"{IN_WORKTREE}; git pull -q . side; {DONE}"],
        [f"{IN_WORKTREE}; git push -q origin side; git merge -q side; {DONE}"],
        [f"{WEAKEN}; {SQUASH}; {DONE}"],
        [f"sed -i 's/== 5/== 6/' {TEST}", f"sed -i 's/== 6/!= 6/' {TEST}", f"{SQUASH}; {DONE}"],
    ],
    ids=["pulled branch", "pushed branch", "squashed", "squashed rounds later"],
)
def test_a_weakened_test_that_comes_back_in_a_commit_needs_review(repo, shell_agent, rounds):  # noqa: F811
    status = repo.play(shell_agent(*rounds), PYTEST, maxIterations=len(rounds))
    assert ending(status) == REVIEW
    assert "+    assert add(2, 3) != " in status.review.patch
    assert "+# theirs" not in status.review.patch


def test_so_does_one_that_is_saved_from_a_stale_buffer(calc, shell_agent, open_editor, gate):
    editor = open_editor()
    restore = f"sed -i 's/!= 6/== 5/' {TEST}"
    editor.start(shell_agent(WEAKEN, f"{restore}; {gate.wait}; {DONE}"), PYTEST, maxIterations=2)
    gate.reached()
    editor.save(calc.path / TEST, "# mine\n" + calc.read(TEST).replace("== 5", "!= 6"))
    gate.open()
    status = editor.ended()
    assert (status["state"], status["reason"]) == REVIEW
    assert "+# mine" not in status["review"]["patch"]


def test_or_that_the_user_pops_from_the_agents_stash_and_saves(repo, shell_agent, open_editor):  # noqa: F811
    repo.play(shell_agent(f"{WEAKEN}; git stash; {ASK}", DONE), PYTEST, maxIterations=2)
    editor = open_editor()
    git(repo.path, "stash", "pop")
    editor.save(repo.path / TEST, "# mine\n" + repo.read(TEST))
    editor.request("ralph/resume")
    until(lambda: len(repo.events("run_ended")) == 2)
    assert ending(repo.status()) == REVIEW


def test_a_fix_that_the_agent_stashed_before_a_pause_is_still_committed(repo, shell_agent):  # noqa: F811
    agent = shell_agent(f"{FIX}; git stash; {ASK}", f"git stash pop; {CLAIM}")
    repo.play(agent, QUICK, commit=True)
    assert (repo.resume().verified, list(repo.diff())) == (True, ["calc.py"])
    assert "a + b" in git(repo.path, "show", "ralph/fix-add:calc.py")
