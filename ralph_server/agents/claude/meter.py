"""Claude Code's usage, reported as early as it is known.

The main conversation's tokens are exact after each model call. Dollars, and the tokens of
subagents, compaction and the goal's judge, are stated only in the result, which for a goal may be
hours away. Until then they are estimated, so that the allowance can still cut the call off.
"""

import json
from collections import Counter

from ralph_server.agents.channel import Message
from ralph_server.agents.prices import price
from ralph_server.core.allowance import Usage
from ralph_server.core.ports import Listener

_CHARACTERS_PER_TOKEN = 4
_STAND_IN_MODEL = "claude-opus-4-5"
"""Prices the estimate for a model newer than the price list."""


class Meter:
    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._model = ""
        self._current: Counter[str] = Counter()
        self._subagent_calls: set[str] = set()
        self._reported: Counter[str] = Counter()
        self._guessed: Counter[str] = Counter()
        self._guessed_dollars = 0.0

    def started(self, message: Message) -> None:
        self._model = message.get("model") or ""
        self._current = _tokens(message.get("usage") or {})

    def finished(self, usage: Message) -> None:
        tokens, self._current = self._current | _tokens(usage), Counter()
        self._reported += tokens
        self._listener.usage(Usage(input_tokens=tokens["input"], output_tokens=tokens["output"]))
        self._guess(self._model, tokens)

    def subagent(self, message: Message) -> None:
        """Each block of a subagent's answer repeats the usage from the start of its model call."""
        known = message.get("id") in self._subagent_calls
        self._subagent_calls.add(message.get("id", ""))
        tokens = Counter[str]() if known else _tokens(message.get("usage") or {})
        tokens["output"] = len(json.dumps(message.get("content"))) // _CHARACTERS_PER_TOKEN
        self._guessed += tokens
        self._guess(message.get("model") or self._model, tokens)

    def settle(self, result: Message) -> None:
        # The result's other totals leave calls out, or reset when the process is killed.
        by_model = result.get("model_usage_since_last_result")
        if not by_model:
            return
        total: Counter[str] = Counter()
        dollars = 0.0
        for model, used in by_model.items():
            read, write = (
                used.get("cacheReadInputTokens", 0),
                used.get("cacheCreationInputTokens", 0),
            )
            tokens = Counter(
                input=used.get("inputTokens", 0) + read + write,
                output=used.get("outputTokens", 0),
                read=read,
                write=write,
            )
            total += tokens
            dollars += used.get("costUSD") or _price(model, tokens) or 0
        rest = total - self._reported
        self._listener.usage(
            Usage(input_tokens=rest["input"], output_tokens=rest["output"], dollars=dollars or None)
        )
        self._reported, self._guessed, self._guessed_dollars = Counter(), Counter(), 0.0

    def _guess(self, model: str, tokens: Counter[str]) -> None:
        self._guessed_dollars += _price(model, tokens) or _price(_STAND_IN_MODEL, tokens) or 0
        self._listener.estimate(
            Usage(
                input_tokens=self._guessed["input"],
                output_tokens=self._guessed["output"],
                dollars=self._guessed_dollars or None,
            )
        )


def _tokens(usage: Message) -> Counter[str]:
    read = usage.get("cache_read_input_tokens") or 0
    write = usage.get("cache_creation_input_tokens") or 0
    fresh, output = usage.get("input_tokens") or 0, usage.get("output_tokens") or 0
    return Counter(input=fresh + read + write, output=output, read=read, write=write)


def _price(model: str, tokens: Counter[str]) -> float | None:
    counts = (tokens[name] for name in ("input", "output", "read", "write"))
    return price(model, "anthropic", *counts)
