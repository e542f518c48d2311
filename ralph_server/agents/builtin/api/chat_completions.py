"""OpenAI's Chat Completions API, as its many other servers speak it too."""

import io
import json
import uuid
from dataclasses import dataclass, field

from ralph_server.agents.builtin.api.dialect import BLANK, FILTERED, Dialect, Draft, openai_tokens
from ralph_server.agents.builtin.messages import Json, ModelAnswer, Prompt, Query, ToolCall

_THINKING_FIELDS = ("reasoning_content", "reasoning")
_CACHED = {"cache_control": {"type": "ephemeral"}}
_GROWING = {"reasoning.text": "text", "reasoning.summary": "summary"}


def _body(model: str, effort: str | None, query: Query) -> Json:
    messages: list[Json] = [{"role": "system", "content": query.system}]
    signed_from = query.signed_from
    for place, message in enumerate(query.messages):
        if isinstance(message, ModelAnswer):
            messages.append(_assistant(message) | _thinking(message, place >= signed_from))
        elif not isinstance(message, Prompt):
            text = message.text or BLANK
            messages.append({"role": "tool", "tool_call_id": message.call_id, "content": text})
        elif messages[-1]["role"] == "user":
            # Some chat templates fail unless the roles alternate.
            messages[-1]["content"] += f"\n\n{message.text}"
        else:
            if messages[-1]["role"] == "tool":
                # Mistral's models take only an answer after a result, under any name or gateway.
                messages.append({"role": "assistant", "content": BLANK})
            messages.append({"role": "user", "content": message.text})
    answers = [place for place, sent in enumerate(messages) if sent["role"] == "assistant"]
    # DeepSeek wants the field filled on every answer, even on one that came without thinking.
    if any("reasoning_content" in sent for sent in messages):
        for place in answers:
            messages[place]["reasoning_content"] = messages[place].get("reasoning_content") or " "
    # A gateway such as OpenRouter caches for Claude only up to a mark. The request's own mark
    # stands for its end; one on a tool's result would be turned down behind LiteLLM.
    if claude := model.lstrip("~").startswith("anthropic/"):
        messages[0]["content"] = [{"type": "text", "text": query.system, **_CACHED}]
    return {
        "model": model,
        "messages": messages,
        "tools": [{"type": "function", "function": tool.as_function()} for tool in query.tools],
        "stream": True,
        "stream_options": {"include_usage": True},
        **({"reasoning_effort": effort} if effort else {}),
        **(_CACHED if claude else {}),
    }


def _assistant(answer: ModelAnswer) -> Json:
    if not answer.calls:
        return {"role": "assistant", "content": answer.text or BLANK}
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": call.valid_arguments()},
            **call.native,
        }
        for call in answer.calls
    ]
    return {"role": "assistant", "content": answer.text, "tool_calls": calls}


def _thinking(answer: ModelAnswer, signed: bool) -> Json:
    """In the field that the server itself used. OpenRouter's details include the plain text."""
    if details := answer.native.get("reasoning_details"):
        claude = any(str(detail.get("format")).startswith("anthropic") for detail in details)
        return {} if claude and not signed else {"reasoning_details": details}
    return {name: answer.native[name] for name in _THINKING_FIELDS if name in answer.native}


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
        self._thinking: dict[str, io.StringIO] = {}
        self._details: list[Json] = []
        self._refusal = io.StringIO()
        self._calls: list[_Call] = []
        self._open: dict[int | None, _Call] = {}
        self._failed = False

    def take(self, event: Json) -> str:
        if event.get("type") == "done":
            self.closed = True
            self.finished = not self._failed
        if usage := event.get("usage"):
            self.reported = openai_tokens(usage, "prompt_tokens", "completion_tokens")
        if not event.get("choices"):
            return ""
        choice = event["choices"][0]
        # A server that cannot stream sends one whole message.
        delta = choice.get("delta") or choice.get("message") or {}
        self._take_thinking(delta)
        if self._extend(self._refusal, delta.get("refusal")):
            self._refuse(self._refusal.getvalue()[:1000])
        for part in delta.get("tool_calls") or ():
            self._take_call(part)
        if reason := choice.get("finish_reason"):
            self._failed = reason == "error"
            self.finished = not self._failed
            self._cut_off = reason == "length"
            if reason.startswith("content_filter"):  # Gemini adds its own reason after a colon.
                self.refusal = self.refusal or FILTERED.replace("content_filter", reason)
        elif "message" in choice and "delta" not in choice:
            self.finished = True
        return self._extend(self._text, _text(delta.get("content")))

    def _take_thinking(self, delta: Json) -> None:
        if isinstance(delta.get("reasoning_content"), str):
            self._thinking.setdefault("reasoning_content", io.StringIO())
        name = next((name for name in _THINKING_FIELDS if delta.get(name)), None)
        if name:
            self._extend(self._thinking.setdefault(name, io.StringIO()), delta[name])
        for detail in delta.get("reasoning_details") or ():
            last = self._details[-1] if self._details else {}
            growing = _GROWING.get(detail.get("type"))
            if not name:
                self._count(len(detail.get(growing) or ""))
            # A block of text arrives in pieces, and its signature ends it.
            if growing and last.get("type") == detail["type"] and not last.get("signature"):
                text = (last.get(growing) or "") + (detail.get(growing) or "")
                last |= {key: value for key, value in detail.items() if value} | {growing: text}
            else:
                self._details.append(dict(detail))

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

    def answer(self) -> ModelAnswer:
        calls: dict[str, ToolCall] = {}
        for call in self._calls:
            call_id = call.id if call.id and call.id not in calls else uuid.uuid4().hex[:9]
            cut_off = self._cut_off and call is self._calls[-1]
            arguments = call.arguments.getvalue()
            name = call.name or "unnamed"
            calls[call_id] = ToolCall(call_id, name, arguments, cut_off, call.native)
        native: Json = {name: text.getvalue() for name, text in self._thinking.items()}
        if not calls:
            native.pop("reasoning", None)  # No server needs this one after a final answer.
        if self._details:
            native["reasoning_details"] = self._details
        return ModelAnswer(self._text.getvalue(), tuple(calls.values()), self._cut_off, native)


def _text(content: str | list[Json] | None) -> str | None:
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content)
    return content


CHAT_COMPLETIONS = Dialect(_body, _Draft)
