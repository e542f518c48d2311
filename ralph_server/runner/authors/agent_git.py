"""Counting the commits that the agent makes, to tell them from the user's.

A commit does not say who ran git. So the agent's git keeps its own log, through `GIT_TRACE2_EVENT`.
That leaves no mark in the repository, and git is silent if it cannot write there. A mark in the
reflog would break `git switch -`, and one in the committer's name would go into every sign-off.
"""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ralph_server.host.fs.files import remove
from ralph_server.host.snapshots.incoming import COMMITTING, MERGING
from ralph_server.runner.run import Run

# These run `git commit` for their own steps.
_SEQUENCES = {"rebase", "cherry-pick", "revert", "am"}


class Activity(NamedTuple):
    """What the agent has done with git."""

    commits: int
    """How many of its commands have committed."""
    has_merged: bool


def variables(run: Run) -> dict[str, str]:
    """Return the variables for the agent's processes. In a worktree, every commit is theirs."""
    if run.state.spec.worktree:
        return {}
    return {"GIT_TRACE2_EVENT": str(_log(run)), "GIT_TRACE2_EVENT_NESTING": "1"}


def activity(run: Run) -> Activity:
    """Return what the agent's git has done in the workdir since `forget`."""
    here, committing, merging, succeeded = set(), set(), set(), set()
    for event in _events(_log(run)):
        match event:
            case {"event": "def_repo", "sid": str(process), "worktree": str(top)}:
                if run.workdir.is_relative_to(top):
                    here.add(process)
            case {"event": "cmd_name", "sid": str(process), "hierarchy": str(hierarchy)}:
                *callers, command = hierarchy.split("/")
                if command in COMMITTING and _SEQUENCES.isdisjoint(callers):
                    committing.add(process)
                elif command in MERGING:
                    merging.add(process)
            case {"event": "atexit", "sid": str(process), "code": 0}:
                succeeded.add(process)
    return Activity(len(here & committing & succeeded), bool(here & merging))


def forget(run: Run) -> None:
    """Delete the log. It has whole command lines, so it is not kept."""
    with contextlib.suppress(OSError):
        remove(_log(run))


def _log(run: Run) -> Path:
    return run.folder / "agent" / "git-trace"


def _events(log: Path) -> Iterator[Any]:
    with contextlib.suppress(OSError), log.open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            with contextlib.suppress(ValueError):
                yield json.loads(line)
