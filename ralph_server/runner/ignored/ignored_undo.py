"""Bringing back the ignored files that rounds changed or deleted. None is merged or deleted."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import anyio.to_thread

from ralph_server.core.base.text import listing
from ralph_server.core.results.changes import LINK, Change, Span
from ralph_server.core.run import events as ev
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.writing import folders, replacement
from ralph_server.host.writing.writer import Backups
from ralph_server.runner.files import backups
from ralph_server.runner.run import Run

_NOTES = 8


@dataclass
class IgnoredReversal:
    """What taking spans back does to the ignored files."""

    changes: list[Change] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)
    """The files that are not brought back, each with a sentence that says why."""
    added: list[str] = field(default_factory=list)
    """The files that the agent added. They stay."""

    @property
    def notes(self) -> list[str]:
        """What the user must know of the files that stay as they are."""
        notes, names = list(self.left.values())[:_NOTES], list(self.left)[_NOTES:]
        if names:
            notes.append(f"Not brought back either: {listing(names)}.")
        if self.added:
            notes.append(f"Ignored files that the agent added stay: {listing(self.added)}.")
        return notes


def plan(
    run: Run, store: SnapshotStore, spans: Sequence[Span], wanted: Callable[[str], bool]
) -> IgnoredReversal:
    """Return the changes that take the spans out of the `wanted` ignored files."""
    reversal, ignored = IgnoredReversal(), run.state.ignored
    for change in _ways_back(spans):
        name, earlier = change.path, change.after
        if not wanted(name) or name not in ignored.net or change.before == earlier:
            continue
        if earlier is None:
            if name in ignored.by_agent and os.path.lexists(run.workdir / name):
                reversal.added.append(name)
            continue
        copy = store.ignored_copies.place_of(name, earlier)
        if not (earlier.mode and copy.exists()):
            reversal.left[name] = f"{listing([name])} cannot be brought back: there is no copy."
        elif (now := folders.entry(run.workdir, name)) == earlier:
            continue
        elif now != change.before or (now and name in ignored.in_doubt):
            reversal.left[name] = _left_alone(store, change, "it may hold work of yours")
        elif folders.in_the_way(run.workdir, name):
            reversal.left[name] = _left_alone(store, change, "something else is in its place")
        else:
            reversal.changes.append(change)
    return reversal


async def carry_out(run: Run, store: SnapshotStore, reversal: IgnoredReversal) -> None:
    """Bring the files back, and record that. One that cannot be written joins those `left`."""
    with backups.recording(run) as shelf:
        await anyio.to_thread.run_sync(_write_all, store, reversal, shelf)
    if reversal.changes:
        run.emit(ev.IgnoredChanged(by="undo", changes=reversal.changes))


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


def _write_all(store: SnapshotStore, reversal: IgnoredReversal, shelf: Backups) -> None:
    for change in reversal.changes:
        try:
            if not _write(store, change, shelf):
                reversal.left[change.path] = _left_alone(store, change, "it has just been edited")
        except OSError as error:
            why = f"it cannot be written ({error.strerror})"
            reversal.left[change.path] = _left_alone(store, change, why)
    reversal.changes = [change for change in reversal.changes if change.path not in reversal.left]


def _write(store: SnapshotStore, change: Change, shelf: Backups) -> bool:
    assert change.after is not None
    name, path = change.path, store.workdir / change.path
    copy = store.ignored_copies.place_of(name, change.after)
    folders.make_room(store.workdir, name, {})
    owner = replacement.traits_of(path.parent)
    traits = owner.model_copy(update={"permissions": replacement.traits_of(copy).permissions})
    content = replacement.Content(copy.read_bytes(), change.after.mode, traits)
    if not replacement.replace(path, change.before, content, lambda f: shelf.move_in(name, f)):
        return False
    # With today's date, an old build's output would look newer than its source.
    if change.after.mode != LINK:
        os.utime(path, ns=(copy.stat().st_atime_ns, copy.stat().st_mtime_ns))
    store.coverage.forget_compiled(path)
    return True


def _left_alone(store: SnapshotStore, change: Change, why: str) -> str:
    assert change.after is not None
    copy = store.ignored_copies.place_of(change.path, change.after)
    return f"{listing([change.path])} is left alone, as {why}. Its earlier version is {copy}"
