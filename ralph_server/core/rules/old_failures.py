"""Which failing tests the user is offered to tolerate."""

import re
from collections.abc import Sequence

from ralph_server.core.results.ledger import function_of, scope_of, without_case
from ralph_server.core.rules import claims
from ralph_server.core.run.kind import RunKind
from ralph_server.core.state.run import RunState

_TESTS = r"(?:tests?|specs?|suites?|checks?|ci|build)"
_ABOUT_FAILURES = re.compile(
    rf"\b(?:fix\w*|repair|failing|failed|red|broken)\s+(?:(?!with|and)\w+\s+){{0,3}}{_TESTS}\b"
    rf"|\b{_TESTS}\s+(?:\w+\s+){{0,2}}(?:pass(?:es|ing)?|green|fail\w*|red|broken)\b"
    r"|\bfailures\b",
    re.IGNORECASE,
)
_PATH_OR_TEST = re.compile(r"/|::|\btest_|\bTest[A-Z]")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_COMMON = {"test", "the", "and", "for", "with", "that", "not", "when", "should", "from", "make"}


def tolerable(state: RunState) -> list[str]:
    """Return the failing tests if the user may be offered to tolerate them, or else none.

    They must all have failed at the start, and none may look like the goal's own: the offer
    takes one click, and the run is then verified. A branch is judged with no goal.
    """
    failed = [check for check in state.work.checks if not check.passed]
    if not all(check.report and check.report.old == check.failing for check in failed):
        return []
    names = list(dict.fromkeys(name for check in failed for name in check.failed_tests))
    if state.kind is RunKind.VERIFY:
        return names
    if merge := state.started.merge:
        return names if set(names).isdisjoint(merge.fixed_tests) else []
    all_listed = all(len(check.failed_tests) == check.failing for check in failed)
    return names if all_listed and _are_beside_the_goal(state, names) else []


def _are_beside_the_goal(state: RunState, failing: Sequence[str]) -> bool:
    """Whether the agent claims the goal, and other tests than these turned green to show it."""
    work = state.work
    red_at_start = {name for check in work.baseline or [] for name in check.failed_tests}
    not_passing = [*work.proof.missing, *work.proof.tolerated] if work.proof else []
    fixed = red_at_start.difference(failing, not_passing)
    if not (fixed and claims.is_made(state)):
        return False
    half_fixed = set(map(without_case, fixed)) & set(map(without_case, failing))
    return not half_fixed and not_named(failing, work.objective) == list(failing)


def not_named(failing: Sequence[str], goal: str) -> list[str]:
    """Return the tests that a goal names neither by their own name nor by their file's.

    A file that only says where a named test is, as in "test_add in test_calc.py", names no other.
    """
    named = {test for test in failing if "::" in test and _has_words(goal, function_of(test))}
    for test in named:
        name, file = re.escape(function_of(test)), re.escape(_file_of(test))
        goal = re.sub(rf"{name} in \S*{file}|{file}::\S*{name}", " ", goal, flags=re.IGNORECASE)
    named_files = {file for file in set(map(_file_of, failing)) if _has_words(goal, file)}
    return [test for test in failing if test not in named and _file_of(test) not in named_files]


def unlike(failing: Sequence[str], goal: str) -> list[str]:
    """Return the tests whose names share no word with a goal. Any other may be that goal's."""
    # A path, or a test's name, says which test is meant and not what the work is about.
    wanted = _words(" ".join(word for word in goal.split() if not _PATH_OR_TEST.search(word)))
    return [test for test in failing if wanted.isdisjoint(_words(test.partition("::")[2]))]


def is_about_failures(goal: str) -> bool:
    """Return whether a goal speaks of failing tests at large, as "fix the failing tests" does."""
    return bool(_ABOUT_FAILURES.search(goal))


def _file_of(test: str) -> str:
    return scope_of(test).rpartition("/")[2]


def _has_words(text: str, words: str) -> bool:
    return bool(words and re.search(rf"(?<!\w){re.escape(words)}(?!\w)", text, re.IGNORECASE))


def _words(text: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in _WORD.findall(text) if word[2:]} - _COMMON
