"""The suite is the loop's real cost, so it is run no more than it must be."""

import pytest

from ralph_server.verify.checks import failing_first
from tests.support.scenario import CLAIM, FIX, PYTEST, TEST, WHY, WORK, write

WRONG = 'echo "def add(a, b): return a + b * $((RALPH_ROUND + 1))" > calc.py'


@pytest.fixture
def slow(calc, monkeypatch):
    """A suite that counts as slow, with a test that comes before the failing one."""
    monkeypatch.setattr(failing_first, "SLOW_SECONDS", 0)
    write(calc.path, {"tests/test_a.py": "import calc\ndef test_a(): calc.ready = True\n"})
    return calc


def partial(project):
    return [event.results[0].partial for event in project.events("checks_finished")]


def test_the_failing_tests_run_first_and_only_a_whole_run_completes(slow, shell_agent):
    agent = shell_agent(f"{WRONG}; {CLAIM}", WRONG, f"{FIX}; {CLAIM}")
    status = slow.play(agent, PYTEST)
    assert (status.verified, status.proof.passed, status.best_round) == (True, 3, 3)
    assert partial(slow) == [False, True, True, False]
    assert "only the failing tests' files were run" in agent.prompt(2)


@pytest.mark.parametrize(
    ("script", "spec"),
    [
        (WRONG, {"maxIterations": 1}),
        (f"{WRONG}; echo '<blocked>Why?</blocked>'", {}),
        (WRONG, {"maxIterations": 2, "verify": {"failingFirst": False}}),
    ],
)
def test_only_a_whole_run_ends_a_run(slow, shell_agent, script, spec):
    status = slow.play(shell_agent(script), PYTEST, **spec)
    assert not status.checks[0].partial
    assert status.checks[0].tests.ran == 3


def test_a_test_that_fails_only_apart_from_the_rest_costs_one_round(slow, shell_agent):
    write(
        slow.path,
        {
            TEST: "import calc\ndef test_add():\n    assert calc.ready\n"
            "    assert calc.add(2, 3) == 5\n"
        },
    )
    status = slow.play(shell_agent(f"{FIX}; {WORK}; {CLAIM}"), PYTEST)
    assert (status.verified, status.round) == (True, 2)


def test_a_plan_does_not_check_again_what_it_has_just_checked(calc, shell_agent, tmp_path):
    write(calc.path, {"PLAN.md": "".join(f"- [ ] Item {n}\n" for n in range(4))})
    agent = shell_agent(f"{FIX}; echo '#' $RALPH_ROUND >> calc.py; {WHY}; {CLAIM}")
    status = calc.play(agent, f"echo ran >> {tmp_path}/ran; {PYTEST}", file="PLAN.md", objective="")
    assert (status.verified, status.proof.owed, status.claimed) == (True, 2, True)
    assert len((tmp_path / "ran").read_text().split()) == 5
