"""Patches and snapshots of stored changes, made by git."""

import contextlib
import itertools
import os
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from ralph_server.core.results.changes import Change, Entry
from ralph_server.host.snapshots import git
from ralph_server.host.snapshots.contents import SnapshotError, blobs_of
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.storage import places
from ralph_server.host.threads import computed

_SECTION = b"\ndiff --git "


async def exact(store: Path, changes: Sequence[Change], workdir: Path) -> bytes:
    """Return the patch that `git apply` takes in `workdir`, to the byte."""
    with _without_workdir(store) as run:
        await run.require(blobs_of(changes))
    prefix = ""
    # In a repository `git apply` reads paths from the top, and silently skips those outside.
    with contextlib.suppress(SnapshotError):
        prefix = await git.for_user(workdir).text("rev-parse", "--show-prefix")
    prefixes = (f"--src-prefix=a/{prefix}", f"--dst-prefix=b/{prefix}")
    return await _diff_tree(store, changes, "--binary", *prefixes)


async def by_path(store: Path, changes: Sequence[Change]) -> dict[str, str]:
    """Return each file's patch, for changes to UTF-8 text. One that does not differ has none."""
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


async def overlay(store: Path, tree: str, changes: Sequence[Change]) -> str:
    """Return a new snapshot: `tree`, with each of these files as its change leaves it."""
    return await tree_of(store, ((change.path, change.after) for change in changes), tree)


async def tree_of(store: Path, files: Iterable[tuple[str, Entry | None]], base: str = "") -> str:
    """Return a tree of these files, added to the tree `base`. One with no entry is taken out."""
    gone = Entry(mode="0", blob="0" * 40)
    lines = (f"{(entry or gone).mode} {(entry or gone).blob}\t{path}" for path, entry in files)
    with _without_workdir(store) as run:
        if base:
            await run("read-tree", base)
        await run.update_index(lines, "--index-info")
        return await run.text("write-tree", "--missing-ok")


async def _diff_tree(store: Path, changes: Sequence[Change], *options: str) -> bytes:
    # The net change of several rounds lies between no two snapshots, so it needs new trees.
    before = await tree_of(store, ((c.path, c.before) for c in changes if c.before))
    after = await tree_of(store, ((c.path, c.after) for c in changes if c.after))
    with _without_workdir(store) as run:
        return await run("diff-tree", "-r", "-p", *options, before, after)


@contextlib.contextmanager
def _without_workdir(store: Path) -> Iterator[git.Git]:
    """Yield the store's git with an empty index and folder, so that no .gitattributes has a say."""
    with tempfile.TemporaryDirectory() as scratch:
        ours = git.for_store(store, Path(scratch)).configured("core.quotePath=false")
        yield ours.with_index(Path(scratch, "index"))


async def copy_blobs(source: SnapshotStore, target: SnapshotStore, blobs: Collection[str]) -> None:
    """Copy content by blob id into a store that has taken a snapshot."""
    if blobs:
        pack = str(places.make_private(target.folder / "objects/pack") / "pack")
        theirs = git.for_store(source.folder, source.workdir)
        await theirs("pack-objects", "-q", "--window=0", pack, input=git.as_lines(blobs))
