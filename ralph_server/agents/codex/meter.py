"""Codex's running token totals, as usage since the last report."""

from ralph_server.agents.channel import Message
from ralph_server.agents.prices import price
from ralph_server.core.run.spend import Usage

_COUNTS = ("inputTokens", "outputTokens", "cachedInputTokens", "cacheWriteInputTokens")


class Meter:
    def __init__(self) -> None:
        self._totals: dict[str, list[int]] = {}

    def advance(self, thread: str, tokens: Message, model: str) -> Usage | None:
        """None if nothing is new: Codex repeats notifications."""
        total, before = _counts(tokens.get("total")), self._totals.get(thread)
        self._totals[thread] = total
        new = [now - then for now, then in zip(total, before or total, strict=True)]
        # A subagent's first total may include its parent's, and an overflow resets the totals.
        if before is None or min(new) < 0:
            new = list(map(min, _counts(tokens.get("last")), total))
        if not any(new):
            return None
        dollars = price(model, "openai", *new)
        return Usage(input_tokens=new[0], output_tokens=new[1], dollars=dollars or None)


def _counts(tokens: Message | None) -> list[int]:
    return [(tokens or {}).get(name) or 0 for name in _COUNTS]
