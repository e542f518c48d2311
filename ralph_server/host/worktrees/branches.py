"""Naming a run's branch, making it, and asking about it."""

import itertools
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import anyio

from ralph_server.core.base.errors import IN_PLACE, Code, Refusal
from ralph_server.core.base.hints import Advice
from ralph_server.host.snapshots.base import SnapshotError
from ralph_server.host.snapshots.git import Git
from ralph_server.host.worktrees import differences, records, repository
from ralph_server.host.worktrees.repository import Repository, refusing

_NAME_CHARS = 40


async def require(workspace: Path) -> None:
    """Refuse now what would keep a commit from being made later. Writes nothing."""
    with refusing("read the repository"):
        found = await repository.find(workspace)
        await _head(found)
        await require_identity(found)


async def require_identity(found: Repository) -> None:
    try:
        for who in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"):
            await found.git("var", who)
    except SnapshotError as error:
        raise Refusal(
            "Git does not know who you are, so it cannot commit. Run `git config --global "
            'user.name "Your Name"` and `git config --global user.email you@example.com`.'
        ) from error


async def start(workspace: Path, title: str, caches: Sequence[str] = ()) -> str:
    """A new branch at HEAD, for a run in place. It is never checked out."""
    with refusing("make a branch"):
        found = await repository.find(workspace)
        branch = await claim(found, title, caches)
        try:
            await note_edits(found.common, branch, found.top)
        except BaseException:
            await release(found.top, found.common, branch)
            raise
        return branch


async def drop_if_unused(workspace: Path, branch: str) -> None:
    """Take back `start`, unless the branch has gained a commit or is checked out."""
    with refusing(f"remove the branch {branch}"):
        found = await repository.find(workspace)
        await release(found.top, found.common, branch)


async def tip(workdir: Path, branch: str) -> str:
    with refusing(f"read the branch {branch}"):
        if commit := await repository.commit_of(repository.git_in(workdir), ref(branch)):
            return commit
    raise Refusal(
        f"The branch {branch} is gone. Bring it back with `git branch {branch} COMMIT`, or start "
        "a new goal.",
        Code.WRONG_STATE,
    )


async def uncommitted(workdir: Path, branch: str) -> tuple[str, ...]:
    """The files that the branch lacks or has differently, as paths from the workdir."""
    with refusing(f"compare the files with {branch}"):
        found = await repository.find(workdir)
        caches = records.start_of(found.common, branch).caches
        now = await differences.between(found.top, await tip(workdir, branch), caches)
        return found.from_folder(now.paths)


async def changed(git: Git, before: str, after: str) -> list[str]:
    return await git.names("diff-tree", "-r", "-z", "--name-only", before, after, "--")


def note_left_at(worktree: records.Worktree, commit: str) -> None:
    start = replace(records.start_of(worktree.common, worktree.branch), left_at=commit)
    records.write(records.start_file(worktree.common, worktree.branch), start)


async def changed_since_left(worktree: records.Worktree) -> tuple[str, ...]:
    """What the user committed to the branch while it had no worktree, as paths from the workdir."""
    if not (left_at := records.start_of(worktree.common, worktree.branch).left_at):
        return ()
    with refusing(f"read the branch {worktree.branch}"):
        found = await repository.find(worktree.workdir)
        return found.from_folder(await changed(found.git, left_at, ref(worktree.branch)))


def ref(branch: str) -> str:
    return f"refs/heads/{branch}"


def slug(title: str) -> str:
    letters = unicodedata.normalize("NFKD", title[:1000].casefold())
    plain = "".join(c for c in letters if not unicodedata.combining(c) and c not in "'’")
    name = "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", plain)))
    if len(name) > _NAME_CHARS:
        name = name[: _NAME_CHARS + 1].rpartition("-")[0] or name[:_NAME_CHARS]
    return name or "goal"


async def claim(found: Repository, title: str, caches: Sequence[str]) -> str:
    """A name is never used twice, so an old run cannot take a new one's branch for its own."""
    head = await _head(found)
    async with records.alone():
        listed = await repository.line(
            found.git, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes"
        )
        known = re.findall(r"(?m)^refs/(?:heads|remotes/[^/]+)/(.+)", listed.lower())
        # Git cannot have both `ralph` and `ralph/NAME`.
        stem = f"ralph{'-' if 'ralph' in known else '/'}{slug(title)}"
        branch = next(
            name
            for name in itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
            if not any(f"{other}/".startswith(f"{name}/") for other in known)
            and not records.start_file(found.common, name).exists()
            and not records.root_for(found.common, name).exists()
        )
        file = records.start_file(found.common, branch)
        records.write(file, records.BranchStart(head, list(caches)))
        try:
            with anyio.CancelScope(shield=True):
                await found.git("update-ref", "-m", "ralph-server: start", ref(branch), head, "")
        except SnapshotError:
            file.unlink()
            raise
        return branch


async def note_edits(common: Path, branch: str, top: Path) -> None:
    """Remember what is uncommitted before the run has done anything."""
    was = records.start_of(common, branch)
    now = await differences.between(top, was.commit, was.caches)
    edited = await differences.digests(top, now.paths)
    noted = records.BranchStart(was.commit, was.caches, edited, now.heads)
    records.write(records.start_file(common, branch), noted)


async def release(top: Path, common: Path, branch: str) -> None:
    with anyio.CancelScope(shield=True):
        git, first = repository.git_in(top), records.start_of(common, branch).commit
        if await repository.commit_of(git, ref(branch)) == first and not await holder(top, branch):
            await git("update-ref", "-d", ref(branch), first)
            records.start_file(common, branch).unlink(missing_ok=True)


async def holder(top: Path, branch: str) -> Path | None:
    """The folder in which the branch is checked out."""
    async with records.alone():
        asked = ("for-each-ref", "--format=%(worktreepath)", ref(branch))
        folder = await repository.line(repository.git_in(top), *asked)
    return Path(folder).resolve() if folder else None


async def _head(found: Repository) -> str:
    if head := await repository.commit_of(found.git, "HEAD"):
        return head
    raise Refusal(
        f"The repository at {found.top} has no commit yet, so a branch has nowhere to start. "
        "Make a first commit, or",
        mend=IN_PLACE,
        hint=Advice.IN_PLACE(),
    )
