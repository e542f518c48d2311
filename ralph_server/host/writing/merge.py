"""Carrying a change that was made to one version of a file over to another."""

import tempfile
from pathlib import Path

from ralph_server.core.results.merge import USERS_LABEL, WORK_LABEL
from ralph_server.host.snapshots import git
from ralph_server.host.snapshots.contents import SnapshotError

_COUNTS_OF_CONFLICTS = tuple(range(128))


async def by_git(base: bytes, changed: bytes, wanted: bytes) -> bytes | None:
    """Return git's three-way merge of two versions of `base`, or None if it has conflicts."""
    return await _merge_file({"wanted": wanted, "base": base, "changed": changed}, fine=(0,))


async def with_markers(base: bytes, users: bytes, runs: bytes) -> bytes | None:
    """Return the merge with git's markers around each conflict, or None if it is no text."""
    sides = {USERS_LABEL: users, "base": base, WORK_LABEL: runs}
    return await _merge_file(sides, fine=_COUNTS_OF_CONFLICTS)


async def _merge_file(sides: dict[str, bytes], fine: tuple[int, ...]) -> bytes | None:
    with tempfile.TemporaryDirectory() as scratch:
        for name, data in sides.items():
            Path(scratch, name).write_bytes(data)
        no_repository = git.for_store(Path(scratch, "none"), Path(scratch))
        try:
            return await no_repository("merge-file", "-p", "-q", *sides, fine=fine)
        except SnapshotError:
            return None
