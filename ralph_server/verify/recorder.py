"""Where verification tells the user what it is doing."""

from typing import Protocol

from ralph_server.core.run import events as ev


class Recorder(Protocol):
    """A journal. Verification writes to it and never reads it."""

    def emit(self, event: ev.Event) -> object:
        """Record an event."""
