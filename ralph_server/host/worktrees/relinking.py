"""Keeping a run's branch and worktree attached to a project that was renamed or moved."""

import os
from dataclasses import replace
from pathlib import Path

from ralph_server.host.fs.files import write_atomic
from ralph_server.host.worktrees import records
from ralph_server.host.worktrees.repository import Repository


def relink(old: Path, new: Path, repo: Repository, branch: str, workdir: Path | None) -> None:
    """Point the records of a branch, and its worktree if it has one, at the project's new path."""
    _move_start(old, new, repo, branch, workdir)
    if not (workdir and (worktree := records.at(workdir))):
        return
    inside = workdir.relative_to(worktree.root).as_posix()
    worktree = replace(worktree, project=new, inside=inside)
    own = next(records.git_entries(repo.common, worktree.root), None)
    # `git worktree repair` would also rewrite the user's own worktrees.
    if own and worktree.root.is_dir():
        write_atomic(worktree.root / ".git", b"gitdir: %s\n" % os.fsencode(own.as_posix()))
    if own or not worktree.common.exists():
        worktree = replace(worktree, original=repo.top, common=repo.common)
    records.write(records.worktree_file(worktree.root), worktree)


def _move_start(old: Path, new: Path, repo: Repository, branch: str, workdir: Path | None) -> None:
    """The repository has either moved along with the project, or stayed where it was."""
    moved_along = Path(os.path.normpath(old / os.path.relpath(repo.common, new)))
    has_moved = not moved_along.exists() or moved_along.is_relative_to(old)
    is_recorded = records.start_file(moved_along, branch).exists()
    former = moved_along if has_moved and is_recorded else repo.common
    start, root = records.start_of(former, branch), records.root_for(former, branch)
    if start.reused_at and not (workdir and workdir.is_relative_to(root)):
        workdir = Path(start.workdir or root)  # An earlier run with this name had another folder.
    start = replace(start, workdir=str(workdir or ""))
    records.write(records.start_file(repo.common, branch), start)
    if former != repo.common:
        records.start_file(former, branch).unlink()
