"""What a run has spent, and whether that is more than its budget allows."""

import functools
from collections.abc import Iterable
from typing import Literal, TypeVar

from ralph_server.core.base.wire import Wire
from ralph_server.core.settings.spec import Budget

Cap = Literal["hours", "tokens", "dollars"]


class Usage(Wire):
    """What some model calls used. null is unknown, never zero."""

    input_tokens: int | None = None
    """Cached input included."""
    output_tokens: int | None = None
    dollars: float | None = None


Amount = TypeVar("Amount", int, float)


def _add(total: Amount | None, more: Amount | None) -> Amount | None:
    return total if more is None else round((total or 0) + more, 9)


class Spend(Usage):
    """What a run has used so far. null is unknown, never zero."""

    seconds: float = 0
    """Active time; time spent paused is left out."""

    def plus(self, usage: Usage) -> "Spend":
        """Return this spend with more usage added."""
        return Spend(
            seconds=self.seconds,
            input_tokens=_add(self.input_tokens, usage.input_tokens),
            output_tokens=_add(self.output_tokens, usage.output_tokens),
            dollars=_add(self.dollars, usage.dollars),
        )


def total(usages: Iterable[Usage]) -> Usage:
    """Return the sum of what several calls used."""
    return Usage(
        **functools.reduce(Spend.plus, usages, Spend()).model_dump(
            exclude={"seconds"}, by_alias=False
        )
    )


def spent_caps(budget: Budget, spend: Spend) -> list[Cap]:
    """Return the caps of the budget that have been reached."""
    used: dict[Cap, tuple[float, float]] = {
        "dollars": (spend.dollars or 0, budget.dollars),
        "tokens": (spend.output_tokens or 0, budget.output_tokens),
        "hours": (spend.seconds, budget.hours * 3600),
    }
    return [cap for cap, (amount, limit) in used.items() if limit and amount >= limit]


def exhausted(budget: Budget, spend: Spend) -> Cap | None:
    """The cap that forbids another round."""
    return next(iter(spent_caps(budget, spend)), None)


def runaway(budget: Budget, spend: Spend) -> Cap | None:
    """The cap that a call in flight has passed by more than the grace."""
    if budget.grace is None:
        return None
    slack = 1 + budget.grace
    if budget.dollars and (spend.dollars or 0) > budget.dollars * slack:
        return "dollars"
    if budget.output_tokens and (spend.output_tokens or 0) > budget.output_tokens * slack:
        return "tokens"
    return None
