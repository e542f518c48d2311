"""Turning a checkout of today's files into what a clone of a commit would hold."""

import os
import shutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import anyio.to_thread

from ralph_server.host.fs.files import is_real, remove, remove_folder
from ralph_server.host.worktrees import branches, clones, repository, working_trees
from ralph_server.host.worktrees.repository import Repository
from ralph_server.host.writing.folders import above, remove_emptied

_IDENTITY = ("user.name=ralph-server", "user.email=ralph-server@invalid")


@dataclass(frozen=True)
class Clone:
    """A commit that has yet to be made, and where it differs from today's files."""

    branch: str
    parent: str
    tree: str
    paths: Collection[str]
    """From the workdir. Each is to be as the commit has it, or gone. All else stays."""
    unreachable: Collection[str]
    """The submodules that a clone could not fetch, and the links that it could not follow."""
    originals: Mapping[str, Path]
    """For those of the paths that are the user's ignored files: a copy from before the rounds."""
    cached: Collection[str]
    """What the agent wrote into caches and dependencies. Today's files lack it too, in a copy."""


async def lay_over(repo: Repository, root: Path, clone: Clone) -> list[Path]:
    """Give the copy at `root` the commit's files, HEAD and index. Return the files concerned."""
    names = {repo.from_top(path) for path in clone.paths}
    await _reset(repo.top, root, clone.tree, names)
    for path in clone.unreachable:
        await anyio.to_thread.run_sync(_cut_off, root, repo.from_top(path))
    copies = {root / repo.from_top(path): copy for path, copy in clone.originals.items()}
    await anyio.to_thread.run_sync(_put_back, copies)
    git, ref = repository.git_in(root).configured(*_IDENTITY), branches.ref(clone.branch)
    asked = ("commit-tree", "--no-gpg-sign", "-m", "Check the commit", "-p", clone.parent)
    await git("update-ref", ref, await git.text(*asked, clone.tree))
    await git("symbolic-ref", "HEAD", ref)
    await git("read-tree", "--reset", "-i", clone.tree)
    return [root / name for name in names]


async def _reset(source: Path, target: Path, tree: str, names: set[str]) -> None:
    """Write these paths as the repository at `source` would check them out of a tree."""
    git = repository.git_in(source)
    recorded = await clones.submodules(git, tree)
    filled = {name for name in recorded if working_trees.is_repository(source / name)}
    own = {name for name in names if filled.isdisjoint([name, *above(name)])}
    await anyio.to_thread.run_sync(_delete, target, own)
    await repository.check_out(git, tree, own, target)
    for submodule in filled:
        inner = {n.removeprefix(f"{submodule}/") for n in names if submodule in above(n)}
        if submodule in names:
            theirs = repository.git_in(source / submodule)
            inner.update(await branches.changed(theirs, recorded[submodule], "HEAD"))
        if inner:
            await _reset(source / submodule, target / submodule, recorded[submodule], inner)


def _cut_off(root: Path, name: str) -> None:
    """Have a link lead nowhere, or delete a submodule."""
    path = root / name
    if path.is_symlink() and is_real(path.parent):
        remove(path)
        path.symlink_to(f"{path.name}.not-in-a-clone")
    else:
        _delete(root, [name])


def _put_back(copies: Mapping[Path, Path]) -> None:
    for path, copy in copies.items():
        if is_real(path) and not path.exists() and copy.is_file():
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(copy, path)


def _delete(root: Path, names: Collection[str]) -> None:
    """Delete these paths, and the folders that they leave empty. No link is followed."""
    for name in (name.removesuffix("/") for name in names):
        path = root / name
        if not is_real(path.parent) or not os.path.lexists(path):
            continue
        if path.is_dir():
            remove_folder(path)
        else:
            remove(path)
        remove_emptied(root, name, stays=lambda _: False)
