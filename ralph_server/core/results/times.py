"""Test ids that hold the time, as where a test's parameter is made from the clock."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable

_TIMES = (
    r"\d\d?:\d\d(?::\d\d(?:[.,]\d{1,9})?)?",
    r"\d{4}[-/]\d\d[-/]\d\d",
    r"\d\d[-/]\d\d[-/]\d{4}",
    r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),?[ _](?:\d\d?[ _][A-Z][a-z]{2}|[A-Z][a-z]{2}[ _]{1,2}\d\d?)",
    r"(?<!\d\.)[12]\d{9}(?:\d{3}){0,3}(?:\.\d{1,9})?",  # Since 1970, in seconds or finer.
)
_TIME = re.compile(rf"(?<!\d)(?:{'|'.join(_TIMES)})(?!\d)")


def pair_by_time(old: Iterable[str], new: Iterable[str]) -> dict[str, str]:
    """Return the old id of each new one that differs from it only in times and dates.

    Each old id is used once, so that a case which has gone cannot hide behind another.
    """
    waiting = defaultdict[str, deque[str]](deque)
    for test in old:
        if timeless := _without_times(test):
            waiting[timeless].append(test)
    pairs = {}
    for test in new if waiting else ():
        if candidates := waiting.get(_without_times(test)):
            pairs[test] = candidates.popleft()
    return pairs


def _without_times(test: str) -> str:
    """Return the id with a mark for each time in its name, or nothing if that has none."""
    scope, separator, name = test.partition("::")
    masked, count = _TIME.subn("\0", name)
    return scope + separator + masked if count else ""
