"""Carrying a change that was made to one version of a file over to another."""

import tempfile
from pathlib import Path

from ralph_server.host.snapshots import git
from ralph_server.host.snapshots.contents import SnapshotError


async def by_git(base: bytes, changed: bytes, wanted: bytes) -> bytes | None:
    """Return git's three-way merge of two versions of `base`, or None if it has conflicts."""
    with tempfile.TemporaryDirectory() as scratch:
        sides = {"wanted": wanted, "base": base, "changed": changed}
        for name, data in sides.items():
            Path(scratch, name).write_bytes(data)
        no_repository = git.for_store(Path(scratch, "none"), Path(scratch))
        try:
            return await no_repository("merge-file", "-p", "-q", *sides)
        except SnapshotError:
            return None
