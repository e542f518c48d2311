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


class Refused(Trouble):
    """An error in answer to a request."""

    def __init__(self, method: str, error: Message) -> None:
        super().__init__("error", f"{TITLE} refused {method}: {error.get('message')}")


def kind_of(error: Message) -> TroubleKind:
    said = str(error.get("message"))
    match error.get("codexErrorInfo"):
        case "other" | "usageLimitExceeded" if found := [
            words for words in _WORDS if words in said
        ]:
            return _WORDS[found[0]]
        case str(code):
            return _KINDS.get(code, "error")
        case dict(info):
            for details in info.values():
                if isinstance(details, dict) and "httpStatusCode" in details:
                    return statuses.kind_of(details["httpStatusCode"], said)
    return "error"


def trouble(error: Message, limits: Message, key: str | None) -> Trouble:
    """`key` is the variable that holds the provider's key, if it has one."""
    kind = kind_of(error)
    said = error.get("additionalDetails") or error.get("message") or "the turn did not finish"
    if kind == "auth":
        return rejected(said, key)
    found = Trouble(kind, f"{TITLE}: {said}", _wait(limits) if kind == "rate_limit" else None)
    found.hopeless |= error.get("codexErrorInfo") == "modelNotFound"
    return found


def rejected(said: str, key: str | None) -> Trouble:
    return statuses.rejected(TITLE, said, f"Check {key}." if key else "Run `codex login`.")


def _wait(limits: Message) -> float | None:
    windows = (limits.get(name) or {} for name in ("primary", "secondary"))
    resets = [
        w["resetsAt"] for w in windows if w.get("usedPercent", 0) >= 100 and w.get("resetsAt")
    ]
    return max(0.0, float(max(resets)) - time.time()) if resets else None
