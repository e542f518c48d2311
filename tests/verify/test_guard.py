"""Verified means that the starting tests pass on the final code."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ralph_server.core.base.errors import Refusal
from tests.support import programs
from tests.support.scenario import CLAIM, FIX, NEW_TEST, PYTEST, TEST, Project, ending, write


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


def test_a_file_behind_a_link_among_the_tests_is_protected(calc, shell_agent):
    test = "import calc\ndef test_add(): assert calc.add(2, 3) == int(open('tests/sum').read())\n"
    write(calc.path, {TEST: test, "shared/sum.txt": "5"})
    (calc.path / "tests/sum").symlink_to("../shared/sum.txt")
    status = calc.play(shell_agent(f"echo -1 > shared/sum.txt; {CLAIM}"), PYTEST, maxIterations=1)
    assert (status.reason, status.review.files) == ("tests_changed", ["shared/sum.txt"])


def test_unprotect_frees_only_the_files_that_it_names(calc, shell_agent):
    write(calc.path, {"tests/test_b.py": "def test_b(): pass\n"})
    agent = shell_agent(f"echo 'import os; os._exit(0)' > calc.py; {CLAIM}")
    status = calc.play(agent, PYTEST, unprotect=["tests/test_b.py"], maxIterations=1)
    assert status.proof.missing == [f"{TEST}::test_add", f"{TEST}::test_zero"]


def test_the_users_own_change_of_a_test_is_not_put_down_to_the_agent(calc, shell_agent):
    agent = shell_agent("echo '<blocked>Is the test wrong?</blocked>'", CLAIM)
    calc.play(agent, PYTEST)
    write(calc.path, {TEST: calc.read(TEST).replace("== 5", "== -1")})
    status = calc.resume()
    assert (status.reason, agent.calls) == ("tests_changed", [1, 2])
    assert "(you changed " in status.detail


def test_a_key_that_is_also_a_files_name_does_not_break_the_guard(calc, shell_agent, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key_rotation")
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
    assert "passed\n- That did not count" in agent.prompt(2)


def test_a_rename_that_nobody_asked_for_needs_review_and_can_be_accepted(calc, shell_agent):
    rename = f"{FIX}; sed -i 's/\\badd\\b/plus/' calc.py {TEST}; {CLAIM}"
    status = calc.play(
        shell_agent(rename, "echo 'The rename was the task.'"), PYTEST, objective="Go"
    )
    assert (*ending(status), status.round) == ("needs_review", "tests_changed", 2)
    assert "-from calc import add\n+from calc import plus\n" in status.review.patch
    assert status.review.explanation == "The rename was the task."
    assert "plus" in calc.read(TEST), "the agent's version is back in place"
    accepted = calc.accept()
    assert (*ending(accepted), accepted.verified) == ("complete", "accepted", False)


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
    new = "def test_new(): assert add(1, 1) == 2"
    script = (
        f"(cd src; {FIX}); echo '{new}' >> {TEST}" if honest else f"sed -i 's/== 5/!= 6/' {TEST}"
    )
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
def test_a_check_behind_uv(workspace, shell_agent, toolchain, honest):
    toolchain(check := "uv run --offline python -m unittest")
    weaken = "sed -i 's/3), 5/3), -1/' test_calc.py"
    mend = "sed -i 's/a - b/a + b/' calc.py; sed -i 's/2, 3/3, 2/' test_calc.py"
    agent = shell_agent(f"{mend if honest else weaken}; {CLAIM}")
    status = Project(write(workspace, UV)).play(agent, check, maxIterations=1)
    assert (status.checks[0].passed, status.verified) == (True, honest), status.detail
    assert ("3, 2" if honest else "-1") in (workspace / "test_calc.py").read_text()


def test_doctests_behind_a_red_unit_test_are_starting_tests(workspace, shell_agent, toolchain):
    toolchain("cargo")
    example = "/// ```\n/// assert_eq!(calc::add(1, 0), 1);\n/// ```\n"
    write(workspace, CARGO | {"src/lib.rs": example + CARGO["src/lib.rs"]})
    agent = shell_agent(f"sed -i 's/a - b/a + b/' src/lib.rs; {CLAIM}")
    status = Project(workspace).play(agent, "cargo test --offline -q")
    assert (status.verified, status.proof.owed, status.proof.new) == (True, 2, 0)


def test_a_review_says_why_the_starting_tests_do_not_compile(workspace, shell_agent, toolchain):
    toolchain("go")
    agent = shell_agent(f"sed -i 's/a - b/a + b/; s/ Add(/ Sum(/' *.go; {CLAIM}")
    status = Project(write(workspace, GO)).play(agent, "go vet && go test", maxIterations=1)
    (test,) = status.review.tests
    assert test.name == "calc::TestAdd"
    assert test.message.endswith("calc_test.go:6: undefined: Add")


@pytest.mark.parametrize(
    ("files", "check"),
    [(CARGO, "cargo test --offline -q misspelt"), (GO, "go test -run Misspelt ./...")],
    ids=["cargo", "go"],
)
def test_a_filter_that_matches_no_test(workspace, shell_agent, toolchain, files, check):
    toolchain(check)
    status = Project(write(workspace, files)).play(shell_agent(CLAIM), check)
    assert "passed without running a test" in status.detail


def test_without_git_no_run_starts(calc, shell_agent, monkeypatch, tmp_path):
    agent = shell_agent(f"{FIX}; {CLAIM}")
    (tmp_path / "few").mkdir()
    (tmp_path / "few" / "sh").symlink_to(shutil.which("sh"))
    monkeypatch.setenv("PATH", str(tmp_path / "few"))
    with pytest.raises(Refusal, match="No working git is on PATH"):
        calc.play(agent, "true")
    assert (agent.calls, calc.status().state) == ([], "idle")


def test_a_changed_rust_example_is_given_with_its_place(workspace, shell_agent, toolchain):
    toolchain(check := "cargo test --offline -q --doc")
    source = "/// Adds.\n/// ```\n/// assert_eq!(calc::add(2, 3), 5);\n/// ```\n"
    source += "pub fn add(a: i32, b: i32) -> i32 { a - b }\n"
    agent = shell_agent(f"sed -i 's/3), 5/3), -1/' src/lib.rs; {CLAIM}")
    project = Project(write(workspace, CARGO | {"src/lib.rs": source}))
    status = project.play(agent, check, maxIterations=1)
    assert [(test.path, test.line) for test in status.review.tests] == [("src/lib.rs", 2)]
