"""What a plan's items wait for, and its faults: an id used twice, an unknown id, a cycle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

from ralph_server.core.base.text import one_line
from ralph_server.core.run.plan import Item
from ralph_server.host.taskfiles.source import Source

MAX_LINKS = 1_000_000


@dataclass(frozen=True)
class Links:
    """An item's dependencies as the file writes them."""

    needs: Sequence[str]
    scope: str
    id_line: int
    line: int


def link(
    source: Source, items: Sequence[Item], links: Sequence[Links], names: Mapping[str, list[str]]
) -> list[Item]:
    """Return the items with their dependencies, and report the faults in those of open work.
    `names` gives the ids that a name stands for."""
    by_id: dict[str, Links] = {}
    graph: dict[str, tuple[str, ...]] = {}
    skipped = {item.id for item in items if item.optional and not item.done}
    linked, count = [], 0
    for item, written in zip(items, links, strict=True):
        is_open, needs = not (item.done or item.optional), list[str]()
        for name in written.needs:
            meant = _meant(name, written.scope, item.id, names)
            if meant is None and is_open:
                cause = f"{one_line(item.id)} depends on {one_line(name)}, but no item has that id."
                source.report(written.line, f"{cause} Correct it, or remove it.")
            needs += meant or ()
            if (count := count + len(meant or ())) > MAX_LINKS:
                raise source.fault(
                    written.line, "the plan has over a million dependencies. Split it."
                )
        linked.append(replace(item, depends_on=tuple(dict.fromkeys(needs))))
        if is_open and (blocker := next((name for name in needs if name in skipped), None)):
            cause = f"{one_line(item.id)} waits for {one_line(blocker)}, which is not worked."
            source.warn(written.line, f"{cause} Remove that link to have it done.")
        if item.id in by_id:
            cause = f"the id {one_line(item.id)} is already used on line {by_id[item.id].id_line}."
            source.report(written.id_line, f"{cause} Give each item its own.")
        else:
            by_id[item.id], graph[item.id] = (
                written,
                linked[-1].depends_on if is_open else (),
            )
    while cycle := _cycle(graph):
        path = one_line(" → ".join(cycle), 200)
        source.report(by_id[cycle[0]].line, f"dependency cycle: {path}. Remove one of these links.")
        graph |= dict.fromkeys(cycle, ())
    return linked


def _meant(name: str, scope: str, own: str, names: Mapping[str, list[str]]) -> list[str] | None:
    """Where ids start again in each phase, an id in the item's own phase comes first."""
    local = names.get(f"{scope}.{name}") if own.startswith(f"{scope}.") else None
    return names.get(name) if local is None or local == [own] else local


def _cycle(graph: dict[str, tuple[str, ...]]) -> list[str]:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []
