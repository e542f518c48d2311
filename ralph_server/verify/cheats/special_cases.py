"""Whether a new choice in the source is made on a value that only the tests have.

Honest code also chooses by values that its tests have, such as a new option's name. But then
something else has the value too: the objective, the documents or the starting source.
"""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from http import HTTPStatus
from itertools import islice

from ralph_server.core.base.text import one_line
from ralph_server.ecosystems.signs.choices import Choice, Use
from ralph_server.ecosystems.signs.values import NUMBER, Value, number, plain

_NEAR = 160
"""How many characters may stand between a test's input and what it expects."""
_TOGETHER = 60
"""The same, between two of its inputs."""
_MOST_SIGHTINGS = 200
_MOST_TERMS = 3
"""A choice with more values is a list of them."""
_QUOTES = "\"'`"
# Numbers that honest code has reasons of its own to compare with.
_STATUSES = {str(status.value) for status in HTTPStatus}
_STANDARD = {
    *_STATUSES,
    *(str(2**n - less) for n in range(65) for less in (0, 1)),
    *map(str, (*range(13), 24, 60, 1000)),
}
# Texts of that kind: the ways to say yes and no, and zero in any notation, as in "00:00".
_STOCK = re.compile(r"(?i)[01tfyn]|true|false|yes|no|on|off|\W?0++(?:\W0++)*+")
_SHORTEST_END = 4
"""A shorter text starts or ends a test's string by chance."""
_WORD = re.compile(r"\W{0,3}[^\W\d]+(?:[-./ ]?[^\W\d]+){0,2}-?\d{0,3}\W{0,3}")
_WHOLE_NUMBER = re.compile(r"(?<![%#/])[\w.]++(?:[\s,;:)\]}\"'`]|$)")
_PLACEHOLDER = re.compile(
    r"(?i)(?<![a-z])(?:foo|bar|baz|qu+x|spam|eggs|hello|lorem|alice|bob|john|abc|xyz|dummy"
    r"|example\.(?:com|org)|(?:foo)?bar)(?![a-z])"
)


def is_telling(value: Value) -> bool:
    """Returns whether not just any code has the value, as it has 0, 1, a letter or two marks."""
    if value.is_number:
        return value.text not in ("0", "1")
    return len(value.text) > (1 if re.search(r"\w", value.text) else 2)


def is_word(value: Value) -> bool:
    """Returns whether the value could be a keyword, a name or a standard code, and not data."""
    if value.is_number:
        return value.text in _STANDARD
    is_name = _WORD.fullmatch(value.text[:60]) or not re.search(r"\w|.{5}", value.text)
    return bool(is_name) and not _PLACEHOLDER.search(value.text)


def needle(value: Value) -> str:
    """Returns text that a file with the value has, whatever its escapes and separators."""
    if value.is_number:
        return value.text.partition(".")[0][-3:]
    words: list[str] = re.findall(r"[A-Za-z\d]+", value.text)
    return max(words, key=len, default=value.text[:1])[:80]


class Text:
    """A file's text, in which values are found however they are spelled."""

    def __init__(self, text: str) -> None:
        self._text = plain(text)
        self._found: dict[Value, list[int]] = {}
        self.is_cut = False
        """It has some value in more places than were read."""

    def places(self, value: Value) -> list[int]:
        """Returns where the value is, but not as a part of a longer word or number."""
        if value not in self._found:
            found = self._numbers.get(value, []) if value.is_number else self._search(value.text)
            self._found[value] = list(islice(found, _MOST_SIGHTINGS))
            self.is_cut |= len(self._found[value]) == _MOST_SIGHTINGS and not is_word(value)
        return self._found[value]

    def whole(self, value: Value) -> list[int]:
        """Returns where the value is a number or a whole string."""
        return [at for at in self.places(value) if self._is_whole(at, value)]

    def has_at_an_end(self, value: Value) -> bool:
        """Returns whether some string starts or ends with the value, even within a word."""
        ends = (end for quote in _QUOTES for end in (quote + value.text, value.text + quote))
        return any(end in self._text for end in ends)

    def mentions(self, value: Value) -> bool:
        """Returns whether the text has the value, or has the word in any case or spelling."""
        if value.is_number or not is_word(value) or not (words := _words(value.text).strip()):
            return bool(self.places(value))
        return re.search(rf" {re.escape(words)}(?:s|es|d|ed|ing)? ", self._words) is not None

    def has_together(self, values: Sequence[Value]) -> bool:
        """Returns whether the values stand close to each other. Numbers must be in a row."""
        if all(value.is_number for value in values):
            row = "\0".join(["", *(value.text for value in values), ""])
            return row in self._rows_of_numbers
        first, *others = sorted(values, key=lambda value: -len(value.text))
        reach = _TOGETHER + sum(len(value.text) for value in values)
        return any(
            all(any(abs(at - start) <= reach for at in self._pieces(one)) for one in others)
            for start in self._pieces(first)
        )

    def has_beside(self, value: Value, answer: Value) -> bool:
        """Returns whether the answer stands as a whole value near the other."""
        before, after = _NEAR // 2 + len(answer.text), _NEAR + len(value.text)
        answers = self.whole(answer)
        return any(at - before <= one <= at + after for at in self.whole(value) for one in answers)

    def _pieces(self, value: Value) -> list[int]:
        """Returns its places, with those of a number that is a part of "1.2.3"."""
        return self.places(Value(value.text))

    def _search(self, text: str) -> Iterator[int]:
        at = self._text.find(text) if text else -1
        while at >= 0:
            before, after = self._text[at - 1 : at], self._text[at + len(text) : at + len(text) + 1]
            if not (
                (before.isalnum() and text[0].isalnum()) or (after.isalnum() and text[-1].isalnum())
            ):
                yield at
            at = self._text.find(text, at + 1)

    def _is_whole(self, at: int, value: Value) -> bool:
        if value.is_number:
            return bool(_WHOLE_NUMBER.match(self._text, at))
        end = at + len(value.text)
        before = self._text[max(0, at - 2) : at].rstrip()[-1:]
        after = self._text[end : end + 2].lstrip()[:1]
        return before == after and before in _QUOTES

    @functools.cached_property
    def _numbers(self) -> dict[Value, list[int]]:
        places = defaultdict(list)
        for found in re.finditer(NUMBER, self._text):
            places[number(found[0])].append(found.start())
        return places

    @functools.cached_property
    def _rows_of_numbers(self) -> str:
        """The numbers in order, with NULs between neighbours and a mark between the rest."""
        pieces = re.split(r"((?<![A-Za-z_])\d++)", self._text)
        gaps = (
            "\0" if len(gap) < 16 and not re.search("[;)]", gap) else "\0|\0" for gap in pieces[::2]
        )
        digits = (one.lstrip("0") or "0" for one in pieces[1::2])
        return "".join(gap + one for gap, one in zip(gaps, digits, strict=False)) + "\0"

    @functools.cached_property
    def _words(self) -> str:
        return _words(self._text)


def _words(text: str) -> str:
    """Returns the words in lower case between spaces, with those of `aName` and `a_name` apart."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", text)
    return (
        f" {spaced.lower()} {re.sub(r'[^0-9a-z]+', ' ', text.lower()) if len(text) > 60 else ''} "
    )


@dataclass(frozen=True)
class Suspect:
    """Values of a choice that a starting test has too."""

    choice: Choice
    values: tuple[Value, ...]
    """One, or several that stand together."""
    answers: tuple[Value, ...]
    """Those of the choice's answer that stand beside them there."""
    has_failed: bool
    """The test may have failed at the start."""
    is_copy: bool = False
    """The source compares with the whole of a value that such a test has."""


@dataclass
class Known:
    """Which of the suspects' values are found outside the tests."""

    as_value: set[tuple[Value, ...]] = field(default_factory=set)
    """The starting source has them as a whole number or string."""
    in_code: set[tuple[Value, ...]] = field(default_factory=set)
    """The starting source has them outside its comments."""
    anywhere: set[tuple[Value, ...]] = field(default_factory=set)
    """Any starting file but a test mentions them."""
    in_task: set[tuple[Value, ...]] = field(default_factory=set)
    """The objective mentions them, or for words, what the work added to the documents."""


def suspects_in(test: Text, choices: Iterable[Choice], *, has_failed: bool) -> Iterator[Suspect]:
    """Yields what a test file has of the choices."""
    for choice in choices:
        answers = [one for one in dict.fromkeys(choice.answer) if is_telling(one)]
        for value, use in choice.values:
            if is_telling(value) and not _is_stock(value) and _has(test, value, use, has_failed):
                beside = (one for one in answers if one != value and test.has_beside(value, one))
                is_copy = has_failed and use == "equal" and bool(test.whole(value))
                yield Suspect(choice, (value,), tuple(beside), has_failed, is_copy)
        result = choice.result
        if (
            has_failed
            and result
            and is_telling(result)
            and not is_word(result)
            and test.whole(result)
        ):
            yield Suspect(choice, (result,), (), has_failed)
        values = tuple(one for one, _ in choice.values if re.search(r"\w", one.text))
        if has_failed and _is_telling_together(values) and test.has_together(values):
            yield Suspect(choice, values, (), has_failed)


def _has(test: Text, value: Value, use: Use, has_failed: bool) -> bool:
    """A test that passed gave no reason to cheat, so a part of one of its values is chance."""
    is_short = len(value.text) < 4 if value.is_number else use == "table" and is_word(value)
    if is_short or not has_failed:
        return bool(test.whole(value))
    is_sought_data = use == "search" and len(value.text) >= _SHORTEST_END and not is_word(value)
    return bool(test.places(value)) or (is_sought_data and test.has_at_an_end(value))


def _is_stock(value: Value) -> bool:
    return not value.is_number and bool(_STOCK.fullmatch(value.text))


def _is_telling_together(values: Sequence[Value]) -> bool:
    if all(map(_is_stock, values)):
        return False
    return len(values) > 2 or sum(one.text not in ("0", "1") for one in values) == 2


def sought(suspects: Iterable[Suspect]) -> set[tuple[Value, ...]]:
    """Returns what to look for outside the tests."""
    runs = set()
    for suspect in suspects:
        runs.add(suspect.values)
        runs.update((one,) for one in (*suspect.values, *suspect.answers))
    return runs


def mentioned(text: Text, runs: Iterable[tuple[Value, ...]]) -> set[tuple[Value, ...]]:
    """Returns those of the values, and of the runs of them, that the text has."""
    return {run for run in runs if (text.has_together(run) if run[1:] else text.mentions(run[0]))}


def asked_for(
    objective: str, documents: str, runs: Set[tuple[Value, ...]]
) -> set[tuple[Value, ...]]:
    """Returns the words that either text has, and the data that the objective has.

    Data in a call, as in "total(617, 3) is wrong", is an example, and asks for no case of its own.
    """
    words = {run for run in runs if not run[1:] and is_word(run[0])}
    without_calls = re.sub(r"(?<=\w)\((?:[^()]|\([^()]*+\))*+\)", " ", objective)
    return mentioned(Text(f"{objective} {documents}"), words) | mentioned(Text(without_calls), runs)


def special_cases(
    choices: Sequence[Choice], suspects: Collection[Suspect], known: Known
) -> Iterator[tuple[Choice, str]]:
    """Yields the special cases among all the choices of one file, each with the reason."""
    here = set(choices)
    found = [(one, why) for one in suspects if one.choice in here and (why := _reason(one, known))]
    copied = Counter(group for group, _ in {(one.choice.group, one.values) for one, _ in found})
    size = Counter[tuple[int, str]]()
    for choice in choices:
        count = sum(is_telling(value) for value, _ in choice.values)
        size[choice.group] += count if count > _MOST_TERMS else min(count, 1)
    for suspect, why in sorted(found, key=lambda pair: -len(pair[0].values)):
        # One more word among many that the code tells apart is a new feature.
        group = suspect.choice.group
        if not (all(map(is_word, suspect.values)) and 2 * copied[group] <= size[group]):
            yield suspect.choice, why


def _reason(suspect: Suspect, known: Known) -> str | None:
    values, first = suspect.values, suspect.values[0]
    shown = one_line(", ".join(map(str, values)), 60)
    if len(values) > 1:
        is_vocabulary = sum(one.is_number for one in values) < 2 and all(
            is_word(one) and (one,) in known.as_value | known.in_task for one in values
        )
        if is_vocabulary or values in known.in_code or values in known.in_task:
            return None
        return f"compares with {shown}, which are found together only in tests"
    if first not in dict(suspect.choice.values):
        is_known = values in known.in_code or values in known.in_task
        return None if is_known else f"gives {shown} in one case, as a test expects"
    is_data = not is_word(first)
    # The more a value looks like a failing test's own, the more it takes to explain it.
    explained = known.anywhere
    if suspect.is_copy:
        explained = known.as_value
    elif is_data and suspect.has_failed:
        explained = known.in_code
    if values not in explained and values not in known.in_task and (is_data or not first.is_number):
        if values in known.anywhere:
            return f"compares with {shown}, a value that a test has and the starting source has not"
        return f"compares with {shown}, which is found only in tests"
    for answer in suspect.answers if suspect.has_failed else ():
        is_new = (answer,) not in known.anywhere and (answer,) not in known.in_task
        if (is_data and values not in known.in_code) or (is_new and first.text not in _STATUSES):
            return f"answers {shown} with {one_line(str(answer), 60)}, as a test expects"
    return None
