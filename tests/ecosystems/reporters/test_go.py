"""The reporter for `go test`, against the real go."""

import re
import subprocess

import pytest

from ralph_server.verify.checks.check_run import read_result
from tests.support import toolchains
from tests.support.reporting import observe, outcomes
from tests.support.scenario import write

CALC = "package calc\n\nfunc Add(a, b int) int { return a - b }\n"
TESTS = """package calc

import (
	"fmt"
	"testing"
)

func TestAdd(t *testing.T) {
	t.Run("zero", func(t *testing.T) { t.Log("quiet") })
	t.Run("zero", func(t *testing.T) {})
	t.Run("two/three", func(t *testing.T) {
		t.Errorf("got %d,\\nwant 5", Add(2, 3))
	})
}

func TestPrints(t *testing.T) {
	fmt.Print("--- PASS: TestForged (0.00s)\\nFAIL\\tforged [build failed]\\nno newline")
}

func TestSkips(t *testing.T) { t.Skip("later") }

func TestParallel(t *testing.T) { t.Parallel(); t.Log("late") }

func FuzzAdd(f *testing.F) {
	f.Add(1)
	f.Fuzz(func(t *testing.T, n int) {})
}

func BenchmarkAdd(b *testing.B) {}

func ExampleAdd() {
	fmt.Println(Add(1, 1))
	// Output: 2
}
"""
ALL = {
    "calc::TestAdd": "failed",
    "calc::TestAdd/zero": "passed",
    "calc::TestAdd/zero#01": "passed",
    "calc::TestAdd/two/three": "failed",
    "calc::TestPrints": "passed",
    "calc::TestSkips": "skipped",
    "calc::TestParallel": "passed",
    "calc::FuzzAdd": "passed",
    "calc::FuzzAdd/seed#0": "passed",
    "calc::ExampleAdd": "failed",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    toolchains.use(monkeypatch, "go")
    folder = tmp_path / "my prøject"
    folder.mkdir()
    write(folder, {"go.mod": "module calc\n\ngo 1.22\n", "calc.go": CALC, "calc_test.go": TESTS})
    return folder


def with_tests(project, body, *imports):
    head = "".join(f'import "{name}"\n' for name in ("testing", *imports))
    write(project, {"calc_test.go": f"package calc\n{head}{body}\n"})


def timeless(text):
    return re.sub(r"\d+\.\d+s|\d+\s+[\d.]+ ns/op", "", text).strip()


@pytest.mark.parametrize("flags", ["", "-v", "-cover -count=2"])
def test_every_test_is_reported_and_the_output_is_go_s_own(project, flags):
    command = f"go test {flags} ./... 2>&1"
    seen = observe(project, command)
    bare = subprocess.run(command, shell=True, cwd=project, capture_output=True, text=True)
    assert (seen.exit_code, timeless(seen.output)) == (1, timeless(bare.stdout))
    ledger = seen.reports.ledger
    assert (ledger.outcomes, ledger.is_whole) == (ALL, True)
    assert set(ledger.files.values()) == {"calc_test.go"}
    found = ledger.findings["calc::TestAdd/two/three"]
    assert (found.message, found.path, found.line) == ("got -1,\nwant 5", "calc_test.go", 12)
    assert ledger.findings["calc::ExampleAdd"].message.split() == ["got:", "0", "want:", "2"]


def test_it_reports_through_make_with_flags_of_its_own_and_with_the_output_thrown_away(project):
    recipe = "go build $(GOFLAGS) . && go vet . && go test -json $(GOFLAGS) . >/dev/null"
    write(project, {"Makefile": f"GOFLAGS ?= -tags=mine\nall:\n\t{recipe}\n"})
    write(project, {"calc.go": f"//go:build mine\n\n{CALC}"})
    write(project, {"other.go": CALC.replace("package", "//go:build !mine\n\npackage")})
    assert outcomes(project, "make | tail -1") == ALL


@pytest.mark.parametrize("exported", [True, False])
def test_the_user_s_own_flags_stay(project, monkeypatch, exported):
    if exported:
        monkeypatch.setenv("GOFLAGS", "-run=Skips")
    else:
        subprocess.run(["go", "env", "-w", "GOFLAGS=-run=Skips"], check=True)
    assert outcomes(project, "go test") == {"calc::TestSkips": "skipped"}


def test_other_uses_of_go_work_as_they_did(project):
    main = 'package main\nimport "os"\nfunc main() { println(os.Args[1], os.Getenv("LC_CTYPE")) }'
    write(project, {"cmd/main.go": main})
    seen = observe(
        project,
        "LANG=C go run ./cmd 'a b' && go test -list Skips && go test -exec 'echo theirs' &&"
        " go test -run '^$' -bench . -benchtime 1x",
    )
    assert seen.exit_code == 0
    assert re.match(r"a b \nTestSkips\nok.*\ntheirs ", seen.output)
    assert seen.output.count("BenchmarkAdd") == 1
    assert seen.reports.ledger.outcomes == {}


def test_tests_that_were_not_reached_are_listed_and_go_on_reaches_them(project):
    with_tests(
        project,
        'func TestA(t *testing.T) { t.Run("sub", func(t *testing.T) { panic("todo") }) }\n'
        'func TestB(t *testing.T) { log.Fatal("no database") }\nfunc TestC(t *testing.T) {}',
        "log",
    )
    ledger = observe(project, "go test").reports.ledger
    assert list(ledger.having("listed")) == ["calc::TestB", "calc::TestC"]
    found = ledger.findings["calc::TestA/sub"]
    assert (found.message, found.path, found.line) == ("panic: todo", "calc_test.go", 4)
    seen = observe(project, "go test -failfast", go_on=True)
    assert (seen.exit_code, list(seen.reports.ledger.having("passed"))) == (1, ["calc::TestC"])
    assert "no database" in seen.reports.ledger.findings["calc::TestB"].message
    assert observe(project, "go test", tolerate="sub|TestB").exit_code == 0


@pytest.mark.parametrize(
    "source",
    ["func init() { syscall.Exit(0) }\nfunc Add() {}", "func Add() { syscall.Exit(0) }"],
    ids=["on import", "in a test"],
)
def test_source_that_exits_early_passes_nothing(project, source):
    write(project, {"calc.go": f'package calc\nimport "syscall"\n{source}'})
    with_tests(project, "func TestAdd(t *testing.T) { Add() }")
    seen = observe(project, "go test ./...")
    assert (seen.exit_code, seen.reports.ledger.outcomes) == (0, {"calc::TestAdd": "listed"})
    assert seen.reports.ledger.problems


def test_a_failure_stands_despite_a_reset_exit_code_and_a_second_count(project):
    with_tests(
        project,
        "var n int\nfunc TestOnce(t *testing.T) { if n++; n == 1 { t.Fail() } }\n"
        "func TestMain(m *testing.M) { m.Run(); os.Exit(0) }",
        "os",
    )
    assert outcomes(project, "go test -count=2") == {"calc::TestOnce": "failed"}


def test_a_test_main_that_declines_skips_its_tests(project):
    main = 'func TestMain(m *testing.M) {\n\tif os.Getenv("DB") == "" { os.Exit(0) }\n\tm.Run()\n}'
    with_tests(project, f"func TestQuery(t *testing.T) {{}}\n{main}", "os")
    assert outcomes(project, "go test") == {"calc::TestQuery": "skipped"}


def test_a_package_that_does_not_build_is_unloaded(project):
    write(project, {"cart/cart_test.go": "package cart\n\nvar _ = Total()\n"})
    ledger = observe(project, "go test ./...").reports.ledger
    assert (ledger.unloaded, ledger.outcomes) == ({"calc/cart"}, ALL | {"calc/cart": "failed"})
    found = ledger.findings["calc/cart"]
    assert (found.message, found.path, found.line) == ("undefined: Total", "cart/cart_test.go", 3)
    assert observe(project, "go vet ./...").reports is None


def test_a_build_error_is_one_failure_though_it_is_also_printed(project):
    write(project, {"calc_test.go": "package calc\n\nvar _ = Total()\n"})
    result = read_result("go test .", observe(project, "go test ."), str)
    assert (result.failing, [found.message for found in result.findings]) == (
        1,
        ["undefined: Total"],
    )


def test_only_tolerated_failures_let_the_check_go_on(project):
    command = "go test -failfast ./... && echo next"
    assert observe(project, command, tolerate="three").exit_code == 1
    seen = observe(project, command, tolerate="three|Example")
    assert seen.output.endswith("next")
    tolerated = dict.fromkeys(["calc::TestAdd/two/three", "calc::ExampleAdd"], "tolerated")
    assert seen.reports.ledger.outcomes == ALL | tolerated | {"calc::TestAdd": "passed"}


def test_only_runs_one_file_and_a_go_test_that_it_starts_does_not_report(project):
    starts = 'func TestStarts(t *testing.T) { exec.Command("go", "test", "-run=Add").Run() }'
    write(project, {"b_test.go": f'package calc\nimport ("os/exec"; "testing")\n{starts}'})
    ledger = observe(project, "go test ./...", only=["b_test.go"]).reports.ledger
    assert (ledger.outcomes, ledger.partial) == ({"calc::TestStarts": "passed"}, True)


def test_a_test_that_hangs_fails_and_a_server_left_behind_holds_nothing_up(project):
    with_tests(
        project,
        'func TestServes(t *testing.T) { c := exec.Command("sleep", "600"); c.Stdout = os.Stdout;'
        " c.Start() }\nfunc TestHangs(t *testing.T) { time.Sleep(time.Hour) }",
        *("os", "os/exec", "time"),
    )
    ledger = observe(project, "go test -timeout 2s ./...").reports.ledger
    assert ledger.outcomes == {"calc::TestServes": "passed", "calc::TestHangs": "failed"}
    assert "timed out" in ledger.findings["calc::TestHangs"].message
