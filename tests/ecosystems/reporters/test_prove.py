"""prove, and Test::Harness behind `make test`."""

import re
import shutil
import subprocess

import pytest

from tests.support import programs
from tests.support.reporting import observe, outcomes
from tests.support.scenario import write

CALC = "package Calc; sub add { $_[0] + $_[1] } 1;\n"
HEAD = "use Test::More; use Calc;\n"
SUITE = {
    "lib/Calc.pm": CALC,
    "t/calc.t": HEAD
    + """is Calc::add(1, 2), 3, 'adds';
is Calc::add(1, 2), 4, 'adds';
ok 1;
SKIP: { skip 'no till', 1 }
TODO: { local $TODO = 'soon'; ok 0, 'divides' }
subtest 'café #1' => sub {
    ok 1, 'opens';
    subtest deep => sub { is 'a', 'b', 'shuts'; done_testing };
    done_testing;
};
done_testing;
""",
    "t/good.t": "#!perl -T\n" + HEAD + "ok 1, 'tainted'; done_testing;",
}
EXPECTED = {
    "t/calc.t::adds": "passed",
    "t/calc.t::adds #2": "failed",
    "t/calc.t::3": "passed",
    "t/calc.t::4": "skipped",
    "t/calc.t::divides": "expected_failure",
    "t/calc.t::café #1 > opens": "passed",
    "t/calc.t::café #1 > deep > shuts": "failed",
    "t/good.t::tainted": "passed",
}


@pytest.fixture
def project(workspace):
    programs.require(shutil.which("prove"), "prove", "make builders")
    return write(workspace / "my café", SUITE)


@pytest.mark.parametrize(
    "command",
    [
        "prove -l | tail -1",
        "cd t && PERL5LIB=../lib prove -j2 --merge .",
        "perl Makefile.PL && make test",
    ],
)
def test_each_test_is_reported_with_its_failure(project, command):
    write(project, {"Makefile.PL": "use ExtUtils::MakeMaker; WriteMakefile(NAME => 'Calc');"})
    ledger = observe(project, command).reports.ledger
    assert (ledger.outcomes, ledger.is_whole) == (EXPECTED, True)
    found = ledger.finding("t/calc.t::adds #2")
    assert (found.message, found.path, found.line) == ("got: '3'\nexpected: '4'", "t/calc.t", 3)
    assert ledger.finding("t/calc.t::café #1 > deep > shuts").line == 9


def test_the_check_prints_and_exits_as_it_would_have(project, monkeypatch):
    monkeypatch.setenv("PERL5OPT", "-w -Mstrict")
    command = "perl -e 'print sort keys %INC'; prove -l 2>err; c=$?; echo $c; cat err; exit $c"
    bare = subprocess.run(command, shell=True, cwd=project, capture_output=True, text=True)
    seen = observe(project, command)
    timeless = [re.sub(r"Files=.*", "", text.strip()) for text in (seen.output, bare.stdout)]
    assert timeless[0] == timeless[1]
    assert seen.reports.ledger.outcomes == EXPECTED


def test_a_script_that_does_not_end_well_has_failed(project):
    scripts = {
        "dies": "ok 1, 'a';\ndie 'no till';",
        "early": "ok 1, 'a'; exit 0; ok 1, 'b'; done_testing;",
        "late": "ok 1, 'a'; done_testing; END { require POSIX; POSIX::_exit(3) }",
        "short": "plan tests => 2; ok 1, 'a'; END { $? = 0 }",
        "unloaded": "use Absent;",
        "xbails": "BAIL_OUT 'no database';",
    }
    others = {
        "reset": "ok 0, 'a'; done_testing; END { require POSIX; POSIX::_exit(0) }",
        "skips": "plan skip_all => 'no till';",
        "starts": "like `prove -l t/calc.t 2>&1`, qr/FAIL/, 'a'; done_testing;",
        "unreached": "ok 1; done_testing;",
    }
    write(project, {f"xt/{name}.t": HEAD + text for name, text in (scripts | others).items()})
    names = ["reset", "skips", "starts", *scripts, "unreached"]
    seen = observe(project, "prove -l " + " ".join(f"xt/{name}.t" for name in names))
    ledger = seen.reports.ledger
    assert ledger.outcomes == {
        **{f"xt/{name}.t": "failed" for name in scripts},
        **{f"xt/{name}.t::a": "passed" for name in ("dies", "early", "late", "short", "starts")},
        "xt/reset.t::a": "failed",
        "xt/skips.t": "skipped",
        "xt/unreached.t": "listed",
    }
    assert ledger.unloaded == {f"xt/{name}.t" for name in (*scripts, "unreached")}
    died = ledger.finding("xt/dies.t")
    assert (died.message[:7], died.path, died.line) == ("no till", "xt/dies.t", 3)
    assert "no database" in ledger.finding("xt/xbails.t").message


def test_a_subtest_that_is_printed_after_its_result_is_read_too(project):
    script = "Test2::API::run_subtest(cart => sub { ok 1, 'a'; ok 0, 'b' }, 1); done_testing;"
    write(project, {"t/two.t": HEAD + script})
    expected = {"t/two.t::cart > a": "passed", "t/two.t::cart > b": "failed"}
    assert outcomes(project, "prove -l t/two.t") == expected


def test_tolerated_failures_let_the_rest_of_the_check_run(project):
    seen = observe(project, "prove -l && echo linted", tolerate=r"adds\ \#2$|café.*shuts$")
    assert (seen.exit_code, seen.reports.calls[0].tolerates) == (0, True)
    assert seen.reports.ledger.counts()["tolerated"] == 2
    assert observe(project, "prove -l", tolerate="shuts$").exit_code == 1


def test_some_scripts_can_be_run_alone_and_absent_ones_passed_over(project, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "1")
    seen = observe(project, "prove -l", only=["t/good.t"], secret=["SHOP_KEY"])
    ledger, again = seen.reports.ledger, seen.reports.calls[0].rerun
    assert (ledger.outcomes, ledger.partial) == ({"t/good.t::tainted": "passed"}, True)
    assert "SHOP_KEY" not in again.env
    assert outcomes(project, list(again.argv)) == EXPECTED
    assert observe(project, "prove -l t/good.t t/absent.t", lenient=True).exit_code == 0
