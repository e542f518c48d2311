"""What the model is told of failures, and what each round keeps of them."""

from ralph_server.core.results.checks import CheckResult, Finding
from ralph_server.core.results.failure_list import aged, listed
from tests.support.scenario import CALC, LINT, PYTEST, TEST, WORK, write

CASES = (
    "import calc, pytest\n@pytest.mark.parametrize('n', range(1, 9))\n"
    "def test_cases(n):\n    print('noise ' * 999)\n    assert calc.add(0, n) == n\n"
)


def test_each_failing_test_is_told_once_with_its_message_place_and_age(calc, shell_agent):
    write(calc.path, {"tests/test_cases.py": CASES})
    agent = shell_agent("echo 'add = lambda a, b: 0' > calc.py", WORK)
    calc.play(agent, PYTEST, maxIterations=3)
    second, third = agent.prompt(2), agent.prompt(3)
    assert f"- {TEST}::test_add at {TEST}:9 (older than the run)\n    assert 0 == 5" in second
    assert f"- {TEST}::test_zero at {TEST}:5 (new)" in second
    assert f"- {TEST}::test_zero at {TEST}:5 (unchanged)" in third
    assert "- tests/test_cases.py::test_cases, 8 cases [1] [2] [3] [4] [5] and 3 more" in second
    assert "noise" not in second
    (check,) = calc.rounds()[1].checks
    assert (len(check.findings), "noise" in check.output) == (10, True)


def test_a_linters_findings_stand_beside_the_tests(calc, shell_agent):
    write(calc.path, {"calc.py": f"import os\n{CALC['calc.py']}"})
    agent = shell_agent(WORK)
    calc.play(agent, f"{LINT}; {PYTEST}", maxIterations=1)
    assert "2 failing" in agent.prompt(1)
    assert "- calc.py:1 (older than the run)\n    F401" in agent.prompt(1)


def test_an_error_in_the_middle_of_a_long_log_is_told(calc, shell_agent):
    agent = shell_agent(WORK)
    check = "seq 200000; echo 'FATAL: DATABASE_URL is not set'; seq 200000; false"
    calc.play(agent, check, maxIterations=1)
    assert "\nFATAL: DATABASE_URL is not set\n" in agent.prompt(1)
    assert len(agent.prompt(1)) < 15_000


def test_a_test_that_fails_alike_in_several_classes_is_told_once():
    findings = [
        Finding(name=f"t.py::{owner}::test_add", path="t.py", line=3, message=message)
        for owner, message in [("A", "bad 0x1f"), ("B", "bad 0x2e"), ("C", "worse")]
    ]
    assert listed(findings, 3).splitlines() == [
        "- 2 tests fail alike: t.py::A::test_add, t.py::B::test_add at t.py:3",
        "    bad 0x1f",
        "- t.py::C::test_add at t.py:3",
        "    worse",
    ]


def test_brackets_in_a_path_are_no_cases_and_a_file_is_named_where_the_id_has_none():
    page = "app/[id]/a.test.js"
    places = {f"{page}::loads": page, f"{page}::saves": page, "shop::adds": "src/lib.rs"}
    findings = [Finding(name=name, path=path, message="no") for name, path in places.items()]
    heads = listed(findings, 3).splitlines()[::2]
    assert heads == [f"- {page}::loads", f"- {page}::saves", "- shop::adds at src/lib.rs"]


def test_a_failure_that_was_let_pass_is_not_new_once_it_counts():
    found = Finding(name="t.py::test_add", path="t.py", line=3, message="no")
    before = CheckResult(command="pytest", passed=True, output="", tolerated_findings=[found])
    now = CheckResult(command="pytest", passed=False, output="", findings=[found])
    assert aged([before], [])(now, found) == "older than the run"
