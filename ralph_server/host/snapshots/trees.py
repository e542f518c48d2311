"""Merging changes into a snapshot, without touching any file."""

from collections.abc import Collection, Sequence

from ralph_server.core.results.changes import LINK, Change, Entry
from ralph_server.host.snapshots import git, patches
from ralph_server.host.snapshots.contents import blob_id
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.writing import merge

_NAMED_PATHS = 50


async def entries(store: SnapshotStore, tree: str, paths: Collection[str]) -> dict[str, Entry]:
    """Return what a snapshot has at those of the paths that it holds."""
    if not paths:
        return {}
    named = paths if len(paths) <= _NAMED_PATHS else ()
    listed = await git.for_store(store.folder, store.workdir).names(
        "ls-tree", "-rz", tree, "--", *named
    )
    rows = (row.partition("\t") for row in listed)
    found = {path: about.split() for about, _, path in rows if path in paths}
    return {path: Entry(mode=mode, blob=blob) for path, (mode, _, blob) in found.items()}


async def merged(
    store: SnapshotStore, tree: str, changes: Sequence[Change]
) -> tuple[str, set[str]]:
    """Return a snapshot with the changes merged in, one after the other, and the paths at which one
    conflicts and is left out."""
    held = await entries(store, tree, {change.path for change in changes})
    result: dict[str, Entry | None] = dict(held)
    conflicts = set()
    for change in changes:
        found = result.get(change.path)
        if found in (change.before, change.after) or (not found and _is_empty(change.before)):
            result[change.path] = change.after
        elif entry := await merged_file(store, change, found):
            result[change.path] = entry
        else:
            conflicts.add(change.path)
    new = [(path, entry) for path, entry in result.items() if entry != held.get(path)]
    return (await patches.tree_of(store.folder, new, tree) if new else tree), conflicts


def _is_empty(entry: Entry | None) -> bool:
    """An editor makes a new file empty, and saves its text later."""
    return entry is not None and entry.blob == blob_id(b"")


async def merged_file(store: SnapshotStore, change: Change, found: Entry | None) -> Entry | None:
    """Return a version of a file with a change merged in, or None if that conflicts."""
    before, after = change.before, change.after
    if not (before and after and found) or LINK in (before.mode, after.mode, found.mode):
        return None
    texts = await store.read({before.blob, after.blob, found.blob})
    data = await merge.by_git(texts[before.blob], texts[found.blob], texts[after.blob])
    mode = found.mode if before.mode == after.mode else after.mode
    return None if data is None else Entry(mode=mode, blob=await store.write(data))
