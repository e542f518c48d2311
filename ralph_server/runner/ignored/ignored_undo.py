"""What taking spans back would do to the ignored files. None is ever merged."""

import functools
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ralph_server.core.base.text import listing
from ralph_server.core.results.changes import Change, Span
from ralph_server.host.processes import open_files
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.writing import folders
from ralph_server.runner.run import Run

_NOTES = 8


@dataclass
class IgnoredReversal:
    """What taking spans back does to the ignored files."""

    changes: list[Change] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)
    """The files that are not brought back, each with a sentence that says why."""
    added: list[Change] = field(default_factory=list)
    """The changes that would delete the files that the agent added. An undo does not make them."""

    @property
    def notes(self) -> list[str]:
        """What the user must know of the files that stay as they are."""
        notes, names = list(self.left.values())[:_NOTES], list(self.left)[_NOTES:]
        if names:
            notes.append(f"Not brought back either: {listing(names)}.")
        if added := [change.path for change in self.added]:
            notes.append(f"Ignored files that the agent added stay: {listing(added)}.")
        return notes


class Obstacles:
    """Tells why changes cannot be made to ignored files as they are now."""

    def __init__(self, run: Run, store: SnapshotStore) -> None:
        self._run = run
        self._copies = store.ignored_copies
        self._open_files = functools.cache(open_files.paths)

    def to(self, change: Change) -> str:
        """Return why this one cannot be made, or nothing if it can."""
        run, name = self._run, change.path
        now = folders.entry(run.workdir, name)
        if now != change.before or (now and name in run.state.ignored.in_doubt):
            return "it may hold work of yours"
        if folders.in_the_way(run.workdir, name):
            return "something else is in its place"
        # A server would go on writing to the file that was replaced, and all of that would be lost.
        if now and str(run.workdir / name) in self._open_files():
            return "a program has it open"
        return "" if self._copies.has_both_sides(change) else "there is no copy of it"


def plan(
    run: Run, store: SnapshotStore, spans: Sequence[Span], wanted: Callable[[str], bool]
) -> IgnoredReversal:
    """Return the changes that take the spans out of the `wanted` ignored files."""
    reversal, ignored, obstacles = IgnoredReversal(), run.state.ignored, Obstacles(run, store)
    for change in _ways_back(spans):
        name, earlier = change.path, change.after
        if not wanted(name) or name not in ignored.net or change.before == earlier:
            continue
        if earlier is None:
            if name in ignored.by_agent and os.path.lexists(run.workdir / name):
                reversal.added.append(change)
            continue
        copy = store.ignored_copies.place_of(name, earlier)
        if not (earlier.mode and copy.exists()):
            reversal.left[name] = f"{listing([name])} cannot be brought back: there is no copy."
        elif folders.entry(run.workdir, name) == earlier:
            continue
        elif why := obstacles.to(change):
            said = f"{listing([name])} is left alone, as {why}."
            reversal.left[name] = f"{said} Its earlier version is {copy}"
        else:
            reversal.changes.append(change)
    return reversal


def _ways_back(spans: Sequence[Span]) -> list[Change]:
    """Each file's way back, to before the spans or else to the user's latest edit among them."""
    steps = defaultdict(list)
    for span in spans:
        for change in span.ignored:
            steps[change.path].append(change)
    ways = []
    for name, changes in sorted(steps.items()):
        earlier = changes[-1].before
        for change in reversed(changes[:-1]):
            if change.after != earlier:
                break
            earlier = change.before
        ways.append(Change(path=name, before=changes[-1].after, after=earlier))
    return ways
