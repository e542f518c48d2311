"""Patches and snapshots of stored changes, made by git."""

import contextlib
import dataclasses
import itertools
import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from ralph_server.core.results.changes import Change, Entry
from ralph_server.host.snapshots import git
from ralph_server.host.snapshots.base import SnapshotError
from ralph_server.host.threads import computed

_SECTION = b"\ndiff --git "


async def exact(store: Path, changes: Sequence[Change], workdir: Path) -> bytes:
    """What `git apply` takes in `workdir`, to the byte."""
    prefix = ""
    # In a repository `git apply` reads paths from the top, and silently skips those outside.
    with contextlib.suppress(SnapshotError):
        prefix = os.fsdecode(await git.for_user(workdir)("rev-parse", "--show-prefix"))[:-1]
    return await _diff_tree(
        store, changes, "--binary", f"--src-prefix=a/{prefix}", f"--dst-prefix=b/{prefix}"
    )


async def by_path(store: Path, changes: Sequence[Change]) -> dict[str, str]:
    """Each file's patch, for changes to UTF-8 text. A file that does not differ has none."""
    if not changes:
        return {}
    return await computed(_split, await _diff_tree(store, changes, "--text", "--raw", "-z"))


def _split(output: bytes) -> dict[str, str]:
    listing, _, patch = output.partition(b"\0\0")
    paths = os.fsdecode(listing).split("\0")[1::2]
    parts = (b"diff --git %s\n" % part for part in (b"\n" + patch[:-1]).split(_SECTION)[1:])
    # A file that became a link has two sections under the same first line.
    files = itertools.groupby(parts, lambda part: part[: part.index(b"\n")])
    texts = (b"".join(sections).decode(errors="replace") for _, sections in files)
    return dict(zip(paths, texts, strict=True))


async def laid_over(store: Path, tree: str, changes: Sequence[Change]) -> str:
    """A new snapshot: `tree`, with each of these files as its change leaves it."""
    with tempfile.TemporaryDirectory() as scratch:
        ours = git.for_store(store, Path(scratch))
        run = dataclasses.replace(ours, env={**ours.env, "GIT_INDEX_FILE": f"{scratch}/index"})
        await run("read-tree", tree)
        gone = git.nul_joined(change.path for change in changes if change.after is None)
        await run("update-index", "--force-remove", "-z", "--stdin", input=gone)
        return await _tree(run, ((change.path, change.after) for change in changes))


async def _diff_tree(store: Path, changes: Sequence[Change], *options: str) -> bytes:
    # The scratch folder stands in for the workspace, whose .gitattributes must have no say.
    with tempfile.TemporaryDirectory() as scratch:
        ours = git.for_store(store, Path(scratch))

        def indexed(name: str) -> git.Git:
            env = {**ours.env, "GIT_INDEX_FILE": os.path.join(scratch, name)}
            return dataclasses.replace(ours, env=env, options=("-c", "core.quotePath=false"))

        before = await _tree(indexed("before"), ((c.path, c.before) for c in changes))
        after = await _tree(indexed("after"), ((c.path, c.after) for c in changes))
        return await indexed("none")("diff-tree", "-r", "-p", *options, before, after)


async def _tree(run: git.Git, files: Iterable[tuple[str, Entry | None]]) -> str:
    """The net change of several rounds lies between no two snapshots, so it needs new trees."""
    lines = (f"{entry.mode} {entry.blob}\t{path}" for path, entry in files if entry)
    await run("update-index", "-z", "--index-info", input=git.nul_joined(lines))
    return (await run("write-tree")).decode().strip()
