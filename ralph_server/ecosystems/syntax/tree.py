"""Parsing source code with tree-sitter. No other module of this package starts a parser.

A grammar is native code, which some texts crash. So the server calls whatever parses through
`isolated`. That worker must start quickly, and the modules that it runs load no row and no model.
"""

import functools
import pkgutil
import re
import time
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from tree_sitter import Language, Node, Parser, Range

MOST_CHARS = 500_000
"""A tree takes about sixty times the memory of its text."""
_MOST_SECONDS = 5
_DEEPEST = 500
_CHUNK = 1024

Span = tuple[int, int]
Edit = tuple[int, int, str]
"""A span, and the text that takes its place."""


class Unparsed(ValueError):
    """The text is over one of the parser's limits, which the message names."""


@dataclass(frozen=True)
class Grammar:
    """A tree-sitter grammar, and the types of some of its nodes, with spaces between them."""

    entry_point: str
    comments: str
    strings: str
    macros: str = ""
    """Nodes whose code the grammar leaves unparsed."""
    has_docstrings: bool = False
    """A string that stands alone counts as a comment."""
    respell: Callable[[str], str] = str
    """Returns the text, at the same length, without what the grammar would misread."""


class SourceText:
    """A text in one language. Its nodes' `start_byte` and `end_byte` are offsets into `text`."""

    def __init__(self, text: str, grammar: Grammar) -> None:
        self.text = text
        self.grammar = grammar
        self.limit = ""
        """What has kept some of the text from being read."""
        # One byte for each character. A grammar takes an underscore wherever it takes a letter.
        spaced = re.sub(r"[^\S\0-\x7f]|[\0\ufeff]", " ", text)
        self._bytes = re.sub(r"[^\0-\x7f]", "_", grammar.respell(spaced)).encode()

    def parse(self, start: int = 0, end: int | None = None) -> Node:
        """Returns the tree of the text, or of a part of it. Raises `Unparsed`."""
        end = len(self.text) if end is None else end
        if end - start > MOST_CHARS:
            raise Unparsed(f"over {MOST_CHARS // 1000} KB")
        deadline, stop = time.thread_time() + _MOST_SECONDS, end

        def read(offset: int, _: object) -> bytes:
            """The time is checked between chunks. Perl's grammar hangs without a last newline."""
            nonlocal stop
            stop = stop if time.thread_time() < deadline else min(stop, offset)
            return b"\n" if offset == stop else self._bytes[offset : min(stop, offset + _CHUNK)]

        last = end if self.text.endswith("\n", start, end) else end + 1
        part = Range((0, 0), (last, 0), start, last)
        tree = Parser(_load(self.grammar.entry_point), included_ranges=[part]).parse(read)
        if stop < end:
            raise Unparsed("too slow to parse")
        return tree.root_node

    def walk(self, root: Node, *, into_macros: bool = False) -> Iterator[Node]:
        """Yields the nodes in order, but none inside a string or too deep. Raises `Unparsed`."""
        whole = {*self.grammar.comments.split(), *self.grammar.strings.split()}
        macros = self.grammar.macros.split()
        # A node keeps every child that it was asked for, and a cursor keeps none.
        cursors, depth = [root.walk()], 0
        while cursors and (node := cursors[-1].node):
            yield node
            if is_deep := depth == _DEEPEST:
                self.limit = "nested too deeply"
            if not is_deep and node.type in macros and (into_macros or not node.child_count):
                cursors.append(self.parse_macro(node).walk())
            elif is_deep or node.type in whole or not cursors[-1].goto_first_child():
                while cursors and not cursors[-1].goto_next_sibling():
                    depth -= 1
                    if not cursors[-1].goto_parent():
                        cursors.pop()
                continue
            depth += 1

    def parse_macro(self, node: Node) -> Node:
        """Returns the tree of a macro's body, without the brackets that hold it."""
        bracket = 1 if node.child_count > 1 else 0
        return self.parse(node.start_byte + bracket, node.end_byte - bracket)

    def mask(self, root: Node) -> tuple[str, str]:
        """Returns the text with its comments as spaces, and the same with each string as one quote
        mark and then NULs. All offsets stay as they are."""
        comment_types, string_types = self.grammar.comments.split(), self.grammar.strings.split()
        comments, strings, errors = list[Span](), list[Span](), set[int]()
        excused = -1
        for node in self.walk(root):
            span = node.start_byte, min(node.end_byte, len(self.text))
            if node.type == self.grammar.macros and not node.child_count:
                # A macro's body need not be a statement, but its strings must end.
                excused = -1 if self.text_of(node).count('"') % 2 else span[1]
            elif (node.is_error or node.is_missing) and span[0] > excused:
                errors.update(map(self.line_at, span))
            elif node.type in comment_types:
                comments.append(span)
            elif node.type in string_types and node.is_named and span[0] < span[1]:
                (comments if self._is_docstring(node) else strings).append(span)
        # Beside an error, what seems a comment or a string of several lines may be code.
        for start, end in comments + strings if errors else ():
            if len(lines := {self.line_at(start), self.line_at(end - 1)}) > 1 and lines & errors:
                self.limit = "a syntax error"
        code = blanked(self.text, comments)
        return code, replaced(code, ((a, b, '"'.ljust(b - a, "\0")) for a, b in strings))

    def text_of(self, node: Node | None) -> str:
        """Returns the node as it is written, and nothing for None."""
        return self.text[node.start_byte : node.end_byte] if node else ""

    def line_at(self, offset: int) -> int:
        """Returns the number of the line, from 1."""
        return bisect_right(self._line_starts, offset)

    @functools.cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(end.end() for end in re.finditer("\n", self.text))]

    def _is_docstring(self, string: Node) -> bool:
        parent = string.parent if self.grammar.has_docstrings else None
        return parent is not None and parent.type == "expression_statement"


def parts_of(node: Node) -> list[Node]:
    """Returns the node's children, without its keywords, marks and comments."""
    return [child for child in node.named_children if "comment" not in child.type]


def blanked(text: str, spans: Iterable[Span]) -> str:
    """Returns the text with spaces in place of the spans, on the same lines."""
    return replaced(text, ((a, b, re.sub(".", " ", text[a:b])) for a, b in spans))


def replaced(text: str, edits: Iterable[Edit]) -> str:
    """Returns the text with the edits made, which come in order."""
    parts, at = [], 0
    for start, end, new in edits:
        parts += [text[at:start], new]
        at = end
    return "".join([*parts, text[at:]])


@functools.cache
def _load(entry_point: str) -> Language:
    return Language(pkgutil.resolve_name(entry_point)())
