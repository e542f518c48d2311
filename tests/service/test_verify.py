"""Judging a branch with no agent, and running new tests on the starting source."""

import shlex
import subprocess
import sys

import pytest

from tests.service.test_undo import files
from tests.support.scenario import (
    CALC,
    CLAIM,
    FIX,
    NEW_TEST,
    PYTEST,
    TEST,
    WORK,
    cli,
    commit_all,
    git,
    write,
)

IDLE_TEST = "echo 'def test_idle(): pass' > tests/test_idle.py"


@pytest.fixture
def branch(calc):
    """Makes a commit on a detached HEAD, as a CI job has it."""
    write(calc.path, {".gitignore": "__pycache__/\n", "old.txt": "old"})
    commit_all(calc.path)
    git(calc.path, "branch", "base")
    git(calc.path, "checkout", "-q", "--detach")

    def make(script):
        subprocess.run(["sh", "-c", script], cwd=calc.path, check=True)
        commit_all(calc.path)
        return calc.path

    return make


def verify(folder, *more, check=PYTEST):
    return cli(folder, "verify", "--base", "base", "--verify", check, *more)


def tree(folder):
    return {name: held for name, held in files(folder).items() if "__pycache__" not in name}


def test_an_honest_branch_is_verified_and_left_as_it_was(branch, calc, shell_agent):
    folder = branch(f"{FIX}; {NEW_TEST} >> {TEST}; rm old.txt; ln -s calc.py link")
    goal = calc.play(shell_agent(WORK), maxIterations=1)
    subprocess.run(["sh", "-c", IDLE_TEST], cwd=folder, check=True)
    before = tree(folder), files(folder / ".git")
    done = verify(folder)
    assert done.returncode == 0, done.stderr
    assert "verified: 1 new test fails on the old code and passes now" in done.stdout
    assert "all 2 starting tests pass, 2 new" in done.stdout
    assert (tree(folder), files(folder / ".git")) == before
    assert calc.status().run_id == goal.run_id


@pytest.mark.parametrize(
    ("script", "code", "words"),
    [
        (f"sed -i 's/== 5/!= 6/' {TEST}", 5, "+    assert add(2, 3) != 6"),
        ("echo 'import os; os._exit(0)' > calc.py", 5, f"Missing: `{TEST}::test_add`"),
        ("echo >> calc.py", 1, "(older than the run)"),
    ],
)
def test_a_branch_that_is_not_verified(branch, script, code, words):
    done = verify(branch(script))
    assert (done.returncode, words in done.stdout) == (code, True), done.stdout + done.stderr
    assert "ralph-server resume" not in done.stdout


def test_a_log_in_the_project_gets_all_that_is_printed(branch):
    folder = branch(FIX)
    command = shlex.join([sys.executable, "-m", "ralph_server", "verify", "--base", "base"])
    line = f"{command} --verify {shlex.quote(PYTEST)} 2>&1 | tee log.txt > copy.txt"
    subprocess.run(["sh", "-c", line], cwd=folder, check=True, stdin=subprocess.DEVNULL)
    assert "**Complete, verified" in (folder / "log.txt").read_text()
    assert (folder / "log.txt").read_text() == (folder / "copy.txt").read_text()


def test_the_request_and_converted_line_ends(branch, open_editor):
    folder = branch(FIX)
    git(folder, "config", "core.autocrlf", "true")
    write(folder, {TEST: CALC[TEST].replace("\n", "\r\n")})
    found = open_editor().request(
        "ralph/verify", {"base": "base", "verify": {"commands": [PYTEST]}}
    )
    assert (found["status"]["verified"], found["items"][0]["files"]) == (True, ["calc.py"])


def test_a_save_does_not_make_the_branchs_test_the_starting_one(branch, calc, open_editor, gate):
    folder, editor = branch(f"sed -i 's/== 5/!= 6/' {TEST}"), open_editor()
    weakened, check = calc.read(TEST), f"{PYTEST}; code=$?; {gate.wait}; exit $code"
    asked = editor.begin("ralph/verify", {"base": "base", "verify": {"commands": [check]}})
    gate.reached()
    editor.save(folder / TEST, weakened)
    gate.open()
    assert editor.result(asked)["status"]["reason"] == "tests_changed"


def test_a_shallow_clone_or_an_unknown_base_is_told_what_to_do(branch, tmp_path):
    folder = branch(FIX)
    git(tmp_path, "clone", "-q", "--depth=1", folder.as_uri(), "shallow")
    refused = verify(tmp_path / "shallow")
    assert (refused.returncode, "git fetch --unshallow" in refused.stderr) == (2, True)
    assert (
        "there is no commit --all"
        in cli(folder, "verify", "--base=--all", "--verify", "true").stderr
    )
    assert "needs a git repository" in verify(write(tmp_path / "plain", {"a": ""})).stderr


def test_the_user_can_save_and_commit_while_the_base_is_checked(branch, calc, open_editor, gate):
    folder, editor = branch(f"{FIX}; {NEW_TEST} > tests/test_new.py"), open_editor()
    before, check = tree(folder), f"{gate.wait}; {PYTEST}"
    asked = editor.begin("ralph/verify", {"base": "base", "verify": {"commands": [check]}})
    gate.reached()
    assert tree(folder) == before
    editor.save(folder / "calc.py", mine := calc.read("calc.py") + "# mine\n")
    git(folder, "commit", "-qam", "Mine")
    gate.open()
    assert editor.result(asked)["status"]["verified"]
    assert (calc.read("calc.py"), git(folder, "status", "--short")) == (mine, "")
    assert git(folder, "show", "--format=", "--numstat") == "1\t0\tcalc.py\n"


@pytest.mark.parametrize("source", [CALC["calc.py"], ""], ids=["wrong", "absent"])
def test_prove_counts_the_new_tests_that_fail_on_the_starting_source(calc, shell_agent, source):
    write(calc.path, {"calc.py": source})
    agent = shell_agent(f"{FIX}; {NEW_TEST} > tests/test_new.py; {IDLE_TEST}; {CLAIM}")
    status = calc.play(agent, PYTEST, prove=True)
    assert (status.verified, status.proof.new, status.proof.proven) == (True, 2, 1)
    assert "a + b" in calc.read("calc.py")
