"""What the user's own suite costs in a run."""

import shlex
import sys
import time
from statistics import median

from tests.bench import rig
from tests.support.scenario import CALC, CLAIM, FIX, WHY, write

PYTEST = f"{shlex.quote(sys.executable)} -m pytest -q -p no:cacheprovider"
SLOW = """\
import time, pytest
@pytest.mark.parametrize("n", range(77))
def test_n(n): time.sleep(0.1)
"""
FIFTH_TIME_RIGHT = (
    f"cat > /dev/null; if [ $RALPH_ROUND = 5 ]; then {FIX}; "
    'else echo "def add(a, b): return a - b * $((RALPH_ROUND + 1))" > calc.py; fi; ' + CLAIM
)
MANY = """\
import unittest, calc
for group in range({groups}):
    tests = {{f"test_what_the_cart_does_in_case_{{n}}": lambda self: None for n in range(100)}}
    globals()[f"TestGroup{{group}}"] = type(f"TestGroup{{group}}", (unittest.TestCase,), tests)
class TestAdd(unittest.TestCase):
    def test_add(self): self.assertEqual(calc.add(2, 3), 5)
"""


def project(files=()):
    return write(rig.scratch("project"), CALC | dict(files))


def played(folder, script, check, **spec):
    """The last status, the seconds taken, and the server's peak memory."""
    with rig.server(folder) as editor:
        began = time.perf_counter()
        rig.start(editor, script, check, **spec)
        status = editor.ended()
        assert status["verified"], status["detail"]
        return status, time.perf_counter() - began, rig.megabytes(editor, "VmHWM")


def slow_suite():
    files, ours, theirs = {"tests/test_slow.py": SLOW}, [], []
    loop = f"""for i in 1 2 3 4 5; do
        echo Work | RALPH_ROUND=$i sh -c {shlex.quote(FIFTH_TIME_RIGHT)}; {PYTEST} && break
    done"""
    for _ in range(2):
        theirs.append(rig.timed(loop, project(files)))
        ours.append(played(project(files), FIFTH_TIME_RIGHT, PYTEST)[1])
    ours, theirs = median(ours), median(theirs)
    what = "Five rounds on one quick failing test in an 8 s suite"
    yield what, f"{ours:.1f} s", f"{theirs:.1f} s", ours / theirs, 0.5, "x"


def plan_checks():
    """A starting test counts the runs, as one of only the new tests leaves it out."""
    source = 'echo "def f$RALPH_ROUND(): return $RALPH_ROUND" >> calc.py'
    test = "import calc\\ndef test_it(): assert calc.f$RALPH_ROUND() == $RALPH_ROUND\\n"
    adding = f'printf "{test}" > tests/test_$RALPH_ROUND.py'
    for what, more, target in (("source only", WHY, 5), ("each adding a test", adding, 6)):
        log = rig.scratch("log") / "ran"
        files = {
            "PLAN.md": "".join(f"- [ ] Item {n}\n" for n in range(4)),
            "calc.py": "def add(a, b): return a + b\n",
            "tests/test_count.py": f"def test_count(): open({str(log)!r}, 'a').write('.')\n",
        }
        status, *_ = played(project(files), f"{source}; {more}; {CLAIM}", PYTEST, file="PLAN.md")
        assert status["goalShown"] == (more == adding)
        runs = len(log.read_text())
        yield f"Runs of the whole suite for a plan of four items, {what}", "", "", runs, target, ""


def ledger_memory():
    script = f"{FIX}; echo '# changed' >> test_many.py; {CLAIM}"
    check, peaks = f"{shlex.quote(sys.executable)} -m unittest -q test_many", {}
    for tests in (100, 50_000, 100_000):
        folder = project({"test_many.py": MANY.format(groups=tests // 100)})
        status, _, peaks[tests] = played(folder, script, check)
        assert status["proof"]["passed"] == tests + 1
    half, whole = (peaks[tests] - peaks[100] for tests in (50_000, 100_000))
    what = "Peak memory added by a ledger of 100,000 tests"
    yield what, f"{peaks[100_000]:.1f} MB", f"{peaks[100]:.1f} MB", whole, 50, " MB"
    yield "The same, against 50,000", f"{whole:.1f} MB", f"{half:.1f} MB", whole / half, 2.2, "x"


FIGURES = (slow_suite, plan_checks, ledger_memory)
