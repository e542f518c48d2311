"""JSON values with their places in the text, which the json module does not keep."""

import json
import re
from collections.abc import Iterator

from ralph_server.host.taskfiles.source import MAX_DEPTH, Source
from ralph_server.host.taskfiles.structured.nodes import Node

# Not strict, so that a tab or a line break typed inside a string is read as itself.
_DECODER = json.JSONDecoder(strict=False)
_GAP = re.compile(r"[\s,:]*")
_NEXT_RECORD = re.compile(r"[\s\ufeff]++(?=\{)")
_BRACKETS = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)


def parse(source: Source) -> Node:
    """JSON Lines are read as a list."""
    text = source.text
    source.require_unfenced()
    _require_shallow(source)
    try:
        nodes = [_node(text, len(text) - len(text.lstrip().lstrip("\ufeff").lstrip()))]
        on_one_line = source.line_at(nodes[0].start) == source.line_at(nodes[0].end)
        while on_one_line and (gap := _NEXT_RECORD.match(text, nodes[-1].end)):
            nodes.append(_node(text, gap.end()))
    except json.JSONDecodeError as error:
        offset, cause = _explain(text, error)
        raise source.fault(source.line_at(offset), f"this is not valid JSON: {cause}.") from None
    except ValueError:
        raise source.fault(1, "a number in this file is too long to read.") from None
    if rest := text[nodes[-1].end :].lstrip().rstrip("\x1a"):
        line = source.line_at(text.index(rest, nodes[-1].end))
        raise source.fault(line, "there is more text after the end of the JSON. Remove it.")
    named_lines = source.name.lower().endswith((".jsonl", ".ndjson"))
    if len(nodes) == 1 and not (named_lines and isinstance(nodes[0].value, dict)):
        return nodes[0]
    return Node([node.value for node in nodes], nodes[0].start, nodes[-1].end, lambda: nodes)


def _inside(text: str, start: int, end: int) -> Iterator[Node]:
    offset = start + 1
    while (gap := _GAP.match(text, offset)) and gap.end() < end - 1:
        node = _node(text, gap.end())
        yield node
        offset = node.end


def _node(text: str, start: int) -> Node:
    value, end = _DECODER.raw_decode(text, start)
    return Node(value, start, end, lambda: _inside(text, start, end))


def _require_shallow(source: Source) -> None:
    depth = 0
    for token in _BRACKETS.finditer(source.text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth > MAX_DEPTH:
            raise source.too_deep(source.line_at(token.start()))


def _explain(text: str, error: json.JSONDecodeError) -> tuple[int, str]:
    before, here = text[: error.pos].rstrip(), text[error.pos :]
    if not here.strip():
        return max(len(before) - 1, 0), "the file ends before its brackets are closed"
    if before.endswith(",") and here[0] in "]}":
        return len(before) - 1, f"remove the comma before the closing {here[0]}"
    if here.startswith(("//", "/*", "#")):
        return error.pos, "JSON has no comments. Remove this one"
    if here[0] in "'“”‘’":
        return error.pos, f'use straight double quotes ("), not {here[0]}'
    if here.startswith(("True", "False", "None")):
        return error.pos, "write true, false or null, in lower case"
    return error.pos, error.msg[0].lower() + error.msg[1:].removesuffix(" starting at")
