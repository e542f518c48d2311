"""Ollama's own API. Only here can a request set the context's size, and forbid cutting it."""

import io
import json
import os
import uuid

from ralph_server.agents.builtin.api.dialect import BLANK, Dialect, Draft
from ralph_server.agents.builtin.messages import Json, ModelAnswer, Prompt, Query, ToolCall
from ralph_server.agents.prices import Tokens, count

CONTEXT_VARIABLE = "OLLAMA_CONTEXT_LENGTH"
_SMALL_CONTEXT, _LARGE_CONTEXT = 32_768, 65_536
"""Only two sizes, as each change loads the model again. Ollama lowers them to the model's own."""
_ANSWER_TOKENS = 8_192
_BYTES_PER_TOKEN = 3
_THINK: dict[str, bool | str] = {"none": False, "minimal": "low", "xhigh": "max"}


def _body(model: str, effort: str | None, query: Query) -> Json:
    messages: list[Json] = [{"role": "system", "content": query.system}]
    names: dict[str, str] = {}
    for message in query.messages:
        if isinstance(message, ModelAnswer):
            names = {call.id: call.name for call in message.calls}
            messages.append(_assistant(message))
        elif isinstance(message, Prompt):
            messages.append({"role": "user", "content": message.text})
        else:
            call = {"tool_call_id": message.call_id, "tool_name": names.get(message.call_id)}
            messages.append({"role": "tool", "content": message.text or BLANK, **call})
    tools = [{"type": "function", "function": tool.as_function()} for tool in query.tools]
    return {
        "model": model,
        "messages": messages,
        "tools": tools,
        "stream": True,
        "options": {"num_ctx": _context([messages, tools])},
        # Otherwise a full context loses its oldest messages, the task first, and nothing says so.
        "truncate": False,
        "shift": False,
        **({"think": _THINK.get(effort, effort)} if effort else {}),
    }


def _context(content: object) -> int:
    chosen = os.environ.get(CONTEXT_VARIABLE, "").strip().strip("\"'")
    if chosen.isdecimal() and int(chosen):
        return int(chosen)
    size = len(json.dumps(content, ensure_ascii=False).encode(errors="replace"))
    fits = size // _BYTES_PER_TOKEN + _ANSWER_TOKENS <= _SMALL_CONTEXT
    return _SMALL_CONTEXT if fits else _LARGE_CONTEXT


def _assistant(answer: ModelAnswer) -> Json:
    calls = [
        {"id": call.id, "function": {"name": call.name, "arguments": call.parsed() or {}}}
        for call in answer.calls
    ]
    return {
        "role": "assistant",
        "content": answer.text or ("" if calls else BLANK),
        "thinking": answer.native.get("reasoning", ""),
        "tool_calls": calls,
    }


class _Draft(Draft):
    def __init__(self) -> None:
        super().__init__()
        self._text = io.StringIO()
        self._thinking = io.StringIO()
        self._calls: list[Json] = []

    def take(self, event: Json) -> str:
        message = event.get("message") or {}
        self._extend(self._thinking, message.get("thinking"))
        for call in message.get("tool_calls") or ():
            self._calls.append(call)
            self._count(len(json.dumps(call)))
        if event.get("done"):
            self.finished = self.closed = True
            self._cut_off = event.get("done_reason") == "length"
            self.reported = Tokens(count(event, "prompt_eval_count"), count(event, "eval_count"))
        return self._extend(self._text, message.get("content"))

    def answer(self) -> ModelAnswer:
        calls = tuple(
            ToolCall(
                str(call.get("id") or uuid.uuid4().hex[:9]),
                str(call["function"]["name"]),
                json.dumps(call["function"].get("arguments") or {}),
                self._cut_off and call is self._calls[-1],
            )
            for call in self._calls
        )
        # Under the name that Ollama's Chat Completions route gives it.
        native = {"reasoning": self._thinking.getvalue()} if self._thinking.tell() else {}
        return ModelAnswer(self._text.getvalue(), calls, self._cut_off, native)


OLLAMA = Dialect(_body, _Draft, {"accept": "application/x-ndjson"})
