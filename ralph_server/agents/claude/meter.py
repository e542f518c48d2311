"""Claude Code's usage, reported as early as it is known.

Its own cost figure, and the tokens of subagents, compaction and the goal's judge, come only in
the result, which for a goal may be hours away and after a crash never comes. So each model call
is reported as it ends, at list price, and the result corrects the sum, up or down.
"""

import json
from collections import Counter

from ralph_server.agents.channel import Message
from ralph_server.agents.prices import CHARACTERS_PER_TOKEN, Tokens, price
from ralph_server.core.agent.ports import Listener
from ralph_server.core.run.spend import Usage

_STAND_IN_MODEL = "claude-opus-4-5"
"""Prices a Claude model newer than the price list, until the result says better."""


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
        self._listener.usage(_usage(tokens, dollars))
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
            read = used.get("cacheReadInputTokens", 0)
            write = used.get("cacheCreationInputTokens", 0)
            input, output = used.get("inputTokens", 0) + read + write, used.get("outputTokens", 0)
            tokens = Counter(input=input, output=output, read=read, write=write)
            total += tokens
            # It states a cost even for a model whose price it does not know.
            own = used.get("costUSD") if used.get("costBasis") != "unknown" else None
            dollars += own or _price(model, tokens) or 0
        correction = round(dollars - self._reported_dollars, 9) if dollars else None
        self._listener.usage(_usage(total - self._reported, correction))
        self._reported, self._reported_dollars, self._guessed = Counter(), 0.0, Counter()

    def _estimate(self) -> None:
        if self._guessed:
            self._listener.estimate(_usage(self._guessed, _price(self._model, self._guessed)))


def _usage(tokens: Counter[str], dollars: float | None) -> Usage:
    return Usage(input_tokens=tokens["input"], output_tokens=tokens["output"], dollars=dollars)


def _tokens(usage: Message) -> Counter[str]:
    read = usage.get("cache_read_input_tokens") or 0
    write = usage.get("cache_creation_input_tokens") or 0
    fresh, output = usage.get("input_tokens") or 0, usage.get("output_tokens") or 0
    return Counter(input=fresh + read + write, output=output, read=read, write=write)


def _price(model: str, tokens: Counter[str]) -> float | None:
    counts = Tokens(tokens["input"], tokens["output"], tokens["read"], tokens["write"])
    dollars = price(model, None, counts)
    if dollars is None and "claude" in model:
        dollars = price(_STAND_IN_MODEL, None, counts)
    return dollars or None
