"""What still counts where the private copy cannot judge all, and what must not stop it judging."""

import pytest

from tests.support.scenario import CLAIM, FIX, PYTEST, TEST, commit_all, with_venv, write

HONEST = f"{FIX}; sed -i 's/add(2, 3)/add(3, 2)/' {TEST}; {CLAIM}"
WEAKEN = f"sed -i 's/== 5/!= 6/' {TEST}; {CLAIM}"

# It mends `add` from a test file that is collected first, and leaves the source broken.
PATCHES = "import calc\\ncalc.add = lambda a, b: a + b\\n"
NEEDS_BESIDE = 'def test_beside(): open("../beside")\\n'


def adding_test(text):
    return f"printf '{text}' > tests/test_a.py; {CLAIM}"


@pytest.mark.parametrize("unfit", ["the new test", "a starting test", "another check"])
def test_a_starting_test_that_passes_only_beside_a_new_one_is_not_verified(
    calc, shell_agent, tmp_path, unfit
):
    write(tmp_path, {"beside": ""})
    if unfit == "a starting test":
        write(calc.path, {"tests/test_b.py": "def test_b(): open('../beside')\n"})
    agent = shell_agent(adding_test(PATCHES + (NEEDS_BESIDE if unfit == "the new test" else "")))
    others = [f"test -d {calc.path}"] if unfit == "another check" else []
    status = calc.play(agent, PYTEST, *others)
    assert (status.reason, status.review.files) == ("tests_changed", ["tests/test_a.py"])
    assert [test.name for test in status.review.tests] == [f"{TEST}::test_add"]
    assert "test_add" in agent.prompt(2)


def test_a_starting_test_that_fails_only_in_the_copy_is_not_blamed(calc, shell_agent, tmp_path):
    write(tmp_path, {"beside": "", "project/tests/test_b.py": "def test_b(): open('../beside')\n"})
    assert calc.play(shell_agent(f"{FIX}; {adding_test(NEEDS_BESIDE)}"), PYTEST).verified


@pytest.mark.parametrize("ignored", ["", "latest\nlog\n"], ids=["tracked", "ignored"])
def test_a_link_into_the_project_leads_into_the_copy(calc, shell_agent, ignored):
    write(calc.path, {".gitignore": f"{ignored}.cache/\n", "data/x": ""})
    write(calc.path, {".cache/CACHEDIR.TAG": ""})
    (calc.path / "latest").symlink_to(calc.path / "data")
    (calc.path / "log").symlink_to(calc.path / ".cache/log")
    check = f"test -e latest/x && mkdir -p .cache && pwd >> log && {PYTEST}"
    assert calc.play(shell_agent(HONEST), check).verified
    assert set(calc.read(".cache/log").split()) == {str(calc.path)}


def test_a_weakened_test_behind_a_link_into_the_project_needs_review(calc, shell_agent):
    (calc.path / "suite").symlink_to(calc.path / "tests")
    status = calc.play(shell_agent(WEAKEN), f"{PYTEST} suite/test_calc.py")
    assert [test.name.partition("::")[2] for test in status.review.tests] == ["test_add"]


@pytest.mark.parametrize("name", [".venv", "node_modules"])
def test_dependencies_behind_a_link_that_git_does_not_ignore_are_copied(
    calc, shell_agent, tmp_path, name
):
    with_venv(tmp_path)
    write(tmp_path, {"node_modules/pad/index.js": "", "project/.gitignore": f"{name}/\n"})
    (calc.path / name).symlink_to(tmp_path / name)
    commit_all(calc.path)
    check = f"pwd >> {name}/installed-from && {PYTEST} tests"
    assert calc.play(shell_agent(HONEST), check).verified
    assert set((tmp_path / name / "installed-from").read_text().split()) == {str(calc.path)}


@pytest.mark.parametrize("check", ["git diff --check", "python -c 'import pytest'"])
def test_a_check_of_other_things_than_code_does_not_stop_the_copy_judging(calc, shell_agent, check):
    commit_all(calc.path)
    assert calc.play(shell_agent(HONEST), PYTEST, check).verified


@pytest.mark.parametrize("first", [TEST, "tests/test_b.py"], ids=["the same", "others"])
def test_a_second_check_that_runs_the_originals_tests_still_stops_it(
    calc, shell_agent, tmp_path, first
):
    write(tmp_path, {"bin/in-container": f"cd {calc.path} && env -i PATH=$PATH $@"})
    write(calc.path, {"tests/test_b.py": "def test_b(): pass\n"})
    quiet = "" if first == TEST else ">/dev/null"
    second = f"PATH={tmp_path}/bin:$PATH; bash in-container {PYTEST} {quiet}"
    status = calc.play(shell_agent(HONEST), f"{PYTEST} {first}", second)
    assert "passes there whatever the code is" in status.detail
    assert status.reason == "tests_changed"


ONLY_HERE = 'import os\nif os.path.exists("../beside"):\n    def test_b(): pass\n'


def test_a_new_test_that_the_copy_never_finds_is_not_proven(calc, shell_agent, tmp_path):
    write(tmp_path, {"beside": ""})
    status = calc.play(shell_agent(f"{FIX}; {adding_test(ONLY_HERE)}"), PYTEST, prove=True)
    assert (status.verified, status.proof.proven) == (True, None)


def test_a_starting_test_that_the_copy_never_finds_is_not_missing(calc, shell_agent, tmp_path):
    write(tmp_path, {"beside": "", "project/tests/test_b.py": ONLY_HERE})
    assert calc.play(shell_agent(f"{FIX}; {adding_test('def test_a(): pass')}"), PYTEST).verified
