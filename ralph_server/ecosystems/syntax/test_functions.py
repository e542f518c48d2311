"""Finding the tests in a source file, and matching them with what a check reported."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ralph_server.core.results.checks import Finding
from ralph_server.ecosystems import table
from ralph_server.ecosystems.syntax.source import TestFunction
from ralph_server.host.processes.isolation import reading


def find_tests(path: str, text: str) -> list[TestFunction]:
    """Returns the file's tests in order. Raises `Crashed`. The text may be half typed, or huge."""
    row = table.row_of(path)
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    with reading(path):
        return row.source.find_tests(path, text) if row and row.source.find_tests else []


def reported_as(test: TestFunction, path: str, finding: Finding) -> bool:
    """Whether the finding is about this test, or one of its cases, in the file at `path`."""
    row = table.row_of(path)
    is_about = row.source.reported_as if row else None
    return bool(finding.name and is_about and is_about(test, path, finding))


def reported_among(
    tests: Iterable[TestFunction], path: str, findings: Sequence[Finding]
) -> Iterator[tuple[TestFunction, Finding]]:
    """Each test with each finding about it, without holding every test against every finding."""
    having: defaultdict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        for word in set(re.findall(r"\w+", finding.name or "")):
            having[word].append(finding)
    for test in tests if having else ():
        # Whatever a title's placeholders become, the plain words outside them are in the id.
        words = (w for w in test.name.partition("{")[0].split(" ") if re.fullmatch(r"\w+", w))
        likely = min((having.get(word, []) for word in words), key=len, default=findings)
        yield from ((test, finding) for finding in likely if reported_as(test, path, finding))


def spellings(names: Sequence[str]) -> list[str]:
    """The names, and the ids that they stand for if a runner printed them."""
    ways = [row.source.id_of_printed for row in table.ECOSYSTEMS if row.source.id_of_printed]
    return list(dict.fromkeys([*names, *(way(name) for name in names for way in ways)]))
