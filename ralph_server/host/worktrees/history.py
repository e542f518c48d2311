"""What has become of the commits that a run made, now that others may have moved its branch."""

import itertools
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import anyio

from ralph_server.host.snapshots.git import Git, as_lines
from ralph_server.host.worktrees import branches, commits, records, repository
from ralph_server.host.worktrees.repository import Repository

_ABSENT = "000000"


@dataclass(frozen=True)
class Restored:
    """What was wrong with a branch."""

    was_gone: bool
    dropped: tuple[str, ...]
    """The run's commits that it no longer led to."""
    was_moved_up: bool
    """It stood behind the run's latest commit, and now stands at it."""


async def restore(workdir: Path, branch: str, made: Collection[str], latest: str) -> Restored:
    """Put a branch back at `latest` if it is gone or stands behind that. `made` are the run's
    commits. A branch that has other commits stays as it is, so that none is ever lost."""
    async with repository.opened(workdir, f"restore the branch {branch}") as repo:
        first = records.start_of(repo.common, branch).commit
        tip = await repo.git.commit_of(branches.ref(branch))
        # Git may have pruned the latest commit, and the record of the first may be lost.
        target = (latest and await repo.git.commit_of(latest)) or first
        if not target or tip == (latest or first):
            return Restored(False, (), False)
        if tip is None:
            await _move(repo.git, branch, target, "")
            return Restored(True, (), False)
        history = (await repo.git.text("rev-list", tip, *([f"^{first}"] if first else []))).split()
        dropped = tuple(sorted({*made} - {*history}))
        is_behind = target != tip and await repo.git.query("merge-base", tip, target) == tip
        holder = await branches.holder(repo.top, branch)
        if not is_behind or holder not in (None, records.root_for(repo.common, branch)):
            return Restored(False, dropped, False)
        await _move(repo.git, branch, target, tip)
        await commits.update_index(repo, branch, await branches.changed(repo.git, tip, target))
        return Restored(False, dropped, True)


async def _move(git: Git, branch: str, new: str, old: str) -> None:
    with anyio.CancelScope(shield=True):  # Killed here, git would leave a lock on the branch.
        await git("update-ref", "-m", "ralph-server: restore", branches.ref(branch), new, old)


async def before_agents_commits(
    repo: Repository, branch: str, latest: str, calls: Collection[tuple[float, float]]
) -> str:
    """Return the branch's tip, or the commit below those at its tip that the agent made itself.

    Those were made in one of its `calls`, after the run's `latest`, and are on no other branch.
    """
    base = await branches.tip(repo.top, branch)
    others = (f"--exclude={branch}", "--branches", "--remotes", *filter(None, [latest]))
    asked = ("rev-list", "--ignore-missing", "--first-parent", "--timestamp", "--parents", base)
    for line in (await repo.git.text(*asked, "--not", *others, "--")).splitlines():
        made_at, _, *parents = line.split()
        if len(parents) != 1 or not any(int(a) <= int(made_at) <= b for a, b in calls):
            break
        base = parents[0]
    return base


async def taken_back(
    workdir: Path,
    branch: str,
    steps: Mapping[str, str],
    dropped: Collection[str],
    change: tuple[str, str],
    but: Collection[str],
) -> dict[str, set[str]]:
    """Return the commits whose work a `change` from one tree to another takes back, each with the
    paths that it puts back as they were.

    `steps` gives each commit with the one that its work began at, which is empty for the branch's
    start. Later work may rewrite or move earlier work. So that counts as taken back only if a file
    is as it was before, and half of the lines that were left of it are nowhere. Of a commit that
    was `dropped` from the branch, nothing more may go. The paths in `but` do not count.
    """
    async with repository.opened(workdir, "compare the branch with its commits") as repo:
        git, tree, taken = repo.git, change[1], {}
        left_out = {repo.from_top(path) for path in but}
        first = records.start_of(repo.common, branch).commit
        steps = {commit: base or first or f"{commit}^" for commit, base in steps.items()}
        missing = await git.missing({*steps, *steps.values(), change[0]})
        known = {commit: base for commit, base in steps.items() if not missing & {commit, base}}
        if change[0] in missing:
            return {commit: set() for commit in steps if commit in missing}
        changed = set(await branches.changed(git, *change))
        entries = await _entries(git, tree)
        for commit, before in (await _versions_before(git, known)).items():
            paths = before.keys() - left_out
            back = {path for path in paths if entries.get(path, _ABSENT) == before[path]}
            if not changed & (paths if commit in dropped else back):
                continue
            added = await _added_lines(git, known[commit], commit, left_out)
            added &= await _added_lines(git, known[commit], change[0], left_out)
            gone = added - await _added_lines(git, known[commit], tree, left_out)
            is_mostly_gone = 2 * len(gone) >= len(added) if added else back == paths
            if is_mostly_gone or (commit in dropped and (gone or back & changed)):
                taken[commit] = back
        return taken


async def _entries(git: Git, tree: str) -> dict[str, str]:
    """Each path with its mode and object."""
    rows = (row.partition("\t") for row in await git.names("ls-tree", "-rz", tree))
    return {path: " ".join(about.split()[::2]) for about, _, path in rows}


async def _versions_before(git: Git, steps: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """For each commit, the mode and object that each path had before its work changed it."""
    pairs = as_lines(f"{commit} {base}" for commit, base in steps.items())
    raw = await git("diff-tree", "-r", "-z", "--stdin", input=pairs)
    fields = iter(os.fsdecode(raw).split("\0")[:-1])
    versions: dict[str, dict[str, str]] = {}
    current: dict[str, str] = {}
    for field in fields:
        if field.startswith(":"):
            mode, _, blob = field[1:].split()[:3]
            current[next(fields)] = _ABSENT if mode == _ABSENT else f"{mode} {blob}"
        else:
            current = versions[field] = {}
    return versions


async def _added_lines(git: Git, before: str, after: str, but: Collection[str]) -> set[bytes]:
    """The lines that say anything, wherever they are. A binary file counts as one line, its
    id."""
    outside = (f":(exclude,literal){path}" for path in but)
    asked = ("diff-tree", "-r", "-U0", "--full-index", "--output-indicator-new=>")
    lines = (await git(*asked, before, after, "--", *outside)).split(b"\n")
    binary = {
        previous.partition(b"..")[2].split()[0]
        for previous, line in itertools.pairwise(lines)
        if line.startswith(b"Binary files ") and not line.endswith(b" /dev/null differ")
    }
    text = {line[1:].strip() for line in lines if line.startswith(b">")}
    return binary | {line for line in text if line.strip(b"{}[](),;")}
