"""Undo and parking revert nothing that the user commits from a terminal while the run is active."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.scenario import CLAIM, PYTEST, TEST, cli, commit_all, ending, git, write

LINES = "".join(f"line {n}\n" for n in range(9))
EDIT = "sed -i 's/line 0/agent/' a.txt; touch helper"
MINE = "echo mine >> a.txt; git commit -qam Mine"
WEAKEN = f"sed -i 's/== 5/!= 6/' {TEST}"
ASK = "echo '<blocked>Which?</blocked>'"


@pytest.fixture
def repo(calc):
    write(Path.home(), {".gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n"})
    files = {"a.txt": LINES, "plan.md": "- [ ] One\n- [ ] Two\n", ".gitignore": "__pycache__\n"}
    commit_all(write(calc.path, files))
    return calc


@pytest.fixture
def play(repo, gate):
    """Plays a run, in which the user types a command once the agent has reached the gate."""

    def type_in(command):
        gate.reached()
        try:
            subprocess.run(["sh", "-ec", command], cwd=repo.path, check=True)
        finally:
            gate.open()

    def play(agent, command, check="true", **spec):
        with ThreadPoolExecutor() as user:
            typed = user.submit(type_in, command)
            status = repo.play(agent, check, **spec)
            typed.result()
        return status

    return play


@pytest.mark.parametrize(
    "command",
    [
        MINE,
        f"{MINE} --amend",
        "echo 1 >> a.txt; git commit -qam First; sed -i s/^1/mine/ a.txt; git commit -qam Mine",
        "echo mine >> a.txt; echo mine > ü.txt; git add .; git commit -qm Mine",
    ],
    ids=["commit", "amend", "two commits", "new file"],
)
def test_a_line_that_is_committed_during_a_call_stays(repo, play, shell_agent, gate, command):
    play(shell_agent(f"{gate.wait}; {EDIT}; {CLAIM}"), command)
    undone = repo.undo()
    assert (undone.restored, repo.read("a.txt")) == (["a.txt", "helper"], LINES + "mine\n")
    assert git(repo.path, "status", "--porcelain") == ""
    assert "What you committed during a round stays in: a.txt" in undone.note
    repo.undo()
    assert repo.read("a.txt") == LINES.replace("line 0", "agent") + "mine\n"


def test_it_stays_beside_an_edit_from_before_the_run(repo, play, shell_agent, gate):
    write(repo.path, {"a.txt": LINES + "begun\n"})
    play(shell_agent(f"{gate.wait}; touch helper; {CLAIM}"), MINE)
    assert (repo.undo().restored, git(repo.path, "status", "--porcelain")) == (["helper"], "")


def test_parking_leaves_it_too(repo, play, shell_agent, gate):
    play(shell_agent(f"{gate.wait}; {EDIT}; {ASK}", CLAIM), MINE, file="plan.md")
    assert (repo.read("a.txt"), (repo.path / "helper").exists()) == (LINES + "mine\n", False)
    assert "What you committed during a round stays in: a.txt." in repo.log()


def test_what_the_agent_commits_is_taken_back_and_its_git_works_as_ever(repo, shell_agent):
    elsewhere = "git switch -qc side; git switch -q -; git switch -q -; git switch -q -"
    script = f"set -e; {elsewhere}; {EDIT}; git commit -qam Work; git commit -q --amend -m Agent"
    assert repo.play(shell_agent(f"{script}; {CLAIM}"), "true").state == "complete"
    assert (repo.undo().note, repo.read("a.txt")) == ("", LINES)


def test_a_commit_that_the_agent_makes_in_another_repository_hides_none_of_the_users(
    repo, play, shell_agent, gate
):
    other = "git init -q ../other; git -C ../other commit -qm Other --allow-empty"
    play(shell_agent(f"{other}; git commit -qm Nothing; {gate.wait}; {EDIT}; {CLAIM}"), MINE)
    repo.undo()
    assert repo.read("a.txt") == LINES + "mine\n"


@pytest.mark.parametrize("case", ["both commit in one call", "a later round", "no reflog"])
def test_lines_in_doubt_that_are_committed_stop_the_undo(repo, play, shell_agent, gate, case):
    rounds = {
        "both commit in one call": [f"{EDIT}; git commit -qam Agent; {gate.wait}; {CLAIM}"],
        "a later round": [f"{EDIT}; echo working", f"{gate.wait}; {CLAIM}"],
        "no reflog": [f"{EDIT}; {gate.wait}; rm -r .git/logs; {CLAIM}"],
    }
    start = git(repo.path, "rev-parse", "HEAD").strip()
    play(shell_agent(*rounds[case]), MINE)
    done = cli(repo.path, "undo", "--to-round", "0")
    assert (done.returncode, git(repo.path, "status", "--porcelain")) == (1, "?? helper\n")
    assert "would revert what you may have committed during the run in: a.txt" in done.stdout
    git(repo.path, "reset", "-q", start)
    assert repo.undo(toRound=0).restored == ["a.txt", "helper"]


def test_a_weakened_test_that_the_user_sweeps_up_is_still_reviewed(repo, play, shell_agent, gate):
    agent = shell_agent(f"{WEAKEN}; {gate.wait}; {CLAIM}")
    status = play(agent, MINE, PYTEST, maxIterations=1)
    assert (ending(status), TEST in repo.diff()) == (("needs_review", "tests_changed"), True)
    assert f"stays in: a.txt, {TEST}" in repo.undo().note


def test_nor_does_the_next_item_start_from_it(repo, play, shell_agent, gate):
    write(repo.path, {"calc.py": "def add(a, b):\n    return a + b\n"})
    broken = "sed -i 's/a + b/a/' calc.py"
    agent = shell_agent(f"{WEAKEN}; {gate.wait}; {ASK}", f"{broken}; {CLAIM}")
    status = play(agent, MINE, PYTEST, file="plan.md", maxIterations=1)
    assert (status.blocked_items, repo.read("plan.md").count("[x]")) == (["One", "Two"], 0)


@pytest.mark.parametrize(
    "command",
    [
        f"git switch -qc side; {MINE}; git switch -q -; git merge -q side",
        f"git switch -qc side; {MINE}; git switch -q -; git merge -q --no-ff --no-edit side",
        f"git worktree add -q ../side; (cd ../side; {MINE}); git merge -q side",
    ],
    ids=["fast-forward", "merge commit", "another worktree"],
)
def test_a_commit_that_the_user_merges_from_a_new_branch_stays(
    repo, play, shell_agent, gate, command
):
    play(shell_agent(f"{gate.wait}; {EDIT}; {CLAIM}"), command)
    repo.undo()
    assert (repo.read("a.txt"), git(repo.path, "status", "--porcelain")) == (LINES + "mine\n", "")


def test_what_the_agent_merges_from_its_own_branch_is_taken_back(repo, shell_agent):
    side = f"git switch -qc side; {EDIT}; git commit -qam Work; git switch -q -; echo working"
    repo.play(shell_agent(side, f"git merge -q side; {CLAIM}"), "true")
    assert (repo.undo(toRound=0).note, repo.read("a.txt")) == ("", LINES)


def test_a_commit_that_the_agent_dropped_hides_none_of_the_users(repo, play, shell_agent, gate):
    dropped = "git commit -qm Try --allow-empty; git reset -q HEAD~"
    play(shell_agent(f"{dropped}; {gate.wait}; touch helper; {CLAIM}"), MINE)
    assert (repo.undo().blocking, repo.read("a.txt")) == (["a.txt"], LINES + "mine\n")
