"""Asking git which files differ from a store's index."""

from collections.abc import Sequence
from pathlib import Path

from ralph_server.host.concurrency import both
from ralph_server.host.snapshots.git import Git

LARGE_INDEX_BYTES = 1024**2
_FEW_PATHS = 100


async def differing(git: Git, index: Path, rules: Sequence[str]) -> list[str]:
    """Return the files that are new, changed or gone. `rules` are options that add ignore rules.

    One `ls-files` looks at every file on a single thread. In a large tree it is quicker to let
    `diff-files` find those that may have changed, on several, and compare the content of just them.
    """
    new = ("--others", "--exclude-standard", *rules)
    if not index.exists() or index.stat().st_size < LARGE_INDEX_BYTES:
        return await git.names("ls-files", "-z", "--modified", *new)
    others, touched = await both(
        lambda: git.names("ls-files", "-z", *new),
        lambda: git.names("diff-files", "-z", "--name-only"),
    )
    if not touched:
        return others
    only = touched if len(touched) <= _FEW_PATHS else ()
    return [*others, *await git.names("ls-files", "-z", "--modified", "--", *only)]
