"""The rule of docs/verified.md: every starting test is reported as passed on the final code."""

from ralph_server.core.results import comparison, tolerance
from ralph_server.core.results.ledger import Ledger
from tests.core.history import table

A, B, MOVED_A = "t.py::test_a", "t.py::test_b", "u.py::test_a"
BOTH_PASS = {A: "passed", B: "passed"}


def report(outcomes, **fields):
    files = {test: test.partition("::")[0] for test in outcomes}
    return Ledger(**{"runners": {"pytest"}, **fields}, outcomes=outcomes, files=files)


def compared(start, end, **exemptions):
    """Compare two reports, where no test file has changed between them."""
    start, end = (one if isinstance(one, Ledger) else report(one) for one in (start, end))
    return comparison.compare_results(start, end, end, comparison.Exemptions(**exemptions))


@table(
    "start, end, expected",
    {
        "it still passes": ("passed", "passed", "passes"),
        "it is fixed": ("failed", "passed", "passes"),
        "it still fails": ("failed", "failed", "fails"),
        "it breaks": ("passed", "failed", "fails"),
        "it is skipped": ("failed", "skipped", "is missing"),
        "it is deselected": ("passed", "deselected", "is missing"),
        "it is expected to fail": ("failed", "expected_failure", "is missing"),
        "it never finishes": ("passed", "listed", "is missing"),
        "it is gone": ("passed", None, "is missing"),
        "it hung, and is gone": ("listed", None, "is missing"),
        "it was skipped at the start": ("skipped", None, "passes"),
        "it was deselected at the start": ("deselected", "deselected", "passes"),
        "it was expected to fail at the start": ("expected_failure", "skipped", "passes"),
        "it was skipped, and now fails": ("skipped", "failed", "fails"),
    },
)
def test_what_becomes_of_a_starting_test(start, end, expected):
    result = compared({A: start, B: "passed"}, {A: end, B: "passed"} if end else {B: "passed"})
    assert result.passed is (expected == "passes")
    assert list(result.failed) == ([A] if expected == "fails" else [])
    assert list(result.missing) == ([A] if expected == "is missing" else [])


@table(
    "start, end, exemptions",
    {
        "its file is unprotected": ({A: "passed"}, {}, {"is_free": "t.py".__eq__}),
        "it is tolerated": ({A: "failed"}, {}, {"tolerate": tolerance.pattern(["t.py"])}),
        "it moved, unchanged": ({A: "passed"}, {MOVED_A: "passed"}, {"moved_names": ["test_a"]}),
        "its file moved": ({A: "passed"}, {MOVED_A: "passed"}, {"moved_files": ["t.py"]}),
        "its id varies": ({f"{A}[1]": "passed"}, {f"{A}[2]": "passed"}, {"unstable": [A]}),
    },
)
def test_a_test_may_be_gone_only_with_its_exemption(start, end, exemptions):
    assert compared(start, end, **exemptions).passed
    assert list(compared(start, end).missing) == list(start)


def test_a_test_that_was_there_already_does_not_stand_for_a_moved_one():
    start, end = {A: "passed", MOVED_A: "passed"}, {MOVED_A: "passed"}
    assert list(compared(start, end, moved_names=["test_a"]).missing) == [A]


@table("start, missing", {"it passed": ("passed", [A]), "it was never reached": ("listed", [])})
def test_after_a_baseline_that_broke_off_only_an_unreached_test_may_skip(start, missing):
    broken_off = report({A: start}, problems=["It is cut off."])
    assert list(compared(broken_off, {A: "skipped"}).missing) == missing


def test_a_test_that_a_broken_baseline_missed_is_a_starting_test():
    broken_off = report({A: "passed"}, problems=["It is cut off."])
    assert compared(broken_off, BOTH_PASS).required == {A, B}
    assert compared({A: "passed"}, BOTH_PASS).required == {A}


def test_a_moved_test_must_still_pass():
    assert list(compared({A: "passed"}, {MOVED_A: "skipped"}, moved_names=["test_a"]).missing) == [
        A
    ]


def test_as_many_varying_ids_must_pass_as_at_the_start():
    start = {f"{A}[1]": "passed", f"{A}[2]": "passed"}
    assert len(compared(start, {f"{A}[3]": "passed"}, unstable=[A]).missing) == 1


@table(
    "end, missing",
    {
        "they load and pass": (report(BOTH_PASS), []),
        "one skips itself": (report({A: "skipped", B: "passed"}), []),
        "the source skips one": (
            report({A: "skipped", B: "passed"}, skipped_by={A: "cart.py"}),
            [A],
        ),
        "they never show": (report({}), ["t.py"]),
    },
)
def test_tests_that_could_not_load_at_the_start(end, missing):
    start = report({"t.py": "failed"}, unloaded={"t.py"})
    result = compared(start, end, is_source="cart.py".__eq__, holds_tests="t.py".__eq__)
    assert list(result.missing) == missing


@table(
    "end",
    {
        "damaged": report(BOTH_PASS, problems=["It is cut off."]),
        "from an edited runner": report(BOTH_PASS, doubts=["pytest was edited."]),
        "a runner has stopped reporting": report(BOTH_PASS, runners={"unittest"}),
    },
)
def test_an_unsound_report_verifies_nothing(end):
    assert not compared(BOTH_PASS, end).passed


@table(
    "start, end, tolerate, counts",
    {
        "a new test": ({A: "failed"}, BOTH_PASS, None, "the 1 starting test passes"),
        "a lost test": (BOTH_PASS, {B: "passed"}, None, "1 of 2 starting tests pass, 1 missing"),
        "a tolerated one": (
            {A: "failed", B: "passed"},
            {A: "tolerated", B: "passed"},
            A,
            "1 of 2 starting tests pass, 1 still fails (tolerated)",
        ),
        "one that passes in the end": (
            {A: "tolerated", B: "passed"},
            BOTH_PASS,
            A,
            "all 2 starting tests pass",
        ),
    },
)
def test_how_tests_are_counted(start, end, tolerate, counts):
    assert compared(start, end, tolerate=tolerate).proof().counts() == counts


def test_the_original_tests_are_the_judge_and_not_todays():
    start = original = report({A: "failed"})
    result = comparison.compare_results(start, original, report(BOTH_PASS), comparison.Exemptions())
    assert (list(result.failed), result.new) == ([A], {B})


def test_a_test_that_two_checks_run_counts_once_and_must_pass_in_both():
    both = comparison.combine_comparisons(
        [compared(BOTH_PASS, BOTH_PASS), compared(BOTH_PASS, {B: "passed"})]
    )
    assert both.proof().counts() == "1 of 2 starting tests pass, 1 missing"
