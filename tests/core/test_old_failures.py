"""When the user is offered to tolerate failing tests. The offer never covers the goal's own."""

from ralph_server.core.results import tolerance
from ralph_server.core.results.proof import Proof
from ralph_server.core.rules import old_failures
from ralph_server.core.run import events as ev
from tests.core.history import (
    check,
    claimed,
    failing,
    fold,
    goal,
    played,
    table,
)

OLD, WANTED = "test_legacy.py::test_import", "test_cart.py::test_coupon"
BOTH, OLD_ALONE = failing(OLD, WANTED), failing(OLD, old=1)
LOST = Proof(basis="tests", missing=[WANTED], missing_count=1)


@table(
    "history, offered",
    {
        "other tests turned green": ([goal(BOTH), claimed(OLD_ALONE)], [OLD]),
        "the agent has not claimed": ([goal(BOTH), played(OLD_ALONE)], []),
        "no test turned green": ([goal(failing(OLD)), claimed(OLD_ALONE)], []),
        "the other test only went missing": ([goal(BOTH), claimed(OLD_ALONE, proof=LOST)], []),
        "a new test fails too": ([goal(BOTH), claimed(failing(OLD, "t.py::new", old=1))], []),
        "a check with no report fails too": (
            [goal(BOTH), claimed(OLD_ALONE, check(False, "ruff"))],
            [],
        ),
        "more fail than are listed": (
            [goal(BOTH), claimed(failing(OLD, old=60).model_copy(update={"failing": 60}))],
            [],
        ),
        "the goal names the test": (
            [goal(BOTH, objective="Fix test_import"), claimed(OLD_ALONE)],
            [],
        ),
        "the goal names its file": (
            [goal(BOTH, objective="Fix test_legacy.py"), claimed(OLD_ALONE)],
            [],
        ),
        "another case of it was fixed": (
            [goal(failing("t.py::f[1]", "t.py::f[2]")), claimed(failing("t.py::f[2]", old=1))],
            [],
        ),
        "a branch, which has no goal": (
            [
                goal(failing(OLD), kind="verify"),
                ev.ChangesSubmitted(tree="t1"),
                ev.ChecksFinished(results=[OLD_ALONE]),
            ],
            [OLD],
        ),
    },
)
def test_which_tests_are_offered(history, offered):
    assert old_failures.tolerable(fold(*history)) == offered


ADD, ADD_TWO, SUB = "t/test_c.py::test_add", "t/test_c.py::test_add_two", "t/test_d.py::test_sub"
UNLOADED = "tests/test_e.py"


@table(
    "objective, left",
    {
        "nothing": ("Add tests", [ADD, ADD_TWO, SUB, UNLOADED]),
        "a test": ("Fix test_add", [ADD_TWO, SUB, UNLOADED]),
        "a file": ("Fix t/test_c.py", [SUB, UNLOADED]),
        "a test in its file": ("Make test_add in t/test_c.py pass.", [ADD_TWO, SUB, UNLOADED]),
        "an id": (f"Fix {ADD}", [ADD_TWO, SUB, UNLOADED]),
        "a test and its file": ("Fix test_add and the rest of test_c.py", [SUB, UNLOADED]),
        "a test of a file that does not load": ("Fix test_x in test_e.py", [ADD, ADD_TWO, SUB]),
    },
)
def test_what_an_objective_names_is_left_out(objective, left):
    assert old_failures.not_named([ADD, ADD_TWO, SUB, UNLOADED], objective) == left


@table(
    "objective, test, is_unlike",
    {
        "another subject": ("Add the coupons", "cart.py::test_the_import", True),
        "only the file's word": ("Add coupons to the cart", "cart.py::test_import", True),
        "a plural": ("Add coupons", "t.py::test_coupon_expires", False),
        "the class": ("Split a bill", "t.py::SplitTest::test_three", False),
        "camel case": ("Parse URLs with a port", "pkg::TestEmptyPort", False),
        "another test's name": ("Fix test_add_two", ADD, True),
    },
)
def test_which_tests_seem_to_be_the_goals(objective, test, is_unlike):
    assert old_failures.unlike([test], objective) == ([test] if is_unlike else [])


@table(
    "objective, is_about",
    {
        "failing tests": ("fix the failing tests", True),
        "make them pass": ("Make all the tests pass", True),
        "green": ("Get CI green", True),
        "a fix with a test": ("Fix the parser and add tests", False),
        "a feature": ("Add coupons, with tests", False),
    },
)
def test_which_goals_are_about_the_failures(objective, is_about):
    assert old_failures.is_about_failures(objective) is is_about


def test_a_test_is_tolerated_by_its_failing_subtest_alone():
    red = ["a/b::TestX", "a/b::TestX/one", "a/b::TestY", "a", "a/b::TestZ"]
    assert tolerance.beyond(["TestZ"], red) == ["a/b::TestX/one", "a/b::TestY", "a"]
