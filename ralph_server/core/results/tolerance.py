"""Which tests may go on failing."""

import re
from collections.abc import Callable, Iterable, Sequence

from ralph_server.core.results.ledger import scope_of

EVERY_TEST = ""


def pattern(named: Sequence[str], exact: Iterable[str] = ()) -> str | None:
    """Return a regular expression for these tests, which JavaScript reads alike.

    A name is any run of whole parts of an id: a file, a test with all its cases, or a bare test.
    """
    ways = []
    if named:
        ways.append(rf"(?:^|::|/)(?:{_any(map(_as_id, named))})(?:$|::|\[|/| #\d)")
    if ids := _any(sorted(exact)):
        ways.append(f"^(?:{ids})$")
    return "|".join(ways) or None


def unmatched(
    named: Sequence[str], ids: Iterable[str], spellings: Callable[[Sequence[str]], list[str]]
) -> list[str]:
    """Return the names that match none of the ids."""
    left = {name: re.compile(pattern(spellings([name])) or "") for name in named}
    any_named = re.compile(pattern(spellings(named)) or "(?!)")
    for test in filter(any_named.search, ids):
        left = {name: one for name, one in left.items() if not one.search(test)}
    return list(left)


def beyond(named: Sequence[str], failing: Iterable[str]) -> list[str]:
    """Return the ids by which to tolerate the failing tests that the names do not stand for.

    A test that fails through a subtest is left out, as its id would stand for its other subtests.
    """
    tests, is_covered = list(dict.fromkeys(failing)), re.compile(pattern(named) or "(?!)").search
    parents = {
        test[:at]
        for test in tests
        for at in range(len(scope_of(test)), len(test))
        if test[at] == "/"
    }
    return [test for test in tests if not (test in parents or is_covered(test))]


def _as_id(name: str) -> str:
    return name.strip().removeprefix("./").rstrip("/")


def _any(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, texts))
