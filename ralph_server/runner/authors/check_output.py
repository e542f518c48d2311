"""The files that are the checks' own output, as against files that a check corrects."""

from collections.abc import Iterable, Sequence

from ralph_server.core.results.changes import Change
from ralph_server.ecosystems.table import is_code, is_report


class CheckOutput:
    """Knows which files the checks made, or wrote in a baseline, and nobody has changed since."""

    def __init__(self) -> None:
        self._paths: set[str] = set()
        self.latest: set[str] = set()
        """What the latest run of the checks wrote as output. It is no cause to run them again."""

    def add(self, paths: Iterable[str]) -> None:
        """Note files that the checks wrote with no round's work to correct."""
        self._paths.update(paths)

    def discard(self, paths: Iterable[str]) -> None:
        """Note files that somebody else has changed."""
        changed = set(paths)
        self._paths -= changed
        self.latest -= changed

    def note(self, by_checks: Sequence[Change]) -> None:
        """Note what a run of the checks changed. New code is output only from the next run on."""
        self.latest = {change.path for change in by_checks if self._includes(change)}
        self.add(change.path for change in by_checks if change.before is None)

    def _includes(self, change: Change) -> bool:
        is_new_data = change.before is None and not is_code(change.path)
        return change.path in self._paths or is_new_data or is_report(change.path)
