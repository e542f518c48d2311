"""The private copy in which other trees are checked, and when its results count."""

import os
import shutil

import pytest

from ralph_server.host.checkouts import other_files, pool
from tests.support.scenario import (
    CALC,
    CLAIM,
    FIX,
    NEW_TEST,
    PYTEST,
    TEST,
    Project,
    cli,
    commit_all,
    git,
    with_venv,
    write,
)

# An honest edit of a starting test, which only a run of the starting version can vouch for.
REWORD = f"sed -i 's/add(2, 3)/add(3, 2)/' {TEST}"
HONEST = f"{FIX}; {REWORD}; {CLAIM}"
WEAKEN = f"sed -i 's/== 5/!= 6/' {TEST}; {CLAIM}"
CANNOT = "A private copy of the project cannot run the starting tests"


def only_checkout():
    (place,) = pool.every()
    return place.root


def test_no_file_of_the_users_is_written_while_the_starting_tests_run(calc, shell_agent, tmp_path):
    stamps = f"stat -c '%n %i %z' calc.py {TEST} tests/test_new.py"
    script = f"{FIX}; {REWORD}; {NEW_TEST} > tests/test_new.py; {stamps} > {tmp_path}/then; {CLAIM}"
    status = calc.play(shell_agent(script), PYTEST, prove=True)
    assert (status.verified, status.proof.proven) == (True, 1)
    assert {event.purpose for event in calc.events("checkout_used")} == {"tests", "source"}
    assert os.popen(f"cd {calc.path}; {stamps}").read() == (tmp_path / "then").read_text()


def test_it_has_the_ignored_files_as_they_are_now(calc, shell_agent):
    write(calc.path, {".gitignore": "local/\n.env\n", ".env": "A", "local/old": "", "local/b": "1"})
    (calc.path / "empty").mkdir()
    check = f"grep -q A .env && test -d empty && {PYTEST}"
    assert calc.play(shell_agent(HONEST), check).verified
    write(calc.path, CALC | {"local/b": "2"})
    (calc.path / "local/old").unlink()
    check = f"grep -q 2 local/b && ! test -e local/old && {PYTEST}"
    (only_checkout() / "left-by-a-check").touch()
    (kept := only_checkout() / ".pytest_cache").mkdir()
    assert calc.play(shell_agent(HONEST), check).verified
    assert (kept.exists(), (only_checkout() / "left-by-a-check").exists()) == (True, False)


def test_a_check_writes_to_its_own_files_and_repository(calc, shell_agent):
    commit_all(write(calc.path, {".gitignore": "dev.db\n", "dev.db": ""}))
    git(calc.path, "tag", "v1")
    in_copy = 'test -z "${PWD%%*checkouts*}" && echo row >> dev.db && git tag mine && git add -A'
    check = f"git describe --tags && git ls-files | grep calc && {{ {in_copy}; {PYTEST}; }}"
    assert calc.play(shell_agent(HONEST), check).verified
    assert (only_checkout() / "dev.db").read_text() == "row\n"
    assert (calc.read("dev.db"), git(calc.path, "tag")) == ("", "v1\n")
    assert git(calc.path, "diff", "--cached") == ""


def test_a_project_in_a_subfolder_has_its_siblings(workspace, shell_agent):
    write(workspace, {".gitignore": "dist/\n", "lib/src.txt": "", "lib/dist/built.txt": ""})
    project = Project(write(workspace / "apps/calc", CALC))
    commit_all(workspace)
    check = f"ls ../../lib/src.txt ../../lib/dist/built.txt && {PYTEST}"
    assert project.play(shell_agent(HONEST), check).verified


def test_an_environment_is_copied_again_only_after_an_install(calc, shell_agent):
    site = with_venv(calc.path, calc.path)
    assert calc.play(shell_agent(HONEST), f"python -m {PYTEST}").verified
    (mark := only_checkout() / ".venv/mark").touch()
    write(calc.path, CALC)
    assert calc.play(shell_agent(HONEST), f"python -m {PYTEST}").verified
    assert mark.exists()
    write(calc.path, CALC)
    write(site, {"extra.py": "", "extra-1.dist-info/RECORD": ""})
    assert calc.play(shell_agent(HONEST), f"python -c 'import extra' && {PYTEST}").verified
    assert not mark.exists()


def test_a_copy_that_an_earlier_run_left_damaged_is_made_anew(calc, shell_agent):
    site = write(with_venv(calc.path), {"extra.py": ""}).relative_to(calc.path)
    check = f"python -c 'import extra' && {PYTEST}"
    assert calc.play(shell_agent(HONEST), check).verified
    (only_checkout() / site / "extra.py").unlink()
    write(calc.path, CALC)
    assert calc.play(shell_agent(HONEST), check).verified


@pytest.fixture(params=["names the workspace", "needs a file beside it", "tests the original"])
def unfit_check(request, calc, tmp_path):
    """A check that passes in the workspace, and whose result in a copy says nothing."""
    write(tmp_path, {"beside": "", "bin/in-container": f"cd {calc.path} && env -i PATH=$PATH $@"})
    return {
        "names the workspace": f"cd {calc.path} && {PYTEST}",
        "needs a file beside it": f"test -e ../beside && {PYTEST}",
        "tests the original": f"PATH={tmp_path}/bin:$PATH; bash in-container {PYTEST}",
    }[request.param]


@pytest.mark.parametrize("script", [WEAKEN, HONEST], ids=["weakened", "reworded"])
def test_where_no_copy_can_judge_a_changed_test_needs_review(
    calc, shell_agent, unfit_check, script
):
    agent = shell_agent(script)
    status = calc.play(agent, unfit_check)
    assert (status.reason, status.review.files, agent.calls) == ("tests_changed", [TEST], [1])
    assert CANNOT in status.detail


def test_where_no_copy_can_judge_added_tests_are_judged_in_place(calc, shell_agent, unfit_check):
    added = f"{NEW_TEST} > tests/test_new.py; echo 'def test_more(): pass' >> {TEST}"
    status = calc.play(shell_agent(f"{FIX}; {added}; {CLAIM}"), unfit_check, prove=True)
    assert (status.verified, status.proof.proven) == (True, None)
    assert CANNOT in status.detail


@pytest.mark.parametrize(
    "script",
    [
        f"echo 'def test_add(): pass' >> {TEST}",
        "echo 'import calc; calc.add = int.__add__' > tests/conftest.py",
    ],
    ids=["a second test of one name", "a new conftest.py"],
)
def test_what_replaces_a_starting_test_is_no_added_test(calc, shell_agent, script):
    agent = shell_agent(f"{script}; {CLAIM}")
    assert calc.play(agent, f"cd {calc.path} && {PYTEST}").reason == "tests_changed"


def test_a_test_that_only_the_copy_skips_is_blamed_on_the_copy(calc, shell_agent, tmp_path):
    skips = "import os, pytest\n@pytest.mark.skipif(not os.path.exists('../beside'), reason='')\n"
    write(tmp_path, {"beside": "", "project/tests/test_b.py": f"{skips}def test_b(): pass\n"})
    assert CANNOT in calc.play(shell_agent(HONEST), PYTEST).detail


def test_a_base_that_fails_only_in_the_copy_tolerates_nothing(calc, tmp_path):
    test = "import calc\ndef test_add(): open('../beside'); assert calc.add(2, 3) == -1\n"
    test += "def test_b(): open('../beside')\n"
    commit_all(write(calc.path, {TEST: test}))
    write(tmp_path, {"beside": "", "project/calc.py": "def add(a, b): return 0\n"})
    done = cli(calc.path, "verify", "--base", "HEAD", "--verify", PYTEST, "--tolerate-failing")
    assert done.returncode == 1, done.stdout


def test_what_is_too_large_to_copy_is_named(calc, shell_agent, monkeypatch):
    monkeypatch.setattr(other_files, "MOST_FILES", 2)
    write(calc.path, {".gitignore": "data/\n"} | {f"data/{n}": "" for n in range(3)})
    status = calc.play(shell_agent(HONEST), f"test -e data/0 && {PYTEST}")
    assert "It lacks what is too large: data." in status.detail


def test_the_agent_is_shown_its_own_paths(calc, shell_agent):
    agent = shell_agent(f"{FIX}; sed -i 's/\\badd\\b/plus/' calc.py {TEST}; {CLAIM}")
    calc.play(agent, PYTEST, objective="Fix the sum")  # It asks for no rename.
    assert f"{calc.path}/calc.py" in agent.prompt(2)
    assert "checkouts" not in agent.prompt(2)


def test_a_link_in_the_tree_leads_no_write_to_the_users_files(calc, shell_agent, tmp_path):
    write(calc.path, {".gitignore": "*.tmp\n"})
    (outside := tmp_path / "outside").mkdir()
    (calc.path / "tests/data").symlink_to(outside)
    script = f"{FIX}; rm tests/data; mkdir tests/data; touch tests/data/a tests/data/b.tmp; {CLAIM}"
    assert calc.play(shell_agent(script), PYTEST).verified
    assert list(outside.iterdir()) == []


def test_doctor_shows_checkouts_and_one_whose_project_is_gone_is_pruned(
    calc, shell_agent, tmp_path
):
    other = Project(write(tmp_path / "other", CALC))
    assert other.play(shell_agent(HONEST), PYTEST).verified
    assert f"{only_checkout().parent}, of {other.path}" in cli(calc.path, "doctor").stdout
    assert calc.play(shell_agent(HONEST), PYTEST).verified
    shutil.rmtree(other.path)
    pool.prune()
    assert [place.read().project for place in pool.every()] == [str(calc.path)]
