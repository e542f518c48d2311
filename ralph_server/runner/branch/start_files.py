"""What was uncommitted before any round, so that it is never taken for the rounds' work."""

import json
from pathlib import Path

from ralph_server.host.fs.files import remove_folder, write_atomic
from ralph_server.host.snapshots.contents import is_large
from ralph_server.host.storage import damage
from ralph_server.host.worktrees import branches, clones, file_copies, repository
from ralph_server.host.worktrees.clones import Uncommitted
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.run import Run


async def note(tracker: Tracker) -> None:
    """Record what is uncommitted, unless that is on record."""
    run = tracker.run
    if _file_of(run).exists():
        return
    async with repository.opened(run.workdir, "read the repository") as repo:
        tip = await branches.tip(repo.top, run.state.started.branch or "")
        found = await clones.uncommitted(repo, tip, tracker.store.coverage)
        if run.state.spec.worktree and run.state.is_plan:
            unseen = [n for n in found.files if not repo.has_in_folder(n) or is_large(repo.top / n)]
            remove_folder(copies_of(run))
            copies_of(run).mkdir()
            await file_copies.copy_files(repo.top, copies_of(run), unseen)
    record = {"files": found.files, "ignored": found.ignored}
    write_atomic(_file_of(run), json.dumps(record).encode())


def read(run: Run) -> Uncommitted | None:
    """Return the record, unless it is lost or damaged."""
    try:
        stored = json.loads(_file_of(run).read_bytes())
        return Uncommitted({**stored["files"]}, {**stored["ignored"]})
    except FileNotFoundError:
        return None
    except (OSError, ValueError, TypeError, KeyError):
        damage.warn(_file_of(run), "Your uncommitted files may be taken for the agent's.")
        return None


def copies_of(run: Run) -> Path:
    """Return the folder with those of the files that no snapshot holds, for a plan's worktree."""
    return _file_of(run).with_suffix("")


async def among(run: Run, paths: set[str]) -> set[str]:
    """Return those of the uncommitted paths that may have been there before any round."""
    if not (paths and (start := read(run))):
        return paths
    repo = await repository.find(run.workdir)
    return paths.intersection(repo.from_folder([*start.files, *start.ignored]))


def _file_of(run: Run) -> Path:
    """A worktree that is made again starts anew."""
    return run.folder / f"uncommitted-{run.state.branch.set_ups}.json"
