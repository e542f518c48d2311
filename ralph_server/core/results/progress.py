"""Whether work got better. It is counted in starting tests that pass, so a test that is gone, is
skipped or no longer loads is never an improvement."""

import heapq
import re
from collections import Counter
from collections.abc import Collection, Sequence, Set
from typing import NamedTuple

from ralph_server.core.base.text import listing, one_line, plural
from ralph_server.core.results.checks import CheckResult, CheckSummary, Vanished, count_failing
from ralph_server.core.results.ledger import Ledger, Outcome, function_of, scope_of

_NAMES = 5
_RAN: tuple[Outcome, ...] = ("passed", "failed", "tolerated")


class Score(NamedTuple):
    """How a run of the checks ranks. Lower is better."""

    unloaded: int
    """Test files that have not loaded since the start. Each is one failure and hides many."""
    failing: int


def score(results: Sequence[CheckSummary]) -> Score:
    """Return how these results rank among those of the same checks."""
    return Score(sum(result.unloaded for result in results), count_failing(results))


def vanished_tests(start: Ledger, now: Ledger, *, stopped_early: bool = False) -> set[str]:
    """Return the starting tests that no longer run. One that runs under a new id has moved."""
    gone = []
    for test in start.having(*_RAN):
        outcome = now.outcomes.get(test)
        if outcome in (*_RAN, "listed") or test in start.unloaded:
            continue
        if now.partial and start.files.get(test) not in now.asked_for:
            continue
        # A runner that stopped early may not even have listed the test.
        if outcome or not stopped_early or scope_of(test) in now.unloaded:
            gone.append(test)
    new = (test for test in now.having(*_RAN) if test not in start.outcomes) if gone else ()
    successors = Counter(map(_title, new))
    vanished = _emptied(start, now)
    for test in gone:
        successors[_title(test)] -= 1
        if successors[_title(test)] < 0:
            vanished.add(test)
    return vanished


def count_unloaded(start: Ledger, now: Ledger) -> int:
    """Return how many files that did not load at the start still show no test."""
    if not now.runners:
        return len(start.unloaded)
    return len(start.unloaded & now.unloaded) + len(_emptied(start, now))


def summarize(tests: Collection[str], start: Ledger, now: Ledger) -> Vanished | None:
    """Return vanished tests in short."""
    if not tests:
        return None
    files = set(map(scope_of, tests)) & (now.unloaded - start.unloaded)
    # The ones that failed come first: theirs are the failures that seem to be gone.
    first = heapq.nsmallest(_NAMES, tests, key=lambda t: (start.outcomes[t] == "passed", t))
    return Vanished(count=len(tests), tests=first, files=len(files))


def vanished_by_tally(start: CheckSummary, now: CheckSummary) -> Vanished | None:
    """For a check with no report, return how many fewer tests its runners' summaries count."""
    if start.tests is None or now.timed_out or (now.passed and now.tests is None):
        return None
    fewer = start.tests.ran - (now.tests.ran if now.tests else 0)
    return Vanished(count=fewer) if fewer > 0 else None


def describe_vanished(vanished: Vanished) -> str:
    """Return how many starting tests no longer run, with the first names."""
    names = listing([one_line(test, 200) for test in vanished.tests], 3, vanished.count)
    runs = "runs" if vanished.count == 1 else "run"
    lead = f"{plural(vanished.count, 'starting test')} no longer {runs}"
    return f"{lead}: {names}" if vanished.tests else lead


def warn_of_vanished(results: Sequence[CheckSummary]) -> str:
    """Return what the agent is told of starting tests that no longer run, if there are any."""
    lines = dict.fromkeys(f"{describe_vanished(r.vanished)}." for r in results if r.vanished)
    rule = "A test that is gone, is skipped or does not load counts as failing."
    return "\n".join([*lines, rule]) if lines else ""


def trend(before: Sequence[CheckResult], now: Sequence[CheckResult], flaky: Set[str]) -> str:
    """Return what got better and what got worse. A check that timed out says nothing of that."""
    cut_off = {result.command for result in (*before, *now) if result.timed_out}
    before, now = ([r for r in results if r.command not in cut_off] for results in (before, now))
    if not before:
        return ""
    then, today = score(before), score(now)
    was, still = _failing_names(before) - flaky, _failing_names(now) - flaky
    # A failure may only be out of sight: its test did not run, or the list of failures was cut.
    better = was - still if _shows_all(now) and today.unloaded <= then.unloaded else set()
    worse = still - was if _shows_all(before) else set()
    is_comparable = not cut_off and then.unloaded == today.unloaded
    lines = [
        f"Failures went from {then.failing} to {today.failing}."
        if is_comparable and then.failing != today.failing
        else "",
        f"Better, no longer reported: {listing(sorted(better), _NAMES)}." if better else "",
        f"Worse, newly failing: {listing(sorted(worse), _NAMES)}." if worse else "",
    ]
    return "\n".join(filter(None, lines))


def _shows_all(results: Sequence[CheckResult]) -> bool:
    return not any(
        r.vanished or (r.report and r.report.unreached) or len(r.findings) < (r.failing or 0)
        for r in results
    )


def _failing_names(results: Sequence[CheckResult]) -> set[str]:
    names = set()
    for result in results:
        if not result.passed:
            found = {one_line(finding.key) for finding in result.findings}
            names |= found or {one_line(result.command)}
    return names


def _title(test: str) -> str:
    """What stays of an id when the test moves, or when its parameters differ from run to run."""
    return re.sub(r"[0-9][0-9a-f.]*", "#", function_of(test))


def _emptied(start: Ledger, now: Ledger) -> set[str]:
    """The files that did not load at the start, and whose error has gone with no test to show."""
    silent = {file for file in start.unloaded if file in start.files and file not in now.outcomes}
    if not silent or now.partial or now.unloaded - start.unloaded:
        return set()
    return set() if now.outcomes.keys() - start.outcomes.keys() else silent
