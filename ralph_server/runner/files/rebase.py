"""Carrying changes over to files that have moved on since."""

from collections.abc import Iterable, Sequence

import anyio.to_thread

from ralph_server.core.results.changes import LINK, Change, Entry
from ralph_server.host.snapshots.contents import UNSTORABLE, blobs_of
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.writing import folders, merge


async def rebase_changes(
    store: SnapshotStore, changes: Sequence[Change]
) -> tuple[list[Change], list[str]]:
    """Return what these changes, one after the other, make of the workdir as it is now, and the
    paths at which they conflict with it. No file is written."""
    workdir, chains = store.workdir, _by_path(changes)
    now = await anyio.to_thread.run_sync(
        lambda: {path: folders.entry(workdir, path) for path in chains}
    )
    fitted, conflicts = [], set()
    for path, chain in sorted(chains.items()):
        before = now[path]
        if before not in (chain[0].before, chain[0].after):
            before = await _stored(store, path, before)
        try:
            after = await _merge_chain(store, chain, before)
        except _Conflict:
            if before != chain[-1].after:  # Or somebody has already made the whole change.
                conflicts.add(path)
            continue
        if after != before:
            fitted.append(Change(path=path, before=before, after=after))
    conflicts |= await anyio.to_thread.run_sync(folders.conflicts, workdir, fitted)
    return [change for change in fitted if change.path not in conflicts], sorted(conflicts)


class _Conflict(Exception):
    pass


def _by_path(changes: Iterable[Change]) -> dict[str, list[Change]]:
    """Return each file's changes in order. Those with no other edit between them are joined, so
    that a line which was changed and changed back conflicts with nothing."""
    chains: dict[str, list[Change]] = {}
    for change in changes:
        chain = chains.setdefault(change.path, [])
        is_next = chain and chain[-1].after == change.before
        before = chain.pop().before if is_next else change.before
        if before != change.after:
            chain.append(Change(path=change.path, before=before, after=change.after))
    return {path: chain for path, chain in chains.items() if chain}


async def _stored(store: SnapshotStore, path: str, found: Entry | None) -> Entry | None:
    """Store a file's content, and return the entry of the very bytes that were read."""
    if found is None or found.mode in (LINK, UNSTORABLE.mode):
        return found
    try:
        data = await anyio.to_thread.run_sync((store.workdir / path).read_bytes)
    except FileNotFoundError:
        return None
    return Entry(mode=found.mode, blob=await store.write(data))


async def _merge_chain(
    store: SnapshotStore, chain: Sequence[Change], found: Entry | None
) -> Entry | None:
    for change in chain:
        is_plain = found in (change.before, change.after)
        found = change.after if is_plain else await _merge(store, change, found)
    return found


async def _merge(store: SnapshotStore, change: Change, found: Entry | None) -> Entry:
    before, after = change.before, change.after
    if not (before and after and found):
        raise _Conflict
    if {LINK, UNSTORABLE.mode} & {before.mode, after.mode, found.mode}:
        raise _Conflict
    mode = found.mode if before.mode == after.mode else after.mode
    if before.blob == after.blob:
        return Entry(mode=mode, blob=found.blob)
    if found.blob in (before.blob, after.blob):
        return Entry(mode=mode, blob=after.blob)
    texts = await store.read({*blobs_of([change]), found.blob})
    data = await merge.by_git(texts[before.blob], texts[found.blob], texts[after.blob])
    if data is None:
        raise _Conflict
    return Entry(mode=mode, blob=await store.write(data))
