"""Whether a call that met trouble is tried again within its round, and after how long."""

from collections import Counter

from ralph_server.core.agent.ports import Trouble

LONGEST_WAIT_SECONDS = 6 * 3600
"""For all the waits of one call: enough to sit out a five-hour usage window."""
OFFLINE_SECONDS = 600
HANDOVER_SECONDS = 300
"""A usage limit that lasts longer is not waited out while another agent can take over."""
_TRIES = {
    "rate_limit": 10,
    "dropped": 3,
    "context_full": 1,
    "conversation_lost": 1,
    "refused": 1,
    "rejected": 2,
}
_STARTING_OVER = {
    "context_full": "The context window is full",
    "conversation_lost": "The conversation could not be reopened",
    "refused": "The conversation was refused",
    "rejected": "The conversation was rejected twice",
}
_FIRST_WAIT = {"rate_limit": 2.0, "dropped": 0.5}


class Attempts:
    """Counts the trouble that one call has met, and says how long to wait after each."""

    def __init__(self) -> None:
        self.start_over()

    def start_over(self) -> None:
        """Forget the trouble so far, as when another agent takes over."""
        self.waited = 0.0
        self._seen: Counter[tuple[str, int]] = Counter()
        self._offline: dict[int, float] = {}

    def wait_after(self, trouble: Trouble, progress: int) -> float | None:
        """Seconds to wait, or None to give up. `progress` grows while the call does real work,
        which earns it new tries against trouble that passes."""
        kind = "dropped" if trouble.kind == "unreachable" else trouble.kind
        passing = kind in _FIRST_WAIT
        mark = (kind, progress if passing else 0)
        self._seen[mark] += 1
        if trouble.hopeless or self._seen[mark] > _TRIES.get(kind, 0):
            return None
        if not passing:
            return 0
        backoff = min(_FIRST_WAIT[kind] * 2.0 ** (self._seen[mark] - 1), 120)
        wait = backoff if trouble.retry_after is None else max(trouble.retry_after, 0.1)
        self.waited += wait
        return wait if self.waited <= LONGEST_WAIT_SECONDS else None

    def why_start_over(self, trouble: Trouble) -> str | None:
        """Return why a new conversation is needed, if one is. Ask after `wait_after`."""
        # A gateway may pass the same request to another server, which takes it.
        if trouble.kind == "rejected" and self._seen["rejected", 0] == 1:
            return None
        return _STARTING_OVER.get(trouble.kind)

    def wait_for_network(self, progress: int) -> float | None:
        """Return the seconds to wait for a lost network, or None to give up. Only the waits count,
        so that a laptop which slept through them still gets its time."""
        waited = self._offline.get(progress, 0)
        wait = min(max(waited / 2, 0.5), 30)
        self._offline[progress] = waited + wait
        return wait if waited < OFFLINE_SECONDS else None
