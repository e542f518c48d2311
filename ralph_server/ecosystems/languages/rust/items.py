"""A Rust file as a tree of items, with what each is and whether it is for tests."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from ralph_server.ecosystems.syntax.tree import Grammar, SourceText

GRAMMAR = Grammar(
    "tree_sitter_rust:language",
    comments="line_comment block_comment",
    strings="string_literal raw_string_literal char_literal",
    macros="token_tree",
)
TEST_MARK = re.compile(r"#\[\s*+(?:\w++::)*+(?:\w*test|test_case|test_matrix|quickcheck)\s*+[(\]]")
_KINDS = {
    "function_item": "fn",
    "mod_item": "mod",
    "use_declaration": "use",
    "macro_invocation": "!",
}
_TEST_ATTRIBUTE = re.compile(r"#\[[^\]]{0,200}test\b")
_TOKEN = re.compile(r'"\0*+|\w++|\S')


@dataclass
class RustItem:
    """A function, module, import or other declaration."""

    kind: str
    """One of `_KINDS`, or else its node's type."""
    name: str
    start: int
    """With its attributes and documentation."""
    end: int
    attributes: list[str] = field(default_factory=list)
    """As written, its inner ones too."""
    words: list[str] = field(default_factory=list)
    """Its tokens without comments."""
    children: "list[RustItem] | None" = None
    """The items inside its braces."""

    @property
    def conditions(self) -> list[str]:
        """Its `cfg` attributes."""
        return [each for each in self.attributes if re.match(r"#!?\[\s*cfg\s*\(", each)]

    @property
    def is_test(self) -> bool:
        """Whether it is a function that is marked as a test."""
        return self.kind == "fn" and any(map(TEST_MARK.match, self.attributes))

    @property
    def is_for_tests(self) -> bool:
        """Whether only a test build has it."""
        if self.kind == "!" and self.children and all(child.is_test for child in self.children):
            return True
        return self.is_test or any(map(_needs_test, self.conditions))

    def walk(self) -> Iterator["RustItem"]:
        """Yields it and every item inside it."""
        yield self
        for child in self.children or ():
            yield from child.walk()


def parse(text: str) -> RustItem:
    """Returns the file as a module. Raises ValueError if it is broken or over a limit."""
    source = SourceText(text, GRAMMAR)
    root = source.parse()
    bare = source.mask(root)[1]
    if root.is_error or any(bare.count(a) != bare.count(b) for a, b in ("()", "[]", "{}")):
        raise ValueError("It is not valid Rust.")
    file = RustItem("mod", "", 0, len(text))
    _fill(file, root, source, bare)
    return file


def _fill(parent: RustItem, body: Node, source: SourceText, bare: str) -> None:
    parent.children = []
    start: int | None = None
    attributes: list[str] = []
    for node in body.named_children:
        if node.type == "inner_attribute_item":
            parent.attributes.append(source.text_of(node))
        elif node.type == "attribute_item":
            start = node.start_byte if start is None else start
            attributes.append(source.text_of(node))
        elif node.type.endswith("comment"):
            if start is None and node.child_by_field_name("outer"):
                start = node.start_byte
        elif node.type == "empty_statement" and parent.children and start is None:
            parent.children[-1].end = node.end_byte
        else:
            item = _item(node, node.start_byte if start is None else start, source, bare)
            item.attributes[:0] = attributes
            parent.children.append(item)
            start, attributes = None, []


def _item(node: Node, start: int, source: SourceText, bare: str) -> RustItem:
    end = node.end_byte
    node = node.children[0] if node.type == "expression_statement" else node
    fields = ("trait", "type") if node.type == "impl_item" else ("name", "macro")
    name = " ".join(source.text_of(node.child_by_field_name(one)) for one in fields)
    item = RustItem(_KINDS.get(node.type, node.type), " ".join(name.split()), start, end)
    item.words = [source.text[slice(*word.span())] for word in _TOKEN.finditer(bare, start, end)]
    body = node.child_by_field_name("body")
    if body and body.type == "declaration_list":
        _fill(item, body, source, bare)
    elif item.kind == "!" and source.text.startswith("{", node.children[-1].start_byte):
        with contextlib.suppress(ValueError):  # A macro may have a syntax of its own.
            _fill(item, source.parse_macro(node.children[-1]), source, bare)
    elif node.has_error and _TEST_ATTRIBUTE.search(bare, node.start_byte, end):
        raise ValueError("Some of its tests are in code that cannot be parsed.")
    return item


def _needs_test(condition: str) -> bool:
    """Whether a `cfg` attribute can hold only in a test build."""
    calls: list[tuple[str, list[bool]]] = [("", [])]
    for name, bracket in re.findall(r'(\w*)\s*(?:=\s*"[^"]*")?([()]?)', condition):
        if bracket == "(":
            calls.append((name, []))
            continue
        if name:
            calls[-1][1].append(name == "test")
        if bracket and len(calls) > 1:
            call, needs = calls.pop()
            needed = bool(needs) and all(needs) if call == "any" else any(needs)
            calls[-1][1].append(needed and call != "not")
    return any(calls[0][1])
