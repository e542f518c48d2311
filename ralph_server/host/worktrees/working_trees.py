"""How a checkout differs from a commit, and giving a new checkout the same files and index.

The user's index is only read. Files are copied and not checked out, so they have the user's own
bytes, and no filter runs that might want a password or the network.
"""

import contextlib
import hashlib
import os
import shutil
import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import anyio.to_thread

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.host.snapshots.git import Git, nul_joined
from ralph_server.host.storage import places
from ralph_server.host.worktrees import file_copies, filters, repository

_SUBMODULE = "160000"
_INCLUDE_FILE = ".worktreeinclude"


@dataclass
class Differences:
    """The files of a checkout that are not as in a commit."""

    paths: set[str] = field(default_factory=set)
    """From the top, those in submodules too. A submodule at another commit is itself a path."""
    heads: dict[str, str] = field(default_factory=dict)
    """The commit of each repository inside this one."""


async def between(top: Path, commit: str | None, caches: Sequence[str]) -> Differences:
    """Return how the checkout at `top` differs from a commit, or with None from nothing."""
    user = repository.git_in(top)
    with repository.scratch() as folder:
        # The copy knows which files are unchanged, so that few are read.
        with contextlib.suppress(FileNotFoundError):
            index = await user.query("rev-parse", "--git-path", "index")
            shutil.copy2(top / index, folder / "index")
        git = user.with_index(folder / "index")
        await git("read-tree", *(("--reset", "-i", commit) if commit else ("--empty",)))
        listed = await git.names("ls-files", "-z", "-v", "--stage")
        await _unhide(git, listed)
        await git("update-index", "-q", "--ignore-submodules", "--refresh", fine=(0, 1))
        changed = await git.names("diff-files", "-z", "--name-only", "--ignore-submodules=all")
        new = await _untracked(git, caches)
    result = Differences({*changed, *(name for name in new if not name.endswith("/"))})
    recorded = {
        entry.partition("\t")[2]: entry.split()[2] for entry in listed if entry[2:8] == _SUBMODULE
    }
    for name in (*recorded, *(name[:-1] for name in new if name.endswith("/"))):
        if is_repository(top / name):
            head = await repository.git_in(top / name).commit_of("HEAD")
            inner = await between(top / name, head, caches)
            result.paths |= {f"{name}/{path}" for path in inner.paths}
            if head != recorded.get(name):
                result.paths.add(name)
            result.heads |= {f"{name}/{path}": at for path, at in inner.heads.items()}
            result.heads[name] = head or ""
    return result


async def _untracked(git: Git, caches: Sequence[str]) -> list[str]:
    """A repository is listed as its folder, with a slash at the end."""
    rules = [f"--exclude={rule}" for rule in (*caches, f"{places.MIRROR}/")]
    names = await git.names("ls-files", "-z", "--others", "--exclude-standard", *rules)
    return _outside_the_state_folder(git.cwd, names)


def _outside_the_state_folder(top: Path, names: list[str]) -> list[str]:
    state = places.state_dir().resolve()
    if not state.is_relative_to(top):
        return names
    return [name for name in names if not (top / name).is_relative_to(state)]


def is_repository(folder: Path) -> bool:
    """Return whether a folder is the top of a checkout."""
    return not folder.is_symlink() and (folder / ".git").exists()


async def digests(top: Path, names: Iterable[str]) -> dict[str, str]:
    """Return a digest of each file's content and executable bit."""
    return await anyio.to_thread.run_sync(
        lambda: {name: _digest(top / name) for name in names}, abandon_on_cancel=True
    )


def _digest(path: Path) -> str:
    if path.is_symlink():
        return f"link {os.readlink(path)}"
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()
    return f"{path.stat().st_mode & stat.S_IXUSR} {content}"


async def _unhide(git: Git, listed: list[str]) -> None:
    """Users tell git to overlook a file in order to keep their own edits in it."""
    hidden = ((entry[0], entry.partition("\t")[2]) for entry in listed if entry[0] != "H")
    if names := [name for tag, name in hidden if tag == "h" or os.path.lexists(git.cwd / name)]:
        for option in ("--no-assume-unchanged", "--no-skip-worktree"):
            await git.update_index(names, option, "--stdin")


async def copy_checkout(source: Path, target: Path, caches: Sequence[str]) -> None:
    """Copy a checkout's index and its tracked and untracked files, but for caches."""
    theirs = await repository.find(source)
    if (theirs.own / "MERGE_HEAD").exists() or await theirs.git("ls-files", "--unmerged"):
        raise Refusal(
            f"{source} is in the middle of a merge, or has files in conflict. Finish or abort "
            "that first; `git status` says how.",
            Code.WRONG_STATE,
        )
    await copy_tracked(theirs, target, caches)
    await _copy(source, target, await _untracked(theirs.git, caches), caches)


async def copy_tracked(theirs: repository.Repository, target: Path, caches: Sequence[str]) -> None:
    """Copy a checkout's index, its tracked files and submodules, and the keys to its files."""
    ours = await repository.find(target)
    filters.copy_keys(theirs.own, ours.own)
    copy_index(theirs, ours.own)
    await _copy(theirs.top, target, await theirs.git.names("ls-files", "-z"), caches)
    await ours.git("update-index", "-q", "--ignore-submodules", "--refresh", fine=(0, 1))


def copy_index(theirs: repository.Repository, git_folder: Path) -> None:
    """Copy a checkout's index, which may be split. Its date tells git which entries to trust."""
    for index in (*theirs.own.glob("index"), *theirs.own.glob("sharedindex.*")):
        shutil.copy2(index, git_folder)


async def copy_included(source: Path, project: Path, target: Path, caches: Sequence[str]) -> None:
    """Copy the ignored files that `.worktreeinclude` names, at the top or in the project."""
    if not any((folder / _INCLUDE_FILE).is_file() for folder in (source, project)):
        return
    git = repository.git_in(source)
    asked = ("ls-files", "-z", "--others", "--ignored", f"--exclude-per-directory={_INCLUDE_FILE}")
    named = _outside_the_state_folder(source, await git.names(*asked))
    wanted = await ignored(git, named)
    await _copy(source, target, [n for n in wanted if not os.path.lexists(target / n)], caches)


async def ignored(git: Git, names: Sequence[str]) -> list[str]:
    """Return those of the names that git ignores."""
    # A name that starts with a colon would be read as an instruction.
    asked = nul_joined(f"./{name}" for name in names)
    answer = await git("check-ignore", "-z", "--stdin", input=asked, fine=(0, 1))
    return [name.removeprefix("./") for name in os.fsdecode(answer).split("\0")[:-1]]


async def _copy(source: Path, target: Path, names: list[str], caches: Sequence[str]) -> None:
    once = list(dict.fromkeys(name.removesuffix("/") for name in names))
    for name in await file_copies.copy_files(source, target, once):
        if is_repository(source / name):
            await _clone(source / name, target / name)
            await copy_checkout(source / name, target / name, caches)
            await copy_included(source / name, source / name, target / name, caches)


async def _clone(source: Path, target: Path) -> None:
    """Not a worktree of the user's submodule: `git submodule update` in one of those rewrites the
    setting that says where the user's own files are."""
    theirs, ours = repository.git_in(source), repository.git_in(target)
    await ours("clone", "-q", "--no-checkout", "--origin=origin", "--template=", str(source), ".")
    url = await theirs.query("config", "remote.origin.url")
    await ours("remote", *(("set-url", "--", "origin", url) if url else ("remove", "origin")))
    if head := await theirs.commit_of("HEAD"):
        await ours("update-ref", "--no-deref", "HEAD", head)
