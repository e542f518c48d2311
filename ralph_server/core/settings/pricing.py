"""A model's price as the user gives it: `MODEL=INPUT,OUTPUT[,CACHE_READ[,CACHE_WRITE]]`."""

from collections.abc import Iterable
from dataclasses import dataclass

from ralph_server.core.base.quantities import parse_dollars

_CACHE_WRITE = 1.25
"""Times the price of input, as Anthropic charges."""


@dataclass(frozen=True)
class Price:
    """Dollars for a million tokens."""

    model: str
    input: float
    output: float
    cache_read: float
    cache_write: float


def parse_price(text: str) -> Price:
    """Read a price. A cache's price that is not given is guessed high, so a cap still holds."""
    model, _, rest = text.rpartition("=")
    if not model.strip() or not 1 <= rest.count(",") <= 3:
        raise ValueError(
            "should be MODEL=INPUT,OUTPUT in dollars for a million tokens, such as my-model=2,8.5."
        )
    amounts = [parse_dollars(amount) for amount in rest.split(",")]
    if not any(amounts):
        raise ValueError("should not be all zeros, as no dollar cap could then be reached.")
    guesses = [amounts[0], amounts[0] * _CACHE_WRITE]
    return Price(model.strip(), *amounts, *guesses[len(amounts) - 2 :])


def price_of(prices: Iterable[str], backend: str, model: str) -> Price | None:
    """Return the last price that names the model, with or without its backend."""
    named = [one for one in map(parse_price, prices) if one.model in (model, f"{backend}/{model}")]
    return named[-1] if named else None
