"""What the agent is told of a plan. Its size does not grow with the plan's."""

from ralph_server.core.base.text import listing, one_line
from ralph_server.core.run.plan import Item, Plan
from ralph_server.core.state.plan import PlanState

_BEFORE, _AFTER = 10, 20

_ITEM = """\
{objective}

Your task now is this one item of {name}, and no other:

{item}

Do not tick it: that is done for you once its checks pass."""


def item_objective(objective: str, name: str, item: Item) -> str:
    """Return the task of doing one item of the plan in the file `name`."""
    return _ITEM.format(objective=objective, name=name, item=item.text)


def final_objective(name: str, state: PlanState) -> str:
    """Return the task of making a finished plan's checks pass."""
    if not state.skipped:
        return f"Every item of {name} is done. Make the checks pass."
    titles = listing([one_line(skip.title) for skip in state.skipped.values()], 20)
    return (
        f"The items of {name} are done, but for these, which the user dropped: {titles}. "
        "Make the checks pass. If that would take a dropped item's work, ask the user first."
    )


def context(plan: Plan, item: Item, state: PlanState) -> str:
    """What the file says besides its items, and the titles of those around this one."""
    items = plan.required if not item.optional else [*plan.required, item]
    at = next(index for index, other in enumerate(items) if other.id == item.id)
    start = max(min(at - _BEFORE, len(items) - _BEFORE - _AFTER - 1), 0)
    shown = items[start : start + _BEFORE + _AFTER + 1]
    after = len(items) - start - len(shown)
    lines = [
        f"({start} earlier items)" if start else "",
        *(f"- {one_line(other.title, 100)} ({_standing(other, item, state)})" for other in shown),
        f"({after} later items)" if after else "",
    ]
    return "\n\n".join(filter(None, (plan.context, "\n".join(filter(None, lines)))))


def _standing(other: Item, item: Item, state: PlanState) -> str:
    if other.id == item.id:
        return "your task"
    if other.id in state.skipped:
        return "dropped"
    return "done" if other.done else "put off" if other.id in state.parked else "open"
