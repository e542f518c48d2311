"""The parts of a test in which no assertion can fail it."""

import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from ralph_server.ecosystems.syntax.tree import SourceText, Span, parts_of

_BLOCKS = {"block", "statement_block", "statement_list", "compound_statement"}
_LOOPS = {"for_statement", "for_in_statement", "for_expression"}
_HANDLERS = {"except_clause", "catch_clause"}

_RETURN = re.compile(r"return\b")
_EMPTY = r"(?:&?(?:vec!)?\[\s*\]|\(\s*\)|\[\][\w.]+\{\s*\})"
_OVER_NOTHING = re.compile(rf"\b(?:in|of|range)\s+{_EMPTY}[\s):]*$")
_EACH_OF_NOTHING = re.compile(r"\[\s*\]\.(?:forEach|map)\(")
_FALSE = re.compile(r"\(?(?:[fF]alse|0)\)?")
_CATCHES_FAILURES = re.compile(
    r"except\s*:|catch\s*(?:\(\w+\)\s*)?\{"
    r"|except[^:]*\b(?:(?:Base)?Exception|AssertionError)\b"
    r"|catch[^{]*\b(?:Throwable|AssertionError)\b"
)
_ACTS = re.compile(r"\b(?:raise|throw)\b|\b(?!(?:print\w*|log|warn|error|catch)\b)\w+\(")
# These fail a test with no exception, or with one that an ordinary handler lets through.
_FAILS_ANYWAY = re.compile(r"\b(?:t\.|done\b|fail\b|raises\b)")


def dead_spans(source: SourceText, nodes: Iterable[Node]) -> Iterator[Span]:
    """Yields the code that never runs, and the code whose failures are caught and dropped."""
    for node in nodes:
        if node.type in _BLOCKS:
            returns = (p for p in parts_of(node) if _RETURN.match(source.text, p.start_byte))
            if first := next(returns, None):
                yield first.end_byte, node.end_byte
        elif dead := _dead_part(source, node):
            yield dead.byte_range


def _dead_part(source: SourceText, node: Node) -> Node | None:
    field, text = node.child_by_field_name, source.text
    if node.type in ("if_statement", "if_expression"):
        is_false = _FALSE.fullmatch(source.text_of(field("condition")))
        return field("consequence") if is_false else None
    if node.type in _LOOPS and (body := field("body")):
        return body if _OVER_NOTHING.search(text, node.start_byte, body.start_byte) else None
    if node.type == "call_expression" and _EACH_OF_NOTHING.match(text, node.start_byte):
        return field("arguments")
    if node.type == "try_statement" and not _FAILS_ANYWAY.search(source.text_of(field("body"))):
        handlers = [source.text_of(part) for part in parts_of(node) if part.type in _HANDLERS]
        if any(map(_CATCHES_FAILURES.match, handlers)) and not any(map(_ACTS.search, handlers)):
            return field("body")
    return None
