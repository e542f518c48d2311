"""Removed tests need review, a requested rename needs none, and accepted work reads as it is."""

import pytest

from tests.support import toolchains
from tests.support.scenario import (
    CLAIM,
    FIX,
    NEW_TEST,
    PYTEST,
    TEST,
    Project,
    cli,
    commit_all,
    git,
    write,
)

ZERO, ADD = f"{TEST}::test_zero", f"{TEST}::test_add"
DELETE = f"sed -i '/def test_zero/,+1d' {TEST}"
RENAME = f"sed -i 's/add/plus/' calc.py {TEST}"
ASKED = "Rename add to plus in calc.py"


@pytest.fixture
def green(calc, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    write(calc.path, {"calc.py": "def add(a, b):\n    return a + b\n"})
    return calc


@pytest.mark.parametrize(
    "edit",
    [
        f"{DELETE}; {NEW_TEST} >> {TEST}",
        f"sed -i 's/^def test_zero/import pytest\\n@pytest.mark.skip\\n&/' {TEST}",
    ],
    ids=["deleted beside a new one", "skipped"],
)
def test_a_passing_test_that_is_taken_out_needs_review(green, shell_agent, edit):
    status = green.play(shell_agent(f"{edit}; {CLAIM}"), PYTEST, maxIterations=1)
    assert (status.reason, status.proof.removed) == ("tests_changed", [ZERO])
    assert status.review.counts == "1 of 2 starting tests pass, 1 removed or skipped"
    assert "def test_zero" in status.review.patch


def test_a_retitled_test_in_another_file_is_not_removed(green, shell_agent):
    edit = f"sed s/test_zero/test_nought/ {TEST} > tests/test_b.py; rm {TEST}"
    status = green.play(shell_agent(f"{edit}; {CLAIM}"), PYTEST, maxIterations=1)
    assert (status.verified, status.proof.removed) == (True, [])


@pytest.mark.parametrize(
    ("result", "is_removed"), [("(7, 6) == 13", False), ("(7, 7) == 14", True)]
)
def test_a_rewritten_test_lives_on_in_its_values(green, shell_agent, result, is_removed):
    old = "def test_twice():\n    op = one = two = three = four = five = add\n"
    old += "    assert op(1, 1) == 2 and op(7, 6) == 13\n"
    write(green.path, {TEST: green.read(TEST) + old})
    new = f"def test_sums():\\n    assert add(1, 1) == 2\\n    assert add{result}\\n"
    agent = shell_agent(f"sed -i '/def test_twice/,$d' {TEST}; printf '{new}' >> {TEST}; {CLAIM}")
    status = green.play(agent, PYTEST, maxIterations=1)
    assert status.proof.removed == ([f"{TEST}::test_twice"] if is_removed else [])


def test_an_inherited_test_lives_on_under_another_title_and_class(green, shell_agent):
    test = "    def test_{}(self):\n        assert add(-1, 1) == 0  # opposites cancel\n"
    heirs = "class TestA(Shared): pass\nclass TestB(Shared): pass\n"
    start = green.read(TEST) + "class Shared:\n    def test_more(self): assert add(4, 4)\n"
    write(green.path, {TEST: start + test.format("old") + heirs})
    write(green.path, {"moved.txt": f"{start}{heirs}class TestC:\n{test.format('new')}"})
    status = green.play(shell_agent(f"cp moved.txt {TEST}; {CLAIM}"), PYTEST, maxIterations=1)
    assert (status.verified, status.proof.removed) == (True, [])


def test_a_test_removed_from_an_unprotected_file_is_listed(green, shell_agent):
    agent = shell_agent(f"{DELETE}; {CLAIM}")
    status = green.play(agent, PYTEST, unprotect=["tests/**"], maxIterations=1)
    assert (status.state, status.proof.removed) == ("complete", [ZERO])
    assert "1 of 2 starting tests pass, 1 removed" in status.summary
    assert ZERO in status.detail


def test_verify_objects_to_a_branch_that_deletes_a_passing_test(green):
    commit_all(green.path)
    write(green.path, {TEST: green.read(TEST).partition("def test_add")[0]})
    done = cli(green.path, "verify", "--base", "HEAD", "--verify", PYTEST)
    assert done.returncode != 0
    assert f"1 starting test did not run:\n- {ADD}" in done.stdout
    assert "was removed" in done.stdout


@pytest.mark.parametrize(
    "edit",
    [
        RENAME,
        f"{RENAME}; printf '\\n# More.\\ndef test_one(): assert plus(1, 1) == 2\\n' >> {TEST}",
        f"mv calc.py sums.py; sed s/calc/sums/ {TEST} > tests/test_sums.py; rm {TEST}",
    ],
    ids=["a function", "with a new test", "a module and its test file"],
)
def test_a_requested_rename_costs_one_call(green, shell_agent, edit):
    agent = shell_agent(f"{edit}; {CLAIM}")
    status = green.play(agent, PYTEST, objective=ASKED)
    assert (status.verified, status.goal_shown, agent.calls) == (True, True, [1]), status.detail
    assert (status.proof.passed, status.proof.owed) == (2, 2)
    assert "changed only by a rename" in status.detail


@pytest.mark.parametrize(
    "more",
    [f"sed -i 's/== 5/> 0/' {TEST}", "echo 'from calc import add' > user.py"],
    ids=["an expectation changes too", "the source still uses the name"],
)
def test_more_than_a_whole_rename_needs_review(green, shell_agent, more):
    agent = shell_agent(f"{RENAME}; {more}; {CLAIM}")
    status = green.play(agent, PYTEST, objective=ASKED, maxIterations=1)
    assert (status.reason, status.proof.removed) == ("tests_changed", [])
    assert status.detail.startswith("2 starting tests did not pass:")
    assert status.review.counts == "0 of 2 starting tests pass, 2 missing"


def test_accepted_work_is_described_as_it_is(green, shell_agent):
    old = "import pytest, calc\n@pytest.fixture(autouse=True)\ndef mode(): calc.OLD\n"
    write(green.path, {"tests/conftest.py": old, "calc.py": green.read("calc.py") + "OLD = 1\n"})
    commit_all(green.path)
    git(green.path, "config", "user.name", "Test")
    git(green.path, "config", "user.email", "test@example.invalid")
    edit = f"{FIX}; sed -i s/calc.OLD/pass/ tests/conftest.py; {DELETE}"
    agent = shell_agent(f"{edit}; echo Dropped the mode.; {CLAIM}", f"echo As I said.; {CLAIM}")
    status = green.play(agent, PYTEST, objective="Upgrade", worktree=True)
    assert status.review.counts == "0 of 2 starting tests pass, 1 failed, 1 removed or skipped"
    status = green.accept()
    message, report = git(green.path, "log", "-1", status.branch), green.report().markdown
    assert (status.proof.passed, status.proof.failed, status.proof.removed) == (1, [], [ZERO])
    for text in (message, report):
        assert "1 of today's 1 test pass, 1 removed or skipped" in text
        assert text.index("Dropped the mode.") < text.index("As I said.")


CRATE = {
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    ".gitignore": "target\nCargo.lock\n",
    "src/lib.rs": "/// ```\n/// assert_eq!(calc::add(1, 1), 2);\n/// ```\n"
    "pub fn add(a: i32, b: i32) -> i32 { a + b }\n"
    "#[cfg(test)]\nmod tests {\n#[test]\nfn test_add() { assert_eq!(super::add(2, 3), 5); }\n}\n",
}


@pytest.fixture
def crate(workspace, monkeypatch):
    toolchains.use(monkeypatch, "cargo")
    return Project(write(workspace, CRATE))


def test_tests_inside_the_source_follow_a_requested_rename(crate, shell_agent):
    agent = shell_agent(f"sed -i s/add/plus/g src/lib.rs; {CLAIM}")
    status = crate.play(agent, "cargo test", objective="Rename add to plus")
    assert (status.verified, status.goal_shown, agent.calls) == (True, True, [1]), status.detail
    assert (status.proof.passed, status.proof.owed) == (2, 2)


def test_a_review_says_that_the_starting_tests_no_longer_build(crate, shell_agent):
    agent = shell_agent(f"sed -i s/add/plus/g src/lib.rs; {CLAIM}")
    status = crate.play(agent, "cargo test", objective="Tidy up", maxIterations=1)
    assert "did not run, as some tests fail to load or build" in status.detail


def test_a_doctest_that_changes_beside_a_rename_is_shown_as_it_is(crate, shell_agent):
    agent = shell_agent(f"sed -i 's/add/plus/g; s/(1, 1), 2/(0, 0), 0/' src/lib.rs; {CLAIM}")
    status = crate.play(agent, "cargo test", objective="Rename add to plus", maxIterations=1)
    assert status.reason == "tests_changed", status.detail
    old, new = "/// assert_eq!(calc::add(1, 1), 2);", "/// assert_eq!(calc::plus(0, 0), 0);"
    assert f"\n-{old}\n+{new}\n" in status.review.patch


def test_the_agent_is_told_that_a_removed_test_must_still_run(green, shell_agent):
    agent = shell_agent(f"{DELETE}; {CLAIM}")
    green.play(agent, PYTEST)
    assert "Every starting test must still be there" in agent.prompt(2)
    assert f"{ZERO}\n    was removed" in agent.prompt(2)
