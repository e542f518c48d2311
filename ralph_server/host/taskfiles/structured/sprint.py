"""BMAD's `development_status`, which maps epics and stories to their states, as lists of tasks."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ralph_server.host.taskfiles.source import fold
from ralph_server.host.taskfiles.structured.nodes import Node
from ralph_server.host.taskfiles.structured.ticks import status_of

_EPIC = re.compile(r"epic-([\w.]+)", re.IGNORECASE)
_RETROSPECTIVE = re.compile(r"epic-.*-retro(?:spective)?", re.IGNORECASE)
_STORY = re.compile(r"(\d\w*)[-.](\d\w*)-(.+)")
_WHERE = (
    "The story is spelled out in {name}.md, in the folder that story_location names. "
    "If there is no such file yet, find the story in the project's epics."
)


class Epic(NamedTuple):
    """An epic and its stories, as the objects that another format would have."""

    node: Node
    stories: Node


def is_sprint(key: str, node: Node) -> bool:
    """Return whether a member maps stories to their states."""
    return fold(key) == "developmentstatus" and bool(node.members)


def epics_in(sprint: Node) -> Iterator[Epic]:
    """Yield the epics in the file's order. A retrospective is a meeting, and is left out."""
    epics: dict[str, Node] = {}
    stories: dict[str, list[Node]] = {}
    latest = ""
    for key, value in sprint.members:
        name = str(key.value)
        if epic := _EPIC.fullmatch(name):
            latest = epic[1]
            epics[latest] = _record(key, value, title=f"Epic {latest}")
            stories.setdefault(latest, [])
        elif not _RETROSPECTIVE.fullmatch(name):
            parts = _STORY.fullmatch(name)
            title = f"Story {parts[1]}.{parts[2]}: {parts[3].replace('-', ' ')}" if parts else name
            story = _record(key, value, title=title, description=_WHERE.format(name=name))
            stories.setdefault(parts[1] if parts else latest, []).append(story)
    for number, nodes in stories.items():
        node = epics.get(number) or Node({}, nodes[0].start, nodes[0].start)
        yield Epic(node, _holding([story.value for story in nodes], nodes, node))


def _record(key: Node, state: Node, **made: str) -> Node:
    """Only the state has a place in the text. Some files give a story an object, with a status."""

    def word(text: str) -> Node:
        return Node(text, key.start, key.start)

    members = {name: word(text) for name, text in {"id": str(key.value), **made}.items()}
    members |= {str(name.value): value for name, value in state.members}
    members["status"] = status_of(state) or state
    inside = [node for name, value in members.items() for node in (word(name), value)]
    return _holding({name: node.value for name, node in members.items()}, inside, key)


def _holding(value: object, inside: Sequence[Node], at: Node) -> Node:
    return Node(value, at.start, at.end, lambda: inside)
