"""What a run may spend, what it has spent, and whether that is too much."""

from collections.abc import Callable
from typing import Annotated, Literal, TypeVar

from pydantic import BeforeValidator, Field

from ralph_server.core import quantities
from ralph_server.core.wire import Input, Wire

Cap = Literal["hours", "tokens", "dollars"]


def _typed(parse: Callable[[str], float]) -> BeforeValidator:
    return BeforeValidator(lambda value: parse(value) if isinstance(value, str) else value)


class Budget(Input):
    """One pool for every model call of a run. 0 lifts a cap."""

    hours: Annotated[float, Field(ge=0, strict=True), _typed(quantities.parse_hours)] = 0
    """Hours of active time. 0 is no cap."""
    output_tokens: Annotated[int, Field(ge=0, strict=True), _typed(quantities.parse_tokens)] = (
        10_000_000
    )
    """Output tokens, as a count. 0 is no cap."""
    dollars: Annotated[float, Field(ge=0, strict=True), _typed(quantities.parse_dollars)] = 0
    """US dollars. 0 is no cap."""
    grace: Annotated[float, Field(ge=0, strict=True)] | None = 0.1
    """How far past the token or dollar cap, as a fraction, a call may go before it is cut off.
    null never cuts one off."""

    def describe(self) -> str:
        caps = [
            quantities.show_seconds(self.hours * 3600) if self.hours else "",
            f"{quantities.show_tokens(self.output_tokens)} output tokens"
            * bool(self.output_tokens),
            quantities.show_dollars(self.dollars) if self.dollars else "",
        ]
        return ", ".join(filter(None, caps)) or "no cap"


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
        return Spend(
            seconds=self.seconds,
            input_tokens=_add(self.input_tokens, usage.input_tokens),
            output_tokens=_add(self.output_tokens, usage.output_tokens),
            dollars=_add(self.dollars, usage.dollars),
        )


def exhausted(budget: Budget, spend: Spend) -> Cap | None:
    """The cap that forbids another round."""
    if budget.dollars and (spend.dollars or 0) >= budget.dollars:
        return "dollars"
    if budget.output_tokens and (spend.output_tokens or 0) >= budget.output_tokens:
        return "tokens"
    if budget.hours and spend.seconds >= budget.hours * 3600:
        return "hours"
    return None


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
