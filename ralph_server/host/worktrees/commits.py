"""Committing some files to a run's branch, through an index of its own."""

import os
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import anyio
import anyio.to_thread

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.host.fs.spelling import Listings
from ralph_server.host.snapshots.base import SnapshotError
from ralph_server.host.snapshots.git import Git, nul_joined
from ralph_server.host.worktrees import (
    branches,
    differences,
    local_changes,
    records,
    repository,
    signatures,
)
from ralph_server.host.worktrees.repository import Repository, line, refusing
from ralph_server.host.writing.folders import above

TRAILER = "Ralph-Key"
_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
_TRIES = 5


@dataclass(frozen=True)
class Commit:
    """Paths are from the workdir."""

    id: str
    paths: tuple[str, ...]
    with_users_edits: tuple[str, ...]
    """The paths that also held the user's uncommitted edits at the start. Each is committed
    whole, since that is the file which the checks passed on."""
    notes: tuple[str, ...]
    """Sentences for the user on what differs from a commit of their own."""


async def commit(
    workdir: Path, branch: str, paths: Iterable[str], message: str, key: str
) -> Commit | None:
    """Commit what these files hold now, or None if the branch has that already. Ignored files and
    those that `in_submodules` names are left out. Given a key again, it returns the commit that it
    made before. After commits that others made, it may be empty, so as to carry its message."""
    with refusing(f"commit to {branch}"):
        found = await repository.find(workdir)
        names = sorted({found.from_top(path) for path in paths})
        trailer = _trailer(key)
        made, unsigned = await _made_before(found, branch, trailer), ""
        if not made:
            text = f"{message.strip()}\n\n{trailer}\n"
            made, unsigned = await _add(found, branch, names, text)
        if not made:
            return None
        changed = await branches.changed(found.git, f"{made}^", made)
        start = records.start_of(found.common, branch)
        earlier = (
            await branches.changed(found.git, start.commit, f"{made}^") if start.edited else []
        )
        notes = (
            await _update_index(found, branch, changed),
            await _on_signing(found.git, start.commit, made, unsigned),
            await _on_hooks(found),
        )
        return Commit(
            made,
            found.from_folder(changed),
            found.from_folder((start.edited.keys() & changed) - set(earlier)),
            tuple(filter(None, notes)),
        )


async def is_made(workdir: Path, branch: str, key: str) -> bool:
    with refusing(f"read the branch {branch}"):
        return bool(await _made_before(await repository.find(workdir), branch, _trailer(key)))


async def in_submodules(workdir: Path, paths: Iterable[str]) -> tuple[str, ...]:
    """The paths that belong to a repository inside this one, which no commit here can hold."""
    with refusing("read the repository"):
        found = await repository.find(workdir)
        return tuple(path for path in paths if _is_nested(found.top, found.from_top(path)))


def _trailer(key: str) -> str:
    return f"{TRAILER}: {' '.join(key.split())}"


def _is_nested(top: Path, name: str) -> bool:
    return any(differences.is_repository(top / folder) for folder in (name, *above(name)))


async def _made_before(found: Repository, branch: str, trailer: str) -> str | None:
    first = records.start_of(found.common, branch).commit
    span = (await branches.tip(found.top, branch), *([f"^{first}"] if first else []))
    asked = ("rev-list", "--encoding=UTF-8", "--format=%B%x00", "-F", f"--grep={trailer}", *span)
    for entry in (await line(found.git, *asked, "--")).split("\0")[:-1]:
        # A summary that quotes a trailer is not in the last paragraph.
        if trailer in entry.strip().rpartition("\n\n")[2].split("\n"):
            return entry.split()[1]
    return None


async def _add(
    found: Repository, branch: str, names: list[str], text: str
) -> tuple[str | None, str]:
    await branches.require_identity(found)
    holder = await branches.holder(found.top, branch)
    if holder and holder != records.root_for(found.common, branch):
        raise Refusal(
            f"{branch} is checked out in {holder}, and a commit would move your HEAD there. "
            "Switch that folder to another branch, and try again.",
            Code.WRONG_STATE,
        )
    for _ in range(_TRIES):
        parent = await branches.tip(found.top, branch)
        tree = await _tree(found, parent, names)
        is_empty = tree == await line(found.git, "rev-parse", f"{parent}^{{tree}}")
        if is_empty and not await _is_by_another(found, branch, parent):
            return None, ""
        made, unsigned = await signatures.write(found.git, tree, parent, text)
        try:
            # Killed here, git would leave a lock on the branch.
            with anyio.CancelScope(shield=True):
                ref = branches.ref(branch)
                await found.git("update-ref", "-m", "ralph-server: commit", ref, made, parent)
        except SnapshotError:
            if await branches.tip(found.top, branch) == parent:
                raise
        else:
            return made, unsigned
    raise Refusal(f"Something keeps moving {branch}. Stop it, and try again.", Code.BUSY)


async def _is_by_another(found: Repository, branch: str, commit: str) -> bool:
    if commit == records.start_of(found.common, branch).commit:
        return False
    return f"\n{TRAILER}: ".encode() not in await found.git("cat-file", "commit", commit)


async def _tree(found: Repository, parent: str, names: list[str]) -> str:
    def look() -> tuple[list[str], list[str]]:
        top, spell = found.top, Listings(found.top).spell
        own = [name for name in names if not _is_nested(top, name)]
        return own, [name for name in own if _is_file(top, name) and spell(name) == name]

    own, present = await anyio.to_thread.run_sync(look)
    with repository.scratch() as folder:
        git = repository.with_index(found.git, folder / "index")
        await git("read-tree", parent)
        gone = nul_joined(await _as_recorded(found, set(own) - set(present)))
        present = await _as_recorded(found, present)
        await git("update-index", "--force-remove", "-z", "--stdin", input=gone)
        wanted = nul_joined(set(present) - set(await local_changes.ignored(git, present)))
        await git("update-index", "--add", "--replace", "-z", "--stdin", input=wanted)
        return await line(git, "write-tree")


async def _as_recorded(found: Repository, names: Collection[str]) -> list[str]:
    """Git for macOS records names with their accents composed, but not those that it is piped."""
    composed = {name: unicodedata.normalize("NFC", name) for name in names}
    asked = ("config", "--type=bool", "core.precomposeUnicode")
    if all(old == new for old, new in composed.items()) or await line(found.git, *asked) != "true":
        return list(names)
    # The setting also comes along when a repository is copied to where it means nothing.
    return [
        new if os.path.lexists(found.top / new) == os.path.lexists(found.top / old) else old
        for old, new in composed.items()
    ]


def _is_file(top: Path, name: str) -> bool:
    if any((top / folder).is_symlink() for folder in above(name)):
        return False
    return (top / name).is_symlink() or (top / name).is_file()


async def _update_index(found: Repository, branch: str, names: list[str]) -> str | None:
    """Only the run's own worktree has an index that is ours to write."""
    if found.top != records.root_for(found.common, branch) or not names:
        return None
    if await line(found.git, "symbolic-ref", "-q", "HEAD") != branches.ref(branch):
        return f"The worktree is no longer on {branch}. The commit is on {branch} all the same."
    asked = ("reset", "-q", "HEAD", "--pathspec-from-file=-", "--pathspec-file-nul")
    try:
        with anyio.CancelScope(shield=True):
            await found.git(*asked, input=nul_joined(f":(literal){name}" for name in names))
    except SnapshotError as error:
        cause = str(error).splitlines()[0].rstrip(".")
        return f"The worktree's index was not updated ({cause}). Run `git reset` there."
    return None


async def _on_signing(git: Git, first: str, made: str, cause: str) -> str | None:
    if not await signatures.is_wanted(git):
        return None
    if b"\ngpgsig" in (await git("cat-file", "commit", made)).partition(b"\n\n")[0]:
        return None
    return (
        f"The commit is not signed: {cause.rstrip('.') or 'signing failed'}. To sign it, run "
        f"`git rebase --force-rebase --gpg-sign {first[:12]}` on the branch."
    )


async def _on_hooks(found: Repository) -> str | None:
    plain = Git(found.top, found.git.env)
    folder = found.top / await line(plain, "rev-parse", "--git-path", "hooks")
    if hooks := [name for name in _HOOKS if os.access(folder / name, os.X_OK)]:
        return (
            f"Git hooks were not run: {', '.join(hooks)}. To hold a goal to one, make it a check."
        )
    return None
