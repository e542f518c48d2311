"""What a provider's error means for the run, by its HTTP status and by what it says."""

import re
from collections.abc import Set

from ralph_server.core.agent.ports import Trouble, TroubleKind

_OVERFLOW = {"context_length_exceeded", "exceed_context_size_error", "request_too_large"}
# Most servers give overflow no code of its own.
_OVERFLOW_WORDS = re.compile(
    r"(prompt|input) (is )?too long"  # Anthropic, Bedrock, Ollama
    r"|context (length exceeded|window exceeds)|range of input length"  # MiniMax, Alibaba
    r"|maximum allowed input length"  # OpenRouter
    r"|maximum (context|prompt|model) length"  # vLLM, DeepSeek, OpenRouter, Mistral, xAI
    r"|input token count.{0,20} exceeds|exceeded model token limit"  # Gemini, Kimi
    r"|context (size|length) has been exceeded|context length (is|of) only"  # llama.cpp, LM Studio
    r"|(exceeds?|greater than|longer than) (the )?(model's |available |maximum )*"
    r"context (limit|size|length|window)"  # OpenAI, Ollama, LM Studio
    r"|reduce the length of the (messages|input)",  # Groq, vLLM
    re.IGNORECASE,
)
_UNPAID = {
    "insufficient_quota",
    "credit_balance_exhausted",
    "billing_error",
    "billing_hard_limit_reached",
    "exceeded_current_quota_error",
}
_CAPPED = ("spend_limit_reached", "spend_limit_exceeded", "organization_usage_limit_exceeded")
_UNPAID_WORDS = re.compile(
    r"credit balance is too low|your (specified |workspace )*API usage limits|spending (limit|cap)",
    re.IGNORECASE,
)
_FILTERED = {"content_filter", "content_policy_violation", "bio_policy", "cyber_policy"}
_FILTERED_WORDS = re.compile(r"content filtering policy|(was|been) flagged", re.IGNORECASE)
# Gemini and xAI answer a bad key with a 400.
_BAD_KEY_WORDS = re.compile(r"(incorrect|valid) API key|API key (not valid|expired)", re.IGNORECASE)
_WAIT_WORDS = re.compile(r"(?:retry in|reset after) (?:(\d+)h)?(?:(\d+)m)?(?:(\d+)(?:\.\d+)?s)?\b")


def stated(status: int | None, words: str, names: Set[str] = frozenset()) -> TroubleKind | None:
    """Return the kind that an error's text or `names` (its types and codes) state, if any."""
    # A server's own failure may quote anything.
    said = words if (status or 0) < 500 else ""
    if status == 401 or (status == 400 and _BAD_KEY_WORDS.search(words)):
        return "auth"
    unpaid = names & _UNPAID or any(name.endswith(_CAPPED) for name in names)
    capped = status == 403 and re.search(r"(usage|key) limit|credits", words, re.IGNORECASE)
    if status == 402 or unpaid or capped or _UNPAID_WORDS.search(said):
        return "spend_limit"
    if names & _FILTERED or (status != 429 and _FILTERED_WORDS.search(said)):
        return "refused"
    if status in (403, 429):
        # One request that is larger than a whole minute's allowance never gets through.
        return "context_full" if "Request too large" in words else None
    if status == 413 or names & _OVERFLOW or _OVERFLOW_WORDS.search(words):
        return "context_full"
    return None


def kind_of(status: int | None, words: str = "") -> TroubleKind:
    """Return the kind of an error that an agent program relays. No status means no answer."""
    if kind := stated(status, words):
        return kind
    if status == 403:
        return "auth"
    if status in (400, 422):
        return "rejected"
    if status in (429, 503, 529):
        return "rate_limit"
    if status is None:
        return "unreachable"
    if status == 408 or status >= 500:
        return "dropped"
    return "error"


def wait_in(words: str) -> float | None:
    """Return the seconds until a limit ends, as Gemini words it."""
    if not (match := _WAIT_WORDS.search(words)):
        return None
    hours, minutes, seconds = (int(number or 0) for number in match.groups())
    return hours * 3600 + minutes * 60 + seconds or None


def relayed(
    title: str, kind: TroubleKind, text: str, fix: str, wait: float | None = None
) -> Trouble:
    """Return the trouble for an agent program's error. `fix` says how to mend a bad key."""
    if kind == "auth":
        return Trouble(kind, f"{title} has no working key or login ({text.strip()[:500]}). {fix}")
    return Trouble(kind, f"{title}: {text}", wait)


def hopeless(message: str) -> Trouble:
    """Return the trouble for a wrong setup, which no retry can cure."""
    trouble = Trouble("error", message)
    trouble.hopeless = True
    return trouble


def why_waiting(title: str, kind: TroubleKind) -> str:
    """Return what to show while the agent program waits to retry."""
    why = "is rate limited" if kind == "rate_limit" else "got no answer from the model"
    return f"{title} {why}"
