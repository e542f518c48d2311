"""OpenAI's Responses API. Nothing is stored there, so each request holds the whole conversation."""

import json

from ralph_server.agents.builtin.api.dialect import BLANK, FILTERED, Dialect, Draft, openai_tokens
from ralph_server.agents.builtin.messages import Json, Message, ModelAnswer, Prompt, Query, ToolCall


def _body(model: str, effort: str | None, query: Query) -> Json:
    # OpenAI sends encrypted reasoning unasked, but Azure may not. Asking a model that does not
    # reason for it is an error, so that waits for a sign that the model does.
    answers = (message for message in query.messages if isinstance(message, ModelAnswer))
    reasons = effort or any(answer.native.get("unsealed") for answer in answers)
    return {
        "model": model,
        "instructions": query.system,
        "input": [item for message in query.messages for item in _items(message)],
        # Strict tools can have no optional arguments.
        "tools": [
            {"type": "function", **tool.as_function(), "strict": False} for tool in query.tools
        ],
        "stream": True,
        "store": False,
        "prompt_cache_key": query.conversation,
        **({"reasoning": {"effort": effort}} if effort else {}),
        **({"include": ["reasoning.encrypted_content"]} if reasons else {}),
    }


def _items(message: Message) -> list[Json]:
    if isinstance(message, Prompt):
        return [{"role": "user", "content": message.text}]
    if not isinstance(message, ModelAnswer):
        output = message.text or BLANK
        return [{"type": "function_call_output", "call_id": message.call_id, "output": output}]
    if items := message.native.get("output"):
        return list(items)
    text = message.text or ("" if message.calls else BLANK)
    items = [{"role": "assistant", "content": text}] if text else []
    return items + [
        {
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": call.valid_arguments(),
        }
        for call in message.calls
    ]


class _Draft(Draft):
    def __init__(self) -> None:
        super().__init__()
        self._items: list[Json] = []
        self._shown = False

    def take(self, event: Json) -> str:
        kind = str(event.get("type"))
        if kind.endswith(".delta"):
            self._count(len(event["delta"]))
            if kind == "response.output_text.delta":
                self._shown = True
                return str(event["delta"])
        elif kind == "response.output_item.done":
            self._items.append(event["item"])
        elif kind in ("response.completed", "response.incomplete"):
            return self._take_end(event["response"])
        elif event.get("object") == "response":  # A server that cannot stream sends it whole.
            return self._take_end(event)
        return ""

    def _take_end(self, response: Json) -> str:
        self.finished = self.closed = True
        self._items = response.get("output") or self._items
        self.reported = openai_tokens(response.get("usage") or {}, "input_tokens", "output_tokens")
        why = (response.get("incomplete_details") or {}).get("reason")
        self._cut_off = response.get("status") == "incomplete" or why is not None
        if words := self._text("refusal", "refusal"):
            self._refuse(words)
        elif why == "content_filter":
            self.refusal = FILTERED
        return "" if self._shown else self._text("output_text", "text")

    def _text(self, kind: str, field: str) -> str:
        messages = (item for item in self._items if item["type"] == "message")
        texts = (
            "".join(part[field] for part in message["content"] if part["type"] == kind)
            for message in messages
        )
        return "\n\n".join(filter(None, texts))

    def answer(self) -> ModelAnswer:
        items = self._items
        calls = tuple(
            ToolCall(
                str(item["call_id"]),
                str(item["name"]),
                text if isinstance(text := item["arguments"], str) else json.dumps(text),
                self._cut_off and item is items[-1],
            )
            for item in items
            if item["type"] == "function_call"
        )
        # The items go back all together or not at all: the API turns down reasoning without its
        # content or without the item that followed it, and an item without its reasoning.
        whole = items and not self._cut_off and items[-1]["type"] != "reasoning"
        sealed = all(item.get("encrypted_content") for item in items if item["type"] == "reasoning")
        native: Json = {"output": items} if whole and sealed else {"unsealed": not sealed}
        return ModelAnswer(self._text("output_text", "text"), calls, self._cut_off, native)


RESPONSES = Dialect(_body, _Draft)
