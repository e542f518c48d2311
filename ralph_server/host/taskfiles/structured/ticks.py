"""The tick of an object in JSON or YAML: a flag such as `passes`, a `status`, or both."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ralph_server.host.taskfiles.document import Mark
from ralph_server.host.taskfiles.source import Source
from ralph_server.host.taskfiles.structured.nodes import Node
from ralph_server.host.taskfiles.words import Statuses, in_case_of, state_of

FLAGS = ("passes", "completed", "done")
_OTHER_FLAG = re.compile(
    r"(?:is)?(?:pass(?:es|ed|ing)?|completed?|done|finished|implemented|checked|resolved|closed)"
)
_STATUS_KEYS = ("status", "state")
_FLIPS = {"true": "false", "yes": "no", "y": "n", "1": "0"}
_LINE_END = re.compile(r"\r\n?|\n")
_REST_OF_LINE = re.compile(r"[^\r\n]*")


def flags_of(item: Node) -> list[str]:
    """Return the keys that say true or false. Beside a status, an empty one says nothing."""
    names = [name for name in item.fields if _OTHER_FLAG.fullmatch(name)]
    clear = [name for name in names if _word(item.get(name)) in (*_FLIPS, *_FLIPS.values())]
    usual = [name for name in clear if name in FLAGS]
    if clear or status_of(item):
        return usual or clear[:1]
    return [name for name in names if name in FLAGS and item.get(name) in (None, "")]


def is_true(value: object) -> bool:
    """Return whether a flag's value means yes."""
    return _word(value) in _FLIPS


def status_of(item: Node) -> Node | None:
    """Return the value of an item's `status` or `state`."""
    nodes = (item.fields[name][1] for name in _STATUS_KEYS if name in item.fields)
    return next((node for node in nodes if isinstance(node.value, str | None)), None)


def is_done(item: Node) -> bool:
    """Return whether an item is ticked. A flag counts before a status."""
    if flags := flags_of(item):
        return is_true(item.get(flags[0]))
    status = status_of(item)
    return bool(status and state_of(status.value) == "done")


def dropped_as(item: Node) -> str:
    """Return the word, such as "cancelled", that takes an item out of the work."""
    status = status_of(item)
    if status and state_of(status.value) == "dropped":
        return str(status.value)
    flagged = (name for name in item.fields if state_of(name) == "dropped")
    return next((name for name in flagged if is_true(item.get(name))), "")


class Spelling:
    """How one file writes its ticks."""

    def __init__(self, source: Source, items: Sequence[Node], default: str, quote: str) -> None:
        """`default` is the flag for a file that has none yet. `quote` goes around new strings."""
        self._text = source.text
        self._source = source
        self._quote = quote
        self._statuses = Statuses(status.value for status in map(status_of, items) if status)
        keys = Counter(
            item.fields[name][0].value
            for item in items
            for name in (flags_of(item) or [key for key in _STATUS_KEYS if item.word(key)])[:1]
        )
        self._key: str = keys.most_common(1)[0][0] if keys else default

    def marks(self, item: Node) -> list[Mark]:
        """Return the places of an item's flags and status."""
        marks = [replace(self._flag(item.fields[name][1]), key=name) for name in flags_of(item)]
        status = status_of(item)
        # Beside a flag, a status in unknown words may mean something else.
        if status and (not marks or state_of(status.value)):
            done = state_of(status.value) == "done"
            new = self._statuses.open if done else self._statuses.done
            marks.append(replace(self._mark(status, done, new, self._quote), key="status"))
        return marks

    def missing(self, item: Node) -> Mark:
        """Return the mark for an item with no tick: a new last member, spaced like the others."""
        words = ("true", "false")
        if self._key.lower() in _STATUS_KEYS:
            words = (self._quoted(self._statuses.done), self._quoted(self._statuses.open))
        at, before, after = self._in_braces(item) if self._has_braces(item) else self._below(item)
        return Mark(at, at, before + words[0] + after, before + words[1] + after, f"new {before}")

    def _has_braces(self, item: Node) -> bool:
        return self._text[item.start : item.members[0][0].start].lstrip().startswith("{")

    def _in_braces(self, item: Node) -> tuple[int, str, str]:
        text, (key, value) = self._text, item.members[-1]
        colon = text[key.end : value.start]
        if len(item.members) > 1:
            comma = text[item.members[-2][1].end : key.start]
        else:
            comma = "," + (text[item.start + 1 : key.start] or (" " if colon.endswith(" ") else ""))
        comma = comma if comma.strip() == "," else ", "
        colon = colon if len(colon) <= 3 and colon.isprintable() else ": "
        if not self._quote:
            key_end = text[key.start] if text[key.start] in "\"'" else ""
            return value.end, f"{comma}{key_end}{self._key}{key_end}: ", ""
        return value.end, f"{comma}{self._quoted(self._key)}{colon}", ""

    def _below(self, item: Node) -> tuple[int, str, str]:
        """In a YAML block: after the last member that takes one line, or else before the first."""
        source, first = self._source, item.members[0][0].start
        line_end = _LINE_END.search(self._text)
        indent = " " * (first - source.starts[source.line_at(first) - 1])
        gap = (line_end[0] if line_end else "\n") + indent
        for key, value in reversed(item.members):
            is_one_line = source.line_at(value.end) == source.line_at(key.start)
            if isinstance(value.value, str) and is_one_line:
                rest = _REST_OF_LINE.match(self._text, value.end)
                return rest.end() if rest else value.end, f"{gap}{self._key}: ", ""
        return first, f"{self._key}: ", gap

    def _quoted(self, word: str) -> str:
        return json.dumps(word, ensure_ascii=False) if self._quote else word

    def _flag(self, node: Node) -> Mark:
        """The other value in the same style: "No" becomes "Yes", and 0 becomes 1."""
        old, done = _word(node.value), is_true(node.value)
        pair = next((pair for pair in _FLIPS.items() if old in pair), ("true", "false"))
        model = node.value if isinstance(node.value, str) else ""
        return self._mark(node, done, in_case_of(model.strip(), pair[done]), "")

    def _mark(self, node: Node, done: bool, new: str, quote: str) -> Mark:
        old = self._text[node.start : node.end]
        if old.startswith("&"):
            cause = "this tick has an anchor, so it is other items' too. Give each its own."
            self._source.report(self._source.line_at(node.start), cause)
        quote = old[0] if old.startswith(('"', "'")) else quote
        gap = old[len(old.rstrip()) :]
        new = f"{'' if old else ' '}{quote}{new}{quote}{gap}"
        return Mark(node.start, node.end, *((old, new) if done else (new, old)))


def _word(value: object) -> str:
    return "" if isinstance(value, list | dict) else str(value).strip().lower()
