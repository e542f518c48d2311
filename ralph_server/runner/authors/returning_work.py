"""Finding a round's edits inside somebody else's change.

An editor's stale buffer or a squashed pull request can bring the agent's lines back under another
name. They must not get into the starting files that way.
"""

from collections import Counter
from collections.abc import Sequence

from ralph_server.core.results.changes import Change, Entry
from ralph_server.core.state.run import RunState
from ralph_server.host.snapshots import trees
from ralph_server.host.snapshots.contents import blobs_of
from ralph_server.host.snapshots.snapshot_store import SnapshotStore


async def without_it(
    state: RunState, store: SnapshotStore, changes: Sequence[Change], commits: Sequence[Change] = ()
) -> list[Change]:
    """Return the changes less each edit that a round made too. One that cannot be parted from such
    an edit is left out. `commits` are the changes of commits that were made here, oldest first."""
    if not changes:
        return []
    steps = await store.changes_in([span for span in state.files.spans if span.round is not None])
    by_rounds = [change for span, made in steps if not span.is_move for change in made]
    paths = {change.path for change in changes}
    edits: dict[str, list[Change]] = {}
    for made in (by_rounds, commits):
        for edit in _singly_and_summed([change for change in made if change.path in paths]):
            edits.setdefault(edit.path, []).append(edit)
    rest = [await _without(store, change, edits.get(change.path, [])) for change in changes]
    return [change for change in rest if change]


def _singly_and_summed(changes: Sequence[Change]) -> list[Change]:
    """Each change, and what its file's changes up to it add up to. The latest come first."""
    first: dict[str, Entry | None] = {}
    edits = []
    for change in changes:
        before = first.setdefault(change.path, change.before)
        edits += [change, Change(path=change.path, before=before, after=change.after)]
    return edits[::-1]


async def _without(store: SnapshotStore, change: Change, edits: Sequence[Change]) -> Change | None:
    if not edits:
        return change
    texts = await store.read(blobs_of([change, *edits]))
    for edit in edits:
        if not _includes(change, edit, texts):
            continue
        after = await trees.merged_file(store, edit.reversed(), change.after)
        if after is None:
            return None
        texts |= await store.read({after.blob})
        change = Change(path=change.path, before=change.before, after=after)
    return change


def _includes(change: Change, edit: Change, texts: dict[str, bytes]) -> bool:
    """Whether a change adds every line that an edit adds, and removes every one that it removes."""
    sides = (change.before, change.after, edit.before, edit.after)
    before, after, old, new = (_lines(texts[side.blob] if side else b"") for side in sides)
    return old != new and new - old <= after - before and old - new <= before - after


def _lines(text: bytes) -> Counter[bytes]:
    """Spacing is left out, as an editor may tidy it on saving."""
    return Counter(filter(None, (b"".join(line.split()) for line in text.splitlines())))
