"""A scripted answer as the stream of each model API."""

import json
import uuid
from collections.abc import Callable, Iterator
from typing import Any

from tests.support.model.rules import Body, signature
from tests.support.model.steps import Say


def _id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:16]}"


def _halves(text: str) -> list[str]:
    """Two pieces, so that a client must really join its deltas."""
    return [piece for piece in (text[: len(text) // 2], text[len(text) // 2 :]) if piece]


def _arguments(step: Say) -> str:
    return step.arguments if isinstance(step.arguments, str) else json.dumps(step.arguments)


def _event(kind: str, **fields: Any) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def _openai_usage(step: Say, input: str, output: str) -> dict[str, int]:
    counts = {input: step.input_tokens, output: step.output_tokens}
    return {**counts, "total_tokens": sum(counts.values())}


def _chat_thinking(text: str, body: Body) -> Iterator[Body]:
    """A model named vendor/model answers as it does through OpenRouter."""
    vendor, slash, _ = body.get("model", "").partition("/")
    if not slash:
        yield from ({"reasoning_content": piece} for piece in ["", *_halves(text)])
        return
    detail = {"type": "reasoning.text", "format": f"{vendor}-v1", "index": 0}
    for piece in _halves(text):
        yield {"reasoning": piece, "reasoning_details": [{**detail, "text": piece}]}
    yield {"reasoning_details": [{**detail, "signature": signature(text)}]}


def _chat(step: Say, body: Body) -> Iterator[str]:
    model = body.get("model", "")
    head = {"id": _id("chat"), "object": "chat.completion.chunk", "created": 0, "model": model}

    def chunk(delta: Body, finish: str | None = None) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return f"data: {json.dumps({**head, 'choices': [choice]})}\n\n"

    yield chunk({"role": "assistant", "content": None})
    if step.thinking is not None:
        yield from map(chunk, _chat_thinking(step.thinking, body))
    for piece in _halves(step.text):
        yield chunk({"refusal" if step.stopped_by == "refusal" else "content": piece})
    if step.tool:
        function = {"name": step.tool, "arguments": ""}
        call = {"index": 0, "id": _id("call"), "type": "function", "function": function}
        yield chunk({"tool_calls": [call]})
        for piece in _halves(_arguments(step)):
            yield chunk({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]})
    finish = "length" if step.cut_off else "tool_calls" if step.tool else "stop"
    yield chunk({}, "content_filter" if step.stopped_by == "content_filter" else finish)
    usage = _openai_usage(step, "prompt_tokens", "completion_tokens")
    yield f"data: {json.dumps({**head, 'choices': [], 'usage': usage})}\n\n"
    yield "data: [DONE]\n\n"


def _messages(step: Say, body: Body) -> Iterator[str]:
    model = body.get("model", "")
    usage = {"input_tokens": step.input_tokens, "output_tokens": 1}
    message = {"id": _id("msg"), "type": "message", "role": "assistant", "model": model}
    yield _event(
        "message_start", message={**message, "content": [], "stop_reason": None, "usage": usage}
    )
    blocks: list[tuple[Body, list[dict[str, str]]]] = []
    if step.thinking is not None:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in _halves(step.thinking)]
        signed = signature(step.thinking, body.get("system"), body.get("tools"), body["messages"])
        deltas.append({"type": "signature_delta", "signature": signed})
        blocks.append(({"type": "thinking", "thinking": ""}, deltas))
    if not step.stopped_by and (step.text or not step.tool):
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
    end: Body = {"stop_reason": stop}
    if step.stopped_by:
        details = {"type": "refusal", "explanation": step.text}
        end = {"stop_reason": "refusal", "stop_details": details}
    yield _event("message_delta", delta=end, usage={"output_tokens": step.output_tokens})
    yield _event("message_stop")


def _responses(step: Say, body: Body) -> Iterator[str]:
    response: Body = {"id": _id("resp"), "model": body.get("model", "")}
    yield _event("response.created", response=response)
    item: Body
    if step.thinking is not None:
        item = {"type": "reasoning", "id": _id("rs"), "summary": []}
        # A model named azure-* seals its reasoning only when asked to.
        if body.get("include") or not response["model"].startswith("azure-"):
            item["encrypted_content"] = signature(item["id"])
        yield _event("response.output_item.done", item=item)
    if step.stopped_by == "refusal":
        item = {"type": "message", "content": [{"type": "refusal", "refusal": step.text}]}
        yield _event("response.output_item.done", item={**item, "role": "assistant"})
    elif step.text or not step.tool:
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
    response["usage"] = _openai_usage(step, "input_tokens", "output_tokens")
    if step.cut_off or step.stopped_by == "content_filter":
        why = {"reason": step.stopped_by or "max_output_tokens"}
        response |= {"status": "incomplete", "incomplete_details": why}
    yield _event(f"response.{response.get('status', 'completed')}", response=response)


def _ollama(step: Say, body: Body) -> Iterator[str]:
    def line(message: Body, **fields: Any) -> str:
        whole = {"role": "assistant", "content": "", **message}
        return (
            json.dumps({"model": body["model"], "message": whole, "done": False, **fields}) + "\n"
        )

    for piece in _halves(step.thinking or ""):
        yield line({"thinking": piece})
    for piece in _halves(step.text):
        yield line({"content": piece})
    if step.tool and isinstance(step.arguments, str):  # Ollama passes on only what it could parse.
        yield line({"content": step.arguments})
    elif step.tool:
        function = {"index": 0, "name": step.tool, "arguments": step.arguments}
        yield line({"tool_calls": [{"id": _id("call"), "function": function}]})
    counts = {"prompt_eval_count": step.input_tokens, "eval_count": step.output_tokens}
    yield line({}, done=True, done_reason="length" if step.cut_off else "stop", **counts)


def _gemini_answer(step: Say, body: Body, parts: list[Body], *, last: bool) -> str:
    candidate: Body = {"content": {"role": "model", "parts": parts}, "index": 0}
    usage = {"promptTokenCount": step.input_tokens}
    if last:
        stop = "SAFETY" if step.stopped_by else "MAX_TOKENS" if step.cut_off else "STOP"
        candidate["finishReason"] = stop
        usage["candidatesTokenCount"] = step.output_tokens
    usage["totalTokenCount"] = sum(usage.values())
    answer = {"candidates": [candidate], "usageMetadata": usage, "modelVersion": body["model"]}
    return json.dumps(answer)


def _gemini_parts(step: Say) -> list[Body]:
    parts: list[Body] = [{"text": step.thinking, "thought": True}] if step.thinking else []
    parts += [{"text": piece} for piece in _halves(step.text) if not step.stopped_by]
    if step.tool:
        call = {"name": step.tool, "args": step.arguments}
        parts.append({"functionCall": call, "thoughtSignature": signature(step.tool)})
    return parts or [{"text": ""}]


def _gemini(step: Say, body: Body) -> Iterator[str]:
    parts = _gemini_parts(step)
    for part in parts:
        yield f"data: {_gemini_answer(step, body, [part], last=part is parts[-1])}\r\n\r\n"


def _gemini_whole(step: Say, body: Body) -> Iterator[str]:
    yield _gemini_answer(step, body, _gemini_parts(step), last=True)


CONTENT_TYPES = {"/api/chat": "application/x-ndjson", ":generateContent": "application/json"}
"""Of the answers that are no event stream."""
WIRES: dict[str, Callable[[Say, Body], Iterator[str]]] = {
    "/v1/chat/completions": _chat,
    "/v1/messages": _messages,
    "/v1/responses": _responses,
    "/api/chat": _ollama,
    ":streamGenerateContent": _gemini,
    ":generateContent": _gemini_whole,
}
