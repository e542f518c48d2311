"""What a model call uses, in tokens and in dollars."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from ralph_server.agents.prices import price as list_price
from ralph_server.core.run.spend import Usage
from ralph_server.core.settings.pricing import Price

CHARACTERS_PER_TOKEN = 4


class Tokens(NamedTuple):
    """The tokens of one model call."""

    input: int
    """Cached input included."""
    output: int
    cache_read: int = 0
    cache_write: int = 0


Tariff = Callable[[Tokens], float | None]
"""Returns the dollars that tokens cost."""


def cost(price: Price, tokens: Tokens) -> float:
    """Return the dollars that tokens cost at the user's own price."""
    uncached = tokens.input - tokens.cache_read - tokens.cache_write
    cached = tokens.cache_read * price.cache_read + tokens.cache_write * price.cache_write
    return (uncached * price.input + tokens.output * price.output + cached) / 1e6


def find_tariff(backend: str, model: str, price: Price | None) -> Tariff | None:
    """Return the user's price, or else the model's list price. Loading the list is slow."""
    if price:
        return functools.partial(cost, price)
    if backend == "ollama":
        return None
    # A gateway serves other vendors' models, often as vendor/model.
    vendor, _, name = model.rpartition("/")
    entries: list[tuple[str, str | None]] = [(model, backend), (model, None)]
    entries += [(name, vendor), (model, "openrouter")] if vendor else []
    entry = next((entry for entry in entries if list_price(*entry, 1000, 1000)), None)
    return (lambda tokens: list_price(*entry, *tokens)) if entry else None


def usage(tokens: Tokens, tariff: Tariff | None) -> Usage:
    """Return the tokens with their cost."""
    dollars = tariff(tokens) if tariff else None
    return Usage(input_tokens=tokens.input, output_tokens=tokens.output, dollars=dollars)
