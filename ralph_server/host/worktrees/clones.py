"""How a clone of a commit would differ from the checkout in which the commit was made."""

import contextlib
import functools
import os
import posixpath
from collections.abc import Collection
from dataclasses import dataclass, field

import anyio.to_thread

from ralph_server.host.concurrency import both
from ralph_server.host.snapshots.contents import Coverage
from ralph_server.host.snapshots.git import Git
from ralph_server.host.worktrees import branches, repository, untracked, working_trees
from ralph_server.host.worktrees.repository import Repository


@dataclass(frozen=True)
class Uncommitted:
    """What a checkout has and a commit has not. Paths are from the top."""

    files: dict[str, str] = field(default_factory=dict)
    """The files that differ, each with a digest. A submodule at another commit has that commit."""
    ignored: dict[str, str] = field(default_factory=dict)
    """The ignored files, each with its size and time, and the empty folders, which end in /."""
    caches: list[str] = field(default_factory=list)
    """The caches and dependencies. What is in them is not listed."""


async def uncommitted(repo: Repository, tree: str, coverage: Coverage) -> Uncommitted:
    """Return what the checkout has besides a commit or a tree."""
    differences, roots = await both(
        lambda: working_trees.between(repo.top, tree, coverage.left_out),
        lambda: _untracked_roots(repo, tree),
    )
    for nested in differences.heads:
        inner = await untracked.roots(repository.git_in(repo.top / nested))
        roots += [f"{nested}/{name}" for name in inner]
    walk = functools.partial(untracked.walk, repo.top, roots, coverage, but=differences.heads)
    found = await anyio.to_thread.run_sync(walk)
    folders = tuple(name for name in found.caches if name.endswith("/"))
    names = {name for name in differences.paths if not name.startswith(folders)}
    files = await working_trees.digests(repo.top, names)
    files |= {name: head for name, head in differences.heads.items() if name in files}
    ignored = await anyio.to_thread.run_sync(stamps, repo, found.files - names)
    return Uncommitted(files, ignored | dict.fromkeys(found.empty, ""), sorted(found.caches))


async def _untracked_roots(repo: Repository, tree: str) -> list[str]:
    async with repository.with_index_of(repo.git, tree) as git:
        return await untracked.roots(git)


def stamps(repo: Repository, names: Collection[str]) -> dict[str, str]:
    """Return what tells one version of each of these files from another, without reading it."""
    found = {}
    for name in names:
        with contextlib.suppress(OSError):
            info = os.lstat(repo.top / name)
            found[name] = f"{info.st_size} {info.st_mtime_ns} {info.st_ctime_ns}"
    return found


async def converted(repo: Repository, start: str, tree: str) -> set[str]:
    """Return the files, changed since `start`, that a clone of a tree would write otherwise than
    they are here. Git converts line endings, runs filters, and may not record a file's mode."""
    names = await branches.changed(repo.git, start, tree)
    rules = [name for name in names if posixpath.basename(name) == ".gitattributes"]
    if ruled := tuple(name.removesuffix(".gitattributes") for name in rules):
        names += [name for name in await branches.files(repo.git, tree) if name.startswith(ruled)]
    present = [name for name in names if (repo.top / name).is_file()]
    with repository.scratch() as folder:
        suspects = await repository.check_out(repo.git, tree, present, folder)
        theirs = await working_trees.digests(folder, suspects)
    ours = await working_trees.digests(repo.top, suspects)
    return {name for name in suspects if ours[name] != theirs[name]}


async def absolute_links(repo: Repository, start: str, tree: str) -> set[str]:
    """Return the links, changed since `start`, that lead into this checkout by an absolute path.
    A clone lies elsewhere, so there they lead to nothing of its own."""
    paths = (repo.top / name for name in await branches.changed(repo.git, start, tree))
    targets = {path: path.readlink() for path in paths if path.is_symlink()}
    return {
        path.relative_to(repo.top).as_posix()
        for path, target in targets.items()
        if target.is_absolute() and target.is_relative_to(repo.top)
    }


async def submodules(git: Git, tree: str) -> dict[str, str]:
    """Return the commit that a tree records for each repository inside it."""
    rows = (row.partition("\t") for row in await git.names("ls-tree", "-rdz", tree))
    return {path: about.split()[2] for about, _, path in rows if about.split()[1] == "commit"}


async def unreachable(repo: Repository, start: str, tree: str) -> set[str]:
    """Return the submodules, changed since `start`, that a clone of a tree could not fetch.

    Either `.gitmodules` does not list one, or no remote is known to have its commit.
    """
    now = await submodules(repo.git, tree)
    before = await submodules(repo.git, start) if now else {}
    changed = {name for name, commit in now.items() if commit != before.get(name)}
    if not changed:
        return set()
    asked = ("config", "-z", f"--blob={tree}:.gitmodules", "--get-regexp", r"\.path$")
    listed = {row.partition("\n")[2] for row in (await repo.git.query(*asked)).split("\0")}
    for name in listed & changed:
        git = repository.git_in(repo.top / name)
        is_known = working_trees.is_repository(repo.top / name) and await git.commit_of(now[name])
        if is_known and await git("for-each-ref", f"--contains={now[name]}", "refs/remotes"):
            changed.remove(name)
    return changed


async def listed_otherwise(repo: Repository, tree: str) -> set[str]:
    """Return the paths that `git ls-files` lists either here or in a clone of a tree."""
    asked = ("diff-index", "--cached", "-z", "--name-only", "--diff-filter=AD", tree, "--")
    return set(await repo.git.names(*asked))
