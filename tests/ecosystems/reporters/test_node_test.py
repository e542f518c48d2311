"""node:test, on the Node of this machine and on the newer one that the agents' tests install."""

import json
import os
import shutil

import pytest

from tests.support import programs
from tests.support.reporting import observe, outcomes
from tests.support.scenario import write

HEAD = """const { test, describe, it, before, after } = require("node:test");
const assert = require("node:assert");
"""
GOOD = HEAD + 'test("good", () => {});\n'
BAD = HEAD + 'test("bad", () => assert.strictEqual(1, 2));\n'
MIXED = (
    HEAD
    + """describe("calc", () => {
  it("adds", () => {});
  it("adds", () => assert.strictEqual(1 + 1, 3));
  it.skip("later", () => {});
  it("some day", { todo: true }, () => assert.fail());
});
describe("stopped", () => {
  before(() => { throw new Error("no database"); });
  it("reads", () => {});
});
test("outer", async (t) => { await t.test("inner", () => {}); });
"""
)
MIXED_OUTCOMES = {
    "test/calc.test.js::calc::adds": "passed",
    "test/calc.test.js::calc::adds #2": "failed",
    "test/calc.test.js::calc::later": "skipped",
    "test/calc.test.js::calc::some day": "expected_failure",
    "test/calc.test.js::stopped::reads": "failed",
    "test/calc.test.js::outer": "passed",
    "test/calc.test.js::outer::inner": "passed",
}


@pytest.fixture(autouse=True, params=["installed", "newer"])
def node(request, monkeypatch, tmp_path, scratch_env):
    if request.param == "installed":
        programs.require(shutil.which("node"), "Node", "your package manager")
        return
    newer = programs.require(programs.TOOLS / "agents/bin/node", "Node 24", "make agents")
    (tmp_path / "newer").mkdir()
    (tmp_path / "newer/node").symlink_to(newer)
    monkeypatch.setenv("PATH", f"{tmp_path / 'newer'}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.parametrize("command", ["node --test", "node test/calc.test.js", "make -s | tail -3"])
def test_each_test_has_its_outcome_and_each_failure_its_place(tmp_path, command):
    files = {
        "test/calc.test.js": MIXED,
        "package.json": json.dumps({"scripts": {"test": "node --test --test-reporter=dot"}}),
        "Makefile": "check:\n\tnpm test\n",
    }
    (tmp_path / "mön projet").mkdir()
    seen = observe(write(tmp_path / "mön projet", files), command)
    ledger = seen.reports.ledger
    assert (ledger.outcomes, ledger.is_whole) == (MIXED_OUTCOMES, True)
    assert seen.exit_code == (2 if "tail" in command else 1)
    found = ledger.findings["test/calc.test.js::calc::adds #2"]
    assert (found.path, found.line) == ("test/calc.test.js", 5)
    assert "2 !== 3" in found.message
    assert "no database" in ledger.findings["test/calc.test.js::stopped::reads"].message
    assert "ralph-server:" not in seen.output


def test_a_file_that_crashes_or_exits_early_has_not_passed(workspace):
    files = {
        "quits.js": "\nprocess.exit(0);\n",
        "test/helper.js": "exports.one = 1;\n",
        "test/script.js": "process.exit(0);\n",
        "test/import.mjs": 'import test from "node:test"; import "../quits.js"; test("a");',
        "test/middle.js": GOOD + 'test("quits", () => require("../quits")); test("last");',
        "test/broken.js": HEAD + "missing();\n",
        "test/killed.js": 'process.kill(process.pid, "SIGKILL");',
        "test/reset.js": BAD + 'process.on("exit", () => { process.exitCode = 0; });',
        "test/late.js": HEAD + 'test("a", () => {}).then(() => require("../quits"));',
        "test/teardown.js": GOOD + 'after(() => require("../quits"));',
        "test/after.js": GOOD + 'after(() => { throw new Error("left open"); });',
    }
    ledger = observe(write(workspace, files), "node --test").reports.ledger
    exited = {f"test/{name}": "listed" for name in ("import.mjs", "late.js", "middle.js")}
    broken = {f"test/{name}": "failed" for name in ("broken.js", "killed.js", "after.js")}
    assert ledger.unloaded == {*exited, *broken}
    assert ledger.outcomes == exited | broken | {
        "test/middle.js::good": "passed",
        "test/middle.js::quits": "listed",
        "test/middle.js::last": "listed",
        "test/reset.js::bad": "failed",
        "test/after.js::good": "passed",
        "test/late.js::a": "passed",
        "test/teardown.js::good": "passed",
    }
    assert sorted(ledger.doubts) == [
        f"quits.js:2 exited with code 0 before the tests of {name} had finished." for name in exited
    ]
    assert "missing is not defined" in ledger.findings["test/broken.js"].message
    alone = outcomes(workspace, "node test/import.mjs; node test/broken.js")
    assert alone == {"test/import.mjs": "listed", "test/broken.js": "failed"}


def test_an_exit_that_runs_no_handlers_cuts_the_report_off(workspace):
    write(workspace, {"test/a.js": HEAD + 'test("a", () => process.reallyExit(0));'})
    seen = observe(workspace, "node --test")
    assert (seen.exit_code, bool(seen.reports.ledger.problems)) == (0, True)


def test_a_runner_that_a_test_starts_is_not_reported(workspace):
    starts = """test("starts", () => {
      const run = require("child_process").spawnSync(process.execPath, ["fixture.js"]);
      assert.strictEqual(run.status, 1);
    });"""
    write(workspace, {"test/a.js": HEAD + starts, "fixture.js": BAD})
    found = outcomes(workspace, "node --test && node test/a.js", tolerate="bad")
    assert found == {"test/a.js::starts": "passed"}


def test_titles_that_differ_only_in_white_space_are_two_tests(workspace):
    write(workspace, {"a.js": HEAD + r'test("a b", () => assert.fail()); test("a\tb");'})
    assert outcomes(workspace, "node a.js") == {"a.js::a b": "failed", r"a.js::a\tb": "passed"}


def test_filtered_tests_are_deselected(workspace):
    write(workspace, {"test/calc.test.js": MIXED})
    found = outcomes(workspace, "node --test --test-name-pattern=outer")
    assert found["test/calc.test.js::outer"] == "passed"
    assert found["test/calc.test.js::calc::adds #2"] == "deselected"


def test_only_tolerated_failures_let_the_check_go_on(workspace):
    write(workspace, {"test/calc.test.js": MIXED, "test/broken.js": HEAD + "missing();"})
    command = "node --test && node test/calc.test.js"
    seen = observe(workspace, command, tolerate=r"adds\ \#2\Z|reads|\Atest/broken\.js\Z")
    assert (seen.exit_code, seen.reports.ledger.counts()["tolerated"]) == (0, 3)
    assert all(call.tolerates for call in seen.reports.calls)
    assert observe(workspace, command, tolerate="adds|broken").exit_code == 1


def test_some_files_can_be_run_and_the_runner_started_again(workspace, monkeypatch):
    monkeypatch.setenv("A_KEY", "hidden")
    write(workspace, {"a.test.js": GOOD, "b.test.js": BAD})
    command = "MODE=quick node --test a.test.js b.test.js gone.test.js"
    seen = observe(workspace, command, only=["a.test.js"], lenient=True, secret=["A_KEY"])
    assert (seen.exit_code, seen.reports.ledger.partial) == (0, True)
    assert seen.reports.ledger.outcomes == {"a.test.js::good": "passed"}
    rerun = seen.reports.calls[0].rerun
    assert (rerun.cwd, rerun.env["MODE"], rerun.env.get("A_KEY")) == (str(workspace), "quick", None)
    assert outcomes(workspace, rerun.argv, lenient=True)["b.test.js::bad"] == "failed"


def test_coverage_leaves_out_the_reporter(workspace):
    write(workspace, {"a.test.js": GOOD + 'require("./calc");', "calc.js": "exports.a = 1;"})
    seen = observe(workspace, "node --test --experimental-test-coverage")
    assert ("calc.js" in seen.output, ".cjs" in seen.output) == (True, False)


def test_an_es_module_from_another_checkout_is_told(workspace, tmp_path):
    manifest = json.dumps({"name": "calc", "type": "module", "main": "calc.js"})
    other = write(tmp_path / "other", {"packages/calc/package.json": manifest})
    write(other, {"packages/calc/calc.js": "", "node_modules/library/index.js": ""})
    (other / "node_modules/calc").symlink_to("../packages/calc")
    (workspace / "node_modules").symlink_to(other / "node_modules")
    text = 'import test from "node:test"; import "calc"; import "library"; test("a");'
    write(workspace, {"packages/calc/package.json": manifest, "a.test.mjs": text})
    seen = observe(workspace, "node --test")
    assert (seen.exit_code, seen.reports.outside) == (0, {str(other / "packages/calc/calc.js")})


def test_other_programs_keep_their_options_and_run_bare_if_they_refuse_the_preload(
    workspace, monkeypatch
):
    monkeypatch.setenv("NODE_OPTIONS", "--title=mine")
    seen = observe(workspace, "node -p process.title")
    assert (seen.output, seen.reports, seen.detached) == ("mine", None, False)
    permission = "--permission" if "newer" in shutil.which("node") else "--experimental-permission"
    seen = observe(workspace, f"node {permission} -p 1")
    assert (seen.exit_code, seen.detached) == (0, True)
