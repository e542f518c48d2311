"""What a check's test runners reported, test by test."""

import itertools
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from ralph_server.core.results.checks import Finding
from ralph_server.core.results.times import pair_by_time

Outcome = Literal[
    "listed",  # Found, and never finished.
    "passed",
    "failed",
    "tolerated",  # It failed, and the user allows that.
    "skipped",
    "expected_failure",  # Marked so, whatever came of it.
    "deselected",
]
# Of two results for a test that were not both reached by running it, the higher stands.
_WEIGHT = {"deselected": 0, "listed": 1, "skipped": 2, "expected_failure": 2}
_KEPT_MESSAGES = 2_000
_FURTHER_KINDS = 1_000
_CASE_END = re.compile(r"\](?: #\d+)?$")


def scope_of(test: str) -> str:
    """Return the file or package in a test's id."""
    return test.partition("::")[0]


def without_case(test: str) -> str:
    """Return an id without the brackets at its end. Elsewhere they are no parameters."""
    scope, separator, name = test.partition("::") if "::" in test else ("", "", test)
    return scope + separator + (name.partition("[")[0] if _CASE_END.search(name) else name)


def function_of(test: str) -> str:
    """Return the bare name of a test's function, which its cases share and a move leaves alone."""
    name = without_case(test).rpartition("::")[2]
    return re.split(r"/|\(| #\d", name, maxsplit=1)[0].rpartition(".")[2]


def family_of(test: str) -> str:
    """Return an id without its parameters and numbers."""
    scope, _, name = test.partition("::")
    return f"{scope}::{re.sub(r'[0-9][0-9a-f.]*', '#', name.partition('[')[0])}"


@dataclass
class Ledger:
    """The outcome of each test, by its id.

    An id is `scope::name`, where the scope is the test's file if its runner has files.
    Paths are relative to the workdir, or absolute if they are outside it.
    """

    runners: set[str] = field(default_factory=set)
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    """Each test's file, where the runner tells it."""
    inline: set[str] = field(default_factory=set)
    """Those of the files that are source code with tests inside."""
    unloaded: set[str] = field(default_factory=set)
    """The ids that stand for a file or package whose tests could not even be listed."""
    findings: dict[str, Finding] = field(default_factory=dict)
    """The message and place of the first 2,000 failures, and then of the first of each kind."""
    skipped_by: dict[str, str] = field(default_factory=dict)
    """The file that made a test skip, where that is not the test's own."""
    problems: list[str] = field(default_factory=list)
    """Why this may not be the whole truth: a report was broken or cut off."""
    doubts: list[str] = field(default_factory=list)
    """Why the runner itself cannot be trusted."""
    partial: bool = False
    """Only some files' tests were asked for."""
    timed_out: bool = False
    """The check's time ran out. A stored ledger does not keep this, nor the next two."""
    hanging: list[str] = field(default_factory=list)
    """The tests that were running then, or their files where the runner tells no more."""
    flaky: set[str] = field(default_factory=set)
    """The tests that failed and then passed on these files."""
    lost: bool = False
    """It stands for a stored ledger that cannot be read."""
    asked_for: frozenset[str] = field(default=frozenset(), compare=False)
    """The files to run, if it is partial. A stored ledger does not keep this, nor what follows."""
    _first_of_kind: dict[object, str] = field(default_factory=dict, compare=False)
    _like: dict[str, str] = field(default_factory=dict, compare=False)
    """For a failure whose message is not kept, the test whose message stands for it."""

    def enter(self, test: str, outcome: Outcome, found: Finding | None = None) -> None:
        """Record an outcome. A test that runs again has its last; not running changes nothing."""
        known = self.outcomes.get(test)
        if known and _WEIGHT.get(outcome, 3) < _WEIGHT.get(known, 3):
            return
        if outcome != "passed":
            self.flaky.discard(test)
        elif known in ("failed", "tolerated") and test not in self.unloaded:
            self.flaky.add(test)
        self.outcomes[sys.intern(test)] = outcome
        self.findings.pop(test, None)
        if found and len(self.findings) < _KEPT_MESSAGES:
            self.findings[test] = found
        elif found:
            self._keep_if_new(test, found)

    def _keep_if_new(self, test: str, found: Finding) -> None:
        kind = found.path, found.line, found.message.partition(" ")[0]
        if len(self._first_of_kind) < _FURTHER_KINDS:
            self._first_of_kind.setdefault(kind, test)
        if (first := self._first_of_kind.get(kind)) == test:
            self.findings[test] = found
        elif first:
            self._like[test] = first

    def add(self, other: "Ledger") -> None:
        """Take in a further call of a runner. Where ids differ each time, its own stand."""
        families = {family_of(test) for test in other.outcomes.keys() - self.outcomes.keys()}
        for test in self.outcomes.keys() - other.outcomes.keys() if families else ():
            if family_of(test) in families:
                del self.outcomes[test]
        for test, outcome in other.outcomes.items():
            self.enter(test, outcome, other.findings.get(test))
        self.runners |= other.runners
        self.files = self.files | other.files  # It may be shared with another ledger.
        self.inline |= other.inline
        self.flaky |= other.flaky
        self.unloaded |= other.unloaded
        self.skipped_by |= other.skipped_by
        self.problems += [problem for problem in other.problems if problem not in self.problems]
        self.doubts += [doubt for doubt in other.doubts if doubt not in self.doubts]

    def take_ids_from(self, earlier: "Ledger") -> list[str]:
        """Give each test whose id holds the time the id that it had earlier, and return those."""
        gone = [test for test in earlier.outcomes if test not in self.outcomes]
        new_ids = pair_by_time(gone, (t for t in self.outcomes if t not in earlier.outcomes))
        if not new_ids:
            return []

        def new(test: str) -> str:
            return new_ids.get(test, test)

        self.outcomes = {new(test): outcome for test, outcome in self.outcomes.items()}
        self.files = {new(test): file for test, file in self.files.items()}
        self.skipped_by = {new(test): file for test, file in self.skipped_by.items()}
        self.findings = {
            new(test): found.model_copy(update={"name": new(test)})
            for test, found in self.findings.items()
        }
        self.hanging, self.flaky = list(map(new, self.hanging)), set(map(new, self.flaky))
        return list(new_ids.values())

    def without(self, files: Collection[str]) -> "Ledger":
        """Return a copy in which these files failed to load."""
        gone = {file for file in self.files.values() if file in files} - self.inline
        outcomes = {t: o for t, o in self.outcomes.items() if self.files.get(t) not in files}
        outcomes |= dict.fromkeys(gone, "failed")
        return replace(self, outcomes=outcomes, unloaded=self.unloaded | gone)

    def having(self, *outcomes: Outcome) -> Iterator[str]:
        """Yield the ids of the tests with one of these outcomes."""
        return (test for test, outcome in self.outcomes.items() if outcome in outcomes)

    def finding(self, test: str) -> Finding:
        """Return a failed test's message and place."""
        return self.findings.get(test) or Finding(
            message="failed", name=test, path=self.files.get(test)
        )

    def failures(self) -> list[Finding]:
        """Return the failed tests' messages. One that stands for others counts them in `alike`."""
        failed = list(self.having("failed"))
        firsts = {t: self._like[t] for t in failed if t in self._like and t not in self.findings}
        firsts = {t: first for t, first in firsts.items() if self.outcomes.get(first) == "failed"}
        alike = Counter(firsts.values())
        listed = [test for test in failed if test in self.findings]
        bare = (test for test in failed if test not in self.findings and test not in firsts)
        return [
            self.finding(test).model_copy(update={"alike": alike.get(test)})
            for test in (*listed, *itertools.islice(bare, _KEPT_MESSAGES))
        ]

    def counts(self) -> Counter[Outcome]:
        """Return how many tests have each outcome."""
        return Counter(self.outcomes.values())

    @property
    def is_whole(self) -> bool:
        """Whether it lists every test that its runners have."""
        return bool(self.runners) and not (self.unloaded or self.problems or self.partial)

    def rows(self) -> Iterator[Any]:
        """Yield it as JSON values: a heading, then one for each test."""
        yield {
            **{name: sorted(getattr(self, name)) for name in ("runners", "inline", "unloaded")},
            **{name: getattr(self, name) for name in ("skipped_by", "problems", "doubts")},
            "partial": self.partial,
            "findings": {test: found.to_json() for test, found in self.findings.items()},
        }
        yield from (
            (test, outcome, self.files.get(test)) for test, outcome in self.outcomes.items()
        )

    @classmethod
    def from_rows(cls, rows: Iterator[Any]) -> Self:
        """Return the ledger whose `rows` these are."""
        head = next(rows)
        fields = {name: head[name] for name in ("skipped_by", "problems", "doubts", "partial")}
        fields |= {name: set(head[name]) for name in ("runners", "inline", "unloaded")}
        fields["findings"] = {test: Finding(**found) for test, found in head["findings"].items()}
        ledger = cls(**fields)
        for test, outcome, file, *_ in rows:
            test = sys.intern(test)
            ledger.outcomes[test] = sys.intern(outcome)  # type: ignore[assignment]
            if file:
                ledger.files[test] = sys.intern(file)
        return ledger
