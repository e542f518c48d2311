"""What a typed answer means. Each function takes lower case, and returns None to ask again."""

import re
from collections.abc import Sequence

_YES, _NO = ("", "y", "yes"), ("n", "no")


def choice(typed: str, choices: Sequence[str], default: str | None) -> str | None:
    """Return the choice with this number or start. With a default, yes is that, and no declines."""
    if default and typed in (*_YES, *_NO):
        return default if typed in _YES else choices[-1]
    for at, one in enumerate(choices, 1):
        if typed == str(at) or (typed and one.lower().startswith(typed)):
            return one
    return None


def picked(typed: str, names: Sequence[str]) -> list[str] | None:
    """Return the names with these numbers, such as "1, 3-5", or all or none of them."""
    if typed in (*_YES, "a", "all"):
        return list(names)
    if typed in (*_NO, "none"):
        return []
    numbers: set[int] = set()
    for part in re.split(r"[\s,]+", typed.strip(", ")):
        if not (span := re.fullmatch(r"([0-9]+)(?:-([0-9]+))?", part)):
            return None
        first, last = int(span[1]), int(span[2] or span[1])
        if not 1 <= first <= last <= len(names):
            return None
        numbers.update(range(first, last + 1))
    return [names[number - 1] for number in sorted(numbers)]
