"""Which tests may go on failing."""

import re
from collections.abc import Callable, Iterable, Sequence

from ralph_server.core.results.ledger import function_of, scope_of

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


def is_named(test: str, text: str) -> bool:
    """Return whether the text has the test's own name, or its file's, as whole words."""
    names = filter(None, [function_of(test), scope_of(test).rpartition("/")[2]])
    return bool(re.search(rf"(?<!\w)(?:{_any(names)})(?!\w)", text, re.IGNORECASE))


def _as_id(name: str) -> str:
    return name.strip().removeprefix("./").rstrip("/")


def _any(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, texts))
