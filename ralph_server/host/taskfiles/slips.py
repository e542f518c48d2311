"""Mistyped keys in a prd.json. Other tools add their own, so only a near miss is suspect."""

import difflib

from ralph_server.core.base.text import one_line
from ralph_server.host.taskfiles.source import Source, fold
from ralph_server.host.taskfiles.structured import located_json, shapes
from ralph_server.host.taskfiles.structured.ticks import FLAGS, flags_of

_PLAN_KEYS = ("userStories", "tasks", "project", "name", "branchName", "description", "metadata")
_ITEM_KEYS = (
    *("id", "title", "name", "description", *FLAGS, "status", "priority", "dependsOn", "verify"),
    *("dependencies", "acceptanceCriteria", "notes", "completionNotes", "labels", "parallel_group"),
)
_MAX_GUESSES = 500


def report(source: Source) -> None:
    root = located_json.parse(source)
    lists = shapes.find(Source(source.name, source.text), root)
    items = [item for tasks in lists for item in tasks.node.elements]
    understood = {fold(tasks.name) for tasks in lists}
    guesses: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for node, known in [(root, _PLAN_KEYS), *((item, _ITEM_KEYS) for item in items)]:
        names = {fold(name): name for name in known}
        for word, (key, _) in node.fields.items():
            if len(guesses) > _MAX_GUESSES:
                return
            if (word, known) not in guesses:
                guesses[word, known] = difflib.get_close_matches(word[:40], names, n=1, cutoff=0.78)
            for meant in set(guesses[word, known]) - node.fields.keys():
                if word not in (*understood, *flags_of(node)):
                    cause = f"unknown key {one_line(key.value, 40)}. Did you mean {names[meant]}?"
                    source.report(source.line_at(key.start), cause)
