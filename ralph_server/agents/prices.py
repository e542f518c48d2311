"""What tokens cost, at the user's price or by the list that genai-prices bundles."""

import functools
from collections.abc import Callable
from typing import NamedTuple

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


def price(model: str, provider: str | None, tokens: Tokens) -> float | None:
    """Return the dollars that tokens cost by the list, or None if the model is not in it."""
    import genai_prices

    used = genai_prices.Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read or None,
        cache_write_tokens=tokens.cache_write or None,
    )
    try:
        return float(genai_prices.calc_price(used, model, provider_id=provider).total_price)
    except (LookupError, ValueError):
        return None


def is_priced(model: str | None, provider: str | None = None) -> bool:
    """Return whether the model has a list price."""
    return price(model or "", provider, Tokens(1, 1)) is not None


def listed_usage(model: str, provider: str | None, tokens: Tokens) -> Usage:
    """Return the tokens with their cost by the list."""
    return usage(tokens, lambda tokens: price(model, provider, tokens) or None)


def cost(own: Price, tokens: Tokens) -> float:
    """Return the dollars that tokens cost at the user's own price."""
    uncached = tokens.input - tokens.cache_read - tokens.cache_write
    cached = tokens.cache_read * own.cache_read + tokens.cache_write * own.cache_write
    return (uncached * own.input + tokens.output * own.output + cached) / 1e6


def find_tariff(backend: str, model: str, own: Price | None) -> Tariff | None:
    """Return the user's price, or else the model's list price. Loading the list is slow."""
    if own:
        return functools.partial(cost, own)
    if backend == "ollama":
        return None
    # A gateway serves other vendors' models, often as vendor/model.
    vendor, _, name = model.rpartition("/")
    entries: list[tuple[str, str | None]] = [(model, backend), (model, None)]
    entries += [(name, vendor), (model, "openrouter")] if vendor else []
    entry = next((entry for entry in entries if price(*entry, Tokens(1000, 1000))), None)
    return functools.partial(price, *entry) if entry else None


def usage(tokens: Tokens, tariff: Tariff | None) -> Usage:
    """Return the tokens with their cost."""
    dollars = tariff(tokens) if tariff else None
    return Usage(input_tokens=tokens.input, output_tokens=tokens.output, dollars=dollars)
