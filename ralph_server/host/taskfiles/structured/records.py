"""One object in a list of tasks: its id, title, text, priority, check and what it waits for."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ralph_server.core.base.text import one_line
from ralph_server.host.taskfiles.document import all_of
from ralph_server.host.taskfiles.source import Source, fold
from ralph_server.host.taskfiles.structured import ticks
from ralph_server.host.taskfiles.structured.nodes import Node, valid, word_of
from ralph_server.host.taskfiles.structured.shapes import TITLES
from ralph_server.host.taskfiles.words import NOTHING, priority_of

NEEDS = ("dependson", "dependencies", "blockedby", "depends", "deps")
_BLOCKING = ("", "blocks", "dependson", "waitsfor")
_CONTAINERS = ("", "epic", "milestone", "molecule", "phase")
_OTHER_ID = re.compile(r"(?:task|story|feature|item|ticket)id|key|slug|number")


class Record:
    """One task's object. `key` is the name that it stands under, if it is not in a list."""

    def __init__(self, source: Source, node: Node, key: str = "") -> None:
        self._source = source
        self.node = node
        self.id = node.word("id") or key
        self.other_id = node.word(*filter(_OTHER_ID.fullmatch, node.fields))
        sentences = (v.value for v in node.elements if isinstance(v.value, str) and " " in v.value)
        self.title = node.word(*TITLES) or self.id or valid(next(sentences, self.other_id))

    def line_of(self, *names: str) -> int:
        """Return the line of the first of these keys that is there, or else of the object."""
        nodes = [self.node.fields[name][0] for name in names if name in self.node.fields]
        return self._source.line_at([*nodes, self.node][0].start)

    def report_faults(self) -> None:
        """Report keys that are given twice, a bad id, no title, and ticks that disagree."""
        node, seen = self.node, set()
        decisive = {"id", "title", "status", "priority", "verify", *NEEDS, *ticks.flags_of(node)}
        for key, _ in node.members:
            if (name := fold(str(key.value))) in seen and name in decisive:
                cause = f"{one_line(str(key.value), 40)} is given twice in this item. Keep one."
                self._source.report(self._source.line_at(key.start), cause)
            seen.add(name)
        if word_of(node.get("id")) is None and node.get("id") is not None:
            self._refuse("id", "a string or a whole number")
        if not self.title:
            self._source.report(self.line_of(), 'this item has no "title". Give it one.')
        flags = ticks.flags_of(node)
        if len({ticks.is_true(node.get(name)) for name in flags}) > 1:
            self._source.report(self.line_of(flags[1]), f"{' and '.join(flags)} disagree.")
        if not flags and not ticks.status_of(node):
            for name in (name for name in ticks.FLAGS if name in node.fields):
                self._refuse(name, "true or false")

    def priority(self) -> float | None:
        """Return the priority, and warn of one that is not understood."""
        written = self.node.word("priority")
        priority = priority_of(written)
        if priority is None and written.lower() not in NOTHING:
            cause = f"the priority {one_line(written, 40)} is not understood, so this goes last."
            self._source.warn(self.line_of("priority"), f"{cause} Give a number, or high or low.")
        return priority

    def check(self) -> str | None:
        """Return the command under `verify`."""
        commands = _as_list(self.node.get("verify"))
        if all(isinstance(command, str) and "\0" not in command for command in commands):
            return all_of([valid(command.strip()) for command in commands if command.strip()])
        self._refuse("verify", "a shell command, or a list of them")
        return None

    def needs(self) -> list[str]:
        """Return the names of what this waits for."""
        return [target for kind, target in self._links() if kind in _BLOCKING]

    def parent(self) -> str:
        """Return the id of the task or epic that this is part of, in a flat list."""
        return next((target for kind, target in self._links() if kind == "parentchild"), "")

    def may_be_epic(self) -> bool:
        """Return whether this only holds tasks, if it has any. A bug, say, is work besides."""
        return fold(self.node.word("issuetype", "type")) in _CONTAINERS

    def parallel_group(self) -> int:
        """Return the number of the group that this may run with, or 0."""
        number = re.fullmatch("[0-9]{1,9}", self.node.word("parallelgroup"))
        return int(number[0]) if number else 0

    def text(self) -> str:
        """Return the members as text for a prompt, without the ticks."""
        status = ticks.status_of(self.node)
        hidden = {status, *(self.node.fields[name][1] for name in ticks.flags_of(self.node))}
        return describe((key, value) for key, value in self.node.members if value not in hidden)

    def _links(self) -> Iterator[tuple[str, str]]:
        for name in NEEDS:
            value = self.node.get(name)
            for link in value.split(",") if isinstance(value, str) else _as_list(value):
                kind = ""
                if isinstance(link, dict):
                    fields = {fold(key): part for key, part in link.items()}
                    kind = fold(str(fields.get("type", "")))
                    link = fields.get("dependsonid", fields.get("id", link))
                if (target := word_of(link)) is None and link is not None:
                    self._refuse(name, "a list of ids")
                elif target and target.lower() not in NOTHING:
                    yield kind, target

    def _refuse(self, name: str, wanted: str) -> None:
        key, node = self.node.fields[name]
        got = one_line(self._source.text[node.start : node.end], 40)
        problem = f"{key.value} should be {wanted}, not {got}."
        if all(known.cause != problem for known in self._source.problems[-1:]):
            self._source.report(self.line_of(name), problem)


def describe(members: Iterable[tuple[Node, Node]]) -> str:
    """Return members as `key: value` lines, leaving out the empty ones."""
    lines = []
    for key, node in members:
        if isinstance(node.value, list) and node.value:
            lines += [f"{key.value}:", *(f"- {_shown(value)}" for value in node.value)]
        elif node.value not in (None, "", [], {}):
            lines.append(f"{key.value}: {_shown(node.value)}")
    return valid("\n".join(lines))


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
