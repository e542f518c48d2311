"""Finding things by what a person calls them: a title, its first words, or its number."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

Thing = TypeVar("Thing")

_WORD = re.compile(r"[^\W_]+(?:\.\d+[a-z]?)*")
_PADDING = re.compile(r"(?<!\d)0+(?=\d)")
_KIND = re.compile(r"(?:task|item|step|iteration|(?:user )?story) ?(?=[a-z]{0,3}\d)")
_NUMBER = re.compile(r"(?:(?:[a-z]+ )?[a-z]{0,3}\d\S* )(?:p )?(?:us\d+ )?")


class Names(Generic[Thing]):
    """An index of things by their titles. Case, punctuation and leading zeros do not count."""

    def __init__(self, titled: Iterable[tuple[str, Thing]]) -> None:
        """A thing may come under several titles."""
        self._things: list[Thing] = []
        self._whole: dict[str, list[int]] = {}
        self._starts: list[tuple[str, int]] = []
        for place, (title, thing) in enumerate(titled):
            self._things.append(thing)
            words = _words(title)
            for key in {words, _without(_KIND, words), _without(_NUMBER, words)}:
                self._whole.setdefault(key, []).append(place)
                self._starts.append((key, place))
        self._starts.sort()

    def find(self, typed: str) -> list[Thing]:
        """Return the things with this title, or else those whose titles start with these words."""
        words = _words(typed)
        for key in (words, _without(_KIND, words)) if words else ():
            if places := self._whole.get(key) or sorted(self._starting(key)):
                return list(dict.fromkeys(self._things[place] for place in places))
        return []

    def _starting(self, key: str) -> Iterator[int]:
        at = bisect_left(self._starts, (key, 0))
        while at < len(self._starts) and self._starts[at][0].startswith(key):
            yield self._starts[at][1]
            at += 1


def _words(title: str) -> str:
    """A space ends each word, so that "T1" is not the start of "T10", nor "1" of "1.2"."""
    plain = re.sub("['’]", "", unicodedata.normalize("NFKC", title[:200]).casefold())
    return "".join(f"{word} " for word in _WORD.findall(_PADDING.sub("", plain)))


def _without(start: re.Pattern[str], words: str) -> str:
    match = start.match(words)
    return (words[match.end() :] or words) if match else words
