"""What the finders of tests share: a file's keywords, and the nesting of the blocks they start.

A file that is half typed, or too large to parse at once, is parsed one block at a time. So a
mistake hides no other test, unless it opens a string or comment around it, and a block's
indentation tells what it is inside.
"""

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from ralph_server.ecosystems.syntax.inheritance import inherited_tests
from ralph_server.ecosystems.syntax.source import TestFunction
from ralph_server.ecosystems.syntax.tree import SourceText, Unparsed, parts_of, replaced

_PIECE_CHARS = 20_000
_DEEPEST = 100


class Keyword(NamedTuple):
    """A word of the code, outside any string or comment."""

    text: str
    node: Node
    is_in_piece: bool
    """Its tree is that of one block, which may go on in the next."""


class Block(NamedTuple):
    """A test, or a function, class or module that may stand around one."""

    name: str
    keyword: Keyword
    node: Node
    is_test: bool
    holds_tests: bool
    bases: tuple[str, ...] = ()
    """The classes that it inherits tests from."""


def keywords(source: SourceText, pattern: str) -> Iterator[Keyword]:
    """Yields the tokens that match the pattern, in order."""
    word = re.compile(rf"(?<![\w$])(?:{pattern})(?:(?<!\w)|(?![\w$]))")
    for root, is_piece in _trees(source, word.pattern) if word.search(source.text) else ():
        for match in word.finditer(source.text, *root.byte_range):
            node = root.descendant_for_byte_range(*match.span())
            if node and node.byte_range == match.span() and node.type in (match[0], "identifier"):
                yield Keyword(match[0], node, is_piece)


def without_strings(source: SourceText) -> str:
    """Returns the text with NULs for its strings, and its comments kept. Raises `Unparsed`."""
    types = source.grammar.strings.split()
    nodes = source.walk(source.parse())
    spans = [node.byte_range for node in nodes if node.is_named and node.type in types]
    return replaced(source.text, ((start, end, "\0" * (end - start)) for start, end in spans))


def node_after(node: Node | None) -> Node | None:
    """Returns the node's next sibling, past any comment or line continuation."""
    node = node.next_sibling if node else None
    while node and node.is_extra:
        node = node.next_sibling
    return node


def _trees(source: SourceText, word: str) -> Iterator[tuple[Node, bool]]:
    code = source.text
    with contextlib.suppress(Unparsed):
        if not (root := source.parse()).has_error:
            yield root, False
            return
        _, code = source.mask(root)
    starts = [0]
    header = rf"(?m)(?:(^)|(?<=[;{{}}]))[ \t]*+(?:(?:pub|async|await) )*+{word}"
    for match in re.finditer(header, source.text):
        is_code = code[match.end() - 1] == match[0][-1]
        # A line is cut only where the piece would grow too long.
        if is_code and (match[1] is not None or match.start() - starts[-1] > _PIECE_CHARS / 2):
            starts.append(match.start())
    for start, end in itertools.pairwise([*starts, len(source.text)]):
        with contextlib.suppress(Unparsed):
            yield source.parse(start, min(end, start + _PIECE_CHARS)), True


def tests_among(source: SourceText, blocks: Iterable[Block]) -> list[TestFunction]:
    """Returns the tests in order, each with the names of the groups around it.

    An inherited test is there once for each class that runs it.
    """
    around: list[tuple[Block, int]] = []
    run, written, bases = list[TestFunction](), list[TestFunction](), dict[str, tuple[str, ...]]()
    for block in blocks:
        start = block.keyword.node.start_byte
        line = source.text[max(0, start - 200) : start].rpartition("\n")[2]
        indent = len(line) - len(line.lstrip())
        while around and start >= around[-1][0].node.end_byte:
            if block.keyword.is_in_piece and indent > around[-1][1]:
                break
            around.pop()
        is_run = len(around) < _DEEPEST and (not around or around[-1][0].holds_tests)
        if block.is_test and (is_run or len(around) == 1):
            scope = tuple(outer.name for outer, _ in around if not outer.is_test)
            end_line = source.line_at(min(_end(source, block, indent), len(source.text)) - 1)
            written.append(TestFunction(block.name, source.line_at(start), end_line, scope))
            run += written[-1:] if is_run else []
        if block.bases and not around:
            bases[block.name] = block.bases
        if is_run:
            around.append((block, indent))
    return sorted([*run, *inherited_tests(written, bases)], key=lambda test: test.line)


def _end(source: SourceText, block: Block, indent: int) -> int:
    """Returns where the block ends, without the comments that trail an indented one."""
    node = block.node
    while parts_of(node) and node.children[-1].type in ("block", "comment"):
        node = parts_of(node)[-1]
    end = max(node.end_byte, block.keyword.node.end_byte)
    # What is indented further belongs to it too, and so does the brace that closes that.
    rest = rf"(?:\s*\n[ \t]{{{indent + 1}}}.*)++(?:\n[ \t]{{{indent}}}\}})?"
    more = (
        re.compile(f".?{rest}").match(source.text, end - 1) if block.keyword.is_in_piece else None
    )
    return more.end() if more else end
