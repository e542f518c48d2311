"""Asking git which files differ from a store's index."""

from collections.abc import Sequence
from pathlib import Path

from ralph_server.host.concurrency import both
from ralph_server.host.snapshots.git import Git

LARGE_INDEX_BYTES = 1024**2


async def differing(git: Git, rules: Sequence[str]) -> list[str]:
    """Return the files that are new, changed or gone. `rules` are options that add ignore rules."""
    return await git.names("ls-files", "-zom", "--exclude-standard", *rules)


async def differing_if_any(git: Git, index: Path, rules: Sequence[str]) -> list[str]:
    """Return the same as `differing`: sooner if no file has changed, and later if one has.

    `ls-files` looks at every file on one thread. In a large tree `diff-files`, which uses several,
    is quicker to show that none has been touched.
    """
    if not index.exists() or index.stat().st_size < LARGE_INDEX_BYTES:
        return await differing(git, rules)
    new, touched = await both(
        lambda: git.names("ls-files", "-zo", "--exclude-standard", *rules),
        lambda: git.names("diff-files", "-z", "--name-only"),
    )
    return [*new, *await git.names("ls-files", "-zm")] if touched else new
