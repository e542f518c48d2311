"""What a run's rounds and undos did to ignored files, which no snapshot holds."""

from dataclasses import dataclass, field

from ralph_server.core.results.changes import Change
from ralph_server.core.run import events as ev


@dataclass
class IgnoredFiles:
    """The changes to ignored files. Dependencies, caches and reports are not among them.

    A folder with too many files to list is one path, which ends in /.
    """

    net: dict[str, Change] = field(default_factory=dict)
    """Each file as it was before its first change, and after its last."""
    by_agent: set[str] = field(default_factory=set)
    """The paths that a call has changed, as against only the checks."""
    in_doubt: set[str] = field(default_factory=set)
    """The paths in whose change the user may have had a hand."""
    saved: dict[str, str | None] = field(default_factory=dict)
    """The blob that an editor last reported for a path, until a round changes that file."""
    calls: list[tuple[float, float]] = field(default_factory=list)
    """When each call began and ended, since the user last accepted work. Dependencies are too many
    to follow, so this is how an edit to one is known to be the agent's."""
    _called_at: float = 0

    @property
    def written(self) -> list[str]:
        """The paths that the agent added or changed, and that still differ from the start."""
        changes = (self.net[path] for path in sorted(self.by_agent))
        return [change.path for change in changes if change.after not in (None, change.before)]

    @property
    def overwritten(self) -> list[Change]:
        """The changes that still stand to the files that were there before the rounds."""
        changes = (self.net[path] for path in sorted(self.net))
        return [change for change in changes if change.before not in (None, change.after)]

    def apply(self, event: ev.Event) -> None:
        """Fold in the next event."""
        match event:
            case ev.IgnoredChanged():
                for change in event.changes:
                    self._add(change, event.by)
            case ev.Undone():
                for change in event.ignored:
                    self._add(change, None)
            case ev.RoundStarted():
                self._called_at = event.at
            case ev.RunEnded() | ev.ItemFinished() if event.starting_tree:
                self.calls = []
            case ev.AgentFinished():
                self.calls.append((self._called_at or event.at, event.at))
                for path in event.files:  # Snapshots hold it from now on.
                    self.net.pop(path, None)
                    self.by_agent.discard(path)
            case ev.UserSaved():
                self.saved.update({path: event.blobs.get(path) for path in event.paths})

    def _add(self, change: Change, by: ev.IgnoredChanger | None) -> None:
        """`by` is None for a move of the server's own."""
        path, before = change.path, change.before
        first = self.net.get(path, change)
        self.net[path] = Change(path=path, before=first.before, after=change.after)
        if by in ("agent", "unknown"):
            self.by_agent.add(path)
        blob = before.blob if before else None
        if self.saved.pop(path, blob) != blob or by == "unknown":
            self.in_doubt.add(path)
