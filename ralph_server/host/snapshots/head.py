"""What is checked out in the repository around a folder, read cheaply enough for every round."""

import contextlib
import os
from pathlib import Path

from ralph_server.core.results.head import Head, Operation
from ralph_server.host.snapshots import git, surroundings
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.worktrees.repository import Repository

_OPERATIONS: dict[str, Operation] = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
}


class HeadReader:
    """Reads a folder's HEAD. Git is asked only when the files that hold the answer have changed."""

    def __init__(self, workdir: Path) -> None:
        self._workdir = workdir
        self._is_located = False
        self._repo: Repository | None = None
        self._fingerprint: object = None
        self._head: Head | None = None

    async def read(self) -> Head | None:
        """Return what is checked out, or None if the folder belongs to no repository."""
        if not self._is_located:
            self._repo = await surroundings.repository_of(self._workdir)
            self._is_located = True
        if self._repo and self.has_changed():
            fingerprint, operation = _fingerprint(self._repo), _operation(self._repo)
            self._head = (await _ask(self._workdir)).model_copy(update={"operation": operation})
            self._fingerprint = fingerprint
        return self._head

    def stash(self) -> list[str]:
        """Return the commits in the stash, once HEAD has been read. It starts no process."""
        log = _content(f"{self._repo.common}/logs/refs/stash") if self._repo else b""
        return [commit.decode() for line in log.splitlines() for commit in line.split()[1:2]]

    def has_changed(self) -> bool:
        """Return whether the latest reading may be out of date. It starts no process."""
        return self._repo is not None and _fingerprint(self._repo) != self._fingerprint


async def position(workdir: Path) -> str | None:
    """Return what is checked out as journals store it, or None if no commit is."""
    head = await _ask(workdir)
    ref = f"refs/heads/{head.branch}" if head.branch else "HEAD"
    return f"{head.commit} {ref}" if head.commit else None


async def _ask(workdir: Path) -> Head:
    with contextlib.suppress(SnapshotError):
        asked = ("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
        commit, _, ref = (await git.for_user(workdir).text(*asked)).partition("\n")
        branch = ref.removeprefix("refs/heads/") if ref.startswith("refs/") else None
        return Head(commit=commit, branch=branch)
    return Head(commit=None, branch=None)


def _operation(repo: Repository) -> Operation | None:
    found = (what for name, what in _OPERATIONS.items() if os.access(f"{repo.own}/{name}", os.F_OK))
    return next(found, None)


def _fingerprint(repo: Repository) -> object:
    """A branch's commit is in a file of its own, in `packed-refs`, or in a reftable."""
    head = _content(f"{repo.own}/HEAD")
    ref = os.fsdecode(head).removeprefix("ref: ").strip()
    if commit := _content(f"{repo.common}/{ref}"):
        return head, commit, _operation(repo)
    tables = [_content(f"{folder}/reftable/tables.list") for folder in (repo.own, repo.common)]
    return head, tables, _identity(f"{repo.common}/packed-refs"), _operation(repo)


def _content(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""


def _identity(path: str) -> tuple[int, int] | None:
    try:
        info = os.stat(path)
    except OSError:
        return None
    return info.st_ino, info.st_mtime_ns
