"""Carrying a change that was made to one version of a file over to another."""

import tempfile
from pathlib import Path

from ralph_server.host.snapshots import git
from ralph_server.host.snapshots.contents import SnapshotError


async def merged(shown: bytes, changed: bytes, wanted: bytes) -> bytes | None:
    """Return `wanted` with what turned `shown` into `changed`, or None if they conflict."""
    return changed if _grew_from(wanted, changed, shown) else await by_git(shown, changed, wanted)


async def by_git(shown: bytes, changed: bytes, wanted: bytes) -> bytes | None:
    """Return git's three-way merge from the base `shown`, or None if it has conflicts."""
    with tempfile.TemporaryDirectory() as scratch:
        sides = {"wanted": wanted, "shown": shown, "changed": changed}
        for name, data in sides.items():
            Path(scratch, name).write_bytes(data)
        no_repository = git.for_store(Path(scratch, "none"), Path(scratch))
        try:
            return await no_repository("merge-file", "-p", "-q", *sides)
        except SnapshotError:
            return None


def _grew_from(wanted: bytes, changed: bytes, shown: bytes) -> bool:
    """An editor with unsaved text never loaded `shown`, so it saves `wanted` and a little more."""
    ours, theirs, base = (set(data.splitlines()) for data in (wanted, changed, shown))
    return (
        ours != base
        and ours - base <= theirs
        and not (base - ours) & theirs
        and ours & base <= theirs
    )
