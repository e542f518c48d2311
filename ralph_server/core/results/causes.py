"""Grouping failures that have one cause, so that many of one kind never hide another."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

from ralph_server.core.base.text import listing, one_line
from ralph_server.core.results.checks import Cause, Finding
from ralph_server.core.results.ledger import family_of, function_of, without_case

NAMES_SHOWN = 3
_CAUSES_SHOWN = 5
_COMMON = 5
"""An error that more tests than this share is one cause, wherever each of them meets it."""
_VARIES = re.compile(r"0x[0-9a-f]+|\d{4,}|(?<!\S)\S*[/\\](?:te?mp|pytest-)\S*", re.I)
_OWN_TO_A_TEST = re.compile(r"assert|expect|^failed$", re.I)


def group(findings: Sequence[Finding]) -> list[list[Finding]]:
    """Return the failures by cause, in the order of each cause's first.

    Tests have one cause if they fail with one error, or are the cases of one test that fail in
    one place. A linter's findings stay apart, as each of their places needs an edit.
    """
    errors = _errors(findings)
    tests: dict[object, set[str]] = {}
    for finding, error in zip(findings, errors, strict=True):
        tests.setdefault(error, set()).add(without_case(finding.name or ""))
    groups: dict[object, list[Finding]] = {}
    for finding, error in zip(findings, errors, strict=True):
        is_shared = error is not None and len(tests[error]) > 1
        groups.setdefault(error if is_shared else _test(finding), []).append(finding)
    return list(groups.values())


def size(findings: Sequence[Finding]) -> int:
    """Return how many failures these stand for."""
    return sum(1 + (finding.alike or 0) for finding in findings)


def in_turns(findings: Sequence[Finding]) -> list[Finding]:
    """Return the first failure of each cause, then the second of each, and so on."""
    turns = itertools.zip_longest(*group(findings))
    return [finding for turn in turns for finding in turn if finding]


def sample(findings: Sequence[Finding], limit: int) -> list[Finding]:
    """Return at most `limit` failures, of as many causes as fit. The first of each cause counts
    those of it that are left out."""
    if len(findings) <= limit:
        return list(findings)
    groups = group(findings)[:limit]
    turns = (at for turn in range(limit) for at, one in enumerate(groups) if turn < len(one))
    kept: list[Finding] = []
    for at, count in Counter(itertools.islice(turns, limit)).items():
        first, *others = groups[at][:count]
        alike = (first.alike or 0) + size(groups[at][count:])
        kept += [first.model_copy(update={"alike": alike or None}), *others]
    return kept


def summarize(findings: Sequence[Finding]) -> list[Cause]:
    """Return the first causes of failed tests, or none if no two tests have the same."""
    groups = group([finding for finding in findings if finding.name])
    if all(size(one) == 1 for one in groups):
        return []
    largest = sorted(groups, key=size, reverse=True)[:_CAUSES_SHOWN]
    return [
        Cause(
            count=size(one),
            tests=[finding.name or "" for finding in one[:NAMES_SHOWN]],
            message=one_line(one[0].message, 160),
            place=one[0].place,
        )
        for one in largest
    ]


def describe(causes: Sequence[Cause], count: int) -> list[str]:
    """Return a line for each cause, and one for the rest of the `count` failed tests."""
    lines = []
    for cause in causes:
        names = listing([one_line(test, 200) for test in cause.tests], count=cause.count)
        at = f" (at {one_line(cause.place, 200)})" if cause.place else ""
        lead = f"{cause.count} alike: " if cause.count > 1 else ""
        lines.append(f"{lead}{names}: {cause.message}{at}")
    rest = count - sum(cause.count for cause in causes)
    return [*lines, f"and {rest} more"] if lines and rest > 0 else lines


def _errors(findings: Sequence[Finding]) -> list[object]:
    """For each failure, what is equal for the same error. None if too little is known of it."""
    texts = [_plain_message(finding) for finding in findings]
    times = Counter[str]()
    for finding, text in zip(findings, texts, strict=True):
        times[text] += size([finding]) if finding.name else 0
    errors: list[object] = []
    for finding, text in zip(findings, texts, strict=True):
        if finding.name and times[text] > _COMMON and not _OWN_TO_A_TEST.search(text):
            errors.append(text)
        else:
            errors.append((text, finding.place) if finding.name and finding.line else None)
    return errors


def _plain_message(finding: Finding) -> str:
    """The message without what differs from test to test: addresses, times and the test's name."""
    text, name = finding.message, finding.name or ""
    for own in (name.rpartition("::")[2], function_of(name)):
        text = text.replace(own, "") if len(own) > 4 else text
    return _VARIES.sub("", text)


def _test(finding: Finding) -> object:
    """What is equal for the cases of one test, be they `[1]`, `/sub` or a number in a title."""
    if not finding.name:
        return id(finding)
    if not finding.line:
        return (without_case(finding.name),)
    scope, _, name = finding.name.partition("::")
    return family_of(f"{scope}::{name.partition('/')[0]}"), finding.path, finding.line
