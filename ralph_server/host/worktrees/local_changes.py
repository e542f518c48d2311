"""Giving a new checkout the files and the index that the user's has now.

The files are copied and not checked out. So they have the user's own bytes, and no filter runs
that might want a password or the network.
"""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.host.snapshots.git import Git, nul_joined
from ralph_server.host.worktrees import differences, file_copies, repository

INCLUDE_FILE = ".worktreeinclude"


async def copy_checkout(source: Path, target: Path, caches: Sequence[str]) -> None:
    theirs, ours = await repository.find(source), await repository.find(target)
    if (theirs.own / "MERGE_HEAD").exists() or await theirs.git("ls-files", "--unmerged"):
        raise Refusal(
            f"{source} is in the middle of a merge, or has files in conflict. Finish or abort "
            "that first; `git status` says how.",
            Code.WRONG_STATE,
        )
    for index in (*theirs.own.glob("index"), *theirs.own.glob("sharedindex.*")):
        shutil.copy2(index, ours.own)
    tracked = await theirs.git.names("ls-files", "-z")
    await _copy(
        source, target, [*tracked, *await differences.untracked(theirs.git, caches)], caches
    )
    await ours.git("update-index", "-q", "--ignore-submodules", "--refresh", fine=(0, 1))


async def copy_submodules(source: Path, target: Path, caches: Sequence[str]) -> None:
    listed = await repository.git_in(target).names("ls-files", "-z", "--stage")
    names = [e.partition("\t")[2] for e in listed if e.startswith(differences.SUBMODULE)]
    await _copy(source, target, names, caches)


async def copy_included(source: Path, project: Path, target: Path, caches: Sequence[str]) -> None:
    """The ignored files that `.worktreeinclude` names, at the top or in the project's folder."""
    if not any((folder / INCLUDE_FILE).is_file() for folder in (source, project)):
        return
    git = repository.git_in(source)
    asked = ("ls-files", "-z", "--others", "--ignored", f"--exclude-per-directory={INCLUDE_FILE}")
    named = differences.outside_the_state_folder(source, await git.names(*asked))
    wanted = await ignored(git, named)
    await _copy(source, target, [n for n in wanted if not os.path.lexists(target / n)], caches)


async def ignored(git: Git, names: Sequence[str]) -> list[str]:
    # A name that starts with a colon would be read as an instruction.
    asked = nul_joined(f"./{name}" for name in names)
    answer = await git("check-ignore", "-z", "--stdin", input=asked, fine=(0, 1))
    return [name.removeprefix("./") for name in os.fsdecode(answer).split("\0")[:-1]]


async def _copy(source: Path, target: Path, names: list[str], caches: Sequence[str]) -> None:
    once = list(dict.fromkeys(name.removesuffix("/") for name in names))
    for name in await file_copies.copy_files(source, target, once):
        if differences.is_repository(source / name):
            await _clone(source / name, target / name)
            await copy_checkout(source / name, target / name, caches)
            await copy_included(source / name, source / name, target / name, caches)


async def _clone(source: Path, target: Path) -> None:
    """Not a worktree of the user's submodule: `git submodule update` in one of those rewrites the
    setting that says where the user's own files are."""
    theirs, ours = repository.git_in(source), repository.git_in(target)
    await ours("clone", "-q", "--no-checkout", "--origin=origin", "--template=", str(source), ".")
    url = await repository.line(theirs, "config", "remote.origin.url")
    await ours("remote", *(("set-url", "--", "origin", url) if url else ("remove", "origin")))
    if head := await repository.commit_of(theirs, "HEAD"):
        await ours("update-ref", "--no-deref", "HEAD", head)
