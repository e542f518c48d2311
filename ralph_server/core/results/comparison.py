"""The rule: every test that was found at the start, and not skipped then, must be reported as
passed. Missing is not passed."""

import heapq
import re
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from ralph_server.core.results import causes
from ralph_server.core.results.checks import Finding
from ralph_server.core.results.ledger import Ledger, family_of, function_of, scope_of
from ralph_server.core.results.proof import LISTED, Flag, Proof
from ralph_server.core.results.times import pair_by_time

_HANGS = "hangs: it was still running when the check timed out"
_FINISHED = ("passed", "failed", "tolerated")
_WHY_MISSING: dict[str | None, str] = {
    "listed": "was found, but did not run to its end",
    "skipped": "is skipped now",
    "expected_failure": "is expected to fail now",
    "deselected": "is deselected now",
    "failed": "did not run, as its file fails to load",
}


@dataclass(frozen=True)
class Exemptions:
    """What frees a starting test from the rule. Each function is asked about a path."""

    tolerate: str | None = None
    """A regular expression for the ids of tests that may fail."""
    is_free: Callable[[str], bool] = lambda path: False
    is_source: Callable[[str], bool] = lambda path: False
    holds_tests: Callable[[str], bool] = lambda path: False
    added: Collection[str] = ()
    rewritten: Collection[str] = ()
    """Files with a new starting version, of which the baseline says nothing."""
    freed_names: Collection[str] = ()
    """The test functions in freed files, for runners that tell no file."""
    moved_names: Collection[str] = ()
    """The test functions that moved with their bodies unchanged."""
    moved_files: Collection[str] = ()
    unstable: Collection[str] = ()
    """The families of ids that were seen to differ between two runs of the same files."""
    flaky: Collection[str] = ()
    """The tests that are known to be flaky. They must pass too, but that is no fix."""


class MissingTest(NamedTuple):
    """What became of a test that neither passed nor failed, and its file."""

    message: str
    path: str | None


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """One check's tests beside its baseline, or the sum of several checks'."""

    required: Set[str]
    fixed: Set[str]
    """Tests that failed at the start and pass, where failures may be tolerated."""
    new: Set[str]
    failed: Mapping[str, Finding]
    missing: Mapping[str, MissingTest]
    tolerated: Set[str]
    flaky: Set[str]
    report_problems: Sequence[str]
    """Sentences on why the reports cannot be relied on."""
    other_failures: Set[str] = frozenset()
    """The `failed` ids that are no starting test, such as that of a file which no longer loads."""
    freed: Set[str] = frozenset()
    """The starting tests in unprotected files."""
    dropped: Mapping[str, MissingTest] = field(default_factory=dict)
    """The starting tests that today's tests skip, or do not have under the same id."""
    removed: Mapping[str, MissingTest] = field(default_factory=dict)
    """Those of them that have no successor. Only the guard, which reads the files, can tell."""
    renamed: Set[str] = frozenset()
    """Today's tests in the files that changed only by a rename that the objective asks for."""

    @property
    def passed(self) -> bool:
        """Whether sound reports show every required test as passed and kept, and none as failed."""
        return not (self.not_passed() or self.failed or self.report_problems)

    def not_passed(self) -> set[str]:
        """Return the starting tests that stand in the way: failed, missing or removed."""
        failed = self.failed.keys() - self.other_failures
        return {*failed, *self.missing, *(self.removed.keys() - self.freed)}

    def findings(self) -> list[Finding]:
        """Return the removed tests, the failed ones, those that hang, and the other missing."""
        removed = heapq.nsmallest(LISTED, self.removed.keys() - self.freed)
        missing = heapq.nsmallest(
            LISTED,
            self.missing.keys() - self.failed.keys() - self.removed.keys(),
            key=lambda test: (self.missing[test].message != _HANGS, test),
        )
        return [
            *map(self._removal, removed),
            *causes.sample([why for t, why in self.failed.items() if t not in removed], LISTED),
            *(Finding(name=test, **self.missing[test]._asdict()) for test in missing),
        ][:LISTED]

    def _removal(self, test: str) -> Finding:
        message, path = self.removed[test]
        if failure := self.failed.get(test):
            both = f"{message}, and fails as it was: {failure.message}"
            return failure.model_copy(update={"message": both})
        return Finding(name=test, message=message, path=path)

    def proof(self, flags: Sequence[Flag] = ()) -> Proof:
        """Return the counts and the first ids. Each starting test is counted in one of them."""
        removed = set(self.removed)
        failed = self.failed.keys() - self.other_failures - removed
        missing = self.missing.keys() - failed - removed
        not_passed = removed | failed | missing
        tolerated = self.tolerated - not_passed
        # Unprotected tests count only where some went, to show how many are left.
        freed = () if self.freed.isdisjoint(removed) else self.freed
        passed = {*self.required, *freed} - not_passed - tolerated
        has_tests = passed or not_passed or self.fixed or self.new or self.failed or tolerated
        return Proof(
            basis="tests" if has_tests else "exit_code",
            owed=len(passed) + len(not_passed),
            passed=len(passed),
            mended=len(self.fixed - passed - not_passed - tolerated),
            new=len(self.new),
            failed=heapq.nsmallest(LISTED, failed),
            failed_count=len(failed),
            missing=heapq.nsmallest(LISTED, missing),
            missing_count=len(missing),
            removed=heapq.nsmallest(LISTED, removed),
            removed_count=len(removed),
            tolerated=heapq.nsmallest(LISTED, tolerated),
            tolerated_count=len(tolerated),
            flaky=heapq.nsmallest(LISTED, self.flaky),
            flaky_count=len(self.flaky),
            flags=list(flags[:LISTED]),
        )


def combine_comparisons(parts: Sequence[Comparison]) -> Comparison:
    """Return the sum of several checks. A test that two run counts once, and must pass in both."""
    if len(parts) == 1:
        return parts[0]
    required = {test for part in parts for test in part.required}
    starting = required.union(*(part.failed.keys() - part.other_failures for part in parts))
    return Comparison(
        required=required,
        fixed={test for part in parts for test in part.fixed},
        new={test for part in parts for test in part.new} - required,
        failed={test: why for part in parts for test, why in part.failed.items()},
        missing={test: why for part in parts for test, why in part.missing.items()},
        tolerated={test for part in parts for test in part.tolerated},
        flaky={test for part in parts for test in part.flaky},
        report_problems=list(dict.fromkeys(p for part in parts for p in part.report_problems)),
        other_failures={test for part in parts for test in part.other_failures} - starting,
        freed={test for part in parts for test in part.freed} - required,
        dropped={test: why for part in parts for test, why in part.dropped.items()},
    )


def compare_results(
    baseline: Ledger, original: Ledger, current: Ledger, exemptions: Exemptions
) -> Comparison:
    """Compare the baseline with two runs on today's code: of the original tests, and of today's.

    The two are one ledger if no test has changed.
    """
    baseline = baseline.without(exemptions.rewritten) if exemptions.rewritten else baseline
    starting = set(_starting_tests(baseline, original, exemptions))
    freed = _freed(starting, baseline, original, exemptions)
    tolerated = re.compile("(?!)" if exemptions.tolerate is None else exemptions.tolerate)
    required = {test for test in starting - freed if not tolerated.search(test)}
    missing = [test for test in required if original.outcomes.get(test) not in _FINISHED]
    renamed = _renamed(missing, baseline, original, exemptions)
    new_ids = set(renamed.values())
    red = baseline.having("failed", "tolerated") if exemptions.tolerate is not None else ()
    # A compiler's error is reported in its runner's name, also by a command that only builds.
    only_built = not baseline.files and 0 < len(baseline.unloaded) == len(baseline.outcomes)
    silent = [] if only_built else sorted(baseline.runners - original.runners)
    problems = [f"{runner} reported at the start, and does not now." for runner in silent]
    problems += [*original.problems, *current.problems, *original.doubts, *current.doubts]
    known = (test for test in exemptions.flaky if test in current.outcomes)
    flaky = {*known, *original.flaky, *current.flaky}
    return Comparison(
        required=required - new_ids,
        fixed={test for test in red if original.outcomes.get(test) == "passed"} - flaky,
        new=_new(baseline, required | new_ids, current, exemptions),
        flaky=flaky,
        failed={test: original.finding(test) for test in original.having("failed")},
        missing={t: _explain(t, baseline, original) for t in missing if t not in renamed},
        tolerated={*original.having("tolerated"), *current.having("tolerated")},
        report_problems=list(dict.fromkeys(problems)),
        other_failures=set(original.having("failed")).difference(starting, baseline.outcomes),
        freed=freed,
        dropped=_dropped(starting, freed, baseline, original, current),
    )


def _dropped(
    starting: Set[str], freed: Set[str], baseline: Ledger, original: Ledger, current: Ledger
) -> dict[str, MissingTest]:
    """Return the starting tests that do not run today because the tests or settings changed.

    One that does not run in its original form either is missing, which is the source's doing.
    """
    cannot_load = bool(original.unloaded) and original is not current
    dropped = {}
    for test in starting - baseline.unloaded:
        ran = original.outcomes.get(test) in _FINISHED
        if current.outcomes.get(test) not in _FINISHED and (ran or cannot_load or test in freed):
            outcome = current.outcomes.get(test) or current.outcomes.get(scope_of(test))
            file = baseline.files.get(test) or original.files.get(test)
            dropped[test] = MissingTest(_WHY_MISSING.get(outcome, "was removed"), file)
    return dropped


def _new(baseline: Ledger, starting: Set[str], current: Ledger, exemptions: Exemptions) -> set[str]:
    """Return the added tests that pass. A starting test is not one of them under another id."""
    new = set(current.having("passed")).difference(baseline.outcomes, starting)
    gone = (test for test in starting if test not in current.outcomes)
    new -= pair_by_time(gone, sorted(new)).keys()
    return {test for test in new if family_of(test) not in exemptions.unstable}


def find_regressions(run: Ledger, control: Ledger) -> dict[str, Finding]:
    """Return the failures of a run that a control lacks: there the test, or its file, passes."""
    passed = set(control.having("passed"))
    loaded = set(map(scope_of, passed)).intersection(run.unloaded)
    failed = (test for test in run.having("failed") if test in passed or test in loaded)
    return {test: run.finding(test) for test in failed}


def _freed(tests: Set[str], baseline: Ledger, original: Ledger, exemptions: Exemptions) -> set[str]:
    """Return those of the tests that are in files which the user has unprotected."""
    free = set(filter(exemptions.is_free, {*baseline.files.values(), *original.files.values()}))

    def is_free(test: str) -> bool:
        file = baseline.files.get(test) or original.files.get(test)
        return file in free if file else function_of(test) in exemptions.freed_names

    return set(filter(is_free, tests))


def _starting_tests(baseline: Ledger, original: Ledger, exemptions: Exemptions) -> Iterator[str]:
    def skips_itself(test: str) -> bool:
        cause = original.skipped_by.get(test)
        skipped = original.outcomes.get(test) in ("skipped", "expected_failure", "deselected")
        return skipped and not (cause and exemptions.is_source(cause))

    for test in baseline.having("passed", "failed", "listed"):
        # A baseline that broke off cannot say whether a test that it never reached skips itself.
        unreached = baseline.outcomes[test] == "listed" and not baseline.is_whole
        if not (test in baseline.unloaded or (unreached and skips_itself(test))):
            yield test
    scopes = {scope_of(test) for test in baseline.outcomes if test not in baseline.unloaded}
    for test in original.outcomes.keys() - baseline.outcomes.keys() - original.unloaded:
        file = original.files.get(test)
        listed_then = baseline.is_whole and (scope_of(test) in scopes or file in original.inline)
        if not (listed_then or file in exemptions.added or skips_itself(test)):
            yield test
    # A file that could not load then must show its tests now.
    for file in baseline.unloaded - {*original.files.values(), *original.outcomes}:
        if baseline.outcomes[file] == "failed" and exemptions.holds_tests(file):
            yield file
    yield from (f for f in baseline.unloaded & original.skipped_by.keys() if not skips_itself(f))


def _renamed(
    missing: Sequence[str], baseline: Ledger, original: Ledger, exemptions: Exemptions
) -> dict[str, str]:
    """Return the new id of each missing test that passed under one: it moved, or its id varies."""
    gone = [test for test in missing if test not in original.outcomes]
    moved = [t for t in gone if baseline.files.get(t) in exemptions.moved_files]
    moved += [test for test in gone if function_of(test) in exemptions.moved_names]
    unstable = [test for test in gone if family_of(test) in exemptions.unstable]
    renamed: dict[str, str] = {}
    for tests, key in ((moved, function_of), (unstable, family_of)):
        taken, candidates = set(renamed.values()), defaultdict[str, deque[str]](deque)
        for test in original.having("passed") if tests else ():
            if test not in baseline.outcomes and test not in taken:
                candidates[key(test)].append(test)
        for test in tests:
            if test not in renamed and candidates[key(test)]:
                renamed[test] = candidates[key(test)].popleft()
    return renamed


def _explain(test: str, baseline: Ledger, original: Ledger) -> MissingTest:
    outcome = original.outcomes.get(test) or original.outcomes.get(scope_of(test))
    cause = original.skipped_by.get(test) or original.skipped_by.get(scope_of(test))
    message = _WHY_MISSING.get(outcome, "is no longer reported") + (
        f", by {cause}" if cause else ""
    )
    if test in original.hanging:
        message = _HANGS
    elif outcome is None and original.unloaded and not original.timed_out:
        message = "did not run, as some tests fail to load or build"
    elif original.timed_out and outcome in (None, "listed"):
        where = f" while running {original.hanging[0]}" if original.hanging else ""
        message = f"has no result, as the check timed out{where}"
    return MissingTest(message, baseline.files.get(test) or original.files.get(test))
