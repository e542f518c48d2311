"""List prices, from the data that genai-prices bundles. Nothing is fetched."""

from ralph_server.core.run.spend import Usage


def price(
    model: str,
    provider: str | None,
    input_tokens: int,
    output_tokens: int,
    cache_read: int = 0,
    cache_write: int = 0,
) -> float | None:
    """Return dollars, or None with no known price. `input_tokens` includes the cached ones."""
    import genai_prices

    usage = genai_prices.Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cache_read_tokens=cache_read or None,
        cache_write_tokens=cache_write or None,
    )
    try:
        return float(genai_prices.calc_price(usage, model, provider_id=provider).total_price)
    except (LookupError, ValueError):
        return None


def is_priced(model: str | None, provider: str | None = None) -> bool:
    """Return whether the model has a list price."""
    return price(model or "", provider, 1, 1) is not None


def listed_usage(model: str, provider: str | None, input: int, output: int, *cached: int) -> Usage:
    """Return the tokens with their cost, from the same arguments as `price`."""
    dollars = price(model, provider, input, output, *cached)
    return Usage(input_tokens=input, output_tokens=output, dollars=dollars or None)
