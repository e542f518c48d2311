"""A file that the user saves is their decision, unless the agent had changed it first."""

from dataclasses import dataclass, field

from ralph_server.core.results.changes import Change, Entry
from ralph_server.host.snapshots.base import changes_in, entry_at
from ralph_server.host.snapshots.gitstore import GitStore
from ralph_server.runner.files import saves
from ralph_server.runner.run import Run
from ralph_server.verify.guard.difference import Difference


@dataclass
class Decisions:
    own: list[str] = field(default_factory=list)
    """What the user saved is the starting version of these now."""
    shared: list[str] = field(default_factory=list)
    """The agent changed these, and the user saved them after that."""


async def take_over(run: Run, difference: Difference) -> Decisions:
    """Moves the start of the difference to what the user saved."""
    found, store, spans = Decisions(), difference.store, run.state.files.spans
    if run.state.started.base:
        return found  # An editor holds the branch's version, which is the very thing to be judged.
    saved = {p: s for p, s in run.state.starting_tests.saved.items() if p != run.plan_path}
    steps = await changes_in(store, spans) if saved and spans else []
    for path, (blob, spans_before) in saved.items():
        change = difference.changes.get(path)
        now = change.after if change else entry_at(run.workdir / path)
        start = left = change.before if change else now
        for span, step in steps[:spans_before]:
            for made in (one.after for one in step if one.path == path):
                # A save on top of the agent's change does not make that change the user's.
                if made == start or not (made and (path, made.blob) in span.versions):
                    left = made
        if left != start:
            found.shared += [path] if change else []
        elif (
            not (start and start.blob == blob)
            and (data := saves.content(run, path, blob)) is not None
        ):
            kept = now or start
            mine = Entry(mode=kept.mode if kept else "100644", blob=blob)
            if isinstance(store, GitStore):
                await store.write(data)
            elif mine != now:
                continue
            found.own.append(path)
            difference.restart(Change(path=path, before=mine, after=now), data)
    return found
