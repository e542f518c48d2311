"""Files that only look as if rounds had added them. Deleting one could lose its only copy."""

import contextlib
import posixpath

from ralph_server.core.results.changes import Change, Span, former_places
from ralph_server.core.state.run import RunState
from ralph_server.host.snapshots.snapshot_store import SnapshotStore

SpanChanges = list[tuple[Span, list[Change]]]


async def files_without_backup(
    store: SnapshotStore, state: RunState, steps: SpanChanges, net: list[Change]
) -> set[str]:
    """Return the added files that no snapshot could bring back. `net` is the sum of the steps."""
    unkept = {c.path for c in net if c.before is None and c.path in state.files.skipped}
    uncovered = await _there_all_along(store, steps, net)
    return unkept | uncovered | await _moved_from_hiding(store, state, net)


async def _there_all_along(store: SnapshotStore, steps: SpanChanges, net: list[Change]) -> set[str]:
    """Files that may only look added because a round stopped ignoring them, such as `.env`, or
    moved them or their folder out from under an ignore rule."""
    added = {change.path for change in net if change.before is None}
    found: set[str] = set()
    for span, changes in steps:
        new = added & {change.path for change in changes}
        if not (span.round and new):
            continue
        for gone in map(posixpath.basename, span.vanished):
            found |= {path for path in new if posixpath.basename(path) == gone} or new
        places_before = former_places(changes, new)
        if any(posixpath.basename(change.path) == ".gitignore" for change in changes):
            places_before |= {path: path for path in new}
        if places_before:
            ignored = await store.ignored_at(span.before, places_before)
            found |= {places_before[path] for path in ignored}
    return found


async def _moved_from_hiding(store: SnapshotStore, state: RunState, net: list[Change]) -> set[str]:
    """Files that look added, but were written before the run and are in no starting file: a round
    has moved them out from under an ignore rule, and this may be their only copy."""
    old = {}
    for change in net:
        if change.before or not change.after:
            continue
        with contextlib.suppress(OSError):
            written = (store.workdir / change.path).lstat().st_mtime
            slack = 2 if written.is_integer() else 0.02  # File times lag, or are rounded.
            if written + slack < state.started.at:
                old[change.path] = change.after.blob
    known = await store.blobs(state.files.start_tree) if old and state.files.start_tree else set()
    return {path for path, blob in old.items() if blob not in known}
