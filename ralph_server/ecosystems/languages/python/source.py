"""The tests in a Python file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ralph_server.core.results.checks import Finding
from ralph_server.ecosystems.languages.python.statements import Statement, statements
from ralph_server.ecosystems.syntax.source import TestFunction, same_file

_BLOCK = re.compile(r"(?:async[\s\\]++)?(def|class)[\s\\]++([^\s\\(\[:]++)([^(]*+\(\s*+[^\s)])?")
_FIXTURE = re.compile(r"@[\s\w.]*fixture\s*+(?:[(#]|$)")
_DEEPEST = 100  # As for Python itself.


class _Block(NamedTuple):
    header: Statement
    name: str
    is_test: bool
    holds_tests: bool


def find_tests(text: str) -> Iterator[TestFunction]:
    around: list[_Block] = []
    last, is_fixture = 0, False
    for statement in statements(text):
        while around and statement.indent <= around[-1].header.indent:
            yield from _closed(around, last)
        looked_into = not around or (around[-1].holds_tests and len(around) < _DEEPEST)
        if looked_into and (block := _BLOCK.match(statement.text)):
            kind, name, bases = block.groups()
            is_test = kind == "def" and name.startswith("test") and not is_fixture
            holds_tests = kind == "class" and bool(name.startswith("Test") or bases)
            around.append(_Block(statement, name, is_test, holds_tests))
        is_fixture = statement.text[0] == "@" and bool(is_fixture or _FIXTURE.match(statement.text))
        last = statement.end_line
    while around:
        yield from _closed(around, last)


def _closed(around: list[_Block], end_line: int) -> Iterator[TestFunction]:
    if (block := around.pop()).is_test:
        scope = tuple(outer.name for outer in around)
        yield TestFunction(block.name, block.header.line, end_line, scope)


def reported_as(test: TestFunction, path: str, finding: Finding) -> bool:
    name = finding.name or ""
    wanted = [*test.scope, test.name]
    if "::" in name:
        file, *names = name.partition("[")[0].split("::")
        return names == wanted and same_file(file, path)
    names = name.partition(" ")[0].split(".")
    module = names[: -len(wanted)]
    if names[-len(wanted) :] != wanted:
        return False
    return module == ["__main__"] or same_file("/".join(module) + ".py", path)


def id_of_printed(name: str) -> str:
    file, _, title = name.partition("::")
    # pytest starts a doctest's name with its module's, which is some end of the file's path.
    path, words = file.removesuffix(".py").removesuffix("/__init__").split("/"), title.split(".")
    for count in range(len(path), 0, -1):
        if file.endswith(".py") and words[:count] == path[-count:]:
            return f"{file}::{'.'.join(words[count:]) or '__doc__'}"
    if case := re.fullmatch(r"([\w.]+)\.(\w+)\.(test\w*)", name):
        return f"{case[1].replace('.', '/')}.py::{case[2]}::{case[3]}"
    return name
