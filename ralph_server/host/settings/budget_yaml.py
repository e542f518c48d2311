"""budget.yaml, the one place where tokens are counted in millions."""

from collections.abc import Callable, Iterator
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode

from ralph_server.core.base import quantities
from ralph_server.core.base.text import one_line
from ralph_server.core.base.wire import nearest
from ralph_server.host.taskfiles.source import MAX_DEPTH, Source, fold

_FORM = "Write it like: budget: {hours: 2, tokens: 0.5, dollars: 15}"
_MAX_ALIASES = 10
_FIELDS: dict[str, tuple[str, Callable[[str], float]]] = {
    "hours": ("hours", quantities.parse_hours),
    "tokens": ("outputTokens", quantities.parse_millions),
    "dollars": ("dollars", quantities.parse_dollars),
    "grace": ("grace", quantities.parse_fraction),
}


def read(source: Source) -> dict[str, Any]:
    source.require_config_size()
    budget: dict[str, Any] = {}
    seen: dict[str, int] = {}
    for line, key, node in _pairs(source, _compose(source)):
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
        elif not isinstance(node, MappingNode):
            source.report(line, f"budget should say what it limits. {_FORM}")
        seen.setdefault(fold(key), line)
    return budget


def _pairs(source: Source, mapping: Node) -> Iterator[tuple[int, str, Node]]:
    """The keys at the top, where the caps may stand too, and those under `budget`."""
    for key, value in mapping.value:
        yield _named(source, key, value)
        if fold(_name(key)) == "budget" and isinstance(value, MappingNode):
            yield from (_named(source, *pair) for pair in value.value)


def _named(source: Source, key: Node, value: Node) -> tuple[int, str, Node]:
    return source.line_at(key.start_mark.index), _name(key), value


def _name(key: Node) -> str:
    return one_line(key.value, 40) if isinstance(key, ScalarNode) else "(not a name)"


def _amount(key: str, node: Node) -> dict[str, float | None]:
    name, parse = _FIELDS[key]
    if not isinstance(node, ScalarNode):
        raise ValueError(f"should be one amount. {_FORM}")
    if not node.value:
        raise ValueError("has no value. Give an amount, or 0 for no cap.")
    if node.tag.endswith(":null"):
        return {name: None} if key == "grace" else {}
    # The text as typed: YAML's own numbers would read 1:30 as 90 and 010 as 8.
    return {name: parse(node.value)}


def _compose(source: Source) -> Node:
    source.require_unfenced()
    text = source.text.replace("\xa0", " ")
    try:
        _require_small(source, text)
        documents = list(yaml.compose_all(text, yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        if error.context and "simple key" in error.context:
            mark = error.context_mark
        line = source.line_at(min(mark.index, len(source.text.rstrip())) if mark else 0)
        cause = "indent with spaces, not tabs" if "'\\t'" in str(error.problem) else error.problem
        raise source.fault(line, f"this is not valid YAML: {cause}.") from None
    except yaml.reader.ReaderError as error:
        line = source.line_at(error.position)
        raise source.fault(line, "YAML allows no control characters. Remove this one.") from None
    except (ValueError, OverflowError):
        line = source.line_at(max(text.find("\\U"), 0))
        raise source.fault(line, "this is not valid YAML: an escape is out of range.") from None
    filled: list[Node] = [document for document in documents if document.value != ""]
    if len(filled) > 1:
        line = source.line_at(filled[1].start_mark.index)
        raise source.fault(line, "a second YAML document starts here. Keep one.")
    if not filled or not isinstance(filled[0], MappingNode):
        line = source.line_at(filled[0].start_mark.index) if filled else 1
        raise source.fault(line, f"this gives no budget. {_FORM}")
    return filled[0]


def _require_small(source: Source, text: str) -> None:
    depth = aliases = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        line = source.line_at(event.start_mark.index if event.start_mark else 0)
        if depth > MAX_DEPTH:
            raise source.too_deep(line)
        if aliases > _MAX_ALIASES:
            raise source.fault(line, f"more than {_MAX_ALIASES} aliases. Write the values out.")
