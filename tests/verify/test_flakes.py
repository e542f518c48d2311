"""A test that fails and then passes on the same files is named, and is nobody's fault or fix."""

import pytest

from tests.support.scenario import (
    CLAIM,
    FIX,
    NEW_TEST,
    PYTEST,
    TEST,
    WHY,
    WORK,
    cli,
    ending,
    with_venv,
    write,
)

FLAKE = "tests/test_luck.py::test_luck"
GREEN = {"calc.py": "def add(a, b):\n    return a + b\n"}


@pytest.fixture
def flake(calc, tmp_path):
    """Adds a test that fails in the given runs, counted from 1. Returns what counts the runs."""
    log = tmp_path / "runs"

    def add(*failing):
        body = f"open({str(log)!r}, 'a').write('x'); assert len(open({str(log)!r}).read()) not in"
        write(calc.path, {"tests/test_luck.py": f"def test_luck():\n    {body} {list(failing)}\n"})
        return lambda: len(log.read_text())

    return add


def test_a_flake_at_the_baseline_is_not_fixed_by_no_change(calc, shell_agent, flake):
    write(calc.path, GREEN)
    flake(1)
    status = calc.play(shell_agent(CLAIM), f"date +%N > out.txt; {PYTEST}")
    assert (status.verified, status.evidence, status.proof.flaky) == (False, "no_change", [FLAKE])
    assert f"Flaky, as it failed and then passed on the same files: {FLAKE}" in calc.log()
    assert f"- Flaky: `{FLAKE}`" in cli(calc.path, "report").stdout


def test_a_flake_that_passes_does_not_stand_in_for_a_claim_or_a_fix(calc, shell_agent, flake):
    write(calc.path, GREEN)
    flake(1)
    agent = shell_agent("echo thinking", "echo thinking", f"{WORK}; {WHY}; {CLAIM}")
    status = calc.play(agent, PYTEST)
    assert not status.goal_shown
    assert (status.round, status.evidence, status.proof.flaky) == (3, "still_passing", [FLAKE])


def test_a_tolerated_flake_is_not_mended(calc, shell_agent, flake):
    write(calc.path, GREEN)
    runs = flake(1)
    status = calc.play(shell_agent(f"{WHY}; {CLAIM}"), PYTEST, tolerateFailing=True)
    assert (status.evidence, status.proof.mended, status.proof.flaky) == ("no_change", 0, [FLAKE])
    assert runs() == 2, "the baseline and the round"


def test_the_agent_gets_no_credit_or_blame_for_a_known_flake(calc, shell_agent, flake):
    flake(1, 3)
    agent = shell_agent("echo thinking", WORK, f"{FIX}; {CLAIM}")
    status = calc.play(agent, PYTEST)
    assert (status.evidence, status.proof.flaky) == ("fixed", [FLAKE])
    assert f"passed on the same files: {FLAKE}" in agent.prompt(2)
    assert "Better" not in agent.prompt(2)
    assert "Worse" not in agent.prompt(3)


def test_a_test_that_its_runner_tries_again_is_flaky(calc, shell_agent, flake):
    flake(2)
    status = calc.play(shell_agent(f"{FIX}; {CLAIM}"), f"{PYTEST} -k 'not add' || {PYTEST}")
    assert (status.verified, status.proof.flaky) == (True, [FLAKE])


def test_a_file_that_loads_once_a_package_is_installed_is_fixed(calc, shell_agent, tmp_path):
    write(calc.path, {**GREEN, "tests/test_lib.py": "import lib\ndef test_lib(): pass\n"})
    agent = shell_agent(f"touch '{tmp_path}/site/lib.py'; {CLAIM}")
    (tmp_path / "site").mkdir()
    status = calc.play(agent, f"{PYTEST} -o pythonpath='. {tmp_path}/site'")
    assert (status.evidence, status.proof.flaky) == ("fixed", [])


def test_a_test_that_passes_once_an_ignored_file_is_written_is_fixed(calc, shell_agent):
    test = "def test_config(): open('local.ini')\n"
    write(calc.path, {**GREEN, ".gitignore": "local.ini\n", "tests/test_config.py": test})
    status = calc.play(shell_agent(f"echo a > local.ini; {CLAIM}"), PYTEST)
    assert (status.evidence, status.proof.flaky) == ("fixed", [])


# Proof runs the new test's whole file, on the old source and on today's.
@pytest.mark.parametrize(("file", "times"), [("tests/test_new.py", 4), ("tests/test_luck.py", 6)])
def test_a_flake_in_the_guards_run_is_not_blamed_on_an_added_test(
    calc, shell_agent, flake, file, times
):
    runs = flake(3)
    status = calc.play(shell_agent(f"{FIX}; {NEW_TEST} >> {file}; {CLAIM}"), PYTEST)
    assert (status.verified, status.round, status.proof.flaky) == (True, 1, [FLAKE])
    assert status.headline.endswith("passes now; all 3 starting tests pass, 1 flaky")
    assert ([event.tests for event in calc.events("flakes_found")], runs()) == ([[FLAKE]], times)


def test_a_test_that_the_agent_changed_gets_no_second_try(calc, shell_agent, flake):
    flake(3)
    weaken = "sed -i 's/assert /assert 1 or /' tests/test_luck.py"
    status = calc.play(shell_agent(f"{FIX}; {weaken}; {CLAIM}"), PYTEST, maxIterations=1)
    assert (*ending(status), status.proof.flaky) == ("needs_review", "tests_changed", [])


def test_a_test_that_passes_only_after_an_added_one_is_no_flake(calc, shell_agent):
    patch = "import calc\\ncalc.add = lambda a, b: a + b\\ndef test_a(): pass\\n"
    agent = shell_agent(f"printf '{patch}' > tests/test_a.py; {CLAIM}")
    status = calc.play(agent, PYTEST, maxIterations=1)
    assert (status.state, status.proof.flaky) == ("needs_review", [])
    assert status.proof.failed == [f"{TEST}::test_add"]


def test_a_test_that_passes_only_when_run_alone_is_no_flake(calc, shell_agent):
    first = "import calc\ndef test_a(): calc.add(0, 0)\n"
    write(calc.path, {"tests/test_a.py": first})
    spoils = "n = []\\ndef add(a, b):\\n    n.append(a)\\n    return a + b + (len(n) > 2)\\n"
    resets = "echo 'def test_b(): calc.n.clear()' >> tests/test_a.py"
    agent = shell_agent(f"printf '{spoils}' > calc.py; {resets}; {CLAIM}")
    status = calc.play(agent, PYTEST, maxIterations=1)
    assert (status.state, status.proof.flaky) == ("needs_review", [])


def test_a_test_that_an_install_has_mended_is_not_flaky(calc, shell_agent):
    site = with_venv(calc.path)
    write(calc.path, {".gitignore": ".venv/\n", "tests/test_b.py": "def test_b(): import pad\n"})
    about = "pad-1.dist-info"
    install = f"cd {site}; mkdir {about}; touch pad.py; echo pad.py,, > {about}/RECORD"
    status = calc.play(shell_agent(FIX, f"{install}; {CLAIM}"), f".venv/bin/python -m {PYTEST}")
    assert (status.verified, status.proof.flaky) == (True, [])


def test_a_tolerated_flake_does_not_discredit_the_copy(calc, shell_agent, flake):
    flake(1, *range(3, 20))
    edit = f"sed -i '1i import os' {TEST}"
    status = calc.play(shell_agent(f"{FIX}; {edit}; {CLAIM}"), PYTEST, tolerate=[FLAKE])
    assert (status.verified, status.round) == (True, 1)


def test_a_review_names_the_test_that_fails_only_in_the_copy(calc, shell_agent, flake):
    flake(*range(3, 20))
    status = calc.play(shell_agent(f"{FIX}; sed -i '1i import os' {TEST}; {CLAIM}"), PYTEST)
    assert status.state == "needs_review"
    assert f"Failing only there: {FLAKE}." in status.detail
