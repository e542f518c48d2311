"""When the user is offered to tolerate failing tests. The offer never covers the goal's own."""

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
