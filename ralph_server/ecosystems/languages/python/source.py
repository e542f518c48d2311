"""The tests in a Python file."""

import re
from collections.abc import Iterator

from ralph_server.core.results.checks import Finding
from ralph_server.ecosystems.syntax.blocks import Block, keywords, node_after, tests_among
from ralph_server.ecosystems.syntax.source import TestFunction, same_file
from ralph_server.ecosystems.syntax.tree import Grammar, SourceText

GRAMMAR = Grammar("tree_sitter_python:language", "comment", "string", has_docstrings=True)
_FIXTURE = re.compile(r"@[ \w.]*fixture[ \t]*+[(#\n]")
_HAS_BASES = re.compile(r"[\s\\]*+(?:\[[^(]{0,200}+)?\(\s*+[^\s)]")


def find_tests(path: str, text: str) -> Iterator[TestFunction]:
    """Yields the file's tests in order."""
    source = SourceText(text, GRAMMAR)
    return tests_among(source, _blocks(source))


def _blocks(source: SourceText) -> Iterator[Block]:
    is_fixture = False
    for keyword in keywords(source, "def|class|@"):
        definition = keyword.node.parent
        if keyword.text == "@":
            is_fixture |= bool(_FIXTURE.match(source.text, keyword.node.start_byte))
        elif definition and (named := node_after(keyword.node)):
            name, is_class = source.text_of(named), keyword.text == "class"
            is_test = not is_class and name.startswith("test") and not is_fixture
            is_suite = name.startswith("Test") or bool(
                _HAS_BASES.match(source.text, named.end_byte)
            )
            yield Block(name, keyword, definition, is_test, is_class and is_suite)
            is_fixture = False


def reported_as(test: TestFunction, path: str, finding: Finding) -> bool:
    """Whether the finding is about this test, by pytest's id or unittest's dotted name."""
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
    """Returns the id for a doctest as pytest prints it, or a test as unittest does."""
    file, _, title = name.partition("::")
    # pytest starts a doctest's name with its module's, which is some end of the file's path.
    path, words = file.removesuffix(".py").removesuffix("/__init__").split("/"), title.split(".")
    for count in range(len(path), 0, -1):
        if file.endswith(".py") and words[:count] == path[-count:]:
            return f"{file}::{'.'.join(words[count:]) or '__doc__'}"
    if case := re.fullmatch(r"([\w.]+)\.(\w+)\.(test\w*)", name):
        return f"{case[1].replace('.', '/')}.py::{case[2]}::{case[3]}"
    return name
