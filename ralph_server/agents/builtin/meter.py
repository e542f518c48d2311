"""What a model call uses, in tokens and in dollars."""

from dataclasses import dataclass
from typing import Protocol, Self

from ralph_server.agents.prices import price
from ralph_server.core.run.spend import Usage
from ralph_server.core.settings.pricing import Price

CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True)
class Tokens:
    input: int
    """Cached input included."""
    output: int
    cache_read: int = 0
    cache_write: int = 0


class Tariff(Protocol):
    def dollars(self, tokens: Tokens) -> float | None: ...


@dataclass(frozen=True)
class Given:
    """The user's own price."""

    price: Price

    def dollars(self, tokens: Tokens) -> float:
        uncached = tokens.input - tokens.cache_read - tokens.cache_write
        return (
            uncached * self.price.input
            + tokens.output * self.price.output
            + tokens.cache_read * self.price.cache_read
            + tokens.cache_write * self.price.cache_write
        ) / 1e6


@dataclass(frozen=True)
class Listed:
    """A model's entry in the price list."""

    model: str
    provider: str | None

    @classmethod
    def of(cls, backend: str, model: str) -> Self | None:
        """Slow the first time, as it loads the list."""
        if backend == "ollama":
            return None
        # A gateway serves other vendors' models, often as vendor/model.
        vendor, _, name = model.rpartition("/")
        entries = [cls(model, backend), cls(model, None)]
        entries += [cls(name, vendor), cls(model, "openrouter")] if vendor else []
        return next((entry for entry in entries if entry.dollars(Tokens(1000, 1000))), None)

    def dollars(self, tokens: Tokens) -> float | None:
        return price(
            self.model,
            self.provider,
            tokens.input,
            tokens.output,
            tokens.cache_read,
            tokens.cache_write,
        )


def usage(tokens: Tokens, tariff: Tariff | None) -> Usage:
    return Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        dollars=tariff.dollars(tokens) if tariff else None,
    )
