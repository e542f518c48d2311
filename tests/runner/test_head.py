"""Commits from elsewhere are nobody's, and a switch of branch pauses the run."""

import os
import shutil

import pytest

from tests.support.scenario import (
    CALC,
    CLAIM,
    FIX,
    PYTEST,
    QUICK,
    TEST,
    WORK,
    Project,
    ending,
    git,
    write,
)

WEAKEN = f"sed -i 's/== 5/!= 6/' {TEST}"
NOTES = "".join(f"line {n}\n" for n in range(9))
# The old expectation fails on the fixed code, so a run is verified only if its start moves.
OUTDATED = {"tests/test_old.py": "from calc import add\ndef test_old(): assert add(1, 1) == 0\n"}
UPDATED = {"tests/test_old.py": "from calc import add\ndef test_new(): assert add(1, 1) == 2\n"}


@pytest.fixture
def repo(calc, tmp_path):
    """On `main`, which tracks a remote."""
    identity = "[user]\nname = Test\nemail = test@example.invalid\n[pull]\nrebase = false\n"
    write(tmp_path, {"home/.gitconfig": identity})
    write(calc.path, {"shared.txt": NOTES, ".gitignore": "__pycache__\n"})
    git(calc.path, "init", "-qb", "main")
    commit(calc.path, {})
    git(tmp_path, "clone", "-q", "--bare", calc.path, "origin.git")
    git(calc.path, "remote", "add", "origin", tmp_path / "origin.git")
    git(calc.path, "push", "-qu", "origin", "main")
    return calc


@pytest.fixture
def teammate(repo, tmp_path):
    """Pushes a commit with these files from another clone."""

    def push(files):
        git(repo.path, "push", "-q")
        git(tmp_path, "clone", "-q", "origin.git", "theirs")
        commit(tmp_path / "theirs", files)
        git(tmp_path / "theirs", "push", "-q")

    return push


def commit(folder, files):
    git(write(folder, files), "add", "-A")
    git(folder, "commit", "-qm", "A change")


def branch(folder, name, files):
    git(folder, "switch", "-qc", name)
    commit(folder, files)
    git(folder, "switch", "-q", "main")


@pytest.mark.parametrize(
    "pull",
    [
        "git pull -q --autostash",
        "git commit -qam Mine; git pull -q --no-edit",
        "git commit -qam Mine; git pull -q --rebase",
    ],
)
def test_undo_keeps_what_was_pulled_during_a_call(repo, teammate, shell_agent, pull):
    theirs = NOTES.replace("line 8", "theirs")
    teammate({"shared.txt": theirs, "new.txt": "theirs\n"})
    agent = shell_agent(f"{FIX}; sed -i 's/line 0/agent/' shared.txt; {pull}; {CLAIM}")
    assert repo.play(agent, QUICK).verified
    assert list(repo.diff()) == ["calc.py", "shared.txt"]
    assert "The start moves with 1 commit from elsewhere: new.txt, shared.txt" in repo.log()
    repo.undo(toRound=0)
    now = [repo.read(name) for name in ("calc.py", "shared.txt", "new.txt")]
    assert now == [CALC["calc.py"], theirs, "theirs\n"]


def test_parking_keeps_what_was_pulled(repo, teammate, shell_agent):
    commit(repo.path, {"PLAN.md": "- [ ] One\n- [ ] Two\n"})
    teammate({"new.txt": "theirs\n"})
    agent = shell_agent(f"git pull -q; {WORK}; echo '<blocked>How?</blocked>'", CLAIM)
    repo.play(agent, "true", file="PLAN.md")
    assert (repo.read("new.txt"), (repo.path / "notes.txt").exists()) == ("theirs\n", False)


@pytest.mark.parametrize("when", ["call", "check", "pause"])
def test_the_starting_tests_move_with_a_pull(repo, teammate, shell_agent, when):
    commit(repo.path, OUTDATED)
    teammate(UPDATED)
    agent = shell_agent(
        "echo '<blocked>Now?</blocked>'" if when == "pause" else WORK,
        f"{FIX}; {'git pull -q' if when == 'call' else 'true'}; {CLAIM}",
    )
    pull = f"if {QUICK} && test -e notes.txt; then git pull -q; fi; " if when == "check" else ""
    status = repo.play(agent, pull + PYTEST, maxIterations=2)
    if when == "pause":
        git(repo.path, "pull", "-q")
        status = repo.resume()
    assert (status.verified, status.proof.owed) == (True, 3)


def test_a_plans_items_and_its_end_start_from_what_was_pulled(repo, teammate, shell_agent):
    commit(repo.path, OUTDATED | {"PLAN.md": "- [ ] One\n- [ ] Two\n"})
    teammate(UPDATED)
    agent = shell_agent(f"git pull -q; {FIX}; {CLAIM}", f"{WORK}; {CLAIM}")
    status = repo.play(agent, PYTEST, file="PLAN.md", maxIterations=1)
    assert (status.verified, agent.calls) == (True, [1, 2])


@pytest.mark.parametrize("worktree", [False, True])
def test_a_test_that_the_agent_merges_in_is_not_blamed_on_it(repo, shell_agent, worktree):
    commit(repo.path, OUTDATED)
    branch(repo.path, "release", UPDATED)
    agent = shell_agent(f"{FIX}; git commit -qam Fix; git merge -q --no-edit release; {CLAIM}")
    status = repo.play(agent, PYTEST, maxIterations=1, worktree=worktree)
    assert (status.verified, list(repo.diff())) == (True, ["calc.py"])


def test_the_agent_is_held_to_a_test_that_it_pulled(repo, teammate, shell_agent):
    teammate({"tests/test_more.py": "def test_more(): assert False\n"})
    agent = shell_agent(f"git pull -q; {FIX}; rm tests/test_more.py; {CLAIM}")
    status = repo.play(agent, PYTEST, maxIterations=1)
    assert ending(status) == ("needs_review", "tests_changed")


SIDE = f"git switch -qc side; {WEAKEN}; git commit -qam Weak; git switch -q main"


@pytest.mark.parametrize(
    "script",
    [
        f"{WEAKEN}; git commit -qam Weak",
        f"{WEAKEN}; git commit -qam Weak; git push -q; git reset -q --hard HEAD~; git pull -q",
        f"{SIDE}; git merge -q side",
        f"{SIDE}; git push -q origin side:main; git pull -q",
        f"git worktree add -qb side ../side; (cd ../side; {WEAKEN}; git commit -qam Weak); "
        "git merge -q side",
        f"{WEAKEN}; git commit -qam Weak; git push -q; rm -r .git/logs; git reset -q",
    ],
    ids=["commit", "push and pull", "branch", "pushed branch", "worktree", "no reflog"],
)
def test_a_weakened_test_stays_the_agents_when_it_is_committed(repo, shell_agent, script):
    status = repo.play(shell_agent(f"{script}; {CLAIM}"), PYTEST, maxIterations=1)
    assert (ending(status), list(repo.diff())) == (("needs_review", "tests_changed"), [TEST])


def test_and_when_a_teammate_builds_on_it(repo, shell_agent):
    theirs = "git clone -q ../origin.git ../t; cd ../t; touch new; git add new; git commit -qm New"
    script = f"{WEAKEN}; git commit -qam Weak; git push -q; ({theirs}; git push -q); git pull -q"
    status = repo.play(shell_agent(f"{script}; {CLAIM}"), PYTEST, maxIterations=1)
    assert (ending(status), list(repo.diff())) == (("needs_review", "tests_changed"), [TEST])


def test_and_when_the_user_commits_it(repo, shell_agent):
    repo.play(shell_agent(f"{WEAKEN}; echo '<blocked>So?</blocked>'", CLAIM), PYTEST)
    commit(repo.path, {})
    git(repo.path, "push", "-q")
    assert ending(repo.resume()) == ("needs_review", "tests_changed")


def test_a_pull_is_followed_in_a_subfolder_and_with_other_line_ends(repo, teammate, shell_agent):
    commit(repo.path, {".gitattributes": "*.txt eol=crlf\n", "app/a.txt": NOTES})
    (repo.path / "app/a.txt").unlink()
    git(repo.path, "checkout", "-q", ".")
    theirs = NOTES.replace("line 8", "theirs")
    teammate({"app/a.txt": theirs, "app/ü b/c": "theirs\n", "outside": "theirs\n"})
    app = Project(repo.path / "app")
    app.play(shell_agent(f"git pull -q; sed -i 's/line 0/agent/' a.txt; {CLAIM}"))
    assert app.undo(toRound=0).restored == ["a.txt"]
    assert app.read("a.txt") == theirs.replace("\n", "\r\n")


def test_a_pull_into_a_sparse_checkout_brings_no_tests_from_outside_it(repo, teammate, shell_agent):
    commit(repo.path, OUTDATED)
    teammate(UPDATED | {"other/test_other.py": "def test_other(): assert False\n"})
    git(repo.path, "sparse-checkout", "set", "tests")
    assert repo.play(shell_agent(f"git pull -q; {FIX}; {CLAIM}"), PYTEST, maxIterations=1).verified


def test_a_merge_that_the_agent_finishes_a_round_later_in_a_worktree_is_not_its_work(
    repo, shell_agent
):
    branch(repo.path, "release", {"shared.txt": "theirs\n", "new.txt": "theirs\n"})
    commit(repo.path, {"shared.txt": "ours\n"})
    finish = f"echo both > shared.txt; git commit -qam Merge; {FIX}; {CLAIM}"
    status = repo.play(shell_agent("git merge release", finish), QUICK, worktree=True)
    assert (status.verified, list(repo.diff())) == (True, ["calc.py", "shared.txt"])


GREEN = {"calc.py": "def add(a, b):\n    return a + b\n"}


@pytest.mark.parametrize("when", ["baseline", "call", "check", "pause"])
def test_a_switch_to_a_green_branch_pauses_and_is_never_verified(repo, shell_agent, tmp_path, when):
    branch(repo.path, "green", GREEN)
    commit(repo.path, {"later.txt": "later\n"})
    once = f"if mkdir {tmp_path}/once 2>/dev/null; then git switch -q green; fi"
    first = {"call": f"{once}; {CLAIM}", "pause": "echo '<blocked>So?</blocked>'"}
    agent = shell_agent(first.get(when, f"touch {tmp_path}/called; {CLAIM}"), CLAIM)
    check = {"baseline": once, "check": f"test -e {tmp_path}/called && {once}"}.get(when, "true")
    status = repo.play(agent, f"{check}; {QUICK}", maxIterations=2)
    if when == "pause":
        git(repo.path, "switch", "-q", "green")
        status = repo.resume()
    assert ending(status) == ("paused", "head_moved")
    assert "switched from main to green. Switch back to main and resume" in status.detail

    calls = agent.calls
    assert (ending(repo.resume()), agent.calls) == (("paused", "head_moved"), calls)
    git(repo.path, "switch", "-q", "main")
    assert (repo.resume().state, repo.diff()) == ("budget_limited", {})


def test_a_resume_goes_on_on_a_branch_that_grew_from_the_runs(repo, shell_agent):
    agent = shell_agent(f"git switch -qc fix; {FIX}; git commit -qam Fix; {CLAIM}", CLAIM)
    assert "Resume to go on there" in repo.play(agent, QUICK).detail
    assert (repo.resume().verified, list(repo.diff())) == (True, ["calc.py"])


def test_what_that_branch_had_already_is_no_work_of_the_runs(repo, shell_agent):
    branch(repo.path, "green", GREEN)
    status = repo.play(shell_agent(f"git switch -q green; {CLAIM}", CLAIM), PYTEST)
    assert ending(status) == ("paused", "head_moved")
    status = repo.resume()
    assert (status.verified, status.evidence, repo.diff()) == (False, "no_change", {})


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_an_operation_in_progress_pauses_until_it_is_over(repo, shell_agent, operation):
    branch(repo.path, "other", {"shared.txt": "other\n", "new.txt": "other\n"})
    commit(repo.path, {"shared.txt": "main\n"})
    agent = shell_agent(f"git {operation} other; {WORK}; {CLAIM}", f"{FIX}; {CLAIM}")
    status = repo.play(agent, QUICK)
    assert (ending(status), list(repo.diff())) == (("paused", "head_moved"), ["notes.txt"])
    assert f"A {operation} is in progress" in repo.resume().detail
    git(repo.path, operation, "--abort")
    assert (repo.resume().verified, agent.calls) == (True, [1, 2])


def test_a_run_that_begins_in_a_merge_may_finish_it(repo, shell_agent):
    branch(repo.path, "other", {"new.txt": "other\n"})
    git(repo.path, "merge", "-q", "--no-ff", "--no-commit", "other")
    assert repo.play(shell_agent(WORK, f"{FIX}; git commit -qam Merge; {CLAIM}"), QUICK).verified


@pytest.mark.parametrize(
    "script", ["git commit -qam Fix", "git commit -qam Fix --amend", "git pack-refs --all"]
)
@pytest.mark.parametrize("detached", [False, True])
def test_the_agents_own_use_of_git_pauses_nothing(repo, shell_agent, script, detached):
    if detached:
        git(repo.path, "switch", "-q", "--detach")
    status = repo.play(shell_agent(f"{FIX}; {script}; {CLAIM}"), QUICK)
    assert (status.verified, list(repo.diff())) == (True, ["calc.py"])


def test_a_round_in_which_head_stays_asks_git_only_for_its_snapshot(
    repo, shell_agent, tmp_path, monkeypatch
):
    logging_git = f'#!/bin/sh\necho "$*" >> {tmp_path}/asked\nexec {shutil.which("git")} "$@"\n'
    (write(tmp_path / "bin", {"git": logging_git}) / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    repo.play(shell_agent(f": > {tmp_path}/asked; {WORK}", WORK), "false", maxIterations=4)
    asked = (tmp_path / "asked").read_text()
    assert (asked.count("write-tree"), "HEAD" in asked) == (4, False)


def test_no_recheck_goes_on_on_another_branch(repo, shell_agent):
    branch(repo.path, "green", GREEN)
    repo.play(shell_agent(WORK), QUICK, maxIterations=1)
    git(repo.path, "switch", "-q", "green")
    assert [ending(repo.recheck()) for _ in range(2)] == [("paused", "head_moved")] * 2
    git(repo.path, "switch", "-q", "main")
    assert ending(repo.recheck()) == ("failed", "checks_failed")


def test_a_recheck_goes_on_on_a_new_branch_at_the_same_commit(repo, shell_agent):
    agent = shell_agent("echo working")
    repo.play(agent, QUICK, maxIterations=1)
    git(repo.path, "switch", "-qc", "feature")
    write(repo.path, {"calc.py": "def add(a, b):\n    return a + b\n"})
    assert (repo.recheck().verified, agent.calls) == (True, [1])
