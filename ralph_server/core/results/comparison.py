"""The rule: every test that was found at the start, and not skipped then, must be reported as
passed. Missing is not passed."""

import heapq
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ralph_server.core.results.checks import Finding
from ralph_server.core.results.flag import Flag
from ralph_server.core.results.ledger import Ledger, family_of, function_of, scope_of
from ralph_server.core.results.proof import LISTED, Proof


@dataclass(frozen=True)
class Terms:
    """What the rule must be told of the files. Each question is about a path."""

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


class Fate(NamedTuple):
    """What became of a missing test, and its file."""

    message: str
    path: str | None


@dataclass
class Account:
    """One check's tests, or the sum of several checks'."""

    owed: set[str] = field(default_factory=set)
    mended: set[str] = field(default_factory=set)
    new: set[str] = field(default_factory=set)
    failed: dict[str, Finding] = field(default_factory=dict)
    missing: dict[str, Fate] = field(default_factory=dict)
    tolerated: set[str] = field(default_factory=set)
    gaps: list[str] = field(default_factory=list)
    """Sentences on why the reports cannot be relied on."""

    @property
    def is_settled(self) -> bool:
        return not (self.failed or self.missing or self.gaps)

    def findings(self) -> list[Finding]:
        """The failed tests, then the missing ones."""
        lost = heapq.nsmallest(LISTED, self.missing.keys() - self.failed.keys())
        named = (Finding(name=test, **self.missing[test]._asdict()) for test in lost)
        return [*self.failed.values(), *named][:LISTED]

    def proof(self, flags: Sequence[Flag] = ()) -> Proof:
        return Proof(
            basis="tests"
            if self.owed or self.mended or self.new or self.failed or self.tolerated
            else "exit_code",
            owed=len(self.owed),
            passed=len(self.owed) - len(self.owed & {*self.failed, *self.missing}),
            mended=len(self.mended - self.owed - self.tolerated),
            new=len(self.new),
            failed=heapq.nsmallest(LISTED, self.failed),
            failed_count=len(self.failed),
            missing=heapq.nsmallest(LISTED, self.missing),
            missing_count=len(self.missing),
            tolerated=heapq.nsmallest(LISTED, self.tolerated),
            tolerated_count=len(self.tolerated),
            flags=list(flags[:LISTED]),
        )


def total(accounts: Sequence[Account]) -> Account:
    """A test that two checks run counts once, and must pass in both."""
    if len(accounts) == 1:
        return accounts[0]
    whole = Account()
    for account in accounts:
        whole.owed |= account.owed
        whole.mended |= account.mended
        whole.new |= account.new
        whole.failed |= account.failed
        whole.missing |= account.missing
        whole.tolerated |= account.tolerated
        whole.gaps += [gap for gap in account.gaps if gap not in whole.gaps]
    whole.new -= whole.owed
    return whole


def settle(start: Ledger, held: Ledger, today: Ledger, terms: Terms) -> Account:
    """`start` is the baseline. `held` ran the starting tests on today's code, and `today` ran
    today's tests; they are one ledger if no test has changed."""
    start = start.without(terms.rewritten) if terms.rewritten else start
    account = Account(tolerated={*held.having("tolerated"), *today.having("tolerated")})
    account.owed = set(_excusing(_owed(start, held, terms), start, held, terms))
    red = start.having("failed", "tolerated") if terms.tolerate is not None else ()
    account.mended = {test for test in red if held.outcomes.get(test) == "passed"}
    account.failed = {test: held.finding(test) for test in held.having("failed")}
    account.missing = {
        test: Fate(_fate(test, held), start.files.get(test) or held.files.get(test))
        for test in account.owed
        if held.outcomes.get(test) not in ("passed", "failed", "tolerated")
    }
    stand_ins = _stand_ins(account, start, held, terms) if account.missing else set()
    account.owed -= stand_ins
    account.new = {
        test
        for test in today.having("passed")
        if not (test in start.outcomes or test in account.owed or test in stand_ins)
    }
    # A compiler's error is reported in its runner's name, also by a command that only builds.
    only_built = start.unloaded and not start.files and len(start.unloaded) == len(start.outcomes)
    silent = [] if only_built else sorted(start.runners - held.runners)
    account.gaps += [f"{runner} reported at the start, and does not now." for runner in silent]
    account.gaps += dict.fromkeys([*held.problems, *today.problems, *held.doubts, *today.doubts])
    return account


def _owed(start: Ledger, held: Ledger, terms: Terms) -> Iterable[str]:
    def skips_itself(test: str) -> bool:
        cause = held.skipped_by.get(test)
        skipped = held.outcomes.get(test) in ("skipped", "expected_failure", "deselected")
        return skipped and not (cause and terms.is_source(cause))

    for test in start.having("passed", "failed", "listed"):
        if test in start.unloaded:
            continue
        # A baseline that broke off cannot say whether a test that it never reached skips itself.
        if start.is_whole or start.outcomes[test] != "listed" or not skips_itself(test):
            yield test
    scopes = {scope_of(test) for test in start.outcomes if test not in start.unloaded}
    for test in held.outcomes.keys() - start.outcomes.keys() - held.unloaded:
        file = held.files.get(test)
        listed_then = start.is_whole and (scope_of(test) in scopes or file in held.inline)
        if not (listed_then or file in terms.added or skips_itself(test)):
            yield test
    # A file that could not load then must show its tests now.
    for file in start.unloaded - {*held.files.values(), *held.outcomes}:
        if start.outcomes[file] == "failed" and terms.holds_tests(file):
            yield file
    yield from (file for file in start.unloaded & held.skipped_by.keys() if not skips_itself(file))


def _excusing(tests: Iterable[str], start: Ledger, held: Ledger, terms: Terms) -> Iterable[str]:
    """Without the tests that the user has tolerated or freed."""
    tolerated = None if terms.tolerate is None else re.compile(terms.tolerate)
    free = set(filter(terms.is_free, {*start.files.values(), *held.files.values()}))
    for test in tests:
        file = start.files.get(test) or held.files.get(test)
        freed = file in free if file else function_of(test) in terms.freed_names
        if not (freed or (tolerated and tolerated.search(test))):
            yield test


def _stand_ins(account: Account, start: Ledger, held: Ledger, terms: Terms) -> set[str]:
    """Strike out each missing test that passed under another id, and return those ids."""

    def moved(test: str) -> bool:
        return start.files.get(test) in terms.moved_files or function_of(test) in terms.moved_names

    used: set[str] = set()
    ways: list[tuple[Callable[[str], bool], Callable[[str], str]]] = [
        (moved, function_of),
        (lambda test: family_of(test) in terms.unstable, family_of),
    ]
    for applies, key in ways:
        gone = [test for test in account.missing if test not in held.outcomes and applies(test)]
        wanted, found = Counter(map(key, gone)), Counter[str]()
        for test in held.having("passed") if gone else ():
            if test not in start.outcomes and test not in used and wanted[key(test)] > 0:
                wanted[key(test)] -= 1
                found[key(test)] += 1
                used.add(test)
        for test in gone:
            if found[key(test)] > 0:
                found[key(test)] -= 1
                del account.missing[test]
    return used


def _fate(test: str, held: Ledger) -> str:
    outcome = held.outcomes.get(test) or held.outcomes.get(scope_of(test))
    cause = held.skipped_by.get(test) or held.skipped_by.get(scope_of(test))
    words = {
        "listed": "was found, but did not run to its end",
        "skipped": "is skipped now",
        "expected_failure": "is expected to fail now",
        "deselected": "is deselected now",
        "failed": "did not run, as its file fails to load",
    }
    return words.get(outcome or "", "is no longer reported") + (f", by {cause}" if cause else "")
