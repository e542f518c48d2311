"""Which tests and checks tell today's code from the old: rules over their results."""

from collections.abc import Collection, Set

from ralph_server.core.results.checks import CheckSummary
from ralph_server.core.results.ledger import Ledger, scope_of


def fixed_tests(baseline: Ledger, today: Ledger, new: Set[str]) -> set[str]:
    """Return the starting tests that pass today, and failed or could not load at the start."""

    def failed(test: str) -> bool:
        outcome = baseline.outcomes.get(test, "listed")
        could_not_load = not baseline.unloaded.isdisjoint((scope_of(test), today.files.get(test)))
        return outcome == "failed" or (outcome == "listed" and could_not_load and test not in new)

    return set(filter(failed, today.having("passed"))) if any(baseline.having("failed")) else set()


def failed_beyond_tests(
    baseline: CheckSummary, starting: Ledger, flaky: Set[str], changed: Collection[str]
) -> bool:
    """Return whether a check failed at the start, and no test is there to show its mending.

    That is so for a linter, a coverage threshold, a build, or a runner that does not report.
    """
    red_tests = (t for t in starting.having("failed") if t not in starting.unloaded or t in changed)
    return not (baseline.passes_but_for(flaky) or any(red_tests))


def failing_on_old_code(old: Ledger, today: Ledger, changed: Set[str], is_red: bool) -> set[str]:
    """Return the tests that pass `today` and fail on the `old` code, where their check `is_red`.

    If a file cannot load or build there, all of its tests fail alike, so only the `changed` count.
    A test that is merely absent there may have another id, or follow one that crashed.
    """
    finished = old.having("passed", "failed", "tolerated", "skipped", "expected_failure")
    loaded = {_home(old, test) for test in finished if test not in old.unloaded}

    def fails(test: str) -> bool:
        if old.outcomes.get(test) in ("failed", "tolerated") or test in old.hanging:
            return True
        return is_red and test in changed and _home(today, test) not in loaded

    return set(filter(fails, today.having("passed")))


def _home(ledger: Ledger, test: str) -> str:
    return ledger.files.get(test) or scope_of(test)
