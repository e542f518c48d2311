"""Who changed a file: a round, or the user.

A file that the user saves is their decision, unless the agent had changed it first.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ralph_server.core.results.changes import Change, Entry, Span
from ralph_server.core.run.kind import RunKind
from ralph_server.core.state.run import RunState
from ralph_server.host.snapshots.contents import entry_at
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.runner.files import saves
from ralph_server.runner.run import Run


@dataclass
class UserSaves:
    """The user's saves since the work began, by what they mean for the starting tests."""

    own: list[Change] = field(default_factory=list)
    """Each changes a starting file into the user's version, which is the starting one now."""
    contested: list[str] = field(default_factory=list)
    """The agent changed these, and the user saved them after that."""


async def user_saves(run: Run, store: SnapshotStore, changes: Sequence[Change]) -> UserSaves:
    """Sort the user's saves. `changes` lead from the start of the work to today's files."""
    found, spans = UserSaves(), run.state.files.spans
    saved = {p: save for p, save in run.state.work.start.saved.items() if p != run.plan_path}
    # An editor holds a branch's own version, which is the very thing to be judged.
    if not saved or run.state.kind is RunKind.VERIFY:
        return found
    steps = await store.changes_in(spans) if spans else []
    changed = {change.path: change for change in changes}
    for path, (blob, spans_before) in saved.items():
        change = changed.get(path)
        now = change.after if change else entry_at(run.workdir / path)
        start = change.before if change else now
        if _as_rounds_left_it(path, start, steps[:spans_before]) != start:
            found.contested += [path] if change else []
        elif not (start and start.blob == blob):
            data = saves.content(run, path, blob)
            if data is not None:
                known = now or start
                entry = Entry(mode=known.mode if known else "100644", blob=await store.write(data))
                found.own.append(Change(path=path, before=start, after=entry))
    return found


async def changed_by_rounds(state: RunState, store: SnapshotStore) -> set[str]:
    """Return the files that a round changed without the user saving them in that round."""
    spans = [span for span in state.files.spans if span.round is not None]
    steps = await store.changes_in(spans)
    return {c.path for span, changes in steps for c in changes if c.path not in span.saved}


def _as_rounds_left_it(
    path: str, start: Entry | None, steps: Sequence[tuple[Span, list[Change]]]
) -> Entry | None:
    """A save on top of the agent's change does not make that change the user's."""
    entry = start
    for span, changes in steps:
        for made in (change.after for change in changes if change.path == path):
            if made == start or not (made and (path, made.blob) in span.versions):
                entry = made
    return entry
