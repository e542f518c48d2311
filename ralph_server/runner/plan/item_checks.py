"""Which checks an item, or a plan's end, must pass."""

from dataclasses import dataclass, field

from ralph_server.core.run.plan import Item
from ralph_server.core.state.run import RunState
from ralph_server.runner import secrets


@dataclass(frozen=True)
class ItemChecks:
    """The checks that one item must pass."""

    commands: list[str]
    by_ledger: list[str]
    earlier: int
    """How many of the commands, at their end, are only the checks of finished items."""
    notices: list[str] = field(default_factory=list)


def own_check(state: RunState, item: Item) -> str | None:
    """Return an item's own check as the user confirmed it, whatever the file says now."""
    return state.plan.checks.get(item.id) or _confirmed(state).get(item.check)


def for_item(state: RunState, item: Item) -> ItemChecks:
    """Return an item's own check, the run's, and those of the finished items."""
    own, notices, shared = own_check(state, item), [], []
    if item.check not in (None, own and secrets.as_given(state, own)):
        notices.append(f"Not run, as the plan did not have it at the start: {item.check}")
    for command in state.spec.verify.commands:
        first = state.starting_tests.checks.get(command)
        # Without a ledger, nothing tells this item's failures from those that wait for others.
        if not (own and first and not (first.passed or first.report)):
            shared.append(command)
        elif state.spec.item:
            notices.append(f"Not asked of this item, as it already fails: {command}")
    strict = [*filter(None, [own]), *_of_finished(state)]
    # A run of one item has no end at which the run's checks must pass in full.
    is_gated = own or not state.spec.item
    named = list(dict.fromkeys(filter(None, [own, *shared])))
    commands = list(dict.fromkeys([*named, *strict]))
    by_ledger = [command for command in shared if is_gated and command not in strict]
    return ItemChecks(commands, by_ledger, len(commands) - len(named), notices)


def for_final_checks(state: RunState, items: tuple[Item, ...]) -> list[str]:
    """Return the final checks: the run's, and those of every item that is done."""
    confirmed = _confirmed(state)
    own = [confirmed[item.check] for item in items if item.done and item.check in confirmed]
    return list(dict.fromkeys([*state.spec.verify.commands, *own, *_of_finished(state)]))


def _confirmed(state: RunState) -> dict[str | None, str]:
    """The items' checks as the journal has them, by how the plan's file has them."""
    stored = list(state.plan.checks.values())
    return dict(zip(secrets.as_given(state, stored), stored, strict=True))


def _of_finished(state: RunState) -> list[str]:
    return [check for item, check in state.plan.checks.items() if item in state.plan.done]
