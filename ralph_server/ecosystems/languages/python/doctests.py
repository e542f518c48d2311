"""The examples in a source file's docstrings, which are tests where a runner says so."""

import ast
import doctest
import inspect
import itertools
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

_BOM = "\ufeff"


@dataclass(frozen=True)
class _Docstring:
    literal: ast.expr
    examples: str
    """Without prose or indentation. Empty if there are none."""


def inline_tests(text: str) -> dict[str, str]:
    """Returns each docstring's examples, by the name of what it documents."""
    if ">>>" not in text:
        return {}
    try:
        return {name: doc.examples for name, doc in _docstrings(text).items() if doc.examples}
    except ValueError:
        return {}


def restore_inline(starting: str, today: str) -> str | None:
    """Puts the starting examples back into their docstrings. See `row.Merger`."""
    before, now = _docstrings(starting), _docstrings(today)
    old, new = _encoded(starting), _encoded(today)
    old_starts, new_starts = _line_starts(old), _line_starts(new)
    edits = []
    for name, doc in now.items():
        was = before.get(name)
        if doc.examples == (was.examples if was else ""):
            continue
        # The whole literal goes back, as its quotes and escapes are part of what an example says.
        literal = old[_span(old_starts, was.literal)] if was else b'""'
        edits.append((_span(new_starts, doc.literal), literal))
    parts, done = list[bytes](), 0
    for span, literal in sorted(edits, key=lambda edit: edit[0].start):
        parts += new[done : span.start], literal
        done = span.stop
    new = b"".join([*parts, new[done:]])
    mark = _BOM if today.startswith(_BOM) else ""
    return mark + new.decode(errors="surrogateescape") if edits else None


def _docstrings(text: str) -> dict[str, _Docstring]:
    """By the last part of the id that the reporters give."""
    # Each byte that is no UTF-8 becomes one character, so that columns stay right.
    source = re.sub("[\udc80-\udcff]", "?", text.removeprefix(_BOM))
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
        found: dict[str, _Docstring] = {}
        for name, doc in _within(module, ""):
            # A property's setter and an overload share the name of what has the examples.
            if doc.examples or name not in found:
                found[name] = doc
        return found
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(f"It is not valid Python: {error}") from error


def _within(node: ast.AST, name: str) -> Iterator[tuple[str, _Docstring]]:
    if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
        if not isinstance(node, ast.Module):
            name = f"{name}.{node.name}".lstrip(".")
        text = ast.get_docstring(node, clean=False)
        if text is not None and isinstance(first := node.body[0], ast.Expr):
            yield name or "__doc__", _Docstring(first.value, _examples(text))
    # doctest does not look inside functions.
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.expr):
        for child in ast.iter_child_nodes(node):
            yield from _within(child, name)


def _examples(docstring: str) -> str:
    try:
        examples = doctest.DocTestParser().get_examples(docstring)
    except ValueError:  # Such as an option that only pytest knows.
        return "\n".join(re.findall(r"(?m)^ *>>>.*(?:\n *\S.*)*", inspect.cleandoc(docstring)))
    return "".join(f">>> {example.source}{example.want}" for example in examples)


def _encoded(text: str) -> bytes:
    return text.removeprefix(_BOM).encode(errors="surrogateescape")


def _line_starts(source: bytes) -> list[int]:
    return [0, *itertools.accumulate(map(len, source.splitlines(keepends=True)))]


def _span(starts: list[int], node: ast.expr) -> slice:
    """ast counts columns in bytes."""
    start, end = starts[node.lineno - 1], starts[(node.end_lineno or 1) - 1]
    return slice(start + node.col_offset, end + (node.end_col_offset or 0))
