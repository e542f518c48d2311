"""What taking spans back would do to the files as they are now."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ralph_server.core.base.text import listing
from ralph_server.core.results.changes import Change, Span, compose
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.runner.authors import user_commits
from ralph_server.runner.files import rebase, sole_copies
from ralph_server.runner.run import Run


@dataclass(frozen=True)
class Reversal:
    """The changes that take spans back and keep the user's lines."""

    changes: list[Change]
    conflicts: list[str]
    """The files in which the spans' lines cannot be parted from somebody else's."""
    entangled: set[str]
    """Those of them that somebody else changed during the very round that did."""
    committed: set[str]
    """Those of them in which the user may have committed the spans' lines."""
    with_commits: list[str]
    """The files in which lines stay, as the user committed them during the round that made them."""
    spared: list[str]
    """The files that changed in the spans, but may be the user's own work or an only copy."""
    is_exact: bool
    """Each file that the spans changed would be just as it was before them."""

    @property
    def note_on_commits(self) -> str:
        """What the user must know of the lines that stay because they committed them."""
        names = listing(self.with_commits, len(self.with_commits))
        return f"What you committed during a round stays in: {names}." if self.with_commits else ""


async def plan(
    run: Run, store: SnapshotStore, spans: Sequence[Span], wanted: Callable[[str], bool]
) -> Reversal:
    """Return the three-way merge that takes the spans out of the `wanted` files."""
    steps = await store.changes_in(spans)
    net = compose(steps)[0]
    only_copies = await sole_copies.files_without_backup(store, run.state, steps, net)
    back, spared, entangled, committed, with_commits = [], set(), set(), set(), set()
    for span, made in reversed(steps):
        for whole in (change for change in made if wanted(change.path)):
            change, is_committed = await user_commits.part(run.state.files, store, span, whole)
            if change != whole:
                with_commits.add(change.path)
            if is_committed:
                committed.add(change.path)
            if change.before == change.after:
                continue
            if change.path not in span.saved and change.path not in only_copies:
                back.append(change.reversed())
            elif change.path in only_copies or _may_be_users(span, change):
                spared.add(change.path)
            else:
                entangled.add(change.path)
    changes, conflicts = await rebase.rebase_changes(store, back)
    committed &= {change.path for change in changes}
    changes = [change for change in changes if change.path not in committed]
    results = {change.path: change.after for change in changes}
    is_exact = all(results.get(change.path, change.after) == change.before for change in net)
    conflicting = {*conflicts, *entangled, *committed}
    # A plan's ticks follow the journal, and so need no merge.
    spared |= {path for path in conflicting if path == run.plan_path}
    return Reversal(
        changes=changes,
        conflicts=sorted(conflicting - spared),
        entangled=entangled,
        committed=committed,
        with_commits=sorted(with_commits),
        spared=sorted(spared),
        is_exact=is_exact,
    )


def _may_be_users(span: Span, change: Change) -> bool:
    """Whether a file that the user wrote during a round is new, or just as they saved it."""
    is_as_saved = change.after is not None and (change.path, change.after.blob) in span.versions
    return change.before is None or is_as_saved
