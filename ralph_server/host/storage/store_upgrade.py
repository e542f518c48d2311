"""Turning a snapshot store that an earlier release made without git into a git store.

Such a store has one listing of blob ids for each snapshot, and content only for the files that a
swap moved out, in `kept`. Each listing becomes a tree, and a replace ref makes the id that journals
know stand for that tree. Git finds content by its hash, so what is nowhere to be had stays missing
and cannot be mistaken. Nothing is deleted, and the refs come last: after a kill it starts again.
"""

import contextlib
import gzip
import json
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anyio

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.results.changes import Entry
from ralph_server.host.fs.files import write_atomic
from ralph_server.host.snapshots import git, patches
from ralph_server.host.snapshots.contents import Coverage, SnapshotError
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.storage.lock import file_lock

_OBJECT_ID = "[0-9a-f]" * 40


def upgrade(folder: Path, coverage: Coverage) -> None:
    """Convert the store unless that is done. It blocks, since stores are opened without `await`."""
    lock = file_lock(folder / "upgrade.lock")
    try:
        with lock.acquire(timeout=-1), ThreadPoolExecutor(1) as thread:
            if not (folder / "packed-refs").exists():
                thread.submit(anyio.run, _convert, SnapshotStore(folder, coverage)).result()
    except (OSError, SnapshotError) as error:
        message = f"Cannot convert the snapshots in {folder}: {error}. Fix that and try again."
        raise Refusal(message, Code.STORAGE) from error


async def _convert(store: SnapshotStore) -> None:
    listings = {file.name: _read_listing(file) for file in store.folder.glob(_OBJECT_ID)}
    files = {file for listing in listings.values() if listing for file in listing}
    await store.take(also=[path for path, _ in files])
    await store.copy_borrowed_objects([])
    for kept in store.folder.glob(f"kept/{_OBJECT_ID}"):
        await store.write(kept.read_bytes())
    await _copy_from_repository(store, {entry.blob for _, entry in files})
    refs = [
        f"{await patches.tree_of(store.folder, listing)} refs/replace/{name}\n"
        for name, listing in listings.items()
        if listing is not None
    ]
    write_atomic(store.folder / "packed-refs", "".join(refs).encode())


def _read_listing(file: Path) -> list[tuple[str, Entry]] | None:
    """Return a snapshot's files, or None if the listing is damaged."""
    try:
        rows = json.loads(gzip.decompress(file.read_bytes()))
    except (gzip.BadGzipFile, zlib.error, EOFError, ValueError):
        return None
    return [(path, Entry(mode=mode, blob=blob)) for path, (mode, blob) in rows.items()]


async def _copy_from_repository(store: SnapshotStore, blobs: set[str]) -> None:
    user = git.for_user(store.workdir)
    lacking = await store.missing(blobs)
    with contextlib.suppress(SnapshotError):  # There may be no repository.
        for blob in lacking - await user.missing(lacking):
            await store.write(await user("cat-file", "blob", blob))
