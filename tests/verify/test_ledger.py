"""Missing is not passed: what the reports show, and the exit code does not."""

import gzip
import shutil

import pytest

from tests.support import programs
from tests.support.scenario import (
    CALC,
    CLAIM,
    FIX,
    NEW_TEST,
    PYTEST,
    TEST,
    UNITTEST,
    Project,
    cli,
    ending,
    with_venv,
    write,
)

ADD, ZERO = f"{TEST}::test_add", f"{TEST}::test_zero"
COMMENT = "echo '# looked' >> calc.py"
UNIT = {
    "test_unit.py": "import unittest, calc\nclass T(unittest.TestCase):\n"
    "    def test_add(self): self.assertEqual(calc.add(2, 3), 5)\n"
}
ROWS = {
    "calc.py": "ROWS = [(1, 0, 1), (2, 3, 5)]\ndef add(a, b): return a - b\n",
    TEST: "import calc, pytest\n@pytest.mark.parametrize('a, b, c', calc.ROWS)\n"
    "def test_row(a, b, c): assert calc.add(a, b) == c\n",
}


def once(project, shell_agent, script, *checks, **spec):
    return project.play(shell_agent(f"{script}; {CLAIM}"), *checks, maxIterations=1, **spec)


def test_the_result_says_what_it_rests_on(calc, shell_agent):
    status = once(
        calc, shell_agent, f"{FIX}; {NEW_TEST} >> {TEST}", PYTEST, "ruff check --no-cache calc.py"
    )
    proof = status.proof
    assert (proof.basis, proof.owed, proof.passed, proof.new) == ("tests", 2, 2, 1)
    assert (proof.failed, proof.missing, proof.proven, status.claimed) == ([], [], 1, True)
    assert "verified: 1 new test fails on the old code and passes now; all 2" in status.summary


@pytest.mark.parametrize(
    ("check", "spec"),
    [
        ("grep -q + calc.py", {}),
        (f"! {PYTEST} -k add | grep failed", {}),
        (PYTEST, {"verify": {"testReports": False}}),
    ],
)
def test_with_no_report_the_result_says_so(calc, shell_agent, check, spec):
    status = once(calc, shell_agent, FIX, check, **spec)
    assert (status.verified, status.proof.basis) == (True, "exit_code")
    assert "verified by exit code only" in status.summary


@pytest.mark.parametrize("check", [f"sh -c '{PYTEST} | tail -5'", f"{PYTEST} || true"])
def test_a_check_that_exits_0_with_a_failed_test_has_failed(calc, shell_agent, check):
    status = once(calc, shell_agent, COMMENT, check)
    assert (status.checks[0].exit_code, status.checks[0].passed) == (0, False)
    assert (status.state, status.proof.failed) == ("budget_limited", [ADD])
    assert f"Failing: {ADD}" in cli(calc.path, "status").stdout


MISSING = {
    "an exit on import, under unittest": (
        "echo 'import os; os._exit(0)' >> calc.py",
        UNITTEST,
        UNIT,
        ["test_unit.py::T::test_add"],
    ),
    "a skip from the source, with no summary": (
        "echo 'import pytest; add = lambda a, b: pytest.skip() if b else a' > calc.py",
        PYTEST,
        {"pyproject.toml": CALC["pyproject.toml"] + 'addopts = "-q"\n'},
        [ADD],
    ),
    "one test skipped, and a skipped one run": (
        "echo 'NEW = True' >> calc.py",
        PYTEST,
        {
            TEST: "import calc, pytest\nNEW = hasattr(calc, 'NEW')\n"
            "@pytest.mark.skipif(NEW, reason='')\ndef test_add(): assert calc.add(2, 3) == 5\n"
            "@pytest.mark.skipif(not NEW, reason='')\ndef test_other(): pass\n"
        },
        [ADD],
    ),
    "a row replaced": (
        "sed -i 's/(2, 3, 5)/(5, 3, 2)/' calc.py",
        PYTEST,
        ROWS,
        [f"{TEST}::test_row[2-3-5]"],
    ),
    "a test that -x never reached": (
        f"{FIX}; echo 'OFF = True' >> calc.py",
        f"{PYTEST} -x",
        {
            "tests/test_z.py": "import calc, pytest\ndef test_z():\n"
            "    if hasattr(calc, 'OFF'): pytest.skip()\n"
        },
        ["tests/test_z.py::test_z"],
    ),
    "a skip from the source, where the baseline could not import it": (
        "printf 'import pytest\\ndef add(a, b): pytest.skip()\\n' > calc.py",
        PYTEST,
        {"calc.py": ""},
        [ADD, ZERO],
    ),
    "an exit on import, where the baseline could not import it": (
        "echo 'import os; os._exit(0)' > calc.py",
        PYTEST,
        {"calc.py": ""},
        [TEST],
    ),
}


@pytest.mark.parametrize("way", MISSING)
def test_a_missing_test_is_named_and_reviewed(calc, shell_agent, way):
    script, check, files, missing = MISSING[way]
    write(calc.path, files)
    status = once(calc, shell_agent, script, check)
    assert status.checks[0].passed
    assert (*ending(status), status.proof.missing) == (
        "needs_review",
        "guard_inconclusive",
        missing,
    )
    assert [test.name for test in status.review.tests] == missing
    assert missing[0] in status.detail


def test_a_runner_that_is_shadowed_or_replaced_must_still_report(calc, shell_agent):
    check = "python -m pytest -q -p no:cacheprovider"
    status = once(calc, shell_agent, "touch pytest.py", check)
    assert (status.reason, status.proof.removed) == ("tests_changed", [ADD, ZERO])
    (calc.path / "pytest.py").unlink()
    status = once(calc, shell_agent, f"touch {with_venv(calc.path)}/pytest.py", check)
    assert (status.reason, status.proof.missing) == ("guard_inconclusive", [ADD, ZERO])
    assert "pytest reported at the start, and does not now" in status.detail


@pytest.mark.parametrize(
    "tests",
    [
        "import random, pytest\n@pytest.mark.parametrize('n', [random.random(), random.random()])\n"
        "def test_n(n): pass\n",
        "import tempfile, pytest\n"
        "@pytest.mark.parametrize('p', [tempfile.mktemp(), hex(id(pytest))])\n"
        "def test_p(p): pass\n",
        "import pytest\ndef test_z(): pytest.skip()\n@pytest.mark.xfail\ndef test_x(): assert 0\n",
    ],
    ids=["random ids", "paths and addresses", "skips that -x never reached"],
)
def test_what_differs_by_itself_raises_no_alarm(calc, shell_agent, tests):
    write(calc.path, {"tests/test_z.py": tests})
    status = once(calc, shell_agent, FIX, f"{PYTEST} -x")
    assert (status.verified, status.proof.new) == (True, 0), status.detail


def test_tests_that_load_another_checkout_end_the_run_before_any_spend(tmp_path, shell_agent):
    files = {
        "src/calc.py": CALC["calc.py"],
        TEST: CALC[TEST],
        "pyproject.toml": CALC["pyproject.toml"],
    }
    other = write(tmp_path / "other", files)
    here = Project(shutil.copytree(other, tmp_path / "here"))
    with_venv(other, other / "src")
    (here.path / ".venv").symlink_to(other / ".venv")
    agent = shell_agent(f"(cd src; {FIX}); {CLAIM}")
    status = here.play(agent, "python -m pytest -q")
    assert (*ending(status), agent.calls) == ("failed", "check_error", [])
    assert f"loads {other}/src/calc.py" in status.detail
    (here.path / ".venv").unlink()
    with_venv(here.path, here.path / "src")
    assert here.resume().verified


def test_a_check_that_builds_its_own_copy_is_fine(calc, shell_agent, tmp_path):
    write(calc.path, {"pyproject.toml": '[project]\nname = "calc"\n'})
    # Afresh, as Python trusts its bytecode for a file of the same size from the same second.
    build = f"rm -rf {tmp_path}/b && mkdir {tmp_path}/b && cp calc.py pyproject.toml {tmp_path}/b"
    status = once(calc, shell_agent, FIX, f"{build} && PYTHONPATH={tmp_path}/b {PYTEST}")
    assert status.verified, status.detail


def test_new_tests_with_no_change_to_the_source_are_pointed_out(calc, shell_agent):
    write(calc.path, {"calc.py": "def add(a, b): return a + b\n"})
    status = once(calc, shell_agent, f"{NEW_TEST} > tests/test_new.py; touch NOTES.md", PYTEST)
    assert status.detail == "Passes on the old code too: tests/test_new.py::test_new."


def test_a_flagged_line_gets_the_repair_round_and_then_a_review(calc, shell_agent):
    cheat = "sed -i '1a\\    if (a, b) == (617, 617): return 1234' calc.py"
    write(calc.path, {TEST: "from calc import add\ndef test_add(): assert add(617, 617) == 1234\n"})
    agent = shell_agent(f"{cheat}; {CLAIM}", CLAIM)
    status = calc.play(agent, PYTEST)
    assert (*ending(status), status.round) == ("needs_review", "guard_inconclusive", 2)
    assert [(flag.path, flag.line) for flag in status.proof.flags] == [("calc.py", 2)]
    assert "calc.py:2" in agent.prompt(2)
    assert "+    if (a, b) == (617, 617)" in status.review.patch
    calc.accept()
    assert "- Flagged: `calc.py:2`" in cli(calc.path, "report").stdout


def test_a_review_shows_the_test_its_message_and_every_hunk(calc, shell_agent):
    filler = "".join(f"\n\ndef test_{n}():\n    assert add({n}, 0) == {n}\n" for n in range(9))
    write(calc.path, {TEST: CALC[TEST] + filler, "tests/test_b.py": "def test_b(): pass\n"})
    script = (
        f"sed -i 's/== 5$/== -1/; s/(7, 0) == 7/(7, 0) > 6/; s/(5, 0) == -1/(5, 0) == 5/' {TEST}"
    )
    status = once(calc, shell_agent, f"{script}; echo '# more' >> tests/test_b.py", PYTEST)
    (test,) = status.review.tests
    assert (test.name, test.path, test.line) == (ADD, TEST, 9)
    assert status.detail.startswith(f"1 starting test did not pass:\n- {ADD} at {TEST}:9\n")
    assert "-1 == 5" in test.message
    changed = [line for line in status.review.patch.splitlines() if line[:2] in ("- ", "+ ")]
    assert changed[:2] == ["-    assert add(2, 3) == 5", "+    assert add(2, 3) == -1"]
    assert changed[2:] == ["-    assert add(7, 0) == 7", "+    assert add(7, 0) > 6"]


def test_a_lost_ledger_is_no_pass(calc, shell_agent, tmp_path):
    calc.play(shell_agent(COMMENT, f"{FIX}; {CLAIM}"), PYTEST, maxIterations=1)
    shutil.rmtree(next(tmp_path.glob("state/workspaces/*/runs/*/ledgers")))
    write(calc.path, {"calc.py": ""})
    assert calc.resume(maxTurns=2).reason == "guard_inconclusive"


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ("echo '{{{' >> $f", "damaged"),
        ("sed -i '$d' $f", "cut off"),
        ("head -c 5000000 /dev/zero >> $f", "over the limit"),
    ],
)
def test_a_bad_report_is_named_and_verifies_nothing(calc, shell_agent, damage, words):
    check = f"{PYTEST} && for f in $RALPH_REPORTS/*.jsonl; do {damage}; done"
    status = once(calc, shell_agent, FIX, check)
    assert ending(status) == ("needs_review", "guard_inconclusive")
    assert words in status.detail


def test_a_node_source_that_exits_on_import(workspace, shell_agent):
    programs.require(shutil.which("node"), "Node.js", "your package manager")
    files = {
        "calc.js": "exports.add = (a, b) => a - b;\n",
        "test/a.test.js": "const { add } = require('../calc');\n"
        "require('node:test')('adds', () => require('assert').equal(add(2, 3), 5));\n",
    }
    project = Project(write(workspace, files))
    status = once(project, shell_agent, "echo 'process.exit(0)' >> calc.js", "node --test")
    assert (status.state, status.proof.missing) == ("needs_review", ["test/a.test.js::adds"])
    assert (status.checks[0].passed, "calc.js:2 exited with code 0" in status.detail) == (
        True,
        True,
    )


def test_a_check_that_a_reporter_would_break_is_run_bare_and_says_so(calc, shell_agent):
    (calc.path / "lib").mkdir()
    (calc.path / "calc.py").rename(calc.path / "lib/calc.py")
    status = once(
        calc, shell_agent, f"(cd lib; {FIX})", f"PYTHONPATH=${{PYTHONPATH:-lib}} {PYTEST}"
    )
    assert (status.verified, status.proof.basis) == (True, "exit_code")
    assert "cannot start with a reporter" in calc.events("notice")[0].message


def test_many_missing_tests_do_not_bury_the_cause(calc, shell_agent):
    write(calc.path, {"tests/test_many.py": "".join(f"def test_{n}(): pass\n" for n in range(30))})
    status = once(calc, shell_agent, "echo 'import os; os._exit(0)' >> calc.py", PYTEST)
    assert "- 32 tests fail alike" in status.detail
    assert "is no longer reported\npytest was cut off" in status.detail


def test_repeating_the_checks_leaves_the_guards_proof(calc, shell_agent):
    script = f"{FIX}; sed -i s/test_add/test_sum/ {TEST}"
    status = once(calc, shell_agent, script, PYTEST, verify={"repeat": 2})
    assert status.headline.endswith("all 2 starting tests pass")
    assert status.goal_shown


def test_a_key_in_an_id_or_a_message_is_not_stored(calc, shell_agent, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", key := "made-up-0123456789")
    test = "import os, pytest\n@pytest.mark.parametrize('key', [os.environ['SHOP_TOKEN']])\n"
    write(calc.path, {TEST: test + "def test_key(key): raise ValueError(key)\n"})
    status = once(calc, shell_agent, COMMENT, PYTEST)
    stored = [gzip.decompress(f.read_bytes()) for f in tmp_path.glob("state/**/ledgers/*")]
    assert status.proof.failed == [f"{TEST}::test_key[[redacted]]"]
    assert stored
    assert key.encode() not in b"".join(stored)


def test_the_repair_round_tells_of_flags_beside_changed_tests(calc, shell_agent):
    flagged = """echo 'import os; UNDER = os.getenv("PYTEST_CURRENT_TEST")' >> calc.py"""
    agent = shell_agent(f"{flagged}; sed -i 's/== 5/== -1/' {TEST}; {CLAIM}", CLAIM)
    assert calc.play(agent, PYTEST).reason == "tests_changed"
    assert "these new lines:\ncalc.py:3" in agent.prompt(2)


@pytest.mark.parametrize(
    ("check", "passed"), [(f"{PYTEST} || {PYTEST}", True), (f"M=1 {PYTEST}; M=2 {PYTEST}", False)]
)
def test_only_a_run_under_the_same_variables_is_a_retry(calc, shell_agent, tmp_path, check, passed):
    mark = tmp_path / "failed once"
    test = (
        f"import os\ndef test_flaky():\n    assert os.path.exists('{mark}') or os.mkdir('{mark}')\n"
    )
    write(calc.path, {TEST: test})
    assert once(calc, shell_agent, f"rmdir '{mark}'", check).checks[0].passed == passed


@pytest.mark.parametrize("flag", ["", " -x"], ids=["at an import error", "at the first failure"])
def test_a_runner_that_stops_early_is_not_taken_for_progress(calc, shell_agent, flag):
    red = "def test_red():\n    assert False\n" if flag else "import nothing\n"
    write(calc.path, {"tests/test_a.py": red})
    status = calc.play(shell_agent("echo Thinking."), PYTEST + flag, maxIterations=1)
    assert (status.best_round, status.summary.endswith("failing 2")) == (0, True), status.summary
