"""How a working tree differs from the commit that its branch started at."""

import os
import shlex
from pathlib import Path

import anyio.to_thread

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.text import one_line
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
    today = await store.take()
    kept = set(await store.paths(today))
    entries = await _entries_at(store, "", commit, kept)
    await store.take(also=[p for p in entries.keys() - kept if entry_at(store.workdir / p)])
    return await patches.tree_of(store.folder, sorted(entries.items()), today)


async def _entries_at(
    store: SnapshotStore, inside: str, commit: str, kept: set[str]
) -> dict[str, Entry | None]:
    """What a commit has of each file that differs from it now. `kept` are today's files.

    `inside` is empty for the workdir, or else a submodule's path with a slash at its end.
    """
    folder = store.workdir / inside
    user = git.for_user(folder)
    fields = await user.names("diff-index", "-z", "--relative", "--ignore-submodules=none", commit)
    rows = {path: about[1:].split() for about, path in zip(fields[::2], fields[1::2], strict=True)}
    # What a sparse checkout leaves out is in no snapshot, and a partial clone may not have it.
    listed = await user.names("ls-files", "-zt")
    for path in rows.keys() & {entry[2:] for entry in listed if entry.startswith("S")}:
        if not os.path.lexists(folder / path):
            del rows[path]
    entries: dict[str, Entry | None] = {}
    for path in [path for path, row in rows.items() if row[0] == _SUBMODULE]:
        _, mode, recorded, *_ = rows.pop(path)
        if mode != _SUBMODULE:
            raise Refusal(
                f"The branch removes the submodule {inside}{path}, so the base's files are not "
                "here to check. Give a base that comes after that removal."
            )
        entries |= await _entries_in_submodule(store, f"{inside}{path}", recorded, kept)
    then = {p: Entry(mode=row[0], blob=row[2]) for p, row in rows.items() if int(row[0])}
    own = {path.removeprefix(inside) for path in kept if path.startswith(inside)}
    added = tuple(f"{path}/" for path, row in rows.items() if row[1] == _SUBMODULE)
    new = own.intersection(await user.names("ls-files", "-zo", "--exclude-standard"))
    new.update(path for path in own if path.startswith(added))
    now = await anyio.to_thread.run_sync(lambda: {p: entry_at(folder / p) for p in {*rows, *new}})
    changed = sorted(path for path in now if now[path] != then.get(path))
    if large := [path for path in changed if now[path] == UNSTORABLE]:
        raise Refusal(f"{inside}{large[0]} has changed, and is over 20 MB or unreadable.")
    blobs = await _store_as_checked_out(store, folder, commit, [p for p in changed if p in then])
    stored = {path: Entry(mode=then[path].mode, blob=blob) for path, blob in blobs.items()}
    return entries | {f"{inside}{path}": stored.get(path) for path in changed}


async def _entries_in_submodule(
    store: SnapshotStore, path: str, commit: str, kept: set[str]
) -> dict[str, Entry | None]:
    """A snapshot holds a submodule's files like any others, and none if it is not checked out."""
    if not (store.workdir / path / ".git").exists():
        return {}
    if not await git.for_user(store.workdir / path).commit_of(commit):
        raise Refusal(
            f"The submodule {path} lacks the commit that the base records. Get it with "
            f"`git -C {shlex.quote(path)} fetch origin {commit}`."
        )
    return await _entries_at(store, f"{path}/", commit, kept)


async def _store_as_checked_out(
    store: SnapshotStore, workdir: Path, commit: str, paths: list[str]
) -> dict[str, str]:
    """Store a commit's files with line ends and filters applied, and return their blob ids."""
    # So a link is written as a file that holds its target, which is also what is stored.
    user = git.for_user(workdir).configured("core.symlinks=false")
    prefix = await user.text("rev-parse", "--show-prefix")
    with repository.scratch() as folder:
        await repository.check_out(user, commit, paths, folder)
        blobs = await store.write_files([folder / prefix / path for path in paths])
    return dict(zip(paths, blobs, strict=True))
