"""Which kind of trouble a server's error is. Only the status and the error object are read."""

import contextlib
import email.utils
import json
import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from ralph_server.agents import statuses
from ralph_server.agents.builtin.api.endpoint import Endpoint
from ralph_server.agents.builtin.api.ollama import CONTEXT_VARIABLE
from ralph_server.core.agent.ports import Trouble, TroubleKind
from ralph_server.core.base.text import one_line

_EFFORT_WORDS = re.compile(r"effort|thinking\.type|support thinking|adaptive thinking|think value")
_RESPONSES_WORDS = re.compile(r"v1/responses|Responses API|chatCompletion operation does not work")
# Ollama's 500 for a model and context that are too large for the machine.
_LACKS_MEMORY = "requires more system memory"
REPHRASE = "Reword the task, or use another model."
# An error inside a stream comes after a 200, so its name stands in for the status.
_STATUS_BY_NAME = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "authentication_error": 401,
    "invalid_api_key": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "slow_down": 429,
    "api_error": 500,
    "server_error": 500,
    "unavailable_error": 503,
    "server_is_overloaded": 503,
    "timeout_error": 504,
    "overloaded_error": 529,
}


def other_api(endpoint: Endpoint, status: int, body: bytes) -> Endpoint | None:
    """Return where to ask instead, if the error says that this API is the wrong one."""
    words = body.decode(errors="replace").replace("\\/", "/")
    if endpoint.route == "/api/chat":
        # A gateway may pass on only Ollama's other API. Ollama's own 404 is for a missing model.
        absent = status in (404, 405) and not re.search(r"model .* not found", words[:1000])
        return endpoint.with_route("/chat/completions") if absent else None
    may_move = endpoint.route != "/responses" and "/responses" in endpoint.provider.routes
    if may_move and status in (400, 404) and _RESPONSES_WORDS.search(words):
        return endpoint.with_route("/responses")
    return None


def from_response(
    endpoint: Endpoint, status: int, headers: Mapping[str, str], body: bytes
) -> Trouble:
    """Return the trouble for an HTTP error."""
    error = _error(body.decode(errors="replace"))
    return _trouble(endpoint, status, error, retry_after(headers, datetime.now(UTC)))


def from_event(endpoint: Endpoint, payload: object) -> Trouble:
    """Return the trouble for an error inside a stream."""
    error = _error(payload)
    code = str(error.get("code"))
    named = _STATUS_BY_NAME.get(code) or _STATUS_BY_NAME.get(str(error.get("type")))
    status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else named
    return _trouble(endpoint, status, error, None)


def retry_after(headers: Mapping[str, str], now: datetime) -> float | None:
    """Return the seconds that the server asks to wait, if it says."""
    for name, scale in (("retry-after-ms", 1000), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) / scale):
                return max(0, seconds)
    try:
        when = email.utils.parsedate_to_datetime(headers["retry-after"])
    except (KeyError, ValueError, OverflowError):
        return None
    return max(0, (when.replace(tzinfo=when.tzinfo or UTC) - now).total_seconds())


def _error(payload: object) -> dict[str, Any]:
    if isinstance(payload, str):
        with contextlib.suppress(ValueError, RecursionError):
            payload = json.loads(payload)
    if isinstance(payload, list) and payload:
        payload = payload[0]
    if isinstance(payload, dict):
        payload = payload.get("error") or payload
    return payload if isinstance(payload, dict) else {"message": payload}


def _read(error: dict[str, Any]) -> tuple[set[str], str]:
    """An error's names and its words, with those of the provider behind a gateway."""
    details, metadata = (_part(error, name) for name in ("details", "metadata"))
    cause = _error(metadata.get("raw"))
    names = [one.get(name) for one in (error, cause) for name in ("type", "code")]
    names += [details.get("error_code"), metadata.get("error_type")]
    words = (error.get("message") or error.get("detail"), cause.get("message"))
    return set(map(str, names)), ": ".join(str(text) for text in words if text)


def _part(error: dict[str, Any], name: str) -> dict[str, Any]:
    return part if isinstance(part := error.get(name), dict) else {}


def _trouble(
    endpoint: Endpoint, status: int | None, error: dict[str, Any], wait: float | None
) -> Trouble:
    names, words = _read(error)
    words = endpoint.redactor()(words)
    kind = _kind(status, names, words)
    text = f"{endpoint.shown} answered {status or 'with an error'}"
    # The text about a bad key often quotes a part of the key.
    if words and not (kind == "auth" and status != 403):
        text += f": {one_line(words, 400).rstrip('.')}"
    message = f"{text}. {_advice(endpoint, kind, status, words)}".rstrip()
    return Trouble(kind, message, wait if kind == "rate_limit" else None)


def _kind(status: int | None, names: set[str], words: str) -> TroubleKind:
    # First, as these errors of Ollama's and Groq's quote the model. Another try may come out whole.
    if words.startswith("error parsing tool call") or "tool_use_failed" in names:
        return "dropped"
    if kind := statuses.stated(status, words, names):
        return kind
    if status in (401, 403):
        return "auth"
    if status == 429:
        return "rate_limit"
    if _LACKS_MEMORY in words:
        return "rejected"
    if status in (408, 409):
        return "dropped"
    if (status or 0) >= 500 or "overloaded_error" in names:
        return "rate_limit"
    return "rejected" if status else "error"


def _advice(endpoint: Endpoint, kind: TroubleKind, status: int | None, words: str) -> str:
    source = endpoint.key_source
    if kind == "auth":
        return f"Check {source}." if endpoint.key else f"It needs a key: set {source}."
    if kind == "spend_limit":
        return f"That is the account behind {source}."
    if kind == "refused":
        return f"That is the provider's content filter. {REPHRASE}"
    if kind != "rejected":
        return ""
    if _LACKS_MEMORY in words:
        return f"Use a smaller model, or set {CONTEXT_VARIABLE} to a smaller context."
    if _EFFORT_WORDS.search(words):
        return "Give another effort after the model's name, or leave the effort out."
    if status == 404 and endpoint.route == "/api/chat":
        return "Get the model with `ollama pull`; `ollama list` shows those that you have."
    if "does not support tools" in words:
        return "Use a model that can call tools."
    return f"Check the model's name and {endpoint.url_source}."


def for_first_request(endpoint: Endpoint, trouble: Trouble) -> Trouble:
    """Return the trouble as it is for a first request, which a new conversation would repeat."""
    if trouble.kind == "context_full":
        own = f", or set {CONTEXT_VARIABLE} higher" if endpoint.route == "/api/chat" else ""
        advice = f"The first prompt alone is too large. Shorten the task or AGENTS.md{own}"
        trouble = Trouble(trouble.kind, f"{trouble} {advice}, or use a model that takes more.")
    trouble.hopeless |= trouble.kind in ("context_full", "refused", "rejected")
    return trouble
