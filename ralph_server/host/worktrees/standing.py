"""Whether a run's branch is behind the one that it started from, or merged into it."""

import re

from ralph_server.host.concurrency import both
from ralph_server.host.snapshots.git import Git
from ralph_server.host.worktrees import branches


async def checked_out(git: Git) -> str | None:
    """Return the name of the branch that is checked out, if one is."""
    return (await git.query("symbolic-ref", "-q", "HEAD")).removeprefix("refs/heads/") or None


async def compare(git: Git, tip: str, base: str, run_id: str) -> tuple[int, bool]:
    """Return how many commits of `base` the run's `tip` lacks, and whether `base` has its work.

    After a squash or a rebase, the work is known by its content or by its commits' keys.
    """
    counts = await git.text("rev-list", "--left-right", "--count", f"{tip}...{base}", "--")
    ahead, behind = map(int, counts.split())
    if not (ahead and behind):
        return behind, not ahead
    has_keys, has_files = await both(
        lambda: _has_keys(git, tip, base, run_id), lambda: _has_files(git, tip, base)
    )
    return behind, has_keys or has_files


async def _has_keys(git: Git, tip: str, base: str, run_id: str) -> bool:
    async def keys(span: str) -> set[str]:
        messages = await git.text("rev-list", "--format=%B", "-F", f"--grep={run_id}/", span, "--")
        return set(re.findall(rf"{re.escape(run_id)}/\S+", messages))

    theirs = await keys(f"{tip}..{base}")
    if not (theirs and await keys(f"{base}..{tip}") <= theirs):
        return False
    # Keys say nothing of a commit that was added by hand after the run's last.
    message = await git.text("rev-list", "-1", "--format=%B", tip, "--")
    if "Ralph-Key:" in message:
        return True
    return (await git.query("cherry", base, tip, f"{tip}^")).startswith("-")


async def _has_files(git: Git, tip: str, base: str) -> bool:
    if not (fork := await git.query("merge-base", tip, base)):
        return False
    work, different = await both(
        lambda: branches.changed(git, fork, tip), lambda: branches.changed(git, base, tip)
    )
    return bool(work) and set(work).isdisjoint(different)
