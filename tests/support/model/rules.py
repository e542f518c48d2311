"""What the real services turn down, so that the scripted model turns it down too.

A rule yields an error message for each fault that it finds. The model's name says which service
is meant: `deepseek-*` is DeepSeek, and `google/gemini-*` is Gemini through OpenRouter.
"""

import hashlib
import itertools
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tests.support.model.steps import Fail

Body = dict[str, Any]
_FindFaults = Callable[[Body], Iterator[str]]
_CHAT, _RESPONSES = "/v1/chat/completions", "/v1/responses"
_MESSAGES, _OLLAMA = "/v1/messages", "/api/chat"
_GEMINI = ":streamGenerateContent"
_CLAUDE_DOCS = "platform.claude.com/docs/en"
_OPENAI_TYPES = "openai/openai-python, src/openai/types"


@dataclass(frozen=True)
class _Rule:
    path: str
    source: str
    find_faults: _FindFaults
    models: str
    """A pattern for the start of the model's name."""


RULES: list[_Rule] = []


def broken(path: str, headers: Mapping[str, str], body: Body) -> tuple[Fail, str] | None:
    """Return the error for the first rule that a request breaks, and that rule's source."""
    if path == _MESSAGES and "anthropic-version" not in headers:
        return _invalid("anthropic-version: header is required"), f"{_CLAUDE_DOCS}/api/versioning"
    for rule in RULES:
        if rule.path == path and re.match(rule.models, body.get("model", "")):
            for message in rule.find_faults(body):
                return _invalid(message), rule.source
    return None


def signature(*signed: object) -> str:
    """Return a digest that stands in for a provider's signature. Cache marks do not count."""
    return hashlib.sha256(json.dumps(_unmarked(signed), sort_keys=True).encode()).hexdigest()


def as_ollama_keeps(body: Body) -> Body:
    """Drop the oldest messages that do not fit, as Ollama does by default (server/prompt.go)."""
    messages = list(body["messages"])
    while body.get("truncate", True) and _too_long({**body, "messages": messages}):
        old = [message for message in messages[:-1] if message["role"] != "system"]
        if not old:
            break
        messages.remove(old[0])
    return {**body, "messages": messages}


def _too_long(body: Body) -> bool:
    size = len(json.dumps([body["messages"], body.get("tools")]))
    return bool(size / 4 > body.get("options", {}).get("num_ctx", 4096))


def _invalid(message: str) -> Fail:
    return Fail(400, message, "invalid_request_error")


def _unmarked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unmarked(inner) for key, inner in value.items() if key != "cache_control"}
    return [_unmarked(inner) for inner in value] if isinstance(value, list | tuple) else value


def _rule(path: str, source: str, models: str = "") -> Callable[[_FindFaults], _FindFaults]:
    def add(find_faults: _FindFaults) -> _FindFaults:
        RULES.append(_Rule(path, source, find_faults, models))
        return find_faults

    return add


def _answers(body: Body) -> list[Body]:
    return [message for message in body["messages"] if message["role"] == "assistant"]


def _blocks(message: Body, kind: str) -> list[Body]:
    content = message.get("content")
    blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
    return [block for block in blocks if block["type"] == kind]


def _items(body: Body, kind: str) -> list[Body]:
    items = body["input"] if isinstance(body["input"], list) else []
    return [item for item in items if item.get("type") == kind]


@_rule(_CHAT, "openai/openai-openapi#541; microsoft/foundry-dev-tools#779", "gpt-6")
def _tools_need_responses(body: Body) -> Iterator[str]:
    if body.get("tools"):
        yield f"{body['model']} takes no function tools in {_CHAT}. Use /v1/responses."


@_rule(_CHAT, "developers.openai.com/api/docs/guides/function-calling")
def _each_call_has_its_result(body: Body) -> Iterator[str]:
    waiting: set[str] = set()
    messages: list[Body] = [*body["messages"], {"role": "end"}]
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                yield "A message with role 'tool' must answer a preceding 'tool_calls'."
            waiting.discard(message["tool_call_id"])
        elif waiting:
            yield f"These tool_call_ids have no response message: {sorted(waiting)}"
        else:
            waiting = {call["id"] for call in message.get("tool_calls") or ()}


@_rule(
    _CHAT, "api-docs.deepseek.com/guides/thinking_mode; NousResearch/hermes-agent#18263", "deepseek"
)
def _reasoning_content_comes_back(body: Body) -> Iterator[str]:
    if body.get("tools") and not all(one.get("reasoning_content") for one in _answers(body)):
        yield "In thinking mode, reasoning_content must be passed back."


@_rule(_CHAT, "openrouter.ai/docs/guides/best-practices/reasoning-tokens", "google/gemini")
def _reasoning_details_come_back(body: Body) -> Iterator[str]:
    for answer in _answers(body):
        details = answer.get("reasoning_details") or [{}]
        intact = all(one.get("signature") == signature(one.get("text")) for one in details)
        if answer.get("tool_calls") and not intact:
            yield "A function call is missing its thought_signature."


@_rule(_CHAT, "NousResearch/hermes-agent#89886, through LiteLLM", "anthropic/")
def _no_cache_mark_inside_a_result(body: Body) -> Iterator[str]:
    for message in body["messages"]:
        if message["role"] == "tool" and _unmarked(message) != message:
            yield "cache_control may not be set inside a tool_result's content."


@_rule(_CHAT, "mistralai/mistral-common#169", "mistral|devstral")
def _an_answer_follows_the_results(body: Body) -> Iterator[str]:
    if ("tool", "user") in itertools.pairwise(message["role"] for message in body["messages"]):
        yield "Unexpected role 'user' after role 'tool'"


@_rule(_RESPONSES, f"{_OPENAI_TYPES}/responses/response_create_params.py")
def _no_fields_of_chat_completions(body: Body) -> Iterator[str]:
    for name in body.keys() & {"messages", "reasoning_effort", "max_tokens"}:
        yield f"Unsupported parameter: '{name}'."


@_rule(_RESPONSES, f"{_OPENAI_TYPES}/responses/function_tool_param.py")
def _tools_are_flat(body: Body) -> Iterator[str]:
    for tool in body.get("tools") or ():
        if tool["type"] == "function" and "name" not in tool:
            yield "Missing required parameter: 'tools[].name'."


@_rule(_RESPONSES, "developers.openai.com/api/docs/guides/function-calling")
def _each_call_has_its_output(body: Body) -> Iterator[str]:
    # Codex gives a goal as an output that has a name and no call.
    calls, outputs = (
        {item["call_id"] for item in _items(body, kind) if "call_id" in item}
        for kind in ("function_call", "function_call_output")
    )
    for call_id in calls ^ outputs:
        yield f"Function call {call_id} and its output must both be in the input."


@_rule(_RESPONSES, f"{_OPENAI_TYPES}/responses/response_reasoning_item_param.py")
def _reasoning_is_whole(body: Body) -> Iterator[str]:
    for item in _items(body, "reasoning"):
        if body.get("store") is False and item.get("encrypted_content") != signature(item["id"]):
            yield f"Item {item['id']} was not stored, and its encrypted content is not intact."
        following = next(iter(body["input"][body["input"].index(item) + 1 :]), {"role": "user"})
        if following.get("role") == "user":
            yield f"Reasoning item {item['id']} came without its required following item."


@_rule(_RESPONSES, "UKGovernmentBEIS/inspect_ai#5254", "gpt-6-astra")
def _always_reasons(body: Body) -> Iterator[str]:
    if (effort := (body.get("reasoning") or {}).get("effort")) in ("none", "minimal"):
        yield f"Unsupported value: reasoning.effort does not support '{effort}' with this model."


@_rule(_MESSAGES, f"{_CLAUDE_DOCS}/api/messages")
def _nothing_is_missing_or_empty(body: Body) -> Iterator[str]:
    if "max_tokens" not in body:
        yield "max_tokens: Field required"
    for place, message in enumerate(body["messages"]):
        texts = _blocks(message, "text")
        if message["role"] != "system" and not (
            message["content"] and all(block["text"].strip() for block in texts)
        ):
            yield f"messages.{place}: content and its text blocks must not be empty"


@_rule(_MESSAGES, f"{_CLAUDE_DOCS}/agents-and-tools/tool-use/handle-tool-calls")
def _results_follow_their_calls(body: Body) -> Iterator[str]:
    turns = itertools.groupby(body["messages"], lambda message: message["role"] == "assistant")
    calls: set[str] = set()
    for is_answer, messages in [*((key, list(group)) for key, group in turns), (False, [])]:
        results = {one["tool_use_id"] for sent in messages for one in _blocks(sent, "tool_result")}
        if not is_answer and results != calls:
            yield f"Each tool_use needs its tool_result in the next message: {calls ^ results}"
        calls = {one["id"] for sent in messages for one in _blocks(sent, "tool_use")}


@_rule(_MESSAGES, f"{_CLAUDE_DOCS}/build-with-claude/prompt-caching")
def _four_cache_marks(body: Body) -> Iterator[str]:
    if (marks := json.dumps(body).count('"cache_control": {"type"')) > 4:
        yield f"At most 4 blocks may have cache_control, and {marks} do."


@_rule(_MESSAGES, f"{_CLAUDE_DOCS}/build-with-claude/preserved-thinking/prefix-checks")
def _thinking_is_bound_to_what_came_before(body: Body) -> Iterator[str]:
    for place, message in enumerate(body["messages"]):
        before = body.get("system"), body.get("tools"), body["messages"][:place]
        for block in _blocks(message, "thinking"):
            if block.get("signature") != signature(block["thinking"], *before):
                yield f"messages.{place}: The thinking block is bound to a different conversation."


@_rule(_MESSAGES, f"{_CLAUDE_DOCS}/build-with-claude/thinking-troubleshooting", "claude-fable")
def _always_thinks(body: Body) -> Iterator[str]:
    if (body.get("thinking") or {}).get("type") == "disabled":
        yield '"thinking.type.disabled" is not supported for this model.'


@_rule(_OLLAMA, "ollama/ollama, api/types.go")
def _types_are_ollamas(body: Body) -> Iterator[str]:
    if body.get("think", True) not in (True, False, "low", "medium", "high", "max"):
        yield f"invalid think value: {body['think']}"
    for answer in _answers(body):
        for call in answer.get("tool_calls") or ():
            if not isinstance(call["function"]["arguments"], dict):
                yield "A tool call's arguments must be an object."


@_rule(_OLLAMA, "ollama/ollama, server/prompt.go and docs/context-length.mdx")
def _what_may_not_be_cut_must_fit(body: Body) -> Iterator[str]:
    if body.get("truncate") is False and _too_long(body):
        yield "the input length exceeds the context length"


def _parts(content: Body, kind: str) -> list[Body]:
    return [part for part in content.get("parts") or () if kind in part]


@_rule(_GEMINI, "google-gemini/gemini-cli#21830")
def _as_many_responses_as_calls(body: Body) -> Iterator[str]:
    contents: list[Body] = [{}, *body["contents"], {}]
    for before, after in itertools.pairwise(contents):
        if len(_parts(before, "functionCall")) != len(_parts(after, "functionResponse")):
            yield "A turn of function calls must be followed by as many function responses."


@_rule(_GEMINI, "ai.google.dev/gemini-api/docs/thought-signatures", "gemini-[3-9]")
def _calls_of_this_turn_are_signed(body: Body) -> Iterator[str]:
    for content in reversed(body["contents"]):
        if content["role"] == "user" and not _parts(content, "functionResponse"):
            break
        for first in _parts(content, "functionCall")[:1]:
            valid = signature(first["functionCall"]["name"]), "skip_thought_signature_validator"
            if first.get("thoughtSignature") not in valid:
                yield "A function call is missing its thought_signature."
