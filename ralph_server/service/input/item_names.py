"""The item that a request names."""

from collections.abc import Mapping

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.text import listing, one_line
from ralph_server.core.base.wire import nearest
from ralph_server.core.run.plan import Item, Plan
from ralph_server.core.state.run import RunState
from ralph_server.runner.plan.ticks import follow_renames


def item_of(state: RunState, given: str, also: Mapping[str, str] | None = None) -> str:
    """Return the id of the item that the user means, by its title or as `--item` names it."""
    if not state.is_plan:
        raise Refusal("item: this run has no plan, and so no items.")
    known = state.titles | dict(also or {})
    if given in known or given in state.works:
        return given
    plan = Plan(tuple(Item(item, title, "", False, 0) for item, title in known.items()))
    titled = [item for item in plan.items if item.title.casefold() == given.strip().casefold()]
    found = [item.id for item in titled or plan.named(given)]
    if len(found) == 1:
        return found[0]
    typed, parked = repr(one_line(given, 60)), list(state.plan.parked)
    if found:
        raise Refusal(f"item: {typed} fits several items. Give one of: {listing(found)}.")
    hint = f"Parked: {listing(parked)}." if parked else nearest(given, list(known)[:50])
    raise Refusal(f"item: the plan has no item {typed}. {hint}")


def as_known(state: RunState, plan: Plan) -> dict[str, Item]:
    """The items of a file that the run has yet to read again, by the ids that it knows."""
    renamed, _ = follow_renames(Plan(()), state.plan.required, plan)
    old = {new: item for item, new in renamed.items()}
    return {old.get(item.id, item.id): item for item in plan.items}
