"""How a checkout differs from a commit, found without writing its index."""

import contextlib
import hashlib
import os
import shutil
import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import anyio.to_thread

from ralph_server.host.snapshots.git import Git, nul_joined
from ralph_server.host.storage import places
from ralph_server.host.worktrees import repository

SUBMODULE = "160000"


@dataclass
class Differences:
    paths: set[str] = field(default_factory=set)
    """From the top, those in submodules too. A submodule at another commit is itself a path."""
    heads: dict[str, str] = field(default_factory=dict)
    """The commit of each repository inside this one."""


async def between(top: Path, commit: str | None, caches: Sequence[str]) -> Differences:
    user = repository.git_in(top)
    with repository.scratch() as folder:
        # The copy knows which files are unchanged, so that few are read.
        with contextlib.suppress(FileNotFoundError):
            index = await repository.line(user, "rev-parse", "--git-path", "index")
            shutil.copy2(top / index, folder / "index")
        git = repository.with_index(user, folder / "index")
        await git("read-tree", *(("--reset", commit) if commit else ("--empty",)))
        listed = await git.names("ls-files", "-z", "-v", "--stage")
        await _look_at_hidden(git, listed)
        await git("update-index", "-q", "--ignore-submodules", "--refresh", fine=(0, 1))
        changed = await git.names("diff-files", "-z", "--name-only", "--ignore-submodules=all")
        new = await untracked(git, caches)
    found = Differences({*changed, *(name for name in new if not name.endswith("/"))})
    recorded = {
        entry.partition("\t")[2]: entry.split()[2] for entry in listed if entry[2:8] == SUBMODULE
    }
    for name in (*recorded, *(name[:-1] for name in new if name.endswith("/"))):
        if is_repository(top / name):
            head = await repository.commit_of(repository.git_in(top / name), "HEAD")
            inner = await between(top / name, head, caches)
            found.paths |= {f"{name}/{path}" for path in inner.paths}
            found.paths |= set() if head == recorded.get(name) else {name}
            found.heads |= {f"{name}/{path}": at for path, at in inner.heads.items()}
            found.heads[name] = head or ""
    return found


async def untracked(git: Git, caches: Sequence[str]) -> list[str]:
    """A repository is listed as its folder, with a slash at the end."""
    rules = [f"--exclude={rule}" for rule in (*caches, f"{places.MIRROR}/")]
    names = await git.names("ls-files", "-z", "--others", "--exclude-standard", *rules)
    return outside_the_state_folder(git.cwd, names)


def outside_the_state_folder(top: Path, names: list[str]) -> list[str]:
    state = places.state_dir().resolve()
    if not state.is_relative_to(top):
        return names
    return [name for name in names if not (top / name).is_relative_to(state)]


def is_repository(folder: Path) -> bool:
    return not folder.is_symlink() and (folder / ".git").exists()


async def digests(top: Path, names: Iterable[str]) -> dict[str, str]:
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


async def _look_at_hidden(git: Git, listed: list[str]) -> None:
    """Users tell git to overlook a file in order to keep their own edits in it."""
    hidden = ((entry[0], entry.partition("\t")[2]) for entry in listed if entry[0] != "H")
    if names := [name for tag, name in hidden if tag == "h" or os.path.lexists(git.cwd / name)]:
        for option in ("--no-assume-unchanged", "--no-skip-worktree"):
            await git("update-index", option, "-z", "--stdin", input=nul_joined(names))
