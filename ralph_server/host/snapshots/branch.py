"""How a working tree differs from the commit that its branch started at."""

import os
from pathlib import Path

import anyio.to_thread

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.text import listing, one_line
from ralph_server.core.results.changes import Entry
from ralph_server.host.snapshots import git, patches
from ralph_server.host.snapshots.contents import UNSTORABLE, SnapshotError, entry_at
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.worktrees import repository

_SUBMODULE = "160000"
_USUAL_BASES = ("refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master")


async def likely_base(workdir: Path) -> str | None:
    """Return the remote's default branch, or else a branch with one of the usual names."""
    asked = ("for-each-ref", "--format=%(refname) %(symref:short)", *_USUAL_BASES)
    try:
        lines = (await git.for_user(workdir)(*asked)).decode(errors="replace").splitlines()
    except (SnapshotError, OSError):
        return None
    refs = dict(line.partition(" ")[::2] for line in lines)
    return next((refs[r] or r.split("/", 2)[2] for r in _USUAL_BASES if r in refs), None)


async def merge_base(workdir: Path, ref: str) -> str:
    """Return the commit at which HEAD left `ref`, or refuse and say how to fetch it."""
    user, name = git.for_user(workdir), one_line(ref, 80)
    try:
        shallow = await user("rev-parse", "--is-shallow-repository") == b"true\n"
    except SnapshotError as error:
        raise Refusal(f"base: verify needs a git repository, and {error}.") from None
    deepen = (
        " This clone is shallow. Get the history with `git fetch --unshallow`, and the base's "
        "branch too; on GitHub Actions, check out with `fetch-depth: 0`."
        if shallow
        else ""
    )
    try:
        commit = await user.text("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    except SnapshotError:
        hint = deepen or " Fetch it, or name it with its remote, as in origin/main."
        raise Refusal(f"base: there is no commit {name}.{hint}") from None
    try:
        return await user.text("merge-base", commit, "HEAD")
    except SnapshotError:
        raise Refusal(f"base: {name} and HEAD have no commit in common.{deepen}") from None


async def snapshot_of(store: SnapshotStore, commit: str) -> str:
    """Return the snapshot that the workdir would give with a commit checked out."""
    user, today = git.for_user(store.workdir), await store.take()
    fields = await user.names("diff-index", "-z", "--relative", "--ignore-submodules=dirty", commit)
    rows = {path: about[1:].split() for about, path in zip(fields[::2], fields[1::2], strict=True)}
    # What a sparse checkout leaves out is in no snapshot, and a partial clone may not have it.
    listed = await user.names("ls-files", "-zt")
    for path in rows.keys() & {entry[2:] for entry in listed if entry.startswith("S")}:
        if not os.path.lexists(store.workdir / path):
            del rows[path]
    if moved := [path for path, row in rows.items() if _SUBMODULE in row[:2]]:
        raise Refusal(f"A submodule has changed, and cannot be taken back: {listing(moved)}.")
    then = {p: Entry(mode=row[0], blob=row[2]) for p, row in rows.items() if int(row[0])}
    kept = set(await store.paths(today))
    untracked = kept.intersection(await user.names("ls-files", "-zo", "--exclude-standard"))
    now = await anyio.to_thread.run_sync(
        lambda: {path: entry_at(store.workdir / path) for path in {*rows, *untracked}}
    )
    changed = sorted(path for path in now if now[path] != then.get(path))
    if large := [path for path in changed if now[path] == UNSTORABLE]:
        raise Refusal(f"{large[0]} has changed, and is over 20 MB or unreadable.")
    blobs = await _store_as_checked_out(store, commit, [path for path in changed if path in then])
    await store.take(also=[path for path in changed if now[path] and path not in kept])
    entries = {path: Entry(mode=then[path].mode, blob=blob) for path, blob in blobs.items()}
    return await patches.tree_of(store.folder, [(p, entries.get(p)) for p in changed], today)


async def _store_as_checked_out(
    store: SnapshotStore, commit: str, paths: list[str]
) -> dict[str, str]:
    """Store a commit's files with line ends and filters applied, and return their blob ids."""
    with repository.scratch() as folder:
        user = git.for_user(store.workdir).with_index(folder / "index")
        await user("read-tree", commit)
        # So a link is written as a file that holds its target, which is also what is stored.
        plain, into = user.configured("core.symlinks=false"), f"--prefix={folder}/files/"
        await plain("checkout-index", "-z", "--stdin", into, input=git.nul_joined(paths))
        prefix = await user.text("rev-parse", "--show-prefix")
        blobs = await store.write_files([folder / "files" / prefix / path for path in paths])
    return dict(zip(paths, blobs, strict=True))
