"""What tokens cost, at the user's price or by the list that genai-prices bundles."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ralph_server.core.run.spend import Usage
from ralph_server.core.settings.pricing import Price

CHARACTERS_PER_TOKEN = 4


class Tokens(NamedTuple):
    """The tokens of one model call."""

    input: int = 0
    """Cached input included."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    def usage(self, dollars: float | None) -> Usage:
        """Return the tokens with their cost."""
        return Usage(input_tokens=self.input, output_tokens=self.output, dollars=dollars)


Tariff = Callable[[Tokens], float | None]
"""Returns the dollars that tokens cost."""


def count(usage: Mapping[str, Any], name: str) -> int:
    """Return a token count, or 0 if it is missing or malformed."""
    value = usage.get(name)
    return max(0, int(value)) if isinstance(value, int | float) else 0


def read_tokens(usage: Mapping[str, Any], *names: str) -> Tokens:
    """Read a usage whose input leaves out the cached input. `names` follow `Tokens`' order."""
    uncached, output, read, write = (count(usage, name) for name in names)
    return Tokens(uncached + read + write, output, read, write)


def anthropic_tokens(usage: Mapping[str, Any]) -> Tokens:
    """Read a usage of Anthropic's API."""
    cached = ("cache_read_input_tokens", "cache_creation_input_tokens")
    return read_tokens(usage, "input_tokens", "output_tokens", *cached)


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
    return tokens.usage(price(model, provider, tokens) or None)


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
