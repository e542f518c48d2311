"""OpenAI's Chat Completions API, as its many other servers speak it too."""

import io
import json
import uuid
from dataclasses import dataclass, field

from ralph_server.agents.builtin.dialect import Dialect, Draft, count
from ralph_server.agents.builtin.messages import (
    BLANK,
    Answer,
    Json,
    Prompt,
    Question,
    ToolCall,
)
from ralph_server.agents.builtin.meter import Tokens

_THINKING_FIELDS = ("reasoning_content", "reasoning")


def _headers(key: str | None) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def _body(model: str, effort: str | None, question: Question) -> Json:
    messages: list[Json] = [{"role": "system", "content": question.system}]
    for message in question.messages:
        if isinstance(message, Answer):
            messages.append(_assistant(message))
        elif not isinstance(message, Prompt):
            text = message.text or BLANK
            messages.append({"role": "tool", "tool_call_id": message.call_id, "content": text})
        elif messages[-1]["role"] == "user":
            # Some chat templates fail unless the roles alternate.
            messages[-1]["content"] += f"\n\n{message.text}"
        else:
            messages.append({"role": "user", "content": message.text})
    functions = [
        {"name": tool.name, "description": tool.description, "parameters": tool.schema}
        for tool in question.tools
    ]
    return {
        "model": model,
        "messages": messages,
        "tools": [{"type": "function", "function": function} for function in functions],
        "stream": True,
        "stream_options": {"include_usage": True},
        **({"reasoning_effort": effort} if effort else {}),
    }


def _assistant(answer: Answer) -> Json:
    if not answer.calls:
        return {"role": "assistant", "content": answer.text or BLANK}
    calls = [
        {
            "id": call.id,
            "type": "function",
            # Servers parse the arguments in the history, and fail on broken ones.
            "function": {
                "name": call.name,
                "arguments": json.dumps(call.parsed() or {}, ensure_ascii=False),
            },
            **call.native,
        }
        for call in answer.calls
    ]
    return {"role": "assistant", "content": answer.text, "tool_calls": calls, **answer.native}


@dataclass
class _Call:
    id: str
    name: str = ""
    arguments: io.StringIO = field(default_factory=io.StringIO)
    native: Json = field(default_factory=dict)

    def is_over(self, next_id: str | None) -> bool:
        """Some servers give every call the same index, and others repeat the name in each piece."""
        if next_id and self.id:
            return next_id != self.id
        arguments = self.arguments.getvalue()
        return arguments.endswith("}") and ToolCall("", "", arguments).parsed() is not None


class _Draft(Draft):
    def __init__(self) -> None:
        super().__init__()
        self._text = io.StringIO()
        self._thinking = {name: io.StringIO() for name in _THINKING_FIELDS}
        self._calls: list[_Call] = []
        self._open: dict[int | None, _Call] = {}
        self._cut_off = False
        self._failed = False

    def take(self, event: Json) -> str:
        if event.get("type") == "done":
            self.closed = True
            self.finished = not self._failed
        if usage := event.get("usage"):
            self.reported = _tokens(usage)
        if not event.get("choices"):
            return ""
        choice = event["choices"][0]
        # A server that cannot stream sends one whole message.
        delta = choice.get("delta") or choice.get("message") or {}
        if name := next((name for name in _THINKING_FIELDS if delta.get(name)), None):
            self._extend(self._thinking[name], delta[name])
        for part in delta.get("tool_calls") or ():
            self._take_call(part)
        if reason := choice.get("finish_reason"):
            self._failed = reason == "error"
            self.finished = not self._failed
            self._cut_off = reason in ("length", "content_filter")
        elif "message" in choice and "delta" not in choice:
            self.finished = True
        return self._extend(self._text, _text(delta.get("content") or delta.get("refusal")))

    def _take_call(self, part: Json) -> None:
        function = part.get("function") or {}
        call = self._open.get(part.get("index"))
        if call is None or (function.get("name") and call.is_over(part.get("id"))):
            call = self._open[part.get("index")] = _Call(str(part.get("id") or ""))
            self._calls.append(call)
            self._count(len(json.dumps({**part, "function": function.get("name")})))
        call.name = call.name or str(function.get("name") or "")
        if extra := part.get("extra_content"):
            call.native = {"extra_content": extra}
        arguments = function.get("arguments")
        piece = json.dumps(arguments) if isinstance(arguments, dict) else arguments
        self._extend(call.arguments, piece)

    def answer(self) -> Answer:
        calls: dict[str, ToolCall] = {}
        for call in self._calls:
            call_id = call.id if call.id and call.id not in calls else uuid.uuid4().hex[:9]
            cut_off = self._cut_off and call is self._calls[-1]
            arguments = call.arguments.getvalue()
            name = call.name or "unnamed"
            calls[call_id] = ToolCall(call_id, name, arguments, cut_off, call.native)
        thinking = {name: text.getvalue() for name, text in self._thinking.items() if text.tell()}
        # Only the thinking that led to a tool call is ever sent back.
        native = thinking if calls else {}
        return Answer(self._text.getvalue(), tuple(calls.values()), self._cut_off, native)


def _text(content: str | list[Json] | None) -> str | None:
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content)
    return content


def _tokens(usage: Json) -> Tokens:
    prompt = count(usage, "prompt_tokens")
    # Some servers count thinking in the total only.
    beyond_prompt = count(usage, "total_tokens") - prompt if prompt else 0
    cached = count(usage.get("prompt_tokens_details") or {}, "cached_tokens")
    output = max(count(usage, "completion_tokens"), beyond_prompt)
    return Tokens(prompt, output, cache_read=min(cached, prompt))


CHAT_COMPLETIONS = Dialect(_headers, _body, _Draft)
