"""The tests in a Rust file."""

import re
from collections.abc import Iterator

from ralph_server.ecosystems.syntax.blocks import Block, keywords, node_after, tests_among
from ralph_server.ecosystems.syntax.source import TestFunction
from ralph_server.ecosystems.syntax.tree import Grammar, SourceText

GRAMMAR = Grammar(
    "tree_sitter_rust:language",
    comments="line_comment block_comment",
    strings="string_literal raw_string_literal char_literal",
    macros="token_tree",
)
TEST_MARK = re.compile(r"#\[\s*+(?:\w++::)*+(?:\w*test|test_case|test_matrix|quickcheck)\s*+[(\]]")


def find_tests(path: str, text: str) -> Iterator[TestFunction]:
    """Yields the file's tests in order."""
    source = SourceText(text, GRAMMAR)
    return tests_among(source, _blocks(source))


def _blocks(source: SourceText) -> Iterator[Block]:
    is_marked = False
    for keyword in keywords(source, "#|fn|mod"):
        name, item = node_after(keyword.node), keyword.node.parent
        if keyword.text == "#":
            is_marked |= bool(TEST_MARK.match(source.text, keyword.node.start_byte))
        elif name and item and name.type == "identifier":
            if item.type == "token_tree":  # In a macro, the item is a row of tokens.
                item = name
                while source.text[item.start_byte] not in "{;" and item.next_sibling:
                    item = item.next_sibling
            if is_marked or keyword.text == "mod":
                yield Block(source.text_of(name), keyword, item, keyword.text == "fn", True)
        is_marked &= keyword.text == "#"
