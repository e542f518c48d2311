"""Each reporter names what was still running when a check's time ran out."""

import os
import shutil
import time
from dataclasses import dataclass, replace

import anyio
import pytest

from ralph_server.ecosystems.reports.reporter import Wishes
from ralph_server.runner.files import workdir
from ralph_server.verify.checks.reporters import CommandRunner
from tests.support import programs, toolchains
from tests.support.scenario import PATIENCE, PYTEST, UNITTEST, write

PYTHON = """import time, unittest
class Calc(unittest.TestCase):
    def test_a(self): pass
    def test_b(self): open("hung", "w").close(); time.sleep(600)
    def test_c(self): pass
"""
NODE = """describe("calc", () => {
  it("a", () => {});
  it("b", () => { require("fs").writeFileSync("hung", ""); for (;;); });
  it("c", () => {});
});
"""
GO = """package calc
import ("os"; "testing"; "time")
func TestWaits(t *testing.T) { t.Parallel() }
func TestB(t *testing.T) {
    t.Run("a", func(t *testing.T) {})
    t.Run("b", func(t *testing.T) { os.Create("hung"); time.Sleep(time.Hour) })
}
func TestC(t *testing.T) {}
"""
RUST = """#[test] fn a() {}
#[test] fn b() { std::fs::write("hung", "").unwrap(); loop { std::thread::park() } }
#[test] fn c() {}
"""
CTEST = 'add_test(a true)\nadd_test(b sh -c "touch hung; sleep 600")\nadd_test(c true)\n'


@dataclass
class UntilHung:
    """A real environment, whose time runs out once a test has written the file `hung`."""

    real: object

    def __getattr__(self, name):
        return getattr(self.real, name)

    def with_variables(self, variables):
        return replace(self, real=self.real.with_variables(variables))

    async def run(self, command, **options):
        async def stop(scope):
            while not (self.workdir / "hung").exists():
                await anyio.sleep(0.02)
            scope.cancel()

        code = None
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(stop, tasks.cancel_scope)
            code = await self.real.run(command, **options)
            tasks.cancel_scope.cancel()
        return code


def hanging(folder, files, command):
    runner = CommandRunner(UntilHung(workdir.environment(write(folder, files))), PATIENCE)
    seen = anyio.run(runner.observe, command, Wishes(str(folder), time.time()))
    assert (seen.exit_code, bool(seen.reports)) == (None, True), seen.output
    return seen.reports.ledger.hanging


@pytest.mark.parametrize("command", [PYTEST, f"{PYTEST} -n 1", UNITTEST])
def test_python_runners_name_the_test(workspace, command):
    assert hanging(workspace, {"test_calc.py": PYTHON}, command) == ["test_calc.py::Calc::test_b"]


def test_django_names_the_test(workspace):
    python = programs.TOOLS / "python-runners/new/bin/python"
    programs.require(python, "Django", "make python-runners")
    files = {"settings.py": "SECRET_KEY = 'a'\n", "test_calc.py": PYTHON}
    command = f"{python} -m django test --settings settings"
    assert hanging(workspace, files, command) == ["test_calc.py::Calc::test_b"]


def test_node_test_names_the_test(workspace):
    programs.require(shutil.which("node"), "Node", "your package manager")
    files = {"a.test.js": 'const { describe, it } = require("node:test");\n' + NODE}
    assert hanging(workspace, files, "node --test") == ["a.test.js::calc::b"]


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("mocha a.test.js", "a.test.js::calc::b"),
        ("jest --no-cache", "a.test.js"),
        ("vitest run --globals --no-cache", "a.test.js"),
    ],
)
def test_node_runners_name_the_test_or_its_file(workspace, monkeypatch, command, named):
    installed = programs.TOOLS / "node-runners/node_modules"
    tools = programs.require(installed, "jest", "make node-runners") / ".bin"
    monkeypatch.setenv("PATH", f"{tools}{os.pathsep}{os.environ['PATH']}")
    assert hanging(workspace, {"package.json": "{}", "a.test.js": NODE}, command) == [named]


def test_go_names_the_subtest_and_not_those_that_wait_for_it(workspace, monkeypatch):
    toolchains.use(monkeypatch, "go")
    files = {"go.mod": "module calc\n\ngo 1.22\n", "calc_test.go": GO}
    assert hanging(workspace, files, "go test") == ["calc::TestB/b"]


@pytest.mark.parametrize("command", ["cargo test -- --test-threads=1", "cargo nextest run -j 1"])
def test_cargo_names_the_test(workspace, monkeypatch, command):
    nextest = programs.TOOLS / "nextest/bin/cargo-nextest"
    programs.require(nextest, "cargo-nextest", "make nextest")
    monkeypatch.setenv("PATH", str(nextest.parent), prepend=":")
    toolchains.use(monkeypatch, "cargo")
    files = {"Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\n', "src/lib.rs": RUST}
    assert hanging(workspace, files, command) == ["calc::b"]


def test_prove_names_the_script(workspace):
    programs.require(shutil.which("prove"), "prove", "make builders")
    files = {"t/a.t": 'print "1..1\\nok 1\\n"', "t/b.t": 'open F, ">hung"; sleep 600'}
    assert hanging(workspace, files, "prove") == ["t/b.t"]


def test_ctest_names_the_test(workspace):
    ctest = programs.require(programs.TOOLS / "builders/bin/ctest", "CMake", "make builders")
    assert hanging(workspace, {"CTestTestfile.cmake": CTEST}, str(ctest)) == ["ctest::b"]
