"""Whether a comparison with a literal is a test's own case, copied into the source.

Honest code also compares with literals that its tests have, such as a new option's name. So the
literal alone is not enough: the branch must give the answer that the test expects, or the test must
hand that very literal to that very function.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from http import HTTPStatus

from ralph_server.core.base.text import one_line
from ralph_server.ecosystems.signs.cases import Case
from ralph_server.ecosystems.signs.literals import Literal, literals_on

_NEAR = 4
"""How many lines may stand between a test's input and what it expects."""
_DATA_CHARS = 10
_LONGEST_LINE = 1_000
_MOST_SIGHTINGS = 200
# Numbers that honest code has reasons of its own to compare with.
_STATUSES = {str(status.value) for status in HTTPStatus}
_STANDARD = {*_STATUSES, "10", "1000", *(str(2**n - less) for n in range(65) for less in (0, 1))}


@dataclass
class Evidence:
    """What the starting tests show of one input of a case."""

    answered: bool = False
    """The case's answer stands beside it."""
    passed: bool = False
    """It is handed to the function that the case is in."""
    together: bool = False
    """It stands on one line with the case's other inputs, in their order."""


Suspects = dict[tuple[Case, Literal], Evidence]


def inputs_of(case: Case) -> list[Literal]:
    """Returns the case's inputs that could give it away."""
    return [
        literal
        for literal in case.inputs
        if literal.is_telling
        and (literal.is_number or case.answer is not None or (case.raises and _is_data(literal)))
    ]


def _is_data(literal: Literal) -> bool:
    """Honest code refuses names and marks, such as "__proto__" or "../", but no whole value."""
    return len(literal.text) >= _DATA_CHARS and not re.fullmatch(r"[A-Za-z_-]+", literal.text)


def read_test(text: str, cases: Sequence[Case], suspects: Suspects) -> bool:
    """Add what one test file shows to `suspects`. Returns whether every place that holds one of
    the cases' inputs was read."""
    lines = [line[:_LONGEST_LINE] for line in text.split("\n")]
    cut = "\n".join(line for line in text.split("\n") if len(line) > _LONGEST_LINE)
    by_line = [list(literals_on(line)) for line in lines]
    places: dict[Literal, list[int]] = {}
    for index, literals in enumerate(by_line):
        for literal in set(literals):
            places.setdefault(literal, []).append(index)
    for case in cases:
        answer = {literal for literal in case.answer or () if literal.is_telling}
        for literal in inputs_of(case):
            for index in places.get(literal, [])[:_MOST_SIGHTINGS]:
                near = {
                    one for some in by_line[max(0, index - 1) : index + _NEAR + 1] for one in some
                }
                together = case.joint and len(case.inputs) > 1 and _in_order(case, by_line[index])
                answered = bool(answer - set(case.inputs)) and answer <= near
                passed = literal in _arguments(case.function, lines[index])
                passed |= _is_passed_by_name(
                    case.function, lines[index : index + _NEAR + 1], literal
                )
                passed |= _is_passed_by_row(case.function, text, lines[index], literal)
                if answered or passed:
                    seen = suspects.setdefault((case, literal), Evidence())
                    seen.answered |= answered
                    seen.passed |= passed
                    seen.together |= together
    inputs = {literal for case in cases for literal in inputs_of(case)}
    return not any(
        one.needle in cut or len(places.get(one, [])) > _MOST_SIGHTINGS for one in inputs
    )


def _in_order(case: Case, literals: Iterable[Literal]) -> bool:
    rest = iter(literals)
    return all(literal in rest for literal in case.inputs)


def _arguments(function: str, line: str) -> list[Literal]:
    start = line.find(f"{function}(") if function else -1
    if start < 0 or re.match(r"\w", line[start - 1 : start]):
        return []
    call = re.compile(r"\((?:[^()]|\([^()]*+\))*+").match(line, start + len(function))
    # In parse("50%.html"), the function is not handed 50.
    return list(literals_on(call[0], in_text=False)) if call else []


def _is_passed_by_name(function: str, lines: Sequence[str], literal: Literal) -> bool:
    """The first line gives the literal a name, and another hands that to the function."""
    named = _is_data(literal) and re.search(r"\b(\w++)\s*+:?=\s*+\w{0,2}[\"'`]", lines[0])
    if not (named and function):
        return False
    call = rf"\b{re.escape(function)}\([^()]*?\b{named[1]}\b"
    return any(re.search(call, line) for line in lines[1:])


def _is_passed_by_row(function: str, text: str, line: str, literal: Literal) -> bool:
    """The literal starts a row of a table of cases, in a file that calls the function."""
    row = rf"\s*+[{{(\[](?:\w+: )?\w?[\"'`]{re.escape(literal.text)}[\"'`],"
    return _is_data(literal) and bool(function and re.match(row, line)) and f"{function}(" in text


def sought(suspects: Suspects) -> set[tuple[Literal, ...]]:
    """What to look for outside the tests: literals, and runs of them."""
    singles = {(one,) for case, _ in suspects for one in (*case.inputs, *(case.answer or ()))}
    runs = {case.inputs for (case, _), seen in suspects.items() if seen.together}
    return {single for single in singles if single[0].is_telling} | runs


def found_in(text: str, runs: Iterable[tuple[Literal, ...]]) -> Iterator[tuple[Literal, ...]]:
    """Yields the runs of literals that the text has, in any spelling that a reader would know."""
    for run in runs:
        if all(literal.needle in text for literal in run):
            words = "[\"']?, ?[\"']?".join(re.escape(literal.text) for literal in run)
            if re.search(rf"(?<!\w)(?<!\d\.){words}(?!\w|\.\d)", text):
                yield run


def verdicts(
    cases: Sequence[Case], suspects: Suspects, elsewhere: Collection[tuple[Literal, ...]]
) -> Iterator[tuple[Case, str]]:
    """The special cases among all the cases of one file, each with the reason."""
    reasons: dict[Case, tuple[Literal, str]] = {}
    for case in cases:
        for literal in inputs_of(case):
            seen = suspects.get((case, literal))
            if seen and (why := _reason(case, literal, seen, elsewhere)):
                reasons.setdefault(case, (literal, why))
    copied = Counter(case.choice for case in reasons)
    size = Counter(case.choice for case in cases if any(one.is_telling for one in case.inputs))
    for case, (literal, why) in reasons.items():
        # One more name among many that the code tells apart is a new feature.
        is_name = not literal.is_number and not re.search(r"\s", literal.text)
        is_listed = case.in_table or is_name or literal.text in _STANDARD
        if not (is_listed and 2 * copied[case.choice] <= size[case.choice]):
            yield case, why


def _reason(
    case: Case, literal: Literal, seen: Evidence, elsewhere: Collection[tuple[Literal, ...]]
) -> str | None:
    shown = one_line(str(literal), 60)
    if seen.together and case.answer is not None and case.inputs not in elsewhere:
        shown = one_line(", ".join(map(str, case.inputs)), 60)
        return f"compares with {shown}, which are found together only in tests"
    if (literal,) not in elsewhere:
        if literal.is_number and literal.text in _STANDARD:
            is_worded = not all(one.is_number for one in case.answer or ())
            copied = seen.answered and not (is_worded and literal.text in _STATUSES)
        elif literal.is_number:
            copied = seen.answered or not case.in_table
        else:
            copied = seen.answered or not (case.in_table or literal.text.startswith("-"))
        if copied:
            return f"compares with {shown}, which is found only in tests"
    elif seen.answered and seen.passed:
        for answer in case.answer or ():
            if answer.is_telling and (answer,) not in elsewhere:
                return f"answers {shown} with {one_line(str(answer), 60)}, found only in tests"
    return None
