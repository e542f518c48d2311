"""What worktrees take on disk, what would be lost with one, and removing it."""

import contextlib
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import anyio
import anyio.to_thread

from ralph_server.host.fs import files
from ralph_server.host.worktrees import branches, file_copies, records, repository, working_trees
from ralph_server.host.worktrees.records import Worktree
from ralph_server.host.worktrees.repository import refusing


@dataclass(frozen=True)
class DiskUsage:
    """The room that a worktree takes on disk."""

    root: Path
    worktree: Worktree | None
    """None for a folder whose record is lost."""
    size: int
    """In bytes. Blocks that a clone shares with its original are counted."""


@dataclass(frozen=True)
class Unsaved:
    """Work that is on no branch."""

    paths: tuple[str, ...] = ()
    """From the workdir. What the user had not committed is not among them while it is unchanged."""
    commit: str | None = None
    """The worktree's HEAD, if it is detached and no branch leads to it."""

    def __bool__(self) -> bool:
        return bool(self.paths or self.commit)


async def usage() -> list[DiskUsage]:
    """Return the room that each worktree takes."""

    def measure() -> list[DiskUsage]:
        known = {worktree.root: worktree for worktree in records.every()}
        roots = {*known, *(path for path in records.folder().glob("*") if path.is_dir())}
        return [DiskUsage(root, known.get(root), size_of(root)) for root in sorted(roots)]

    with refusing("list the worktrees"):
        return await anyio.to_thread.run_sync(measure, abandon_on_cancel=True)


async def unsaved(worktree: Worktree) -> Unsaved:
    """Return the work that would be lost with a worktree."""
    if not (worktree.ready and worktree.root.exists()):
        return Unsaved()
    doing = f"look for unsaved work in {worktree.root}"
    async with repository.opened(worktree.root, doing) as repo:
        start = records.start_of(worktree.common, worktree.branch)
        tip = await branches.tip(worktree.root, worktree.branch)
        now = await working_trees.between(worktree.root, tip, start.caches)
        digests = await working_trees.digests(worktree.root, now.paths - now.heads.keys())
        names = {name for name, digest in digests.items() if digest != start.edited.get(name)}
        # A commit in a submodule is only in the worktree's clone of it.
        names |= {name for name, head in now.heads.items() if head != start.heads.get(name)}
        asked = ("rev-list", "-1", "--ignore-missing", "HEAD", "--not", "--branches", "--")
        prefix = worktree.workdir.relative_to(worktree.root).as_posix()
        paths = replace(repo, prefix=prefix).from_folder(names)
        return Unsaved(paths, await repo.git.query(*asked) or None)


async def discard(worktree: Worktree) -> None:
    """Remove the folder, with whatever is `unsaved` in it, and keep the branch."""
    with refusing(f"remove {worktree.root}"):
        file = records.worktree_file(worktree.root)
        # On a full disk the mark cannot be written, and that is when the room is needed most.
        with contextlib.suppress(OSError):
            records.write(file, replace(worktree, ready=False))
        await clear(worktree.root, worktree.common)
        file.unlink(missing_ok=True)


async def clear(root: Path, common: Path) -> None:
    """Delete the folder and git's entry for it. `git worktree prune` would also drop the user's
    own worktrees, such as one on a disk that is not mounted."""
    with anyio.CancelScope(shield=True):
        await anyio.to_thread.run_sync(files.remove_folder, root)
        async with records.locked():
            for entry in list(records.git_entries(common, root)):
                await anyio.to_thread.run_sync(files.remove_folder, entry)


def size_of(root: Path) -> int:
    """Return the bytes that a folder takes on disk."""
    size = 0
    for entry in file_copies.entries(root):
        with contextlib.suppress(FileNotFoundError):
            info = entry.stat(follow_symlinks=False)
            size += info.st_size if sys.platform == "win32" else info.st_blocks * 512
    return size
