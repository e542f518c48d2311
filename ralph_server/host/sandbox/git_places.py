"""What a policy opens of a repository: enough to commit, and nothing that makes git run code."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from ralph_server.core.base.policy import Access, Policy
from ralph_server.host.sandbox.user_places import real
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.worktrees import branches
from ralph_server.host.worktrees.repository import Repository

_RUN_CODE = ("hooks", "config", "config.worktree")
_POINTERS = ("commondir", "gitdir")
_NEIGHBOURS = 20
"""Each costs a mount at every start of a program."""


def in_place(repo: Repository, config: Mapping[str, str]) -> Policy:
    """Return the policy for the user's own checkout, in which git works as it does for them."""
    places: dict[Path, Access] = dict.fromkeys((repo.top, repo.common), "write")
    places |= {repo.common / "worktrees": "read", repo.own: "write"}
    places |= dict.fromkeys(_checkouts_inside(repo.common) - {repo.top}, "read")
    folders = [repo.common, *_submodules(repo.common), *_submodules(repo.own)]
    places |= dict.fromkeys([*_settings(repo, folders), *_chosen_hooks(repo, config)], "read")
    # With such a file, git would take its settings and hooks from wherever the file says.
    return Policy(places, forbidden=frozenset(folder / "commondir" for folder in folders))


async def in_worktree(repo: Repository, config: Mapping[str, str], branch: str) -> Policy:
    """Return the policy for a run's worktree, from which git can move the run's branch alone.

    Git updates a ref by a rename, so the folder of the ref has to be open. But git moves no ref
    whose log it cannot write, and finds no stash without its log. So all other logs are hidden.
    Against plain deletion, the latest refs in that folder are closed, and the rest are also packed.
    """
    ref, objects = repo.common / branches.ref(branch), repo.common / "objects"
    log = repo.common / "logs" / branches.ref(branch)
    for folder in (ref.parent, log.parent, objects / "pack"):
        folder.mkdir(parents=True, exist_ok=True)
    log.touch()
    if "rerere.enabled" in config:  # Then no commit succeeds without this folder.
        (repo.common / "rr-cache").mkdir(exist_ok=True)
    await _pack_loose_objects(repo)
    others = sorted(set(ref.parent.iterdir()) - {ref}, key=_written_at)
    if len(others) > _NEIGHBOURS:
        await repo.git.query("pack-refs", "--all", "--no-prune")
    closed = (repo.common, objects / "pack", objects / "info", *others[-_NEIGHBOURS:])
    shared = [repo.common / name for name in ("objects", "lfs", "reftable", "rr-cache")]
    places: dict[Path, Access] = dict.fromkeys(map(real, closed), "read")
    places[real(repo.common / "logs")] = "none"
    places |= dict.fromkeys(map(real, (repo.top, repo.own, ref.parent, log, *shared)), "write")
    # Hooks among the worktree's files are its own copy, which a set-up such as husky's writes.
    hooks = [path for path in _chosen_hooks(repo, config) if not path.is_relative_to(repo.top)]
    places |= dict.fromkeys([*_settings(repo, list(_submodules(repo.own))), *hooks], "read")
    return Policy(places, needed=frozenset({real(ref.parent)}))  # `git pack-refs` deletes it.


def _settings(repo: Repository, folders: list[Path]) -> list[Path]:
    """Return the hooks and settings of a checkout and of these git folders."""
    for folder in folders:
        with contextlib.suppress(OSError):
            (folder / "hooks").mkdir(exist_ok=True)  # Only what exists can be closed.
    closed = [folder / name for folder in (repo.own, *folders) for name in _RUN_CODE]
    closed += [repo.own / name for name in _POINTERS]
    if (repo.top / ".git").is_file():
        closed.append(repo.top / ".git")
    return list(map(real, closed))


def _chosen_hooks(repo: Repository, config: Mapping[str, str]) -> list[Path]:
    """Return the folder that `core.hooksPath` names, if that is set."""
    hooks = config.get("core.hookspath")
    return [real(repo.top / os.path.expanduser(hooks))] if hooks else []


def _checkouts_inside(common: Path) -> set[Path]:
    """Return the checkouts that lie in a repository's own folder, as is usual with a bare one."""
    tops = set()
    for pointer in common.glob("worktrees/*/gitdir"):
        with contextlib.suppress(OSError, ValueError):
            named = os.fsdecode(pointer.read_bytes()).removesuffix("\n")
            tops.add(real(pointer.parent / named).parent)
    return {top for top in tops if common in top.parents}


def _submodules(folder: Path) -> Iterator[Path]:
    """Yield the git folders of the submodules that a git folder holds, at any depth."""
    for parent, folders, files in os.walk(folder / "modules"):
        if "HEAD" in files:
            folders[:] = {"modules"}.intersection(folders)
            yield Path(parent)


async def _pack_loose_objects(repo: Repository) -> None:
    """Copy the repository's loose objects into a pack. New objects are written among the loose
    ones, which can therefore be deleted, but packs are closed."""
    objects = repo.common / "objects"
    loose = [file.parent.name + file.name for file in objects.glob("??/[0-9a-f]*")]
    if loose:
        with contextlib.suppress(SnapshotError):  # As when git prunes one of them meanwhile.
            await repo.git.pack(loose, objects, "--incremental", "--non-empty", "--local")


def _written_at(path: Path) -> float:
    with contextlib.suppress(OSError):
        return path.lstat().st_mtime
    return 0
