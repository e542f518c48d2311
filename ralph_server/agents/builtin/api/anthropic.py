"""Anthropic's Messages API, with prompt caching."""

import io
import json
import time
from collections import defaultdict

from ralph_server.agents.builtin.api.dialect import BLANK, Dialect, Draft
from ralph_server.agents.builtin.messages import Json, Message, ModelAnswer, Prompt, Query, ToolCall
from ralph_server.agents.prices import anthropic_tokens

THINKING_TOKENS_PER_SECOND = 50
"""A guess, by which thinking that only pings showed is charged if its call ends with no count."""
_MAX_TOKENS, _MAX_TOKENS_AT_HIGH_EFFORT = 32_000, 64_000
_CACHED = {"cache_control": {"type": "ephemeral"}}
_THINKING = ("thinking", "redacted_thinking")
_DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


def _body(model: str, effort: str | None, query: Query) -> Json:
    messages: list[Json] = []
    signed_from = query.signed_from
    for place, message in enumerate(query.messages):
        role = "assistant" if isinstance(message, ModelAnswer) else "user"
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        blocks = _blocks(message)
        if place < signed_from:
            blocks = [block for block in blocks if block["type"] not in _THINKING]
        messages[-1]["content"] += blocks
    # The last mark writes the cache. The one before it is where the previous request wrote,
    # which the server would not look back to across an answer with many tool calls.
    for sent in [sent for sent in messages if sent["role"] == "user"][-2:]:
        sent["content"][-1] |= _CACHED
    return {
        "model": model,
        "max_tokens": _MAX_TOKENS_AT_HIGH_EFFORT if effort in ("xhigh", "max") else _MAX_TOKENS,
        "system": [{"type": "text", "text": query.system, **_CACHED}],
        "messages": messages,
        "tools": [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
            for tool in query.tools
        ],
        "stream": True,
        **_thinking(effort),
    }


def _thinking(effort: str | None) -> Json:
    if effort is None:
        return {}
    if effort == "none":
        return {"thinking": {"type": "disabled"}}
    level = "low" if effort == "minimal" else effort
    return {"thinking": {"type": "adaptive"}, "output_config": {"effort": level}}


def _blocks(message: Message) -> list[Json]:
    if isinstance(message, ModelAnswer):
        return message.native.get("content") or [{"type": "text", "text": BLANK}]
    text = message.text if message.text.strip() else BLANK
    if isinstance(message, Prompt):
        return [{"type": "text", "text": text}]
    result = {"type": "tool_result", "tool_use_id": message.call_id, "content": text}
    return [{**result, "is_error": message.failed}]


class _Draft(Draft):
    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[int, Json] = {}
        self._added: dict[int, defaultdict[str, io.StringIO]] = {}
        """What the deltas have added to each block, by the name of the field."""
        self._usage: Json = {}
        self._stop: str | None = None
        self._last_event_at = time.monotonic()
        self._thinking_seconds = 0.0

    def take(self, event: Json) -> str:
        previous_at, self._last_event_at = self._last_event_at, time.monotonic()
        match event.get("type"):
            case "ping" if self._usage:
                self._thinking_seconds += self._last_event_at - previous_at
                guess = int(self._thinking_seconds) * THINKING_TOKENS_PER_SECOND
                self._unseen_tokens = min(guess, _MAX_TOKENS_AT_HIGH_EFFORT)
            case "message_start":
                # Its count of output tokens is not the final one.
                self._take_usage({**(event["message"].get("usage") or {}), "output_tokens": 0})
            case "content_block_start":
                return self._take_block(event["index"], event["content_block"])
            case "content_block_delta" if name := _DELTA_FIELDS.get(event["delta"].get("type")):
                piece = self._extend(self._added[event["index"]][name], event["delta"][name])
                return piece if name == "text" else ""
            case "message_delta":
                self._take_end(event["delta"], event.get("usage"))
            case "message_stop":
                self.finished = self.closed = True
            case "message":  # A server that cannot stream sends one whole message.
                self._take_end(event, event.get("usage"))
                return "".join(self._take_block(*block) for block in enumerate(event["content"]))
        return ""

    def _take_block(self, index: int, block: Json) -> str:
        self._blocks[index] = block
        self._added[index] = defaultdict(io.StringIO)
        self._count(len(json.dumps(block)))
        return str(block.get("text") or "")

    def _take_end(self, end: Json, usage: Json | None) -> None:
        self._take_usage(usage or {})
        self._stop = end.get("stop_reason") or self._stop
        self.finished = self._stop is not None
        self._cut_off = self._stop == "max_tokens"
        self.overflowed = self._stop == "model_context_window_exceeded"
        if end.get("stop_reason") == "refusal":
            details = end.get("stop_details") or {}
            self._refuse(details.get("explanation") or details.get("category") or "")

    def _take_usage(self, usage: Json) -> None:
        self._usage |= {name: value for name, value in usage.items() if value}
        self.reported = anthropic_tokens(self._usage)

    def answer(self) -> ModelAnswer:
        for index, block in self._blocks.items():
            for name, added in self._added[index].items():
                block[name] = (block.get(name) or "") + added.getvalue()
        blocks = list(self._blocks.values())
        content, calls = [], []
        for block in blocks:
            broken = self._cut_off and block is blocks[-1]
            if block["type"] == "tool_use":
                arguments = block.pop("partial_json", "") or json.dumps(block.get("input") or {})
                call = ToolCall(str(block["id"]), str(block["name"]), arguments, broken)
                calls.append(call)
                content.append({**block, "input": call.parsed() or {}})
            elif block["type"] != "text" or block["text"].strip():
                content.append(block)
        # The API turns down a message that ends in thinking, as one that was cut off may.
        while content and content[-1]["type"] in _THINKING:
            content.pop()
        text = "".join(block["text"] for block in content if block["type"] == "text")
        return ModelAnswer(text, tuple(calls), self._cut_off, {"content": content})


MESSAGES = Dialect(_body, _Draft, {"anthropic-version": "2023-06-01"})
