"""Merging a run's branch with another: in a worktree of its own, and then onto that branch."""

import contextlib
from collections.abc import Awaitable, Callable, Collection, Sequence
from pathlib import Path

import anyio

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.text import listing
from ralph_server.core.results.merge import Conflict
from ralph_server.host.snapshots.git import Git, nul_joined
from ralph_server.host.worktrees import branches, creation, records, removal, repository
from ralph_server.host.worktrees.records import Worktree
from ralph_server.host.worktrees.repository import Repository

Settle = Callable[[str, bytes, bytes, bytes], Awaitable[bytes | None]]
"""Given a path from the top and the versions of the fork, the base and the work: their merge.
The fork's is empty if both sides added the file."""
_FORK, _BASE, _WORK, _SUBMODULE = "1", "2", "3", "160000"
_MERGE = ("merge", "-q", "--no-ff", "--no-commit", "--no-autostash", "--no-verify-signatures")


async def open_at(workspace: Path, title: str, commit: str, caches: Sequence[str]) -> Worktree:
    """Make a worktree on a new branch at a commit, without the user's uncommitted files."""
    async with repository.opened(workspace, "make the worktree") as repo:
        branch = await branches.claim(repo, title, caches)

        async def note_start(worktree: Worktree) -> None:
            await branches.note_edits(repo.common, branch, worktree.root)

        try:
            start = records.BranchStart(commit, list(caches))
            records.write(records.start_file(repo.common, branch), start)
            await repo.git("update-ref", branches.ref(branch), commit)
            return await creation.reopen(workspace, branch, note_start)
        except BaseException:
            await branches.release(repo.top, repo.common, branch)
            raise


async def close(worktree: Worktree) -> None:
    """Remove a merge's worktree, and its branch."""
    with anyio.CancelScope(shield=True):
        await removal.discard(worktree)
        async with repository.opened(worktree.project, f"remove {worktree.branch}") as repo:
            await repo.git("update-ref", "-d", branches.ref(worktree.branch))


async def merge_in(
    workdir: Path, work: str, old_base: str | None, settle: Settle
) -> dict[str, Conflict]:
    """Have git merge a commit into a merge's worktree, and return the conflicts by path.

    The result is committed there with its conflicts. So all that git merged is on the branch, also
    what no snapshot holds, and the agent's changes are only those that settle it.
    The work is counted from `old_base`, if given, so that what the base dropped does not come back.
    """
    async with repository.opened(workdir, "merge the branch") as repo:
        git = repo.git.configured("rerere.enabled=false", "merge.conflictStyle=merge")
        await _drop_output(repo, work)
        base = await git.text("rev-parse", "HEAD")
        if old_base:
            await _commit_index(git, [base, old_base])
        await git(*_MERGE, work, fine=(0, 1))
        if not await git.commit_of("MERGE_HEAD"):
            raise Refusal(f"Git would not merge {work[:12]}. Try `git merge` by hand to see why.")
        stages = await _unmerged(git)
        if nested := [name for name, sides in stages.items() if _SUBMODULE in sides.values()]:
            raise Refusal(f"Both sides moved the submodule {listing(nested)}. Merge that by hand.")
        found = {name: await _conflict(repo, name, stages[name], work, settle) for name in stages}
        await git.update_index(stages, "--add", "--remove", "--stdin")
        await _commit_index(git, [base])
        return {repo.from_folder([name])[0]: how for name, how in found.items() if how}


async def _commit_index(git: Git, parents: Sequence[str]) -> None:
    asked = ["commit-tree", "--no-gpg-sign", await git.text("write-tree")]
    asked += [word for parent in parents for word in ("-p", parent)]
    await git("reset", "-q", await git.text(*asked, "-m", "Merge, with any conflicts"))


async def _drop_output(repo: Repository, work: str) -> None:
    """Git refuses to merge over what the set-up or the checks have written."""
    await repo.git("reset", "-q", "--hard")
    asked = ("diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", "HEAD", work)
    for file in (repo.top / name for name in await repo.git.names(*asked)):
        if file.is_file() and file.parent.resolve() == file.parent:
            file.unlink()


async def _unmerged(git: Git) -> dict[str, dict[str, str]]:
    """Each file in conflict, with its mode in each stage that has it."""
    stages: dict[str, dict[str, str]] = {}
    for row in await git.names("ls-files", "-zu"):
        about, _, name = row.partition("\t")
        mode, _, stage = about.split()
        stages.setdefault(name, {})[stage] = mode
    return stages


async def _conflict(
    repo: Repository, name: str, stages: Collection[str], work: str, settle: Settle
) -> Conflict | None:
    file = repo.top / name
    if _BASE not in stages and _WORK not in stages:
        return None  # The old name of a file that both renamed.
    if _BASE not in stages or _WORK not in stages:
        if name.endswith(("~HEAD", f"~{work}")):
            return "displaced"
        if _FORK not in stages:
            return "renamed"
        return "deleted_by_work" if _BASE in stages else "deleted_by_base"
    if file.is_symlink() or f"> {work}".encode() not in file.read_bytes():
        return "unmergeable"
    versions = [
        await repo.git("cat-file", "--filters", f":{stage}:{name}") if stage in stages else b""
        for stage in (_FORK, _BASE, _WORK)
    ]
    if (merged := await settle(name, *versions)) is None:
        return "markers"
    file.write_bytes(merged)
    return None


async def advance(
    repo: Repository, branch: str, old: str, new: str, files: Worktree | None, but: Collection[str]
) -> None:
    """Move a branch forward, with the `files` of its worktree but for the named ones.

    The branch moves last, so that it stays as it was if a file cannot be written.
    """
    names = set(await branches.changed(repo.git, old, new))
    with anyio.CancelScope(shield=True):
        try:
            await _restore(files, new, names, but)
            await repo.git("update-ref", "-m", "ralph-server: sync", branches.ref(branch), new, old)
        except Exception:
            with contextlib.suppress(Exception):
                await _restore(files, old, names, but)
            raise


async def _restore(
    worktree: Worktree | None, commit: str, names: set[str], but: Collection[str]
) -> None:
    if worktree is None:
        return
    git = repository.git_in(worktree.root)
    present = names & await branches.files(git, commit)
    gone = names.intersection(await git.names("ls-files", "-z")) - present
    asked = ("--pathspec-from-file=-", "--pathspec-file-nul", "--ignore-skip-worktree-bits")
    for known in (gone, present):  # A file may take the place of a folder that goes.
        for chosen, places in ((known.difference(but), "-SW"), (known.intersection(but), "-S")):
            if chosen:
                paths = nul_joined(f":(literal){name}" for name in chosen)
                await git("restore", "-q", places, f"--source={commit}", *asked, input=paths)
