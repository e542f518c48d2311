"""Whose change it is.

What changes during an agent's call, or while a round's checks run, is the round's. Two things are
taken out of that, line by line: the saves that an editor reported, which are the user's, and
commits from elsewhere, which are nobody's. What changes at any other time is the user's.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ralph_server.core.results.changes import Change, Entry
from ralph_server.core.run.kind import RunKind
from ralph_server.core.state.files import Save
from ralph_server.core.state.run import RunState
from ralph_server.host.snapshots import patches, trees
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.runner.authors import returning_work, round_stashes, saves
from ralph_server.runner.authors.head_watch import Movement
from ralph_server.runner.run import Run


@dataclass(frozen=True)
class Share:
    """A round's share of what changed between two snapshots."""

    before: str
    """The earlier snapshot, with everyone else's changes merged in."""
    mixed: list[str] = field(default_factory=list)
    """The files in which the round's lines cannot be told from another's."""
    files: list[str] = field(default_factory=list)
    """For its checks: the files that they changed."""


async def share_of_round(run: Run, store: SnapshotStore, after: str, movement: Movement) -> Share:
    """Return the round's share of what has changed since the run's latest snapshot."""
    before, reported = run.state.files.tree or after, run.state.files.latest_saves
    if movement.edited is not None:
        (changes,) = await store.changes([(before, after)])
        by_git = [change for change in changes if change.path not in movement.edited]
        before = await patches.overlay(store.folder, before, by_git)
        reported = [save for save in reported if save.path in movement.edited]
    if not (reported or movement.incoming):
        return Share(before)
    paths = {*(save.path for save in reported), *(change.path for change in movement.incoming)}
    held = await _held(store, (before, after), paths)
    pulled = [change for change in movement.incoming if change.path in held]
    saved, unknown = await _as_changes(run, store, reported, held)
    before, conflicts = await trees.merged(store, before, [*pulled, *saved])
    return Share(before, sorted(conflicts | unknown))


async def user_saves(run: Run, store: SnapshotStore) -> list[Change]:
    """Return the changes that add the lines which the user has saved to the starting files.

    A save on top of the agent's change does not make that change the user's.
    """
    state, start = run.state, run.state.work.start
    since = state.files.saves[start.first_save :]
    sure = [save for save in since if save.is_sure and save.path != run.plan_path]
    # An editor holds a branch's own version, which is the very thing to be judged.
    if not (sure and start.tree and state.files.tree) or state.kind is RunKind.VERIFY:
        return []
    held = await _held(store, (start.tree, state.files.tree), {save.path for save in sure})
    changes, _ = await _as_changes(run, store, sure, held)
    stashed = await round_stashes.changes(run, store, state.files.tree)
    changes = await returning_work.without_it(state, store, changes, stashed)
    tree, _ = await trees.merged(store, start.tree, changes)
    return (await store.changes([(start.tree, tree)]))[0]


async def changed_by_rounds(state: RunState, store: SnapshotStore) -> set[str]:
    """Return the files in which a round changed lines that are surely its own."""
    spans = [span for span in state.files.spans if span.round is not None]
    steps = await store.changes_in(spans)
    return {c.path for span, changes in steps for c in changes if c.path not in span.saved}


async def _held(store: SnapshotStore, either: Sequence[str], paths: set[str]) -> dict[str, Entry]:
    """Those of the files that snapshots hold. An ignored file must not get into one by a save."""
    held: dict[str, Entry] = {}
    for tree in either:
        held |= await trees.entries(store, tree, paths)
    return held


async def _as_changes(
    run: Run, store: SnapshotStore, reported: Sequence[Save], held: dict[str, Entry]
) -> tuple[list[Change], set[str]]:
    """The saves of the `held` files as stored changes, and the paths of those that are not kept."""
    reported = [save for save in reported if save.path in held]
    lost = await store.missing({b for save in reported for b in (save.replaced, save.blob) if b})
    for blob in sorted(lost):
        if (data := saves.content(run, blob)) is not None:
            lost.discard(await store.write(data))
    changes, unknown = [], set()
    for save in reported:
        if save.blob is None or lost & {save.blob, save.replaced}:
            unknown.add(save.path)
            continue
        seen = (await trees.entries(store, save.tree, {save.path})).get(save.path)
        mode = (seen or held[save.path]).mode
        before = Entry(mode=mode, blob=save.replaced) if save.replaced else seen
        changes.append(
            Change(path=save.path, before=before, after=Entry(mode=mode, blob=save.blob))
        )
    return changes, unknown
