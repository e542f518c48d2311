"""Faults between a plan's items: one id used twice, a dependency on nothing, a cycle."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from ralph_server.core.plan import Item
from ralph_server.core.text import one_line
from ralph_server.host.taskfiles.source import Source


def check_links(source: Source, items: Sequence[Item], lines: Sequence[tuple[int, int]]) -> None:
    """`lines` says, for each item, where its id and its dependencies are written."""
    places: dict[str, tuple[int, int]] = {}
    graph: dict[str, tuple[str, ...]] = {}
    for item, place in zip(items, lines, strict=True):
        if item.id in places:
            cause = f"the id {one_line(item.id)} is already used on line {places[item.id][0]}."
            source.report(place[0], f"{cause} Give each item its own.")
        else:
            places[item.id], graph[item.id] = place, item.depends_on
    for item, (_, line) in zip(items, lines, strict=True):
        for missing in (needed for needed in item.depends_on if needed not in graph):
            cause = f"{one_line(item.id)} depends on {one_line(missing)}, but no item has that id."
            source.report(line, cause)
    while cycle := _cycle(graph):
        path = one_line(" → ".join(cycle), 200)
        source.report(places[cycle[0]][1], f"dependency cycle: {path}. Remove one of these links.")
        graph |= dict.fromkeys(cycle, ())


def _cycle(graph: dict[str, tuple[str, ...]]) -> list[str]:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []
