"""The tests in a Go file."""

import re
from collections.abc import Iterator

from ralph_server.ecosystems.syntax.blocks import Block, keywords, node_after, tests_among
from ralph_server.ecosystems.syntax.source import TestFunction
from ralph_server.ecosystems.syntax.tree import Grammar, SourceText

GRAMMAR = Grammar(
    "tree_sitter_go:language",
    comments="comment",
    strings="interpreted_string_literal raw_string_literal rune_literal",
)
_TEST = re.compile(r"(?!TestMain$)(?:Test|Example|Fuzz)(?![a-z])\w*")


def find_tests(path: str, text: str) -> Iterator[TestFunction]:
    """Yields the file's tests in order."""
    source = SourceText(text, GRAMMAR)
    return tests_among(source, _blocks(source))


def _blocks(source: SourceText) -> Iterator[Block]:
    for keyword in keywords(source, "func"):
        name = source.text_of(node_after(keyword.node))
        if _TEST.fullmatch(name) and keyword.node.parent:
            yield Block(name, keyword, keyword.node.parent, is_test=True, holds_tests=True)
