"""What still counts where the private copy cannot judge all, and what must not stop it judging."""

import pytest

from tests.support.scenario import CLAIM, FIX, PYTEST, TEST, write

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
