"""A failure is not lost behind a pipe, a loop or a second call, and a retry stays a retry."""

import sys

import pytest

from ralph_server.ecosystems.reports.retries import Setup
from ralph_server.verify.checks import hidden_exits
from tests.support.reporting import observe
from tests.support.scenario import CLAIM, FIX, PYTEST, WORK, cli, write

SUITE = '[ "$1" = b ] || { echo broken; exit 3; }\n'
LONG = "seq 100000 || exit 9\nexit $1\n"
BY_DB = {
    "conftest.py": "def pytest_addoption(parser): parser.addoption('--db')\n",
    "test_db.py": "def test_db(request): assert request.config.getoption('db') != 'a'\n",
}


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("sh suite.sh | tail", 3),
        ("sh suite.sh 2>&1 | tee log | tail -n 3 > out # the end", 3),
        ("sh suite.sh | grep -v noise", 3),
        ("echo é && cd sub && sh ../suite.sh 2>&1 | tee ../log && test -f ../log", 3),
        ("cd sub && sh ../suite.sh b 2>&1 | tee here && test -f ../sub/here", 0),
        ("set -e; (sh suite.sh; true) | tail", 3),
        ("sh suite.sh | tail; echo done", 3),
        ("sh suite.sh a; sh suite.sh b", 3),
        ("sh suite.sh a\nsh suite.sh b\n", 3),
        ("for db in a b; do sh suite.sh $db; done", 3),
        ("for db in a b; do (cd sub && sh ../suite.sh $db | cat); echo; done | tail", 3),
        ("for db in a b; do cd sub; sh ../suite.sh $db; cd ..; done", 3),
        ("for db in a b; do sh suite.sh $db > log; cat log; rm log; done", 3),
        ("printf 'a\\nb\\n' | while IFS= read -r db; do sh suite.sh $db; done", 3),
        ("db=a; while [ $db != end ]; do sh suite.sh $db; db=end; done", 0),
        ("sh suite.sh | tail; rm -f log", 3),
        ("sh suite.sh b; rm absent", 1),
        ("sh suite.sh | tail || exit 1", 3),
        ("sh suite.sh | tail || exit 0", 0),
        ("for db in b b; do sh suite.sh $db; done", 0),
        ("for db in a b; do sh suite.sh $db && break; done", 0),
        ("for db in a b; do sh suite.sh $db || true; done", 0),
        ("for f in absent suite.sh; do [ -f $f ] && sh $f b; done", 0),
        ("for f in absent; do rm $f; done; sh suite.sh b", 0),
        ("sh suite.sh a || sh suite.sh b", 0),
        ("rm absent; sh suite.sh b | tail", 0),
        ("{ sh suite.sh || true; } | tail", 0),
        ("yes | sh suite.sh b", 0),
        ("yes | sh suite.sh b | tail", 0),
        ("yes | head -1", 0),
        ("sh long.sh 0 | head -1", 0),
        ("sh long.sh 4 | head -1", 4),
        (f"{sys.executable} -c 'for n in range(99999): print(n)' | sed 1q", 0),
        ("! grep -q absent suite.sh", 0),
        ("! sh suite.sh | grep fine", 0),
        ("grep absent suite.sh | head", 0),
        ("sh suite.sh | grep -q broken", 0),
        ("sh suite.sh b | grep -q broken", 1),
        ("sh suite.sh | tail & sh suite.sh b", 0),
    ],
)
def test_the_exit_code_of_a_line(workspace, line, code):
    write(workspace, {"suite.sh": SUITE, "long.sh": LONG, "sub/keep": ""})
    seen = observe(workspace, line)
    assert seen.exit_code == code, seen.output


def test_a_suite_behind_a_pipe_is_verified_only_once_it_passes(calc, shell_agent):
    write(calc.path, {"suite.sh": "grep -q 'a + b' calc.py\n"})
    agent = shell_agent(f"{WORK}; {CLAIM}", f"{FIX}; {CLAIM}")
    status = calc.play(agent, "sh suite.sh | tail")
    assert (status.verified, agent.calls) == (True, [1, 2])
    assert "`sh suite.sh` exited with 1, which fails the check." in agent.prompt(2)


def test_a_pipe_that_cannot_be_watched_is_said(calc, shell_agent):
    status = calc.play(shell_agent(f"{FIX}; {CLAIM}"), "sh -c 'false | tail'")
    assert status.checks[0].exit_is_unsure
    assert "may hide a failure" in cli(calc.path, "status").stdout


@pytest.mark.parametrize(
    ("line", "is_unsure"),
    [
        ("if [ -f suite.sh ]; then sh suite.sh | tail; fi", True),
        ("each() { for db in a b; do sh suite.sh $db; done; }; each", True),
        ("if [ -f up.sh ]; then sh up.sh; fi; sh suite.sh | tail", False),
    ],
)
def test_a_pipe_or_loop_in_a_branch_or_function_is_not_watched(line, is_unsure):
    assert hidden_exits.cannot_be_watched(line) == is_unsure


def test_on_windows_a_line_is_run_as_it_is(monkeypatch):
    monkeypatch.setattr(hidden_exits.sys, "platform", "win32")
    assert hidden_exits.WatchedLine("suite.bat | more").wraps == []
    assert hidden_exits.cannot_be_watched("suite.bat | more")
    assert not hidden_exits.cannot_be_watched("suite.bat || suite.bat")


@pytest.mark.parametrize(
    "script",
    [
        f"for db in a b; do {PYTEST} --db $db; done",
        f"{PYTEST} --db a; {PYTEST} --db b || {PYTEST} --db b",
    ],
)
def test_a_pass_with_other_arguments_leaves_the_failure(workspace, script):
    seen = observe(write(workspace, BY_DB | {"all.sh": script}), "sh all.sh")
    ledger = seen.reports.ledger
    assert (seen.exit_code, ledger.outcomes) == (0, {"test_db.py::test_db": "failed"})
    assert ledger.finding("test_db.py::test_db").message.endswith("differs in: --db a")


def test_a_runner_that_is_called_alone_leaves_the_failure_too(workspace, shell_agent, calc):
    later = "def test_later(request): assert request.config.getoption('db') == 'a'\n"
    tests = BY_DB["test_db.py"] + later + "def test_last(): pass\n"
    write(calc.path, BY_DB | {"test_db.py": tests})
    check = f"{PYTEST} -x test_db.py --db a; {PYTEST} -x test_db.py --db b"
    calc.play(shell_agent(WORK), check, maxIterations=1)
    assert calc.rounds()[0].checks[0].failing == 2


@pytest.mark.parametrize(
    ("first", "second", "is_retry"),
    [
        ("", "--lf", True),
        ("-q -n 4 tests", "--last-failed -vv --tb=long", True),
        ("-k quick --db a", "--db a tests/test_a.py::test_b", True),
        ("--db a", "--db b", False),
        ("--db a", "--db b --lf", False),
        ("--data tests/a", "--data tests/b", False),
        ("-c a.ini", "-c b.ini", False),
    ],
)
def test_what_a_retry_may_change(first, second, is_retry):
    earlier, later = (Setup(None, ["pytest", *words.split()], "/p") for words in (first, second))
    assert later.retries(earlier, "/p/tests/test_a.py") == is_retry


FAILS, PASSES = '<testcase {}><failure message="no"/></testcase>', "<testcase {}/>"
ADDS = 'classname="shop.CartTest" name="adds()"'
TITLE = 'classname="shop.CartTest" name="[1] true"'


@pytest.mark.parametrize(
    ("cases", "outcomes", "is_flaky"),
    [
        ([FAILS.format(ADDS), FAILS.format(ADDS), PASSES.format(ADDS)], ["passed"], True),
        ([f"<testcase {ADDS}><flakyFailure/></testcase>"], ["passed"], True),
        ([FAILS.format(ADDS)] * 3, ["failed"], False),
        ([PASSES.format(ADDS), FAILS.format(ADDS)], ["passed", "failed"], False),
        ([FAILS.format(TITLE), PASSES.format(TITLE)], ["failed", "passed"], False),
        (
            [FAILS.format(f'{ADDS} line="3"'), PASSES.format(f'{ADDS} line="9"')],
            ["failed", "passed"],
            False,
        ),
    ],
)
def test_junit_xml_that_names_a_test_again(workspace, cases, outcomes, is_flaky):
    write(workspace, {"made": f"<testsuite>{''.join(cases)}</testsuite>"})
    ledger = observe(workspace, "cp made out.xml", ["out.xml"]).reports.ledger
    assert (list(ledger.outcomes.values()), bool(ledger.flaky)) == (outcomes, is_flaky)


def test_a_pass_in_another_xml_file_is_no_retry(workspace):
    cases = {"made/a.xml": FAILS, "made/b.xml": PASSES}
    write(workspace, {f: f"<testsuite>{c.format(ADDS)}</testsuite>" for f, c in cases.items()})
    ledger = observe(workspace, "cp -r made out", ["out/*.xml"]).reports.ledger
    assert list(ledger.outcomes.values()) == ["failed", "passed"]
