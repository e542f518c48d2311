"""Copying stored files from one snapshot store to another."""

from collections.abc import Collection

from ralph_server.host.snapshots import git
from ralph_server.host.snapshots.snapshot_store import SnapshotStore


async def copy_blobs(source: SnapshotStore, target: SnapshotStore, blobs: Collection[str]) -> None:
    """Copy content by blob id into a store that has taken a snapshot."""
    if blobs:
        pack = str(target.folder / "objects/pack/pack")
        theirs = git.for_store(source.folder, source.workdir)
        await theirs("pack-objects", "-q", "--window=0", pack, input=git.as_lines(blobs))
