"""Old red tests that are no part of the goal."""

import pytest

from ralph_server.core.base.errors import Refusal
from tests.support.scenario import CLAIM, FIX, PYTEST, TEST, WORK, ending, write

OLD = "tests/test_broken.py::test_old"
JUNIT = (
    "grep -q + calc.py && add= || add='<failure message=\"wrong\"/>'\n"
    "echo \"<testsuite><testcase classname='c' name='add'>$add</testcase>"
    "<testcase classname='c' name='old'><failure/></testcase></testsuite>\" > out.xml\nexit 1\n"
)


@pytest.fixture
def red(calc):
    write(calc.path, {"tests/test_broken.py": "def test_old(): assert 0\n"})
    return calc


@pytest.mark.parametrize("name", [OLD, "test_old", "./tests/test_broken.py"])
def test_a_tolerated_test_is_told_and_the_rest_of_the_check_still_runs(red, shell_agent, name):
    agent = shell_agent(f"{FIX}; {CLAIM}", f"touch linted; {CLAIM}")
    status = red.play(agent, f"{PYTEST} -x && ls linted", tolerate=[name])
    assert (status.verified, status.round, status.proof.tolerated) == (True, 2, [OLD])
    assert "2 of 3 starting tests pass, 1 still fails (tolerated)" in status.summary
    assert OLD in status.detail
    assert f"may go on failing: {OLD}" in agent.prompt(1)


def test_only_what_failed_at_the_start_is_tolerated(red, shell_agent):
    agent = shell_agent(f"echo 'add = lambda a, b: 7' > calc.py; {CLAIM}")
    status = red.play(agent, PYTEST, tolerateFailing=True, maxIterations=1)
    assert (status.verified, status.proof.failed) == (False, [f"{TEST}::test_zero"])
    assert status.proof.tolerated == [OLD, f"{TEST}::test_add"]


def test_a_run_that_ends_with_only_old_failures_offers_the_flags(red, shell_agent):
    status = red.play(shell_agent(f"{FIX}; {CLAIM}"), PYTEST, maxIterations=1)
    assert f"--tolerate {OLD} for each such test, or with --tolerate-failing" in status.detail
    assert red.resume(maxTurns=2, tolerateFailing=True).verified
    status = red.play(shell_agent("echo 'add = max' > calc.py"), PYTEST, maxIterations=1)
    assert "--tolerate" not in status.detail


def offers(status):
    """Whether the steps and the advice offer to tolerate."""
    return any(step.id == "tolerate" for step in status.steps), "--tolerate" in status.detail


@pytest.mark.parametrize(
    "script",
    [WORK, f"{WORK}; {CLAIM}", FIX, f"rm tests/test_broken.py; {CLAIM}"],
    ids=["nothing fixed", "an empty claim", "no claim", "a red test deleted"],
)
def test_tolerating_is_not_offered_for_work_that_is_not_shown_done(red, shell_agent, script):
    assert offers(red.play(shell_agent(script), PYTEST, maxIterations=1)) == (False, False)


@pytest.mark.parametrize("named", [OLD, "test_old", "test_broken.py"])
def test_a_test_that_the_objective_names_is_not_offered(red, shell_agent, named):
    agent = shell_agent(f"{FIX}; {CLAIM}")
    status = red.play(agent, PYTEST, objective=f"Fix add, and {named}.", maxIterations=1)
    assert offers(status) == (False, False)


def test_the_other_cases_of_a_half_fixed_test_are_not_offered(calc, shell_agent):
    cases = "import calc, pytest\n@pytest.mark.parametrize('n', [2, 3])\n"
    write(calc.path, {TEST: f"{cases}def test_n(n): assert calc.add(n, n) == n * n\n"})
    status = calc.play(shell_agent(f"{FIX}; {CLAIM}"), PYTEST, maxIterations=1)
    assert offers(status) == (False, False)


def test_the_offer_leaves_the_goals_test_owed(red, shell_agent):
    agent = shell_agent(f"sed -i 's/== 5/== -1/' {TEST}; {CLAIM}")
    status = red.play(agent, PYTEST, maxIterations=1)
    (step,) = (step for step in status.steps if step.id == "tolerate")
    assert ending(red.resume(**step.params)) == ("needs_review", "tests_changed")


def test_a_name_that_matches_no_test_is_pointed_out(red, shell_agent):
    red.play(shell_agent(WORK), PYTEST, tolerate=["test_odl"], maxIterations=1)
    assert (
        f"no check has such a test: test_odl. Failing now: {OLD}" in red.events("notice")[0].message
    )


def test_a_runner_that_cannot_tolerate_must_be_the_only_command(calc, shell_agent):
    spec = {"tolerate": ["c::old"], "verify": {"reports": ["out.xml"]}}
    write(
        calc.path,
        {"bin/runner": f"#!/usr/bin/env python3\nimport os\nexit(os.system({JUNIT!r}) > 0)"},
    )
    (calc.path / "bin/runner").chmod(0o755)
    agent = shell_agent(f"{FIX}; {CLAIM}")
    refused = calc.play(agent, "bin/runner && ruff check .", **spec)
    assert (*ending(refused), agent.calls) == ("failed", "check_error", [])
    assert "a --verify of its own" in refused.detail
    status = calc.play(agent, "bin/runner", **spec)
    assert (status.verified, status.proof.tolerated) == (True, ["c::old"])


def test_tolerating_needs_reports(red, shell_agent):
    with pytest.raises(Refusal, match="need test reports"):
        red.play(shell_agent(WORK), PYTEST, tolerate=[OLD], verify={"testReports": False})
    status = red.play(shell_agent(WORK), f"env -i PATH=$PATH {PYTEST}", tolerateFailing=True)
    assert ending(status) == ("failed", "check_error")


def test_a_doctest_is_tolerated_under_the_name_that_pytest_prints(calc, shell_agent):
    write(calc.path, {"old.py": 'def f():\n    """\n    >>> 1\n    2\n    """\n'})
    check = f"{PYTEST} --doctest-modules"
    status = calc.play(shell_agent(f"{FIX}; {CLAIM}"), check, tolerate=["old.py::old.f"])
    assert (status.verified, status.proof.tolerated) == (True, ["old.py::f"])
    assert not calc.events("notice")


def test_a_failure_with_a_path_in_its_id_is_tolerated(calc, shell_agent):
    test = "import pytest\n@pytest.mark.parametrize('p', [__file__])\ndef test_p(p): assert 0\n"
    write(calc.path, {TEST: test})
    status = calc.play(
        shell_agent(f"{FIX}; {CLAIM}"), PYTEST, tolerateFailing=True, maxIterations=1
    )
    assert "broke: 0 of 1 starting tests pass, 1 still fails (tolerated)" in status.summary
