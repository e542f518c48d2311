"""A repository of its own for a checkout, for checks that ask git for files, tags or history.

It borrows the user's objects, and has copies of their refs and index. So nothing that a check does
with git reaches the user's repository.
"""

import contextlib
import os
import shutil
from pathlib import Path

import anyio.to_thread

from ralph_server.host.fs.files import remove_folder
from ralph_server.host.snapshots import surroundings
from ralph_server.host.worktrees.repository import Repository

_REFS = ("refs/heads", "refs/tags", "refs/remotes")
_SHA256 = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectFormat = sha256\n"


async def make(repo: Repository, root: Path) -> None:
    """Make `root/.git` anew, as the user's repository stands now."""
    refs = await repo.git("for-each-ref", "--format=%(objectname) %(refname)", *_REFS)
    commit, _, branch = (await surroundings.head(repo.top) or "").partition(" ")
    head = commit if branch == "HEAD" else f"ref: {branch or 'refs/heads/main'}"
    files = {
        "HEAD": os.fsencode(f"{head}\n"),
        "packed-refs": refs,
        "objects/info/alternates": os.fsencode(f"{repo.common / 'objects'}\n"),
        "config": b"" if repo.is_sha1 else _SHA256.encode(),
    }
    await anyio.to_thread.run_sync(_write, repo, root / ".git", files)


def _write(repo: Repository, folder: Path, files: dict[str, bytes]) -> None:
    remove_folder(folder)
    for name in ("objects/info", "refs", "info"):
        (folder / name).mkdir(parents=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    for name in ("shallow", "info/exclude"):
        with contextlib.suppress(FileNotFoundError):
            shutil.copyfile(repo.common / name, folder / name)
    for index in (*repo.own.glob("index"), *repo.own.glob("sharedindex.*")):
        shutil.copy2(index, folder)
