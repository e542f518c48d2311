"""Naming a run's branch, making it, and asking about it."""

import itertools
import re
import time
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import anyio

from ralph_server.core.base.errors import IN_PLACE, Code, Mend, Refusal
from ralph_server.core.base.hints import Advice
from ralph_server.core.base.text import one_line
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.snapshots.git import Git
from ralph_server.host.worktrees import filters, records, repository, working_trees
from ralph_server.host.worktrees.repository import Repository, refusing

_NAME_CHARS = 40


async def require(workspace: Path) -> None:
    """Refuse now what would keep a commit from being made later. Writes nothing."""
    async with repository.opened(workspace, "read the repository") as repo:
        await _head(repo)
        await require_identity(repo)
        await filters.require_working(repo)


async def require_identity(repo: Repository) -> None:
    """Refuse if git has no name or address to commit with."""
    try:
        for who in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"):
            await repo.git("var", who)
    except SnapshotError as error:
        raise Refusal(
            "Git does not know who you are, so it cannot commit. Run `git config --global "
            'user.name "Your Name"` and `git config --global user.email you@example.com`.'
        ) from error


async def start(
    workspace: Path, title: str, caches: Sequence[str] = (), name: str | None = None
) -> str:
    """Make and return a new branch at HEAD, for a run in place. It is never checked out."""
    async with repository.opened(workspace, "make a branch") as repo:
        branch = await claim(repo, title, caches, name)
        try:
            await note_edits(repo.common, branch, repo.top)
        except BaseException:
            await release(repo.top, repo.common, branch)
            raise
        return branch


async def drop_if_unused(workspace: Path, branch: str) -> None:
    """Take back `start`, unless the branch has gained a commit or is checked out."""
    async with repository.opened(workspace, f"remove the branch {branch}") as repo:
        await release(repo.top, repo.common, branch)


async def tip(workdir: Path, branch: str) -> str:
    """Return the branch's latest commit, or refuse if the branch is gone."""
    with refusing(f"read the branch {branch}"):
        if commit := await repository.git_in(workdir).commit_of(ref(branch)):
            return commit
    raise Refusal(
        f"The branch {branch} is gone. Bring it back with `git branch {branch} COMMIT`, or start "
        "a new goal.",
        Code.WRONG_STATE,
    )


async def uncommitted(workdir: Path, branch: str) -> tuple[str, ...]:
    """Return the files that the branch lacks or has differently, as paths from the workdir."""
    async with repository.opened(workdir, f"compare the files with {branch}") as repo:
        caches = records.start_of(repo.common, branch).caches
        now = await working_trees.between(repo.top, await tip(workdir, branch), caches)
        return repo.from_folder(now.paths)


async def changed(git: Git, before: str, after: str) -> list[str]:
    """Return the paths that differ between two commits."""
    return await git.names("diff-tree", "-r", "-z", "--name-only", before, after, "--")


async def files(git: Git, commit: str) -> set[str]:
    """Return the paths in a commit or a tree."""
    return set(await git.names("ls-tree", "-rz", "--name-only", commit))


def note_left_at(worktree: records.Worktree, commit: str) -> None:
    """Record where the branch stood when its worktree was discarded."""
    start = replace(records.start_of(worktree.common, worktree.branch), left_at=commit)
    records.write(records.start_file(worktree.common, worktree.branch), start)


async def changed_since_left(worktree: records.Worktree) -> tuple[str, ...]:
    """Return what the user committed to the branch while it had no worktree."""
    if not (left_at := records.start_of(worktree.common, worktree.branch).left_at):
        return ()
    async with repository.opened(worktree.workdir, f"read the branch {worktree.branch}") as repo:
        return repo.from_folder(await changed(repo.git, left_at, ref(worktree.branch)))


def ref(branch: str) -> str:
    """Return a branch's full name."""
    return f"refs/heads/{branch}"


def _slug(title: str) -> str:
    letters = unicodedata.normalize("NFKD", title[:1000].casefold())
    plain = "".join(c for c in letters if not unicodedata.combining(c) and c not in "'’")
    name = "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", plain)))
    if len(name) > _NAME_CHARS:
        name = name[: _NAME_CHARS + 1].rpartition("-")[0] or name[:_NAME_CHARS]
    return name or "goal"


async def claim(
    repo: Repository, title: str, caches: Sequence[str], name: str | None = None
) -> str:
    """Make and return a new branch. Its name is made from the title, and is one that no run has
    had. A `name` that the user gives may be an earlier run's, which then loses it."""
    head = await _head(repo)
    if name:
        await _require_valid(repo, name)
    async with records.locked():
        listed = await repo.git.query(
            "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes"
        )
        known = re.findall(r"(?m)^refs/(?:heads|remotes/[^/]+)/(.+)", listed)
        if name and (obstacle := _obstacle(repo, name, known)):
            raise Refusal(f"branch: {obstacle} Choose another name.", mend=Mend("branch"))
        # Git cannot have both `ralph` and `ralph/NAME`.
        stem = f"ralph{'-' if 'ralph' in map(str.lower, known) else '/'}{_slug(title)}"
        numbered = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
        unused = (one for one in numbered if not records.start_file(repo.common, one).exists())
        branch = name or next(one for one in unused if not _obstacle(repo, one, known))
        file = records.start_file(repo.common, branch)
        reused_at = time.time() if file.exists() else 0.0
        records.write(file, records.BranchStart(head, list(caches), reused_at=reused_at))
        try:
            with anyio.CancelScope(shield=True):
                await repo.git("update-ref", "-m", "ralph-server: start", ref(branch), head, "")
        except SnapshotError:
            _forget(repo.common, branch)
            raise
        return branch


async def _require_valid(repo: Repository, name: str) -> None:
    is_special = name.startswith(("-", "refs/")) or name in ("HEAD", "@")
    normal = await repo.git.query("check-ref-format", "--normalize", ref(name))
    if is_special or normal != ref(name):
        raise Refusal(
            f"branch: git does not take `{one_line(name)}` as a branch's name. "
            "Give one such as fix/login.",
            mend=Mend("branch"),
        )
    if folder := await holder(repo.top, name):
        raise Refusal(
            f"branch: {name} exists already, and is checked out in {folder}. A run makes a new "
            "branch, so choose another name.",
            mend=Mend("branch"),
        )


def _obstacle(repo: Repository, name: str, known: Sequence[str]) -> str | None:
    """Return why a new branch cannot have this name. Some file systems ignore letter case."""
    ours = f"{name.lower()}/"
    for other in known:
        theirs = f"{other.lower()}/"
        if theirs == ours:
            return f"{other} exists already, here or on a remote, and a run makes a new branch."
        if theirs.startswith(ours) or ours.startswith(theirs):
            return f"git cannot have {name} beside the branch {other}."
    if (root := records.root_for(repo.common, name)).exists():
        return f"an earlier run on {name} keeps its worktree, {root}, until you discard that."
    return None


async def note_edits(common: Path, branch: str, top: Path) -> None:
    """Remember what is uncommitted before the run has done anything."""
    was = records.start_of(common, branch)
    now = await working_trees.between(top, was.commit, was.caches)
    edited = await working_trees.digests(top, now.paths)
    noted = records.BranchStart(was.commit, was.caches, edited, now.heads, reused_at=was.reused_at)
    records.write(records.start_file(common, branch), noted)


async def release(top: Path, common: Path, branch: str) -> None:
    """Delete a branch, unless it has gained a commit or is checked out."""
    with anyio.CancelScope(shield=True):
        git, first = repository.git_in(top), records.start_of(common, branch).commit
        if await git.commit_of(ref(branch)) == first and not await holder(top, branch):
            await git("update-ref", "-d", ref(branch), first)
            _forget(common, branch)


def _forget(common: Path, branch: str) -> None:
    """Delete a branch's record, unless that tells an earlier run that it has lost the name."""
    if not records.start_of(common, branch).reused_at:
        records.start_file(common, branch).unlink(missing_ok=True)


async def require_movable(repo: Repository, branch: str, by: str) -> None:
    """Refuse if the branch is checked out in a folder of the user's. `by` is what would move it."""
    folder = await holder(repo.top, branch)
    if folder and folder != records.root_for(repo.common, branch):
        raise Refusal(
            f"{branch} is checked out in {folder}, and {by} would move your HEAD there. "
            "Switch that folder to another branch, and try again.",
            Code.WRONG_STATE,
        )


async def holder(top: Path, branch: str) -> Path | None:
    """Return the folder in which the branch is checked out, if any."""
    async with records.locked():
        asked = ("for-each-ref", "--format=%(worktreepath)", ref(branch))
        folder = await repository.git_in(top).query(*asked)
    return Path(folder).resolve() if folder else None


async def _head(repo: Repository) -> str:
    if head := await repo.git.commit_of("HEAD"):
        return head
    raise Refusal(
        f"The repository at {repo.top} has no commit yet, so a branch has nowhere to start. "
        "Make a first commit, or",
        mend=IN_PLACE,
        hint=Advice.IN_PLACE(),
    )
