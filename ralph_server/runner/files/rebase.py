"""Carrying changes over to files that have moved on since."""

from collections.abc import Sequence

import anyio.to_thread

from ralph_server.core.results.changes import LINK, Change, Entry
from ralph_server.host.snapshots.contents import UNSTORABLE, blobs_of
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.writing import folders, merge


async def rebase_changes(
    store: SnapshotStore, changes: Sequence[Change]
) -> tuple[list[Change], list[str]]:
    """What these changes, one after the other, make of the workdir as it is now, and the paths at
    which they conflict with it. No file is written."""
    workdir = store.workdir
    now = await anyio.to_thread.run_sync(
        lambda: {change.path: folders.entry(workdir, change.path) for change in changes}
    )
    await store.take(also=[path for path, entry in now.items() if entry not in (None, UNSTORABLE)])
    result, conflicts = dict(now), set()
    for change in changes:
        found = result[change.path]
        if found in (change.before, change.after):
            result[change.path] = change.after
        elif merged := await _merged(store, change, found):
            result[change.path] = merged
        else:
            conflicts.add(change.path)
    fitted = [
        Change(path=path, before=now[path], after=after)
        for path, after in sorted(result.items())
        if after != now[path] and path not in conflicts
    ]
    conflicts |= await anyio.to_thread.run_sync(folders.conflicts, workdir, fitted)
    return [change for change in fitted if change.path not in conflicts], sorted(conflicts)


async def _merged(store: SnapshotStore, change: Change, found: Entry | None) -> Entry | None:
    before, after = change.before, change.after
    if not (before and after and found):
        return None
    if {LINK, UNSTORABLE.mode} & {before.mode, after.mode, found.mode}:
        return None
    texts = await store.read({*blobs_of([change]), found.blob})
    data = await merge.by_git(texts[before.blob], texts[found.blob], texts[after.blob])
    mode = found.mode if before.mode == after.mode else after.mode
    return None if data is None else Entry(mode=mode, blob=await store.write(data))
