"""What keeps a plan's dependencies from being met, in any format."""

from collections.abc import Callable, Sequence
from graphlib import CycleError, TopologicalSorter

from ralph_server.core.base.text import one_line
from ralph_server.core.run.plan import Item
from ralph_server.host.taskfiles.source import Source

_MAX_LINKS = 1_000_000


def require_few(source: Source, links: int, line: int) -> None:
    """Refuse a plan whose dependencies number more than the limit."""
    if links > _MAX_LINKS:
        raise source.fault(line, "the plan has over a million dependencies. Split it.")


def report_dead_ends(
    source: Source, items: Sequence[Item], lines: Sequence[int], name: Callable[[Item], str]
) -> None:
    """Report each cycle among open items, and warn of each that waits for one that is not worked.

    `lines` has the line on which each item names its dependencies.
    """
    by_id: dict[str, Item] = {}
    line_of: dict[str, int] = {}
    for item, line in zip(items, lines, strict=True):
        by_id.setdefault(item.id, item)
        line_of.setdefault(item.id, line)
    left_out = {item.id for item in items if item.optional and not item.done}
    graph = {i.id: i.depends_on for i in by_id.values() if not (i.done or i.optional)}
    for item in map(by_id.__getitem__, graph):
        if blocker := next(filter(left_out.__contains__, item.depends_on), None):
            cause = f"{name(item)} waits for {name(by_id[blocker])}, which is not worked."
            source.warn(line_of[item.id], f"{cause} Remove that link to have it done.")
    while cycle := _cycle(graph):
        chain = one_line(" → ".join(name(by_id[item]) for item in cycle), 400)
        source.report(line_of[cycle[0]], f"dependency cycle: {chain}. Remove one of these links.")
        graph |= dict.fromkeys(cycle, ())


def _cycle(graph: dict[str, tuple[str, ...]]) -> list[str]:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []
