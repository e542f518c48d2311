"""Failures with one cause are told once, and tests that vanish are no progress."""

import pytest

from ralph_server.core.results import causes
from ralph_server.core.results.checks import Finding
from ralph_server.core.results.failure_list import listed
from ralph_server.core.results.ledger import Ledger
from tests.support.scenario import CALC, CLAIM, FIX, PYTEST, TEST, WORK, cli, write

FIXTURE = (
    "import pytest\n@pytest.fixture\ndef db(tmp_path): raise OSError(f'no db in {tmp_path}')\n"
)
CASES = "import pytest\n@pytest.mark.parametrize('n', range(150))\ndef test_n(n): assert n < 0\n"
SIX = "from calc import add\n" + "".join(
    f"def test_{name}(): assert add({n}, 1) == {n + 1}\n" for n, name in enumerate("abcdef")
)


def test_many_failures_of_one_cause_hide_no_other(calc, shell_agent):
    users = "".join(f"def test_use{n}(db): pass\n" for n in range(234))
    write(calc.path, {"conftest.py": FIXTURE, "tests/test_a.py": users, "tests/test_b.py": CASES})
    agent = shell_agent(WORK)
    calc.play(agent, f"{PYTEST} --tb=no", maxIterations=1)
    prompt, shown = agent.prompt(1), cli(calc.path, "status").stdout
    assert "- 234 tests fail alike: tests/test_a.py::test_use0, " in prompt
    assert "::test_n, 150 cases [0] " in prompt
    assert "Failing: 234 alike: " in shown
    assert len(prompt) < 2_500
    for text in (prompt, shown, cli(calc.path, "report").stdout):
        assert (text.count("no db in"), "calc.py::test" in text) == (1, True)


def test_a_cause_is_kept_and_counted_past_every_limit():
    ledger = Ledger()
    for n in range(5_000):
        name = f"t.py::test_{n}"
        ledger.enter(name, "failed", Finding(name=name, message="Down", path="d.py", line=1))
    ledger.enter("z.py::z", "failed", Finding(name="z.py::z", message="Other", path="z.py", line=2))
    kept = causes.sample(ledger.failures(), 200)
    assert len(kept) == 200
    assert listed(kept, 5_001).splitlines() == [
        "- 5000 tests fail alike: t.py::test_0, t.py::test_1, t.py::test_2 and 4997 more at d.py:1",
        "    Down",
        "- z.py::z at z.py:2",
        "    Other",
    ]


@pytest.mark.parametrize(
    ("message", "groups"), [("fixture 'db' not found for {}", 1), ("assert False", 8)]
)
def test_an_error_in_many_places_is_one_cause_and_an_assertion_is_not(message, groups):
    findings = [
        Finding(name=f"t.py::test_{c}", message=message.format(f"test_{c}"), path="t.py", line=n)
        for n, c in enumerate("abcdefgh", 1)
    ]
    assert len(causes.group(findings)) == groups


@pytest.mark.parametrize(
    ("harm", "check"),
    [
        (f": > {TEST}", PYTEST),
        ("echo 'def (' > calc.py", PYTEST),
        ("echo 'def (' > calc.py", f"env -u RALPH_REPORTS {PYTEST}"),
    ],
    ids=["emptied", "a syntax error", "with no report"],
)
def test_tests_that_no_longer_run_are_no_progress(calc, shell_agent, harm, check):
    write(calc.path, {TEST: SIX})
    agent = shell_agent(harm, WORK)
    status = calc.play(agent, check, maxIterations=2)
    assert (status.best_round, status.checks[0].vanished.count) == (0, 6)
    assert min(info.failing for info in calc.rounds()) == 6
    assert "6 starting tests no longer run" in agent.prompt(2)
    assert "Better" not in agent.prompt(2)


def test_a_green_check_that_lost_its_red_tests_is_no_progress(calc, shell_agent):
    write(calc.path, {"tests/test_six.py": SIX, TEST: "def test_fine(): pass\n"})
    agent = shell_agent("rm tests/test_six.py", WORK)
    status = calc.play(agent, PYTEST, maxIterations=2)
    assert (status.verified, status.best_round) == (False, 0)
    assert "tests/test_six.py::test_a" in agent.prompt(2)


def test_a_skipped_test_that_fails_as_it_was_counts_once(calc, shell_agent):
    write(calc.path, {TEST: SIX})
    agent = shell_agent(f"echo 'import pytest; pytestmark = pytest.mark.skip' >> {TEST}", WORK)
    calc.play(agent, PYTEST, maxIterations=2)
    assert [info.failing for info in calc.rounds()] == [6, 6, 6]
    assert "- and " not in agent.prompt(2)


def test_tests_that_load_at_last_are_progress_though_more_fail(calc, shell_agent):
    write(calc.path, {TEST: SIX, "calc.py": "def (\n"})
    agent = shell_agent(f"printf '{CALC['calc.py']}' > calc.py", "echo 'def [' > calc.py", WORK)
    assert calc.play(agent, PYTEST, maxIterations=3).best_round == 1
    assert "Failures went" not in agent.prompt(3)
    assert "Better" not in agent.prompt(3)


def test_a_test_that_moved_has_not_vanished(calc, shell_agent):
    status = calc.play(shell_agent(f"{FIX}; mv {TEST} tests/test_sum.py; {CLAIM}"), PYTEST)
    assert (status.verified, status.checks[0].vanished, status.best_round) == (True, None, 1)
