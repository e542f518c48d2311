"""Files that only look as if rounds had added them. Deleting one could lose its only copy."""

import posixpath

from ralph_server.core.results.changes import Change, Span
from ralph_server.core.state.run import RunState
from ralph_server.host.snapshots.snapshot_store import SnapshotStore

SpanChanges = list[tuple[Span, list[Change]]]


async def files_without_backup(
    store: SnapshotStore, state: RunState, steps: SpanChanges, net: list[Change]
) -> set[str]:
    """Return the added files that may hold what was there before, and has no copy.

    Such a file was too large to store, was ignored, or came in a round in which an ignored file
    with no copy went. `net` is the sum of the steps.
    """
    added = {change.path for change in net if change.before is None}
    found = added & state.files.skipped
    for span, changes in steps:
        new = added & {change.path for change in changes}
        if not (span.round and new):
            continue
        for gone in map(posixpath.basename, span.vanished):
            found |= {path for path in new if posixpath.basename(path) == gone} or new
        if any(posixpath.basename(change.path) == ".gitignore" for change in changes):
            found |= await store.ignored_at(span.before, new)
    return found
