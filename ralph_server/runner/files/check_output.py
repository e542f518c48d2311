"""The files that are the checks' own output, as against files that a check corrects."""

from collections.abc import Iterable

from ralph_server.core.results.changes import Change
from ralph_server.ecosystems.table import is_code, is_report


class CheckOutput:
    """Knows which files the checks made, or wrote in a baseline, and nobody has changed since."""

    def __init__(self) -> None:
        self._paths: set[str] = set()

    def add(self, paths: Iterable[str]) -> None:
        """Note files that the checks made, or wrote with no round's work to correct."""
        self._paths.update(paths)

    def discard(self, paths: Iterable[str]) -> None:
        """Note files that somebody else has changed."""
        self._paths.difference_update(paths)

    def includes(self, change: Change) -> bool:
        """Return whether a change that the checks made is output, so they need not run again."""
        is_new_data = change.before is None and not is_code(change.path)
        return change.path in self._paths or is_new_data or is_report(change.path)
