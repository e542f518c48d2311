"""What is remembered of each branch and each worktree, in the state folder."""

import contextlib
import json
import os
import re
from collections.abc import AsyncIterator, Iterator
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar, get_origin

import anyio

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.host.fs.files import write_atomic
from ralph_server.host.storage import damage, places
from ralph_server.host.storage.lock import file_lock

T = TypeVar("T", "BranchStart", "Worktree")
_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class BranchStart:
    """How things stood when a branch was made. Paths are from the repository's top."""

    commit: str = ""
    caches: list[str] = field(default_factory=list)
    """Rules, as in .gitignore, for untracked files that are nobody's work."""
    edited: dict[str, str] = field(default_factory=dict)
    """The user's uncommitted files, each with a digest of what it held."""
    heads: dict[str, str] = field(default_factory=dict)
    """The commit of each repository inside this one."""
    left_at: str = ""
    """While its worktree is discarded: where the branch stood then."""
    workdir: str = ""
    """Once the project has moved: the workdir that the branch was given before."""
    reused_at: float = 0.0
    """If an earlier run had the name: when it was taken again. Runs from before have lost it."""


@dataclass(frozen=True)
class Worktree:
    """A run's own checkout, and the project that it was made from."""

    project: Path
    """The user's workspace."""
    original: Path
    """The top of the user's checkout, which is the project or a folder around it."""
    common: Path
    """The repository's own folder."""
    root: Path
    """The top of the worktree."""
    branch: str
    port: int
    """The first of its ports."""
    ready: bool = False
    """False while it is being made or removed."""
    inside: str = ""
    """Once the project has moved: the path from the root to the workdir."""

    @property
    def workdir(self) -> Path:
        """The project's folder inside the worktree."""
        return self.root / (self.inside or self.project.relative_to(self.original))

    @property
    def is_there(self) -> bool:
        """Whether it is complete and still on disk."""
        return self.ready and (self.root / ".git").exists()

    @property
    def variables(self) -> dict[str, str]:
        """The variables for the programs that run in it."""
        return variables(self.project, self.port)


def variables(project: Path, port: int) -> dict[str, str]:
    """Return the variables that tell a program its project and its first port."""
    return {"RALPH_PROJECT": str(project), "RALPH_PORT": str(port)}


def folder() -> Path:
    """Return the folder that holds all worktrees."""
    return places.state_dir().resolve() / "worktrees"


def root_for(common: Path, branch: str) -> Path:
    """Return a branch's own folder. Its name is unique, as docker compose and others go by it."""
    start = start_of(common, branch)
    if root := root_of(Path(start.workdir)):
        return root
    use = str(start.reused_at or "")
    words = re.sub(r"^/ralph\b", "", f"/{branch.lower()}")
    name = re.sub(r"[^a-z0-9]+", "-", words)[1:25].strip("-")
    return folder() / f"{name}-{places.key_of(common / branch / use)[:10]}"


def root_of(workdir: Path) -> Path | None:
    """Return the top of the worktree that this folder is or was in."""
    return next((path for path in (workdir, *workdir.parents) if path.parent == folder()), None)


def git_entries(common: Path, root: Path) -> Iterator[Path]:
    """Yield the folders in which a repository keeps its own record of a worktree."""
    for pointer in common.glob("worktrees/*/gitdir"):
        named = os.fsdecode(pointer.read_bytes()).removesuffix("\n")
        if "\0" not in named and (pointer.parent / named).resolve() == root / ".git":
            yield pointer.parent


def start_file(common: Path, branch: str) -> Path:
    """Return the file of a branch's record."""
    return places.state_dir() / "branches" / f"{places.key_of(common / branch)}.json"


def worktree_file(root: Path) -> Path:
    """Return the file of a worktree's record."""
    return root.with_name(f"{root.name}.json")


def start_of(common: Path, branch: str) -> BranchStart:
    """Return a branch's record, or an empty one if it is lost or damaged."""
    loss = f"Edits of yours from before the run can no longer be told from the work on {branch}."
    return _read(start_file(common, branch), BranchStart, loss) or BranchStart()


def at(workdir: Path) -> Worktree | None:
    """Return the worktree that this folder is or was in."""
    root = root_of(workdir)
    return _read_worktree(worktree_file(root)) if root else None


def every() -> list[Worktree]:
    """Return the worktrees of all projects."""
    worktrees = map(_read_worktree, sorted(folder().glob("*.json")))
    return [worktree for worktree in worktrees if worktree]


def write(file: Path, record: BranchStart | Worktree) -> None:
    """Store a record."""
    places.make_private(file.parent)
    write_atomic(file, json.dumps(asdict(record), default=str).encode())


def _read_worktree(file: Path) -> Worktree | None:
    cure = "A resume, apply or discard of that worktree's run writes it again."
    worktree = _read(file, Worktree, cure)
    if worktree is None:
        return None
    # A discard deletes the folder that the record names.
    has_workdir = worktree.inside or worktree.project.is_relative_to(worktree.original)
    if has_workdir and worktree.root == file.with_suffix(""):
        return worktree
    damage.warn(file, cure)
    return None


def _read(file: Path, kind: type[T], if_damaged: str) -> T | None:
    try:
        stored = {**json.loads(file.read_bytes())}
        present = [f for f in fields(kind) if f.name in stored]
        return kind(**{f.name: _typed(stored[f.name], f.type) for f in present})
    except FileNotFoundError:
        return None
    except (OSError, ValueError, TypeError):
        damage.warn(file, if_damaged)
        return None


def _typed(value: Any, kind: Any) -> Any:
    """Return a stored value as its field's type, or raise TypeError."""
    if kind is Path:
        return Path(value)
    if not isinstance(value, get_origin(kind) or kind):
        raise TypeError(value)
    return value


@contextlib.asynccontextmanager
async def locked() -> AsyncIterator[None]:
    """Hold the lock for taking a name or ports, and for changing git's list of worktrees."""
    file = places.make_private(places.state_dir() / "locks") / "worktrees"
    lock = file_lock(file)
    deadline = anyio.current_time() + _PATIENCE_SECONDS
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except TimeoutError:
            if anyio.current_time() > deadline:
                raise Refusal(
                    f"Another ralph-server has held {file} for two minutes. End it and try again.",
                    Code.BUSY,
                ) from None
            await anyio.sleep(0.01)
    try:
        yield
    finally:
        lock.release()
