"""Telling the starting tests that were removed from those that live on under another id."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace

from ralph_server.core.results.checks import Finding
from ralph_server.core.results.comparison import Comparison, MissingTest
from ralph_server.core.results.ledger import family_of, function_of, scope_of, without_case
from ralph_server.ecosystems.syntax.test_functions import find_tests, reported_among
from ralph_server.host.threads import computed
from ralph_server.verify.guard.classification import can_find_tests
from ralph_server.verify.guard.reruns import GuardContext

_WORD = re.compile(r"\w+")
_VALUE = re.compile(r"""\b\d[\w.]*|"[^"\n]*"|'[^'\n]*'""")
_KEPT_SHARE = 2 / 3
_FEWEST_VALUES = 4


@dataclass(frozen=True)
class WrittenTest:
    """A test function in a changed file, and the ids under which it ran."""

    path: str
    title: str
    words: frozenset[str]
    """The names, numbers and words of its text, without its title."""
    values: tuple[str, ...]
    """Its numbers and strings, in order."""
    ids: frozenset[str]


async def find_removed(context: GuardContext, whole: Comparison) -> Comparison:
    """Return the comparison with the dropped tests that have no successor as `removed`."""
    if not whole.dropped:
        return whole
    return replace(whole, removed=await computed(_removed, context, whole))


def _removed(context: GuardContext, whole: Comparison) -> dict[str, MissingTest]:
    submission, files = context.submission, context.files
    ledgers = [run.ledger for run in submission.runs.values()]
    starting = [check.starting for check in submission.checks.values()]
    then = {test: one.files.get(test) for one in starting for test in one.outcomes}
    then |= {test: why.path for test, why in whole.dropped.items()}
    now = {t: one.files.get(t) for one in ledgers for t in one.having("passed", "tolerated")}
    idle = {t for one in ledgers for t in one.having("skipped", "expected_failure", "listed")}
    old, new = list[WrittenTest](), list[WrittenTest]()
    for path in files.changes.keys() & (files.old.keys() | files.new.keys()):
        before, after = files.texts(path)
        old += written_tests(path, before, then)
        new += written_tests(path, after, now)
    # A test that another check runs today has only moved to that check.
    gone = whole.dropped.keys() - idle - now.keys()
    lost = without_successor(gone, now.keys() - then.keys(), old, new)
    return {test: why for test, why in whole.dropped.items() if test in lost or test in idle}


def written_tests(path: str, text: str, ids: Mapping[str, str | None]) -> Iterator[WrittenTest]:
    """Yield the tests in a file's text. `ids` has each reported test's file, where it is known."""
    lines = text.replace("\r\n", "\n").split("\n")
    own = [test for test, file in ids.items() if file in (None, path)] if text else []
    find = _parsed if can_find_tests(path) else _named
    for title, first, last, found in find(path, lines, own):
        body = "\n".join(lines[first - 1 : last]).replace(title, "", 1)
        words, values = frozenset(_WORD.findall(body)), tuple(_VALUE.findall(body))
        yield WrittenTest(path, title, words, values, frozenset(found))


_Found = Iterator[tuple[str, int, int, Sequence[str]]]


def _parsed(path: str, lines: Sequence[str], ids: Sequence[str]) -> _Found:
    tests, found = find_tests(path, "\n".join(lines)), defaultdict(list)
    findings = [Finding(message="", name=test) for test in ids]
    for test, finding in reported_among(tests, path, findings):
        found[test].append(finding.key)
    return ((test.name, test.line, test.end_line, found[test]) for test in tests)


def _named(path: str, lines: Sequence[str], ids: Sequence[str]) -> _Found:
    """With no parser, a test reaches from the line with its name to that with the next one's."""
    stem, by_name = posixpath.basename(path).partition(".")[0], defaultdict(list)
    for test in ids:
        if stem in scope_of(test):
            by_name[function_of(test)].append(test)
    starts: dict[str, int] = {}
    for number, line in enumerate(lines, 1):
        for name in re.findall(r"(\w+)\s*\(", line):
            if name in by_name:
                starts.setdefault(name, number)
    ends = [*(number - 1 for number in list(starts.values())[1:]), len(lines)]
    return (
        (name, starts[name], end, by_name[name]) for name, end in zip(starts, ends, strict=False)
    )


def without_successor(
    gone: Set[str], arrived: Set[str], old: Sequence[WrittenTest], new: Sequence[WrittenTest]
) -> set[str]:
    """Return the `gone` ids for which neither an `arrived` id nor a `new` function stands.

    An id follows another of the same name. Failing that, a function follows one whose words or
    values it has, so a test may be retitled, merged or made a case. Where no function is known, as
    for titles that are computed, any new id in the same file will do.
    """
    left, free = set(gone), set(arrived)

    def pair_by(key: Callable[[str], object]) -> None:
        waiting = defaultdict(list)
        for test in sorted(free, reverse=True):
            waiting[key(test)].append(test)
        for test in sorted(left):
            if key(test) is not None and (candidates := waiting[key(test)]):
                left.remove(test)
                free.remove(candidates.pop())

    function = {test: written for written in (*old, *new) for test in written.ids}
    pair_by(lambda test: test.partition("::")[2] or None)
    pair_by(family_of)
    pair_by(lambda test: without_case(test).rpartition("::")[2])
    pair_by(lambda test: function[test].title if test in function else function_of(test))
    successors = _Successors(old, new, arrived)
    for written in (written for written in old if written.ids & left):
        if successors.has_one(written):
            left -= written.ids
    pair_by(lambda test: None if test in function else "::" in test and scope_of(test))
    return left


class _Successors:
    """Today's running test functions that are new or changed."""

    def __init__(
        self, old: Sequence[WrittenTest], new: Sequence[WrittenTest], arrived: Set[str]
    ) -> None:
        self._arrived = arrived
        self._running = [test for test in new if test.ids]
        self._before = {test: written.words for written in old for test in written.ids}
        self._tests = Counter(test.path for test in old)
        self._uses = Counter((test.path, word) for test in old for word in test.words)

    def has_one(self, test: WrittenTest) -> bool:
        """Return whether a function of today says what a starting one said."""
        if any(one.ids & test.ids for one in self._running):
            return False  # The function is there, and has lost a case.
        is_common = self._tests[test.path] / 2
        telling = {w for w in test.words if self._uses[test.path, w] <= is_common} or test.words
        for one in self._running:
            had = self._before.get(min(one.ids), frozenset())
            is_new = one.ids <= self._arrived or not telling.isdisjoint(one.words - had)
            has_words = len(telling & one.words) >= _KEPT_SHARE * len(telling)
            if is_new and (has_words or _has_values(one, test)):
                return True
        return False


def _has_values(test: WrittenTest, starting: WrittenTest) -> bool:
    """Return whether a test has a starting one's inputs and results in order, under any names."""
    rest = iter(test.values)
    are_telling = len(set(starting.values)) >= _FEWEST_VALUES
    return are_telling and all(value in rest for value in starting.values)
