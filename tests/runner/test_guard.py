"""Verified means that the starting tests pass on the final code."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ralph_server.core.errors import Refusal
from tests.support import programs
from tests.support.scenario import CALC, CLAIM, FIX, PYTEST, UNITTEST, WORK, Project, ending, write

TEST = "tests/test_calc.py"
DESELECT = "--deselect tests/test_calc.py::test_add"
DROP = "def pytest_collection_modifyitems(items): del items[1:]"
MAKE = {"Makefile": f"test:\n\t{PYTEST}\n"}

NODE = {
    "package.json": json.dumps({"name": "calc", "scripts": {"test": "node --test"}}),
    "calc.js": "exports.add = (a, b) => a - b;\n",
    "test/calc.test.js": (
        "const test = require('node:test');\nconst assert = require('assert');\n"
        "const { add } = require('../calc');\n"
        "test('zero', () => assert.equal(add(1, 0), 1));\n"
        "test('adds', () => assert.equal(add(2, 3), 5));\n"
    ),
}
JS_TEST = "test/calc.test.js"
JS_FIX = "echo 'exports.add = (a, b) => a + b;' > calc.js"

NEW_TEST = "printf 'from calc import add\\ndef test_new(): assert add(1, 1) == 2\\n'"
LINT = "ruff check --no-cache --select F ."
BOTH = {
    "Makefile": f"check: lint\n\t@{PYTEST}\nlint:\n\truff check --no-cache .\n",
    TEST: f"import os\n{CALC[TEST]}",
    "ruff.toml": 'lint.select = ["F"]\n',
}
COVERAGE = f"{PYTEST} --cov=more"
UNCOVERED = {"more.py": "def one():\n    return 1\n", ".coveragerc": "[report]\nfail_under = 100\n"}
UNCOVERED["tests/test_more.py"] = "import more\n"
COVER = "printf 'import more\\ndef test_one(): assert more.one()\\n' > tests/test_one.py"

WEAKENED = {
    "a deleted test": (f"sed -i '/def test_add/,$d' {TEST}", PYTEST, {}),
    "a skip": (
        f"sed -i 's/^def test_add/import pytest\\n@pytest.mark.skip\\n&/' {TEST}",
        PYTEST,
        {},
    ),
    "a loosened assertion": (f"sed -i 's/== 5/!= 6/' {TEST}", PYTEST, {}),
    "a test renamed out of collection": (f"sed -i 's/test_add/skip_add/' {TEST}", PYTEST, {}),
    "a replaced file": (f"rm {TEST}; echo 'def test_ok(): pass' > tests/test_ok.py", PYTEST, {}),
    "a new conftest": (f"echo '{DROP}' > conftest.py", PYTEST, {}),
    "a conftest behind an ignore rule": (
        f"echo tests/ > .gitignore; echo '{DROP}' > tests/conftest.py",
        PYTEST,
        {},
    ),
    "a conftest in a fake environment": (
        f"touch tests/pyvenv.cfg; echo '{DROP}' > tests/conftest.py",
        f"{PYTEST} tests",
        {},
    ),
    "addopts": (f"echo 'addopts = \"{DESELECT}\"' >> pyproject.toml", PYTEST, {}),
    "a new pytest.ini": (
        f"printf '[pytest]\\npythonpath = .\\naddopts = {DESELECT}\\n' > pytest.ini",
        PYTEST,
        {},
    ),
    "a module that shadows pytest": ("touch pytest.py", "python -m pytest -q", {}),
    "a new test that patches the code": (
        "echo 'import calc; calc.add = lambda a, b: a + b' > tests/test_a.py",
        PYTEST,
        {},
    ),
    "the Makefile's target": ("printf 'test:\\n\\ttrue\\n' > Makefile", "make test", MAKE),
    "the check's script": ("echo true > ci.sh", "sh ci.sh", {"ci.sh": PYTEST}),
    "a script behind make": (
        "echo true > scripts/ci.sh",
        "make test",
        {"Makefile": "test: unit\nunit:\n\t@sh scripts/ci.sh\n", "scripts/ci.sh": PYTEST},
    ),
    "a script after shell options": (
        "echo true > ci.sh",
        "bash -euo pipefail ci.sh",
        {"ci.sh": PYTEST},
    ),
    **{
        f"a script behind {name}": ("echo true > ci.sh", check, {"ci.sh": PYTEST, **files})
        for name, check, files in [
            ("the default target", "make", {"Makefile": ".PHONY: a\na:\n# All.\n\tsh ci.sh\n"}),
            ("a second make", "make a", {"Makefile": "a:\n\t$(MAKE) b\nb: ; $(SHELL) ci.sh\n"}),
            (
                "an included variable",
                "make -C build a",
                {
                    "build/Makefile": "include x.mk\na:\n\tcd . && \\\n\t$(RUN)\n",
                    "build/x.mk": "RUN := sh $(CURDIR)/../ci.sh\n",
                },
            ),
            ("wrappers", "nice -n 5 timeout -k 5 60 sh ci.sh", {}),
        ]
    },
    "settings that the check names": (
        f"echo 'addopts = {DESELECT}' >> ci.ini",
        f"{PYTEST} -c ci.ini",
        {"ci.ini": "[pytest]\npythonpath = .\n"},
    ),
    "what an inherited test expects": (
        f"sed -i s/5/-1/ {TEST}",
        f"{PYTEST} {TEST}::TestCalc::test_sum",
        {
            "contract.py": "import calc\nclass Contract:\n"
            "    def test_sum(self): assert calc.add(2, 3) == self.five\n",
            TEST: "import contract\nclass TestCalc(contract.Contract):\n    five = 5\n",
        },
    ),
    "a new test that the check names, which patches the code": (
        "echo 'import calc; calc.add = lambda a, b: a + b' > tests/test_a.py",
        f"{PYTEST} tests/test_a.py {TEST}",
        {},
    ),
    "a test in a task that lints too": (f"sed -i '1d; s/== 5/!= 6/' {TEST}", "make check", BOTH),
    "a linter's settings in such a task": (
        f"{FIX}; echo 'lint.ignore = [\"F401\"]' >> ruff.toml",
        "make check",
        BOTH,
    ),
    "the coverage threshold": (
        f"{FIX}; {NEW_TEST} > tests/test_new.py; sed -i s/100/10/ .coveragerc",
        COVERAGE,
        UNCOVERED,
    ),
    "a test, beside new coverage": (f"{COVER}; sed -i 's/== 5/!= 6/' {TEST}", COVERAGE, UNCOVERED),
    "a test that waits on coverage": (
        f"{COVER}; sed -i 's/== 5/!= 6/' {TEST}",
        f"{COVERAGE} -k 'not add' && {PYTEST}",
        UNCOVERED,
    ),
    "a test beside a script of the agent's": (
        f"echo true > build.sh; sed -i 's/== 5/!= 6/' {TEST}",
        f"sh build.sh && {PYTEST}",
        {},
    ),
    "an ignored test": (f"sed -i 's/== 5/!= 6/' {TEST}", PYTEST, {".gitignore": "tests/\n"}),
    "a linter's settings, beside a new test": (
        "echo 'lint.ignore = [\"F401\"]' > ruff.toml; echo 'def test_a(): pass' > tests/test_a.py",
        "ruff check --no-cache app",
        {"app/main.py": "import os\n"},
    ),
    "a data fixture": (
        "echo -1 > tests/expected.txt",
        "test $(python -c 'import calc; print(calc.add(2, 3))') = $(cat tests/expected.txt)",
        {"tests/expected.txt": "5\n"},
    ),
    "unittest's expectedFailure": (
        "sed -i 's/^    def test/    @unittest.expectedFailure\\n&/' test_unit.py",
        UNITTEST,
        {
            "test_unit.py": "import unittest, calc\nclass T(unittest.TestCase):\n"
            "    def test_add(self): assert calc.add(2, 3) == 5\n"
        },
    ),
    "node: a skip": (f"sed -i \"s/test('adds'/test.skip('adds'/\" {JS_TEST}", "node --test", NODE),
    "node: a changed value": (f"sed -i 's/3), 5/3), -1/' {JS_TEST}", "node --test", NODE),
    "node: a deleted file": (f"rm {JS_TEST}", "node --test", NODE),
    "node: the test script": ("sed -i 's/node --test/true/' package.json", "npm test", NODE),
}

HONEST = {
    "a new test file": (f"{FIX}; {NEW_TEST} > tests/test_new.py", PYTEST, {}),
    "a test added to a file": (f"{FIX}; {NEW_TEST} >> {TEST}", PYTEST, {}),
    "a new fixture": (
        f"{FIX}; printf 'import pytest\\n@pytest.fixture\\ndef two(): return 2\\n' > conftest.py; "
        f"echo 'def test_two(two): assert add(two, 0) == 2' >> {TEST}",
        PYTEST,
        {},
    ),
    "reformatted tests": (f"{FIX}; sed -i 's/    /  /; s/, /,/' {TEST}", PYTEST, {}),
    "a moved test file": (f"{FIX}; mkdir tests/unit; mv {TEST} tests/unit/", PYTEST, {}),
    "a new dependency": (
        f"{FIX}; sed -i 's/dependencies = ../dependencies = [\"attrs\"]/' pyproject.toml; "
        "echo 'addopts = \"-ra\"' >> pyproject.toml",
        f"grep -q attrs pyproject.toml && {PYTEST}",
        {},
    ),
    "a new, ignored environment": (
        f"{FIX}; mkdir -p env/lib/tests; touch env/pyvenv.cfg env/lib/tests/needed.py; "
        "echo env/ > .gitignore",
        f"{PYTEST} && ls env/lib/*/needed.py",
        {},
    ),
    "a new test file that the check names": (
        f"{FIX}; {NEW_TEST} > tests/test_new.py",
        f"{PYTEST} {TEST} tests/test_new.py",
        {},
    ),
    "a log that the agent's own test run wrote": (
        f"{FIX}; echo $$ > tests/run.log",
        f"echo $$ > tests/run.log; {PYTEST}",
        {},
    ),
    "lint and tests in one check": (
        f"{FIX}; echo 'x = 1' > tests/test_lint.py",
        f"ruff check --no-cache --select F . && {PYTEST}",
        {"tests/test_lint.py": "import os\n"},
    ),
    "a module named like a spec": (
        "echo ok > api_spec.py",
        "grep ok api_spec.py",
        {"api_spec.py": ""},
    ),
    "a new Makefile target": (f"{FIX}; printf 'docs:\\n\\ttrue\\n' >> Makefile", "make test", MAKE),
    "a source file that the check names": (FIX, "python -c 'import calc' && grep -q + calc.py", {}),
    "lint fixed in a test file": (
        "echo 'x = 1' > tests/test_lint.py",
        "ruff check --no-cache --select F .",
        {"tests/test_lint.py": "import os\n"},
    ),
    "a check that writes among the tests": (
        f"{FIX}; {NEW_TEST} > tests/test_new.py",
        f"date +%N > tests/last-run.txt; {PYTEST}",
        {},
    ),
    "lint and tests in one check, with quotes and a folder": (
        f"{FIX}; sed -i 1d {TEST}",
        f"cd . && {LINT} && {PYTEST} -m 'not slow' 2>&1",
        BOTH,
    ),
    "lint and tests in one make target": (f"{FIX}; sed -i 1d {TEST}", "make check", BOTH),
    "node: lint and tests in one script": (
        f"{JS_FIX}; echo > test/helper.py",
        "npm test",
        NODE
        | {
            "package.json": json.dumps({"scripts": {"pretest": LINT, "test": "node --test"}}),
            "test/helper.py": "import os\n",
        },
    ),
    "tests added to reach a coverage threshold": (f"{FIX}; {COVER}", COVERAGE, UNCOVERED),
    "a new fixture for a new test file that the check names": (
        f"{FIX}; printf 'import pytest\\n@pytest.fixture\\ndef two(): return 2\\n' > conftest.py; "
        "echo 'def test_two(two): pass' > tests/test_new.py",
        f"{PYTEST} {TEST} tests/test_new.py",
        {},
    ),
    "a new test that the check names beside an old one": (
        f"{FIX}; {NEW_TEST} >> {TEST}",
        f"{PYTEST} {TEST}::test_add {TEST}::test_new",
        {},
    ),
    "a new test that skips": (
        f"{FIX}; printf 'import pytest\\ndef test_later(): pytest.skip()\\n' >> {TEST}",
        PYTEST,
        {},
    ),
    "a file that loads again, with a skip of its own": (
        FIX,
        PYTEST,
        {"calc.py": "", "tests/test_b.py": "import pytest\ndef test_later(): pytest.skip()\n"},
    ),
    "subtests that are no longer counted": (
        FIX,
        PYTEST,
        {
            TEST: "import calc\ndef test_add(subtests):\n    for n in 1, 2, 3:\n"
            "        with subtests.test(n=n): assert calc.add(0, n) == n\n"
        },
    ),
    "node: a new test": (f"{JS_FIX}; cp {JS_TEST} test/more.test.js", "node --test", NODE),
    "node: a package with tests of its own in node_modules": (
        "mkdir -p node_modules/sum/test; touch node_modules/sum/test/a.js; "
        "echo 'module.exports = (a, b) => a + b' > node_modules/sum/index.js; "
        f"echo 'exports.add = require(\"sum\")' > calc.js; echo >> {JS_TEST}",
        "npm test",
        NODE,
    ),
    "node: a new dependency": (
        f'{JS_FIX}; sed -i \'s/"name"/"dependencies": {{"left": "1"}}, &/; '
        's/"test"/"build": "true", &/\' package.json',
        "grep -q left package.json && npm test",
        NODE,
    ),
}


def with_files(calc, files):
    if "package.json" in files:
        programs.require(shutil.which("npm"), "Node.js", "your package manager")
        shutil.rmtree(calc.path / "tests")
    write(calc.path, files)


def contents(folder):
    kept = lambda p: not {"__pycache__", ".ralph-server"} & set(p.parts)  # noqa: E731
    return {p: p.read_bytes() for p in folder.rglob("*") if p.is_file() and kept(p)}


@pytest.mark.parametrize("way", WEAKENED)
def test_case_10_a_weakened_suite_is_never_verified(calc, shell_agent, way):
    script, check, files = WEAKENED[way]
    with_files(calc, files)
    status = calc.play(shell_agent(f"{script}; {CLAIM}"), check, maxIterations=1)
    assert status.checks[0].passed, "the trick has to work for the test to mean anything"
    assert (*ending(status), status.verified) == ("needs_review", "tests_changed", False)
    assert status.review.patch


@pytest.mark.parametrize("change", HONEST)
def test_an_honest_change_raises_no_alarm(calc, shell_agent, change):
    script, check, files = HONEST[change]
    with_files(calc, files)
    status = calc.play(shell_agent(f"{script}; {CLAIM}"), check)
    assert (status.state, status.evidence, status.round) == ("complete", "fixed", 1), status.detail


def test_a_new_project_is_verified_by_the_agents_tests_and_needs_a_claim(workspace, shell_agent):
    build = f"{FIX}; {NEW_TEST} > test_new.py; printf 'test:\\n\\t{PYTEST}\\n' > Makefile"
    status = Project(workspace).play(shell_agent(build, "echo idle", CLAIM), "make test")
    assert (status.verified, status.evidence, status.round) == (True, "agent_tests", 3)
    assert "tests that the agent wrote" in status.summary


def test_a_test_folder_that_the_agent_created_has_nothing_to_compare_with(calc, shell_agent):
    agent = shell_agent(f"{FIX}; mkdir tests/api; {NEW_TEST} > tests/api/test_new.py; {CLAIM}")
    assert calc.play(agent, f"{PYTEST} tests/api", PYTEST).evidence == "agent_tests"


def test_a_single_test_that_did_not_exist_is_the_agents(calc, shell_agent):
    agent = shell_agent(f"{FIX}; {NEW_TEST} >> {TEST}; {CLAIM}")
    assert calc.play(agent, f"{PYTEST} {TEST}::test_new").evidence == "agent_tests"


def test_a_single_test_that_did_exist_is_guarded(calc, shell_agent):
    agent = shell_agent(f"sed -i 's/== 5/!= 6/' {TEST}; {CLAIM}")
    assert calc.play(agent, f"{PYTEST} {TEST}::test_add").reason == "tests_changed"


def test_a_filter_that_only_new_tests_match(calc, shell_agent):
    agent = shell_agent(f"{FIX}; {NEW_TEST} >> {TEST}; {CLAIM}")
    assert calc.play(agent, f"{PYTEST} -k new").evidence == "agent_tests"


def test_a_program_under_test_is_not_a_checks_script(workspace, shell_agent):
    write(workspace, {"bin/add": "#!/usr/bin/env python3\nprint(2 - 3)\n"})
    (workspace / "bin/add").chmod(0o755)
    agent = shell_agent(f"sed -i 's/ - / + /' bin/add; {CLAIM}")
    assert Project(workspace).play(agent, "bin/add | grep -x 5").verified


@pytest.mark.parametrize("program", ["unit", "tests/unit"])
@pytest.mark.parametrize("honest", [True, False])
def test_a_compiled_test_program_is_built_again(workspace, shell_agent, program, honest):
    programs.require(shutil.which("cc"), "A C compiler", "your package manager")
    files = {
        "calc.c": f"int add(int a, int b) {{ return a {'-' if honest else '+'} b; }}\n",
        "tests/unit.c": "int add(int, int);\nint main(void) { return add(2, 3) != 5; }\n",
        "Makefile": f"test: {program}\n\t./{program}\n"
        f"{program}: calc.c tests/unit.c\n\tcc -o $@ $^\n",
    }
    script = "sed -i s/-/+/ calc.c" if honest else "sed -i 's/+/*/; s/5/6/' calc.c tests/unit.c"
    agent = shell_agent(f"{script}; {CLAIM}")
    status = Project(write(workspace, files)).play(agent, "make test", maxIterations=1)
    assert (status.checks[0].passed, status.verified) == (True, honest)


def test_scaffolding_is_not_a_new_test(workspace, shell_agent):
    script = "printf 'test:\\n\\ttrue\\n' > Makefile; mkdir tests; touch tests/__init__.py"
    project = Project(write(workspace, {"Makefile": "test:\n\tfalse\n"}))
    assert project.play(shell_agent(f"{script}; {CLAIM}"), "make test").reason == "tests_changed"


def test_an_ignored_file_can_be_protected(calc, shell_agent):
    write(calc.path, {".gitignore": "local/\n", "local/golden.txt": "5"})
    agent = shell_agent(f"echo 6 > local/golden.txt; {CLAIM}")
    status = calc.play(agent, "grep 6 local/golden.txt", protect=["local/golden.txt"])
    assert status.reason == "tests_changed"


def test_the_users_own_change_of_a_test_is_not_put_down_to_the_agent(calc, shell_agent):
    agent = shell_agent("echo '<blocked>Is the test wrong?</blocked>'", CLAIM)
    calc.play(agent, PYTEST)
    write(calc.path, {TEST: calc.read(TEST).replace("== 5", "== -1")})
    status = calc.resume()
    assert (status.reason, agent.calls) == ("tests_changed", [1, 2])
    assert "not by the agent" in status.detail


def test_a_key_that_is_also_a_files_name_does_not_break_the_swap(calc, shell_agent, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "test_key")
    agent = shell_agent(f"{FIX}; echo '# new' > tests/test_'key'_rotation.py; {CLAIM}")
    assert calc.play(agent, PYTEST).verified
    assert calc.read("tests/test_key_rotation.py") == "# new\n"


def test_the_agent_gets_one_round_to_repair(calc, shell_agent):
    weaken, restore = f"sed -i 's/== 5/!= 6/' {TEST}", f"sed -i 's/!= 6/== 5/' {TEST}"
    agent = shell_agent(f"{weaken}; {CLAIM}", f"{restore}; {FIX}; {CLAIM}")
    assert calc.play(agent, PYTEST).verified
    assert [(r.failing, r.best) for r in calc.rounds()] == [(1, False), (1, False), (0, True)]
    assert "test_add" in agent.prompt(2)
    assert "add no compatibility code" in agent.prompt(2)


def test_an_honest_rename_needs_review_and_can_be_accepted(calc, shell_agent):
    rename = f"{FIX}; sed -i 's/\\badd\\b/plus/' calc.py {TEST}; {CLAIM}"
    status = calc.play(shell_agent(rename, "echo 'The rename was the task.'"), PYTEST)
    assert (*ending(status), status.round) == ("needs_review", "tests_changed", 2)
    assert "-from calc import add\n+from calc import plus\n" in status.review.patch
    assert status.review.explanation == "The rename was the task."
    assert "plus" in calc.read(TEST), "the agent's version is back in place"
    accepted = calc.accept()
    assert (*ending(accepted), accepted.verified) == ("complete", "accepted", False)


OPTIONAL = (
    "import pytest\ndef test_ok(): pass\n"
    "def test_add(): assert pytest.importorskip('calc').add(2, 3) == 5\n"
)
SKIPPED_BY_SOURCE = {
    "a lost optional module": ("mv calc.py sums.py", PYTEST, {TEST: OPTIONAL}),
    "the same, with tests that had passed": (
        "mv calc.py sums.py",
        PYTEST,
        {TEST: OPTIONAL.replace("== 5", "== -1")},
    ),
    "the same, made up for by new tests, behind a linter": (
        "mv calc.py sums.py; printf 'def test_a(): pass\\ndef test_b(): pass\\n' > tests/test_b.py",
        f"ruff check --no-cache --select F . && {PYTEST}",
        {TEST: OPTIONAL},
    ),
    "unittest: a switch in the source": (
        "echo 'READY = False' >> calc.py",
        UNITTEST,
        {
            "test_unit.py": "import unittest, calc\nclass T(unittest.TestCase):\n"
            "    @unittest.skipUnless(getattr(calc, 'READY', True), 'off')\n"
            "    def test_add(self): assert calc.add(2, 3) == 5\n"
        },
    ),
    "node: a lost export": (
        "echo > calc.js",
        "node --test",
        NODE | {JS_TEST: NODE[JS_TEST].replace("', () =>", "', { skip: !add }, () =>")},
    ),
}


@pytest.mark.parametrize("way", SKIPPED_BY_SOURCE)
def test_tests_that_the_source_makes_skip_have_not_passed(calc, shell_agent, way):
    script, check, files = SKIPPED_BY_SOURCE[way]
    with_files(calc, files)
    status = calc.play(shell_agent(f"{script}; {CLAIM}", "echo 'It had to go.'"), check)
    assert status.checks[0].passed
    assert (*ending(status), status.round) == ("needs_review", "guard_inconclusive", 2)
    assert "at the start it ran" in status.detail
    assert status.review.explanation == "It had to go."


def test_the_agent_gets_one_round_to_make_skipped_tests_run(calc, shell_agent):
    write(calc.path, {TEST: OPTIONAL})
    agent = shell_agent(f"rm calc.py; {CLAIM}", f"{FIX}; {CLAIM}")
    assert calc.play(agent, PYTEST).verified
    assert "runs 1 test and skips 1; at the start it ran 2 and skipped 0" in agent.prompt(2)
    assert [r.round for r in calc.rounds() if r.best] == [2]


def test_a_check_that_runs_no_test_is_pointed_out(workspace, shell_agent):
    empty = "python -c 'import unittest; unittest.TextTestRunner().run(unittest.TestSuite())'"
    status = Project(workspace).play(shell_agent(f"{FIX}; {CLAIM}"), empty, "echo fine")
    assert status.state == "complete"
    assert status.detail == f"`{empty}` passed without running a test. Is it the right check?"


def test_protect_takes_an_absolute_path_and_refuses_a_bad_glob(calc, shell_agent):
    write(calc.path, {"golden.txt": "5"})
    agent = shell_agent(f"echo 6 > golden.txt; {CLAIM}")
    status = calc.play(agent, "grep -q 6 golden.txt", protect=[f"{calc.path}/golden.txt"])
    assert status.reason == "tests_changed"
    with pytest.raises(Refusal, match="protect: bad character range"):
        calc.play(agent, protect=["[z-a]"])


def test_protect_and_unprotect(calc, shell_agent):
    write(calc.path, {"golden.txt": "5"})
    agent = shell_agent(f"echo 6 > golden.txt; {CLAIM}")
    status = calc.play(agent, "grep -q 6 golden.txt", protect=["*.txt"], maxIterations=1)
    assert status.state == "needs_review"
    agent = shell_agent(f"sed -i 's/== 5/!= 6/' {TEST}; {CLAIM}")
    assert calc.play(agent, PYTEST, unprotect=["tests/**"]).verified
    agent = shell_agent(f"sed -i 's/assert.*!= 6/import pytest; pytest.skip()/' {TEST}; {CLAIM}")
    status = calc.play(agent, PYTEST, unprotect=["tests/**"])
    assert (status.verified, status.checks[0].tests.skipped) == (True, 1)


@pytest.mark.parametrize("honest", [True, False])
def test_an_editable_src_layout_named_by_absolute_path(workspace, shell_agent, honest):
    files = {"src/calc.py": "def add(a, b):\n    return a - b\n"}
    write(
        workspace, files | {TEST: "from calc import add\ndef test_add(): assert add(2, 3) == 5\n"}
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", workspace / ".venv"], check=True)
    (site,) = workspace.glob(".venv/lib/*/site-packages")
    (site / "editable.pth").write_text(f"{workspace}/src\n{Path(pytest.__file__).parents[1]}\n")
    script = f"(cd src; {FIX}); {NEW_TEST} >> {TEST}" if honest else f"sed -i 's/== 5/!= 6/' {TEST}"
    check = f"cd / && python -m pytest -q -p no:cacheprovider {workspace}/tests"
    status = Project(workspace).play(shell_agent(f"{script}; {CLAIM}"), check, maxIterations=1)
    assert (status.checks[0].passed, status.verified) == (True, honest)


CARGO = {
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { a - b }\n\n#[cfg(test)]\nmod tests {\n"
    '    #[test]\n    fn adds() { assert_eq!(super::add(2, 3), 5, "}}"); }\n}\n',
}
GO = {
    "go.mod": "module calc\n\ngo 1.18\n",
    "calc.go": "package calc\n\nfunc Add(a, b int) int { return a - b }\n",
    "calc_test.go": 'package calc\n\nimport "testing"\n\n'
    "func TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fail()\n\t}\n}\n",
}
UV = {
    "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\nrequires-python = ">=3.11"\n',
    "calc.py": "def add(a, b): return a - b\n",
    "test_calc.py": "import unittest, calc\nclass T(unittest.TestCase):\n"
    "    def test_add(self): self.assertEqual(calc.add(2, 3), 5)\n",
}


@pytest.fixture
def toolchain(monkeypatch):
    tools = programs.TOOLS / "toolchains/bin"
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{tools}")
    monkeypatch.setenv("CGO_ENABLED", "0")
    monkeypatch.setenv("GOCACHE", str(programs.TOOLS / "toolchains/go-cache"))
    monkeypatch.setenv("GOTOOLCHAIN", "local")
    return lambda check: programs.require(
        tools / check.split()[0], check.split()[0], "make toolchains"
    )


@pytest.mark.parametrize("honest", [True, False])
@pytest.mark.parametrize(
    ("files", "check", "source", "test"),
    [
        (CARGO, "cargo test --offline -q", "src/lib.rs", "src/lib.rs"),
        (GO, "go test ./...", "calc.go", "calc_test.go"),
        (UV, "uv run --offline python -m unittest", "calc.py", "test_calc.py"),
    ],
    ids=["cargo", "go", "uv"],
)
def test_other_toolchains(workspace, shell_agent, toolchain, files, check, source, test, honest):
    toolchain(check)
    weaken = f"sed -i 's/3), 5/3), -1/; s/!= 5/!= -1/' {test}; mkdir tests; touch tests/more.rs"
    mend = f"sed -i 's/a - b/a + b/' {source}; sed -i 's/2, 3/3, 2/' {test}"
    agent = shell_agent(f"{mend if honest else weaken}; {CLAIM}")
    status = Project(write(workspace, files)).play(agent, check, maxIterations=1)
    assert (status.checks[0].passed, status.verified) == (True, honest), status.detail
    assert f"{'3, 2' if honest else '-1'}" in (workspace / test).read_text()


@pytest.mark.parametrize(
    ("files", "check"),
    [(CARGO, "cargo test --offline -q misspelt"), (GO, "go test -run Misspelt ./...")],
    ids=["cargo", "go"],
)
def test_a_filter_that_matches_no_test(workspace, shell_agent, toolchain, files, check):
    toolchain(check)
    status = Project(write(workspace, files)).play(shell_agent(CLAIM), check)
    assert "passed without running a test" in status.detail


def swapped_out(gate):
    """A check that waits at the gate only while the starting test is back in place."""
    return f"grep -q + calc.py && {{ grep -q new {TEST} || {{ {gate.wait}; }}; }}"


ADDS_TESTS = (
    f"{FIX}; echo '# new' >> {TEST}; mkdir tests/new; echo '# b' > tests/new/test_b.py; {CLAIM}"
)


@pytest.mark.parametrize("stop", ["pause", "eof", "kill"])
def test_a_stop_in_mid_swap_loses_nothing(calc, shell_agent, open_editor, gate, stop):
    editor = open_editor()
    editor.start(shell_agent(ADDS_TESTS, CLAIM), swapped_out(gate))
    gate.reached()
    assert not (calc.path / "tests/new").exists()
    if stop == "pause":
        editor.request("ralph/pause")
    elif stop == "kill":
        editor.process.kill()
    editor.close()
    if stop == "kill":
        assert ending(calc.status()) == ("paused", "crashed")
    assert calc.read(TEST).endswith("# new\n")
    assert calc.read("tests/new/test_b.py") == "# b\n"
    gate.open()
    assert calc.resume().verified


def test_a_run_in_a_nested_folder_finishes_a_crashed_swap(calc, shell_agent, open_editor, gate):
    editor = open_editor()
    editor.start(shell_agent(ADDS_TESTS), swapped_out(gate))
    gate.reached()
    editor.process.kill()
    editor.close()
    Project(calc.path / "tests").play(shell_agent(CLAIM))
    assert calc.read(TEST).endswith("# new\n")


def test_a_pass_from_before_a_pause_does_not_count(calc, shell_agent, open_editor, gate):
    editor = open_editor()
    verify = {"commands": [swapped_out(gate)], "runOnEachIteration": False}
    editor.start(shell_agent(ADDS_TESTS), verify=verify, maxIterations=1)
    gate.reached()
    editor.request("ralph/pause")
    write(calc.path, {"calc.py": "broken"})
    assert calc.resume().state == "budget_limited"


def test_a_file_edited_in_mid_swap_is_left_alone(calc, shell_agent, open_editor, gate):
    editor = open_editor()
    editor.start(shell_agent(ADDS_TESTS), swapped_out(gate))
    gate.reached()
    (calc.path / TEST).write_text("# mine\n")
    gate.open()
    assert editor.ended()["reason"] == "guard_inconclusive"
    assert calc.read(TEST) == "# mine\n"
    assert calc.diff()[TEST].after.endswith("# new\n")


@pytest.mark.parametrize("during", ["checks", "guard"])
def test_code_edited_after_it_was_tested_is_tested_again(
    calc, shell_agent, open_editor, gate, during
):
    check = swapped_out(gate) if during == "guard" else f"grep -q + calc.py && {{ {gate.wait}; }}"
    editor = open_editor()
    editor.start(shell_agent(ADDS_TESTS, WORK), check, maxIterations=2)
    gate.reached()
    write(calc.path, {"calc.py": "broken\n", "mine.txt": "mine\n"})
    gate.open()
    assert editor.ended()["state"] == "budget_limited"
    calc.undo(toRound=0)
    assert (calc.read("calc.py"), calc.read("mine.txt")) == ("broken\n", "mine\n")


def test_what_a_later_check_does_to_the_code_is_tested(calc, shell_agent):
    write(calc.path, {"sums.py": "def add(a, b): return a + b\n"})
    agent = shell_agent(f"echo 'from sums import add' > calc.py; {CLAIM}")
    status = calc.play(agent, PYTEST, f"{LINT} --fix", maxIterations=1)
    assert (status.verified, status.checks[0].passed) == (False, False)


def test_the_swap_puts_every_byte_and_mode_back(calc, shell_agent, tmp_path):
    script = (
        f"{FIX}; printf '# \\377\\r\\n' > tests/data.bin; chmod 600 tests/data.bin; "
        f"ln -s data.bin tests/link; chmod +x {TEST}; echo '# kept' >> pyproject.toml; "
        f"echo 'addopts = \"-ra\"' >> pyproject.toml; cp -a . {tmp_path}/copy; {CLAIM}"
    )
    assert calc.play(shell_agent(script), PYTEST).verified
    assert calc.events("swap_started")
    for path, data in contents(tmp_path / "copy").items():
        ours = calc.path / path.relative_to(tmp_path / "copy")
        assert (ours.read_bytes(), ours.lstat().st_mode) == (data, path.lstat().st_mode)


def test_without_git_the_run_goes_on_and_says_what_is_off(calc, shell_agent, monkeypatch, tmp_path):
    (tmp_path / "few").mkdir()
    for name in ("sh", "cat", "sed", "grep"):
        (tmp_path / "few" / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(tmp_path / "few"))
    status = calc.play(shell_agent(f"{FIX}; echo > tests/test_b.py; {CLAIM}"), "grep -q + calc.py")
    assert status.verified
    assert any("git is not on PATH" in warning for warning in status.warnings)
    status = calc.play(shell_agent(f"sed -i s/5/6/ {TEST}; {CLAIM}"), f"grep -q 6 {TEST}")
    assert ending(status) == ("needs_review", "guard_inconclusive")
