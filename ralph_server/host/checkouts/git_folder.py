"""A repository of its own for a checkout, for checks that ask git for files, tags or history.

It borrows the user's objects, and has copies of their refs and index. So nothing that a check does
with git reaches the user's repository.
"""

import contextlib
import os
import shutil
from pathlib import Path

import anyio.to_thread

from ralph_server.core.results.head import Head
from ralph_server.host.fs.files import remove_folder
from ralph_server.host.snapshots.head import HeadReader
from ralph_server.host.worktrees import working_trees
from ralph_server.host.worktrees.repository import Repository

_REFS = ("refs/heads", "refs/tags", "refs/remotes")
_SHA256 = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectFormat = sha256\n"


class GitFolder:
    """The `.git` of the copy at `root`."""

    def __init__(self, repo: Repository, root: Path) -> None:
        self._repo = repo
        self._folder = root / ".git"
        self._head = HeadReader(repo.top)

    async def make(self) -> None:
        """Make it anew, as the user's repository stands now."""
        repo = self._repo
        refs = await repo.git("for-each-ref", "--format=%(objectname) %(refname)", *_REFS)
        files = {
            "HEAD": os.fsencode(f"{_target(await self._head.read())}\n"),
            "packed-refs": refs,
            "objects/info/alternates": os.fsencode(f"{repo.common / 'objects'}\n"),
            "config": b"" if repo.is_sha1 else _SHA256.encode(),
        }
        await anyio.to_thread.run_sync(_write, repo, self._folder, files)


def _target(head: Head | None) -> str:
    if head and head.branch:
        return f"ref: refs/heads/{head.branch}"
    return head.commit if head and head.commit else "ref: refs/heads/main"


def _write(repo: Repository, folder: Path, files: dict[str, bytes]) -> None:
    remove_folder(folder)
    for name in ("objects/info", "refs", "info"):
        (folder / name).mkdir(parents=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    for name in ("shallow", "info/exclude"):
        with contextlib.suppress(FileNotFoundError):
            shutil.copyfile(repo.common / name, folder / name)
    working_trees.copy_index(repo, folder)
