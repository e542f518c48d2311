"""What Codex's error codes mean for the run."""

import time

from ralph_server.agents import statuses
from ralph_server.agents.channel import Message
from ralph_server.core.agent.ports import Trouble, TroubleKind

TITLE = "Codex"
_KINDS: dict[str, TroubleKind] = {
    "unauthorized": "auth",
    "apiKeySpendLimitExceeded": "spend_limit",
    "projectSpendLimitExceeded": "spend_limit",
    "organizationSpendLimitExceeded": "spend_limit",
    "usageLimitExceeded": "rate_limit",
    "rateLimitExceeded": "rate_limit",
    "serverOverloaded": "rate_limit",
    "flexUnavailable": "rate_limit",
    "internalServerError": "dropped",
    "contextWindowExceeded": "context_full",
    "badRequest": "rejected",
    "cyberPolicy": "refused",
    "bioPolicy": "refused",
    "misalignmentPolicyViolation": "refused",
}
# These have no code of their own, or share that of a subscription's limit.
_WORDS: dict[str, TroubleKind] = {
    "Quota exceeded": "spend_limit",
    "reason: content_filter": "refused",
    "invalid_request_error": "rejected",
}


class RequestFailed(Trouble):
    """An error in answer to a request."""

    def __init__(self, method: str, error: Message) -> None:
        super().__init__("error", f"{TITLE} refused {method}: {error.get('message')}")


def kind_of(error: Message) -> TroubleKind:
    """Return the kind of trouble that a turn's error is."""
    message = str(error.get("message"))
    kinds = [kind for words, kind in _WORDS.items() if words in message]
    match error.get("codexErrorInfo"):
        case "other" | "usageLimitExceeded" if kinds:
            return kinds[0]
        case str(code):
            return _KINDS.get(code, "error")
        case dict(info):
            for details in info.values():
                if isinstance(details, dict) and "httpStatusCode" in details:
                    return statuses.kind_of(details["httpStatusCode"], message)
    return "error"


def trouble(error: Message, limits: Message, login: str) -> Trouble:
    """Return the trouble for a turn's error. `login` says how to mend a bad key."""
    kind = kind_of(error)
    message = error.get("additionalDetails") or error.get("message") or "the turn did not finish"
    wait = _wait(limits) if kind == "rate_limit" else None
    failure = statuses.relayed(TITLE, kind, message, login, wait)
    failure.hopeless |= error.get("codexErrorInfo") == "modelNotFound"
    return failure


def _wait(limits: Message) -> float | None:
    windows = (limits.get(name) or {} for name in ("primary", "secondary"))
    resets = [
        w["resetsAt"] for w in windows if w.get("usedPercent", 0) >= 100 and w.get("resetsAt")
    ]
    return max(0.0, float(max(resets)) - time.time()) if resets else None
