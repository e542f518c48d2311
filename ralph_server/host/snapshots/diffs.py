"""Stored changes as readable diffs."""

from collections.abc import Sequence

from ralph_server.core.base.text import clip
from ralph_server.core.results.changes import Change, Entry, FileDiff
from ralph_server.host.fs import textfile
from ralph_server.host.snapshots import patches
from ralph_server.host.snapshots.contents import blobs_of
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.threads import computed

FILE_BYTES = 1024**2
TOTAL_BYTES = 16 * 1024**2
_BATCH = 32


async def file_diffs(store: SnapshotStore, changes: Sequence[Change]) -> list[FileDiff]:
    """Return each change with its two texts and its patch. Large and binary files have none."""
    diffs: list[FileDiff] = []
    readable: list[Change] = []
    room = TOTAL_BYTES
    for start in range(0, len(changes), _BATCH):
        batch = changes[start : start + _BATCH]
        contents = await store.read(blobs_of(batch)) if room > 0 else {}
        for change in batch:
            old, new = (contents.get(e.blob) if e else b"" for e in (change.before, change.after))
            if old is None or new is None or max(len(old), len(new)) > FILE_BYTES:
                diffs.append(_omitted(change, "too large"))
                continue
            room -= len(old) + len(new)
            try:
                before, shown_before = await _as_text(store, change.before, old)
                after, shown_after = await _as_text(store, change.after, new)
            except textfile.NotText:
                diffs.append(_omitted(change, "binary"))
                continue
            readable.append(Change(path=change.path, before=shown_before, after=shown_after))
            diffs.append(_diff(change, "no line differs", before, after))
    made = await patches.by_path(store.folder, readable)
    return [diff.model_copy(update={"patch": made.get(diff.path, diff.patch)}) for diff in diffs]


async def patch(store: SnapshotStore, changes: Sequence[Change], limit: int) -> str:
    """Return the changes as one patch for reading, clipped to `limit` characters."""
    return clip("".join(diff.patch for diff in await file_diffs(store, changes)), limit)


async def _as_text(
    store: SnapshotStore, entry: Entry | None, data: bytes
) -> tuple[str | None, Entry | None]:
    """One side's text, and an entry that holds that text as UTF-8."""
    if entry is None:
        return None, None
    decoded = await computed(textfile.decode, data)
    if decoded.encoding != "utf-8":
        entry = Entry(mode=entry.mode, blob=await store.write(decoded.text.encode()))
    return decoded.text, entry


def _omitted(change: Change, why: str) -> FileDiff:
    return _diff(change, why, None, None).model_copy(update={"omitted": why})


def _diff(change: Change, why: str, before: str | None, after: str | None) -> FileDiff:
    """Return a diff whose patch is a line that says why there is none."""
    note = f"{change.path}: {change.kind} ({why})\n"
    return FileDiff(path=change.path, change=change.kind, before=before, after=after, patch=note)
