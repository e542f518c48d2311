"""YAML values with their places in the text. Scalars stay as written, so the id 1.10 is not 1.1."""

import re
from collections.abc import Iterator
from typing import Any

from ralph_server.core.settings.spec import MAX_TEXT_BYTES
from ralph_server.host.taskfiles.source import MAX_DEPTH, Source
from ralph_server.host.taskfiles.structured.nodes import Node

# YAML forbids most controls, and would take some of these for line ends.
_ODD = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]"
)


def parse(source: Source) -> Node:
    """Several documents are read as a list of them."""
    import yaml

    source.require_unfenced()
    text = source.text.lstrip("\ufeff")
    skipped = len(source.text) - len(text)
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    events = yaml.parse(_ODD.sub(" ", text), loader)
    try:
        documents = [node for node in _Tree(source, skipped, events).nodes(0) if node.value]
    except yaml.MarkedYAMLError as error:
        line = source.line_at(skipped + (error.problem_mark.index if error.problem_mark else 0))
        cause = " ".join(filter(None, (error.problem, error.context)))
        if error.context_mark and "scanning" in cause:
            line = source.line_at(skipped + error.context_mark.index)
        if re.match(r" *\t", source.text[source.starts[line - 1] :]):
            cause = "indent with spaces, not tabs"
        raise source.fault(line, f"this is not valid YAML: {cause}.") from None
    if len(documents) == 1:
        return documents[0]
    return Node([node.value for node in documents], 0, len(source.text), lambda: documents)


class _Tree:
    """Built from the parser's events, as its own composer has no limit on depth or aliases."""

    def __init__(self, source: Source, skipped: int, events: Iterator[Any]) -> None:
        self._source = source
        self._skipped = skipped
        self._events = events
        self._anchors: dict[str, Node | None] = {}
        self._repeated = 0

    def nodes(self, depth: int) -> Iterator[Node]:
        """Up to the end of the collection that is open."""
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
        self._repeated += node.end - node.start if node else 0
        if node is None or self._repeated > MAX_TEXT_BYTES:
            cause = "this alias is unknown, holds another, or repeats too much. Write it out."
            raise self._source.fault(self._source.line_at(start), cause)
        return node.value
