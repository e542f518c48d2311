"""budget.yaml, the one place where tokens are counted in millions."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from ralph_server.core.base import quantities
from ralph_server.core.base.text import one_line
from ralph_server.core.base.wire import nearest
from ralph_server.host.taskfiles.source import Source, fold
from ralph_server.host.taskfiles.structured.nodes import Node, word_of, yaml_documents

_FORM = "Write it like: budget: {hours: 2, tokens: 0.5, dollars: 15}"
_MAX_ALIASES = 10
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f]")
_FIELDS: dict[str, tuple[str, Callable[[str], float]]] = {
    "hours": ("hours", quantities.parse_hours),
    "tokens": ("outputTokens", quantities.parse_millions),
    "dollars": ("dollars", quantities.parse_dollars),
    "grace": ("grace", quantities.parse_fraction),
}


def read(source: Source) -> dict[str, Any]:
    """Return the keys of a Budget that the file gives, and report every fault to `source`."""
    source.require_config_size()
    budget: dict[str, Any] = {}
    seen: dict[str, int] = {}
    for name, node in _members(_root(source)):
        line, key = source.line_at(name.start), one_line(word_of(name.value) or "(not a name)", 40)
        if fold(key) in seen:
            source.report(line, f"{key} is already given on line {seen[fold(key)]}. Keep one.")
        elif fold(key) in _FIELDS:
            try:
                budget |= _amount(fold(key), node)
            except ValueError as error:
                source.report(line, f"{key}: {error}")
        elif fold(key) == "outputtokens":
            source.report(line, f"{key} is called tokens here, and is in millions. {_FORM}")
        elif fold(key).partition(":")[0] in _FIELDS:
            source.report(line, f"{key} needs a space after the colon.")
        elif fold(key) != "budget":
            source.report(line, f"unknown key {key}. {nearest(key, ['budget', *_FIELDS])}")
        elif not isinstance(node.value, dict):
            source.report(line, f"budget should say what it limits. {_FORM}")
        seen.setdefault(fold(key), line)
    return budget


def _members(root: Node) -> Iterator[tuple[Node, Node]]:
    """Yield the keys and values at the top, where the caps may stand too, and under `budget`."""
    for key, value in root.members:
        yield key, value
        if fold(str(key.value)) == "budget":
            yield from value.members


def _amount(key: str, node: Node) -> dict[str, float | None]:
    name, parse = _FIELDS[key]
    if isinstance(node.value, list | dict):
        raise ValueError(f"should be one amount. {_FORM}")
    if node.value == "" or node.start == node.end:
        raise ValueError("has no value. Give an amount, or 0 for no cap.")
    if node.value is None:
        return {name: None} if key == "grace" else {}
    return {name: parse(node.value)}


def _root(source: Source) -> Node:
    if control := _CONTROL.search(source.text):
        cause = "YAML allows no control characters. Remove this one."
        raise source.fault(source.line_at(control.start()), cause)
    spaced = Source(source.name, source.text.replace("\xa0", " "))
    filled = [node for node in yaml_documents(spaced, _MAX_ALIASES) if node.start < node.end]
    if len(filled) > 1:
        line = source.line_at(filled[1].start)
        raise source.fault(line, "a second YAML document starts here. Keep one.")
    if not filled or not isinstance(filled[0].value, dict):
        line = source.line_at(filled[0].start) if filled else 1
        raise source.fault(line, f"this gives no budget. {_FORM}")
    return filled[0]
