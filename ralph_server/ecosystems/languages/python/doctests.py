"""The examples in a source file's docstrings, which are tests where a runner says so."""

import ast
import doctest
import inspect
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from ralph_server.ecosystems.syntax.tree import Span, replaced


@dataclass(frozen=True)
class _Docstring:
    span: Span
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
    before, edits = _docstrings(starting), []
    for name, doc in _docstrings(today).items():
        was = before.get(name)
        if doc.examples != (was.examples if was else ""):
            # The whole literal goes back: its quotes and escapes are part of what an example says.
            edits.append((*doc.span, starting[slice(*was.span)] if was else '""'))
    return replaced(today, sorted(edits)) if edits else None


def _docstrings(text: str) -> dict[str, _Docstring]:
    """By the last part of the id that the reporters give."""
    # Each byte that is no UTF-8 becomes one character, so that columns stay right.
    source = re.sub("[\udc80-\udcff]", "?", text.removeprefix("\ufeff"))
    lines = source.encode().splitlines()
    starts = [len(text) - len(source), *(end.end() for end in re.finditer(r"\r\n?|\n", text))]

    def offset(line: int, column: int | None) -> int:
        """ast counts lines from 1, and columns in bytes."""
        return starts[line - 1] + len(lines[line - 1][:column].decode())

    found: dict[str, _Docstring] = {}
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
        for name, node, examples in _within(module, ""):
            start = offset(node.lineno, node.col_offset)
            end = offset(node.end_lineno or node.lineno, node.end_col_offset)
            # A property's setter and an overload share the name of what has the examples.
            if examples or name not in found:
                found[name] = _Docstring((start, end), examples)
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(f"It is not valid Python: {error}") from error
    return found


def _within(node: ast.AST, name: str) -> Iterator[tuple[str, ast.expr, str]]:
    """Yields each docstring's name, literal and examples."""
    if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
        if not isinstance(node, ast.Module):
            name = f"{name}.{node.name}".lstrip(".")
        text = ast.get_docstring(node, clean=False)
        if text is not None and isinstance(first := node.body[0], ast.Expr):
            yield name or "__doc__", first.value, _examples(text)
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
