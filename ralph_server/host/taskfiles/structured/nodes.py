"""JSON and YAML values with their places in the text, which their libraries do not keep."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ralph_server.core.settings.spec import MAX_TEXT_BYTES
from ralph_server.host.taskfiles.source import MAX_DEPTH, Source, fold

# Not strict, so that a tab or a line break typed inside a string is read as itself.
_DECODER = json.JSONDecoder(strict=False)
_GAP = re.compile(r"[\s,:]*")
_NEXT_RECORD = re.compile(r"[\s\ufeff]++(?=\{)")
_BRACKETS = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)
# YAML forbids most controls, and would take some of these for line ends.
_YAML_CONTROLS = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]"
)


@dataclass(frozen=True, eq=False)
class Node:
    """A value, and the offsets at which it is written."""

    value: Any
    start: int
    end: int
    inside: Callable[[], Iterable["Node"]] = tuple
    """A list's values, or an object's keys and values by turns."""

    @cached_property
    def members(self) -> list[tuple["Node", "Node"]]:
        """The keys and values of an object."""
        nodes = list(self.inside()) if isinstance(self.value, dict) else []
        return list(zip(nodes[::2], nodes[1::2], strict=True))

    @cached_property
    def elements(self) -> list["Node"]:
        """The values of a list or an object."""
        if isinstance(self.value, list):
            return list(self.inside())
        return [value for _, value in self.members]

    @cached_property
    def fields(self) -> dict[str, tuple["Node", "Node"]]:
        """The members, by their folded keys."""
        return {fold(str(key.value)): (key, value) for key, value in self.members}

    def get(self, name: str) -> Any:
        """Return the value under a folded key, or None."""
        return self.fields[name][1].value if name in self.fields else None

    def word(self, *names: str) -> str:
        """Return the first of these members that holds a string or a number."""
        return next(filter(None, (word_of(self.get(name)) for name in names)), "")


def word_of(value: Any) -> str | None:
    """Return a string or a number as text, and None for any other value."""
    return valid(str(value).strip()) if type(value) in (str, int, float) else None


def valid(text: str) -> str:
    """Replace each half of a surrogate pair, which JSON can spell and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def parse_json(source: Source) -> Node:
    """Parse JSON. JSON Lines are read as a list."""
    text = source.text
    source.require_unfenced()
    _require_shallow(source)
    try:
        nodes = [_json_node(text, len(text) - len(text.lstrip().lstrip("\ufeff").lstrip()))]
        on_one_line = source.line_at(nodes[0].start) == source.line_at(nodes[0].end)
        while on_one_line and (gap := _NEXT_RECORD.match(text, nodes[-1].end)):
            nodes.append(_json_node(text, gap.end()))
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


def _json_children(text: str, start: int, end: int) -> Iterator[Node]:
    offset = start + 1
    while (gap := _GAP.match(text, offset)) and gap.end() < end - 1:
        node = _json_node(text, gap.end())
        yield node
        offset = node.end


def _json_node(text: str, start: int) -> Node:
    value, end = _DECODER.raw_decode(text, start)
    return Node(value, start, end, lambda: _json_children(text, start, end))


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


def parse_yaml(source: Source) -> Node:
    """Parse YAML. Several documents are read as a list of them."""
    documents = [node for node in yaml_documents(source) if node.value]
    if len(documents) == 1:
        return documents[0]
    return Node([node.value for node in documents], 0, len(source.text), lambda: documents)


def yaml_documents(source: Source, max_aliases: int = MAX_TEXT_BYTES) -> list[Node]:
    """Parse each document. Scalars stay as written, so the id 1.10 is not 1.1."""
    import yaml

    source.require_unfenced()
    text = source.text.lstrip("\ufeff")
    skipped = len(source.text) - len(text)
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    events = yaml.parse(_YAML_CONTROLS.sub(" ", text), loader)
    try:
        return list(_YamlTree(source, skipped, events, max_aliases).nodes(0))
    except yaml.MarkedYAMLError as error:
        offset = skipped + (error.problem_mark.index if error.problem_mark else 0)
        line = source.line_at(offset if source.text[offset:].strip() else len(source.text.rstrip()))
        cause = " ".join(filter(None, (error.problem, error.context)))
        if "nesting depth" in cause:  # The scanner looks ahead, and so may reach its limit first.
            raise source.too_deep(line) from None
        if error.context_mark and "scanning" in cause:
            line = source.line_at(skipped + error.context_mark.index)
        if re.match(r" *\t", source.text[source.starts[line - 1] :]):
            cause = "indent with spaces, not tabs"
        raise source.fault(line, f"this is not valid YAML: {cause}.") from None
    except (ValueError, OverflowError):
        line = source.line_at(max(source.text.find("\\U"), 0))
        raise source.fault(line, "this is not valid YAML: an escape is out of range.") from None


@dataclass
class _YamlTree:
    """Built from the parser's events, as its own composer has no limit on depth or aliases."""

    _source: Source
    _skipped: int
    _events: Iterator[Any]
    _max_aliases: int
    _anchors: dict[str, Node | None] = field(default_factory=dict)
    _aliases: int = 0
    _repeated: int = 0

    def nodes(self, depth: int) -> Iterator[Node]:
        """Yield the nodes up to the end of the collection that is open."""
        import yaml

        for event in self._events:
            start, end = (self._skipped + m.index for m in (event.start_mark, event.end_mark))
            if isinstance(event, yaml.CollectionEndEvent):
                return
            if isinstance(event, yaml.AliasEvent):
                yield Node(self._aliased(event.anchor, start), start, end)
            elif isinstance(event, yaml.NodeEvent):
                repeated = self._repeated
                if isinstance(event, yaml.ScalarEvent):
                    empty = not event.style and event.value.lower() in ("", "~", "null")
                    node = Node(None if empty else event.value, start, end)
                else:
                    node = self._collection(isinstance(event, yaml.MappingStartEvent), start, depth)
                if event.anchor:
                    self._anchors[event.anchor] = node if repeated == self._repeated else None
                yield node

    def _collection(self, mapping: bool, start: int, depth: int) -> Node:
        if depth >= MAX_DEPTH:
            raise self._source.too_deep(self._source.line_at(start))
        nodes = list(self.nodes(depth + 1))
        values = [node.value for node in nodes]
        value = dict(zip(map(str, values[::2]), values[1::2], strict=True)) if mapping else values
        return Node(value, start, nodes[-1].end if nodes else start + 2, lambda: nodes)

    def _aliased(self, anchor: str | None, start: int) -> Any:
        node = self._anchors.get(anchor or "")
        self._aliases += 1
        if self._aliases > self._max_aliases:
            cause = f"more than {self._max_aliases} aliases. Write the values out."
            raise self._source.fault(self._source.line_at(start), cause)
        self._repeated += node.end - node.start if node else 0
        if node is None or self._repeated > MAX_TEXT_BYTES:
            cause = "this alias is unknown, holds another, or repeats too much. Write it out."
            raise self._source.fault(self._source.line_at(start), cause)
        return node.value
