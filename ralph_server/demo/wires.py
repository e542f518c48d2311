"""A scripted answer as the server-sent events of each model API."""

import json
import uuid
from collections.abc import Callable, Iterator
from typing import Any

from ralph_server.demo.steps import Say


def _id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:16]}"


def _halves(text: str) -> list[str]:
    """Two pieces, so that a client must really join its deltas."""
    return [piece for piece in (text[: len(text) // 2], text[len(text) // 2 :]) if piece]


def _arguments(step: Say) -> str:
    return step.arguments if isinstance(step.arguments, str) else json.dumps(step.arguments)


def _event(kind: str, **fields: Any) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def _chat(step: Say, model: str) -> Iterator[str]:
    head = {"id": _id("chat"), "object": "chat.completion.chunk", "created": 0, "model": model}

    def chunk(delta: dict[str, Any], finish: str | None = None) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return f"data: {json.dumps({**head, 'choices': [choice]})}\n\n"

    yield chunk({"role": "assistant", "content": None})
    for piece in _halves(step.text):
        yield chunk({"content": piece})
    if step.tool:
        function = {"name": step.tool, "arguments": ""}
        call = {"index": 0, "id": _id("call"), "type": "function", "function": function}
        yield chunk({"tool_calls": [call]})
        for piece in _halves(_arguments(step)):
            yield chunk({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]})
    yield chunk({}, "length" if step.cut_off else "tool_calls" if step.tool else "stop")
    usage = {
        "prompt_tokens": step.input_tokens,
        "completion_tokens": step.output_tokens,
        "total_tokens": step.input_tokens + step.output_tokens,
    }
    yield f"data: {json.dumps({**head, 'choices': [], 'usage': usage})}\n\n"
    yield "data: [DONE]\n\n"


def _messages(step: Say, model: str) -> Iterator[str]:
    usage = {"input_tokens": step.input_tokens, "output_tokens": 1}
    message = {"id": _id("msg"), "type": "message", "role": "assistant", "model": model}
    yield _event(
        "message_start", message={**message, "content": [], "stop_reason": None, "usage": usage}
    )
    blocks: list[tuple[dict[str, Any], list[dict[str, str]]]] = []
    if step.text or not step.tool:
        deltas = [{"type": "text_delta", "text": piece} for piece in _halves(step.text)]
        blocks.append(({"type": "text", "text": ""}, deltas))
    if step.tool:
        pieces = _halves(_arguments(step))
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        block = {"type": "tool_use", "id": _id("toolu"), "name": step.tool, "input": {}}
        blocks.append((block, deltas))
    for index, (block, deltas) in enumerate(blocks):
        yield _event("content_block_start", index=index, content_block=block)
        for delta in deltas:
            yield _event("content_block_delta", index=index, delta=delta)
        yield _event("content_block_stop", index=index)
    stop = "max_tokens" if step.cut_off else "tool_use" if step.tool else "end_turn"
    yield _event(
        "message_delta", delta={"stop_reason": stop}, usage={"output_tokens": step.output_tokens}
    )
    yield _event("message_stop")


def _responses(step: Say, model: str) -> Iterator[str]:
    response = {"id": _id("resp"), "model": model}
    yield _event("response.created", response=response)
    if step.text or not step.tool:
        item = {"type": "message", "role": "assistant", "id": _id("msg")}
        yield _event("response.output_item.added", item={**item, "content": []})
        for piece in _halves(step.text):
            yield _event("response.output_text.delta", delta=piece)
        content = [{"type": "output_text", "text": step.text}]
        yield _event("response.output_item.done", item={**item, "content": content})
    if step.tool:
        call = {"type": "function_call", "call_id": _id("call"), "name": step.tool}
        call |= {"namespace": step.namespace} if step.namespace else {}
        yield _event("response.output_item.done", item={**call, "arguments": _arguments(step)})
    usage = {
        "input_tokens": step.input_tokens,
        "output_tokens": step.output_tokens,
        "total_tokens": step.input_tokens + step.output_tokens,
    }
    yield _event("response.completed", response={**response, "usage": usage})


WIRES: dict[str, Callable[[Say, str], Iterator[str]]] = {
    "/v1/chat/completions": _chat,
    "/v1/messages": _messages,
    "/v1/responses": _responses,
}
