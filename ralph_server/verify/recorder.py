"""Where verification records what it does to the files, and tells the user of it."""

from pathlib import Path
from typing import Protocol

from ralph_server.core.run import events as ev


class Recorder(Protocol):
    """A journal, and a private folder beside it. Verification writes to it and never reads it."""

    @property
    def folder(self) -> Path:
        """Where copies of files may be kept."""

    def emit(self, event: ev.Event) -> object:
        """Record an event."""

    def flush(self, *, to_disk: bool = False) -> None:
        """Raise OSError unless every event is stored."""
