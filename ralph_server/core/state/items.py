"""Where a run's items and checks stand, as the files are now."""

from typing import Literal

from ralph_server.core.results.checks import CheckSummary
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Parked
from ralph_server.core.state.run import RunState

ItemState = Literal["open", "active", "done", "parked", "skipped"]


def items_of(state: RunState) -> dict[str, tuple[str, ItemState]]:
    """The title and the state of each item of a plan, by id."""
    return {item: (title, item_state(item, state)) for item, title in state.titles.items()}


def item_state(item: str | None, state: RunState) -> ItemState:
    """Return an item's state. None is a goal, or a plan's final checks."""
    if item and (item in state.plan.emptied or state.plan.is_undone(item, _back_to(state))):
        return "open"
    if item in state.plan.parked:
        return "parked"
    if item in state.plan.skipped:
        return "skipped"
    if item in state.plan.done:
        return "done"
    if state.ending is None and (item in state.jobs.open or item in state.jobs.queue):
        return "active"
    if not is_current(item, state) or state.files.back_at is not None:
        return "open"
    if state.ending is None:
        return "active"
    return "done" if state.ending.state == "complete" else "parked"


def parked_items(state: RunState) -> dict[str, Parked]:
    """Return the parked items by id. An undo to before an item was parked leaves it open."""
    plan, back_to = state.plan, _back_to(state)
    return {item: why for item, why in plan.parked.items() if not plan.is_undone(item, back_to)}


def reopened_items(state: RunState) -> list[str]:
    """Return the items that were done until an undo took their work back."""
    back_to = _back_to(state)
    later = [] if back_to is None else state.plan.finished_after(back_to)
    return list(dict.fromkeys([*later, *state.plan.emptied]))


def finished_items(state: RunState) -> set[str]:
    """Return the items that the run has finished, and that no undo has taken back."""
    return state.plan.finished.difference(reopened_items(state))


def item_in_hand(state: RunState) -> ev.ItemStarted | None:
    """Return the item that is being worked on, unless an undo went back past its start."""
    back_at = state.files.back_at
    return state.work.item if back_at is None or back_at >= state.work.first_round else None


def latest_checks(state: RunState) -> list[CheckSummary]:
    """Return the latest results: after an undo, those of the round that it went back to."""
    work, back_at = state.work, state.files.back_at
    if state.files.is_mixed:
        return []
    if back_at is None and state.round in state.jobs.turned_down:  # That work is out again.
        return work.baseline or []
    if back_at is None:
        return [result.summary() for result in work.checks]
    if back_at == work.first_round - 1:
        return work.baseline or []
    return next((past.checks or [] for past in work.rounds if past.number == back_at), [])


def is_current(item: str | None, state: RunState) -> bool:
    """Return whether this is the work in hand. None is a goal, or a plan's final checks."""
    current = state.work.item
    return current.id == item if current else not state.is_plan


def _back_to(state: RunState) -> int | None:
    return state.plan.back_to if state.files.is_undone else None
