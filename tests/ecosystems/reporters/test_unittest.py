"""The reporter for unittest, on this Python and on 3.8, and under Django."""

import os
import re
import subprocess

import pytest

from tests.support import programs
from tests.support.reporting import observe, outcomes
from tests.support.scenario import write

CALC = """import unittest
def add(a, b):
    '''
    >>> add(2, 0)
    2
    '''
    return a - b
def skip(): raise unittest.SkipTest("later")
"""
EVERY_KIND = """import doctest, subprocess, sys, unittest, calc
class T(unittest.TestCase):
    def test_ok(self): pass
    def test_bad(self): self.assertEqual(calc.add(2, 3), 5)
    def test_error(self): calc.add(1, None)
    def test_cleanup(self): self.addCleanup(lambda: 1 / 0)
    @unittest.skip("no")
    def test_marked(self): pass
    def test_source_skip(self): calc.skip()
    @unittest.expectedFailure
    def test_expected(self): self.fail()
    @unittest.expectedFailure
    def test_unexpected(self): pass
    def test_parts(self):
        for n in (1, 0):
            with self.subTest(n=n): self.assertEqual(n, 0)
    def test_own_part(self):
        with self.subTest(): self.skipTest("not this")
    def test_source_part(self):
        with self.subTest(): calc.skip()
    def test_nested(self):
        self.assertEqual(subprocess.call([sys.executable, "-m", "unittest", "test_broken"]), 1)
        unittest.main(__name__, "T.test_bad", ["inner"], exit=False)
class SetUp(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no disk")
    def test_a(self): pass
class TearDown(unittest.TestCase):
    @classmethod
    def tearDownClass(cls): raise OSError("still open")
    def test_a(self): pass
def load_tests(loader, tests, pattern):
    tests.addTests(doctest.DocTestSuite(calc))
    return tests
"""
SMALL = """import unittest, calc
class T(unittest.TestCase):
    def test_bad(self): self.assertEqual(calc.add(2, 3), 5)
    def test_ok(self): pass
if __name__ == "__main__":
    unittest.main()
"""
SMALL_RESULT = {"test_a.py::T::test_bad": "failed", "test_a.py::T::test_ok": "passed"}


def runner(name):
    found = programs.TOOLS / "python-runners" / name
    return programs.require(found, name, "make python-runners")


@pytest.fixture(params=["today's", "old"])
def any_python(request, monkeypatch):
    if request.param == "old":
        monkeypatch.setenv("PATH", f"{runner('old/bin')}:{os.environ['PATH']}")


def test_every_kind_of_outcome_is_told_with_its_cause(workspace, any_python):
    files = {
        "calc.py": CALC,
        "test_x.py": EVERY_KIND,
        "test_broken.py": "\nimport nowhere\n",
        "test_off.py": "import calc\ncalc.skip()\n",
    }
    write(workspace / "pkg", files)
    seen = observe(workspace, "cd pkg && python -W error -m unittest -f 2>&1 | tail", go_on=True)
    ledger, t = seen.reports.ledger, "pkg/test_x.py::T::test_"
    expected = {
        "passed": "ok own_part nested",
        "failed": "bad error cleanup unexpected parts",
        "skipped": "marked source_skip source_part",
        "expected_failure": "expected",
    }
    assert ledger.outcomes == {
        **{t + name: outcome for outcome, names in expected.items() for name in names.split()},
        "pkg/test_x.py::SetUp::test_a": "failed",
        "pkg/test_x.py::TearDown::test_a": "failed",
        "pkg/calc.py::add": "passed",
        "pkg/test_broken.py": "failed",
        "pkg/test_off.py": "skipped",
    }, seen.output
    assert (ledger.runners, len(seen.reports.calls), ledger.problems) == ({"unittest"}, 1, [])
    assert (ledger.inline, ledger.unloaded) == ({"pkg/calc.py"}, {"pkg/test_broken.py"})
    by_source = [t + "source_skip", t + "source_part", "pkg/test_off.py"]
    assert ledger.skipped_by == dict.fromkeys(by_source, "pkg/calc.py")
    told = {
        test: (found.message, found.path, found.line) for test, found in ledger.findings.items()
    }
    assert told[t + "bad"] == ("AssertionError: -1 != 5", "pkg/test_x.py", 4)
    assert told[t + "error"][1:] == ("pkg/calc.py", 7)
    assert told[t + "parts"][0] == "(n=1) AssertionError: 1 != 0"
    missing = "ModuleNotFoundError: No module named 'nowhere'"
    assert told["pkg/test_broken.py"] == (missing, "pkg/test_broken.py", 2)


def test_it_reports_however_unittest_is_started(workspace):
    script = "import unittest\nunittest.TextTestRunner().run(unittest.TestLoader().discover('.'))"
    files = {"src/calc.py": CALC, "test_a.py": SMALL, "run.py": script}
    write(workspace, files | {"Makefile": "test:\n\tpython3 -m unittest discover\n"})
    for command in ("python -m unittest", "python test_a.py", "make test", "python run.py"):
        seen = observe(workspace, f"PYTHONPATH=src {command}")
        assert (seen.reports.ledger.outcomes, seen.reports.ledger.problems) == (SMALL_RESULT, [])
        rerun = seen.reports.calls[0].rerun
        again = subprocess.run(rerun.argv, cwd=rerun.cwd, env=rerun.env, capture_output=True)
        assert b"Ran 2 tests" in again.stderr


def test_the_output_stays_as_it_was(workspace):
    write(workspace, {"calc.py": CALC, "test_x.py": EVERY_KIND, "test_broken.py": "import nowhere"})
    command = "python -m unittest discover -v -p test_x.py -k _part -k bad 2>&1"
    bare = subprocess.run(command, shell=True, cwd=workspace, capture_output=True, text=True)
    printed = (observe(workspace, command).output, bare.stdout.strip())
    timeless = [re.sub(r" in [\d.]+s", "", text) for text in printed]
    assert timeless[0] == timeless[1]


def test_tests_that_are_not_reached_or_not_chosen_are_listed(workspace):
    write(workspace, {"calc.py": CALC, "test_a.py": SMALL})
    assert list(outcomes(workspace, "python -m unittest -f").values()) == ["failed", "listed"]
    assert outcomes(workspace, "python -m unittest -k ok")["test_a.py::T::test_bad"] == "deselected"


@pytest.mark.parametrize("command", ["python -m unittest test_a", "python test_a.py"])
def test_no_way_of_ending_early_passes_for_success(workspace, command):
    def ledger(source):
        write(workspace, {"calc.py": source, "test_a.py": SMALL})
        return observe(workspace, f"PYTHONDONTWRITEBYTECODE=1 {command}").reports.ledger

    for source in ("import os; os._exit(0)", "exit(0)", "import os\ndef add(*_): os._exit(0)"):
        found = ledger(source)
        assert found.problems == ["unittest was cut off before its report ended."]
        assert not list(found.having("passed"))
    assert (
        ledger(f"import atexit, os; atexit.register(os._exit, 0)\n{CALC}").outcomes == SMALL_RESULT
    )
    broken = ledger("def (")
    assert (broken.unloaded, broken.problems) == ({"test_a.py"}, [])
    assert broken.finding("test_a.py").path == "calc.py"


def test_a_tolerated_failure_stops_nothing(workspace, any_python):
    write(workspace, {"calc.py": CALC, "test_x.py": EVERY_KIND, "test_broken.py": "def ("})
    command = "python -m unittest -f test_broken test_x && echo went on"
    failing = "broken|bad|error|cleanup|unexpected|parts|SetUp"
    seen = observe(workspace, command, tolerate=f"{failing}|TearDown")
    assert (seen.exit_code, seen.output[-7:]) == (0, "went on"), seen.output
    assert seen.reports.ledger.counts()["tolerated"] == 8
    assert observe(workspace, command, tolerate=failing).exit_code == 1


def test_only_the_wished_files_are_imported(workspace):
    write(workspace, {"calc.py": CALC, "test_a.py": SMALL, "test_b.py": "open('b', 'w')"})
    command = "python -m unittest test_b && python -m unittest"
    assert outcomes(workspace, command, only=["test_a.py"]) == SMALL_RESULT
    assert not (workspace / "b").exists()
    assert outcomes(workspace, "python test_a.py", only=["test_b.py"]) == {}


def test_what_the_command_names_may_be_gone(workspace, any_python):
    write(workspace, {"calc.py": CALC, "t/__init__.py": "", "t/test_a.py": SMALL})
    write(workspace, {"t/test_b.py": "import nowhere"})
    command = "python -m unittest t.test_gone t/test_gone.py gone && python -m unittest"
    command += " t.test_a.T.test_ok t.test_a.T.test_gone t.test_a.Gone t.test_b"
    found = outcomes(workspace, command, lenient=True)
    assert found == {"t/test_a.py::T::test_ok": "passed", "t/test_b.py": "failed"}
    assert "t.test_gone" in observe(workspace, command).reports.ledger.unloaded


def test_code_from_another_checkout_is_named(workspace, tmp_path):
    other = write(tmp_path / "other", {"calc.py": "def ("})
    write(workspace, {"test_a.py": SMALL})
    reports = observe(workspace, f"PYTHONPATH={other} python -m unittest").reports
    assert reports.outside == {str(other / "calc.py")}


def test_django_reports_also_in_parallel(workspace):
    manage = "import os\nos.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\n"
    manage += "from django.core.management import execute_from_command_line as run\nrun()\n"
    tests = """from django.test import SimpleTestCase, tag
class A(SimpleTestCase):
    def test_ok(self): pass
    @tag("slow")
    def test_slow(self): self.assertEqual(1, 2)
class B(SimpleTestCase):
    def test_ok(self): pass
"""
    write(workspace, {"manage.py": manage, "settings.py": "SECRET_KEY = 'x'"})
    write(workspace, {"shop/__init__.py": "", "shop/tests.py": tests})
    command = f"{runner('new/bin/python')} manage.py test"
    passed = dict.fromkeys(["shop/tests.py::A::test_ok", "shop/tests.py::B::test_ok"], "passed")
    slow = "shop/tests.py::A::test_slow"
    assert outcomes(workspace, f"{command} shop") == {**passed, slow: "failed"}
    found = outcomes(workspace, f"{command} --parallel 2 --exclude-tag slow")
    assert found == {**passed, slow: "deselected"}
    seen = observe(workspace, f"{command} shop shop.gone", tolerate="slow", lenient=True)
    assert (seen.exit_code, seen.reports.ledger.outcomes) == (0, {**passed, slow: "tolerated"})
