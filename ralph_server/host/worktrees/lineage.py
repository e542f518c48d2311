"""Which commits of a run's branch are its own, and which came from other branches."""

from typing import NamedTuple

from ralph_server.host.worktrees.repository import Repository


class Step(NamedTuple):
    """A commit on a branch's line of first parents."""

    commit: str
    parent: str
    """Empty for a commit with none."""
    is_shared: bool
    """Another branch has it too."""
    merged: str
    """The commit of another branch that it merges. Empty if it merges none."""


async def steps(repo: Repository, branch: str, tip: str, since: str) -> list[Step]:
    """Return the commits that lead from `since` to a branch's tip, newest first."""
    line = await repo.git.text("rev-list", "--first-parent", "--parents", tip, f"^{since}", "--")
    if not line:
        return []
    others = (f"--exclude={branch}", "--branches", f"--exclude=*/{branch}", "--remotes")
    own = set((await repo.git.text("rev-list", tip, "--not", *others, "--")).split())
    found = []
    for commit, *parents in map(str.split, line.splitlines()):
        merged = next((parent for parent in parents[1:] if parent not in own), "")
        found.append(Step(commit, next(iter(parents), ""), commit not in own, merged))
    return found


async def below_new_commits(repo: Repository, branch: str, tip: str, known: str) -> str:
    """Return a commit whose difference from the tip has all that was written since `known`, and
    nothing that came from another branch. The branch may have been rewritten since."""
    line = await steps(repo, branch, tip, known)
    if merge := next((step for step in line if step.merged), None):
        # A branch that lacks some of this one's history would add that history to the difference.
        shared = await repo.git.query("merge-base", known, merge.merged)
        lacking = await steps(repo, branch, known, shared) if shared else line
        return merge.commit if any(step.is_shared for step in lacking) else merge.merged
    if not line:
        return tip
    if line[-1].parent == known:
        return known
    return next((step.commit for step in line if step.is_shared), line[-1].parent or known)
