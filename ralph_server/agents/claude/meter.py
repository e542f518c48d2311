"""Claude Code's usage, reported as early as it is known.

Its own cost figure, and the tokens of subagents, compaction and the goal's judge, come only in
the result, which for a goal may be hours away and after a crash never comes. So each model call
is reported as it ends, at list price, and the result corrects the sum, up or down.
"""

import json
from collections import Counter

from ralph_server.agents import prices
from ralph_server.agents.channel import Message
from ralph_server.agents.prices import CHARACTERS_PER_TOKEN, Tokens, price
from ralph_server.core.agent.ports import Listener

_STAND_IN_MODEL = "claude-opus-4-5"
"""Prices a Claude model newer than the price list, until the result says better."""
_COUNTS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


class Meter:
    """Reports one process's usage to a listener."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._model = ""
        self._current: Counter[str] = Counter()
        self._subagent_calls: set[str] = set()
        self._reported: Counter[str] = Counter()
        self._reported_dollars = 0.0
        self._guessed: Counter[str] = Counter()

    def started(self, message: Message) -> None:
        """Note the model and the input tokens of a call that begins."""
        self._model = message.get("model") or ""
        self._current = _tokens(message.get("usage") or {})

    def finished(self, usage: Message) -> None:
        """Report the call that has just ended."""
        tokens, self._current = self._current | _tokens(usage), Counter()
        dollars = _price(self._model, tokens)
        self._reported += tokens
        self._reported_dollars += dollars or 0
        self._listener.usage(Tokens(**tokens).usage(dollars))
        self._estimate()

    def subagent(self, message: Message) -> None:
        """Estimate a subagent's usage. Each block repeats that from the start of its call."""
        known = message.get("id") in self._subagent_calls
        self._subagent_calls.add(message.get("id", ""))
        tokens = Counter[str]() if known else _tokens(message.get("usage") or {})
        tokens["output"] = len(json.dumps(message.get("content"))) // CHARACTERS_PER_TOKEN
        self._guessed += tokens
        self._estimate()

    def correct(self, result: Message) -> None:
        """Report the difference between a result's totals and what was reported so far."""
        # The result's other totals leave calls out, or reset when the process is killed.
        by_model = result.get("model_usage_since_last_result")
        if not by_model:
            return
        total: Counter[str] = Counter()
        dollars = 0.0
        for model, used in by_model.items():
            tokens = Counter(prices.read_tokens(used, *_COUNTS)._asdict())
            total += tokens
            # It states a cost even for a model whose price it does not know.
            own = used.get("costUSD") if used.get("costBasis") != "unknown" else None
            dollars += own or _price(model, tokens) or 0
        correction = round(dollars - self._reported_dollars, 9) if dollars else None
        self._listener.usage(Tokens(**(total - self._reported)).usage(correction))
        self._reported, self._reported_dollars, self._guessed = Counter(), 0.0, Counter()

    def _estimate(self) -> None:
        if self._guessed:
            dollars = _price(self._model, self._guessed)
            self._listener.estimate(Tokens(**self._guessed).usage(dollars))


def _tokens(usage: Message) -> Counter[str]:
    """Return the fields of `Tokens` as a `Counter`, which can be added to others."""
    return Counter(prices.anthropic_tokens(usage)._asdict())


def _price(model: str, tokens: Counter[str]) -> float | None:
    dollars = price(model, None, Tokens(**tokens))
    if dollars is None and "claude" in model:
        dollars = price(_STAND_IN_MODEL, None, Tokens(**tokens))
    return dollars or None
