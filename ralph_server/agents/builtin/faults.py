"""Which kind of trouble a server's error is. Only the status and the error object are read."""

import contextlib
import email.utils
import json
import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from ralph_server.agents.builtin.endpoint import Endpoint
from ralph_server.core.ports import Trouble
from ralph_server.core.text import one_line

_OVERFLOW = {"context_length_exceeded", "exceed_context_size_error", "request_too_large"}
# Anthropic, vLLM and others give overflow no code of its own.
_OVERFLOW_WORDS = re.compile(
    r"prompt is too long|maximum context length|context (size|length) has been exceeded"
    r"|exceeds? (the )?(model's |available |maximum )*context (limit|size|length|window)",
    re.IGNORECASE,
)
_UNPAID = {"insufficient_quota", "billing_error", "billing_hard_limit_reached"}
# An error inside a stream comes after a 200, so its name stands in for the status.
_STATUS_BY_NAME = {
    "authentication_error": 401,
    "invalid_api_key": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "api_error": 500,
    "server_error": 500,
    "unavailable_error": 503,
    "timeout_error": 504,
    "overloaded_error": 529,
}


def from_response(
    endpoint: Endpoint, status: int, headers: Mapping[str, str], body: bytes
) -> Trouble:
    try:
        payload = json.loads(body)
    except (ValueError, RecursionError):
        payload = body.decode(errors="replace")
    return _trouble(endpoint, status, _error(payload), retry_after(headers, datetime.now(UTC)))


def from_event(endpoint: Endpoint, payload: object) -> Trouble:
    error = _error(payload)
    code = str(error.get("code"))
    named = _STATUS_BY_NAME.get(code) or _STATUS_BY_NAME.get(str(error.get("type")))
    status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else named
    return _trouble(endpoint, status, error, None)


def retry_after(headers: Mapping[str, str], now: datetime) -> float | None:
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
    if isinstance(payload, list) and payload:
        payload = payload[0]
    if isinstance(payload, dict):
        payload = payload.get("error") or payload
    return payload if isinstance(payload, dict) else {"message": payload}


def _trouble(
    endpoint: Endpoint, status: int | None, error: dict[str, Any], wait: float | None
) -> Trouble:
    names = {str(error.get("type")), str(error.get("code"))}
    words = endpoint.redactor()(str(error.get("message") or error.get("detail") or ""))
    said = f"{endpoint.shown} answered {status or 'with an error'}"
    # The text of a 401 often quotes a part of the key.
    if words and status != 401:
        said += f": {one_line(words, 400).rstrip('.')}"
    source = endpoint.key_source
    if status == 402 or names & _UNPAID or "credit balance is too low" in words:
        return Trouble("auth", f"{said}. The account behind {source} is out of credit or quota.")
    if status in (401, 403):
        fix = f"Check {source}" if endpoint.key else f"It needs a key: set {source}"
        return Trouble("auth", f"{said}. {fix}.")
    if status != 429 and (status == 413 or names & _OVERFLOW or _OVERFLOW_WORDS.search(words)):
        return Trouble("context_full", f"{said}.")
    if status == 429 or (status or 0) >= 500 or "overloaded_error" in names:
        return Trouble("rate_limit", f"{said}.", wait)
    if status == 408:
        return Trouble("dropped", f"{said}.")
    if status in (404, 405) or 300 <= (status or 0) < 400:
        return Trouble("error", f"{said}. Check the model's name and {endpoint.url_source}.")
    return Trouble("error", f"{said}.")
