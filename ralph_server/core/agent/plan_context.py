"""What the agent is told of a plan. Its size does not grow with the plan's."""

from ralph_server.core.base.text import clip, listing, one_line
from ralph_server.core.run.plan import Item, Plan
from ralph_server.core.state.plan import PlanState

_BEFORE, _AFTER = 10, 20
_QUESTIONS, _QUESTION_CHARS = 10, 500

_ITEM = """\
{objective}

Your task now is this one item of {name}, and no other:

{item}

Do not tick it: that is done for you once its checks pass. Leave {name} where it is, whatever it \
says."""

_OPEN = """\
These questions wait for the user. Do not decide them. If your task turns on one, ask it too."""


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
    """What the file says besides its items, the titles of those around this one, and what the
    other items have asked."""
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
    parts = plan.context, "\n".join(filter(None, lines)), _open_questions(item, state)
    return "\n\n".join(filter(None, parts))


def _open_questions(item: Item, state: PlanState) -> str:
    lines = [
        f'- For "{one_line(parked.title, 100)}": {_short(parked.question)}'
        for other, parked in state.parked.items()
        if parked.question and other != item.id
    ]
    earlier = [f"({len(lines) - _QUESTIONS} earlier ones)"] if lines[_QUESTIONS:] else []
    return "\n".join([_OPEN, *earlier, *lines[-_QUESTIONS:]]) if lines else ""


def _short(text: str) -> str:
    return one_line(clip(text, _QUESTION_CHARS), _QUESTION_CHARS)


def _standing(other: Item, item: Item, state: PlanState) -> str:
    if other.id == item.id:
        return "your task"
    if other.id in state.skipped:
        return "dropped"
    return "done" if other.done else "put off" if other.id in state.parked else "open"
