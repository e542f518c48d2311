"""The user's uncommitted edits that an agent wiped from its worktree, as with `git reset --hard`.

A worktree starts with a copy of those edits. Losing the copy is no work, and must not be applied.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from ralph_server.core.results.changes import Change, Entry
from ralph_server.core.state.run import RunState
from ralph_server.host.snapshots.contents import SnapshotError, blobs_of
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.worktrees import branches, records, repository
from ralph_server.host.writing import merge


@dataclass(frozen=True)
class _Versions:
    """A file that the user had edited and the run has changed. None: it does not exist."""

    change: Change
    committed: bytes | None
    users: bytes | None
    runs: bytes | None


async def counted_from_commit(
    state: RunState, store: SnapshotStore, changes: Sequence[Change]
) -> dict[str, Change]:
    """Return each of the changes that wiped the user's edits, as a change to the committed file.

    An agent may also rewrite the user's lines on purpose. So a file in which it has put its own
    lines in their place counts only if there is another sign of a reset.
    """
    files = await _edited_by_both(state, store, changes)
    wiped = [file for file in files if await _has_no_trace_of_edits(file)]
    if files and (wiped or await _was_reset(state)):
        wiped += [file for file in files if file not in wiped and _lacks_most_edits(file)]
    return {file.change.path: await _from_commit(store, file) for file in wiped}


async def _edited_by_both(
    state: RunState, store: SnapshotStore, changes: Sequence[Change]
) -> list[_Versions]:
    async with repository.opened(state.project, "read the last commit") as repo:
        start = records.start_of(repo.common, state.started.branch or "")
        shared = [change for change in changes if repo.from_top(change.path) in start.edited]
        if not shared:
            return []
        tracked = await branches.files(repo.git, start.commit)
        committed = {
            change.path: await repo.git("cat-file", "--filters", f"{start.commit}:{name}")
            for change in shared
            if (name := repo.from_top(change.path)) in tracked
        }
    texts = await store.read(blobs_of(shared))

    def text(entry: Entry | None) -> bytes | None:
        return texts[entry.blob] if entry else None

    files = [_Versions(c, committed.get(c.path), text(c.before), text(c.after)) for c in shared]
    return [file for file in files if file.users != file.committed]


async def _has_no_trace_of_edits(file: _Versions) -> bool:
    """Whether taking the user's edits out of the run's version would change nothing."""
    if file.runs == file.committed:
        return True
    if file.users is None or file.runs is None or file.committed is None:
        return False
    return await merge.by_git(file.users, file.runs, file.committed) == file.runs


def _lacks_most_edits(file: _Versions) -> bool:
    committed, users, runs = (
        set((text or b"").splitlines()) for text in (file.committed, file.users, file.runs)
    )
    if added := users - committed:
        return len(added - runs) >= len(added & runs)
    return bool((committed - users) & runs)


async def _was_reset(state: RunState) -> bool:
    with contextlib.suppress(SnapshotError):  # The worktree may be gone.
        log = await repository.git_in(state.workdir).text("reflog", "--format=%gs", "HEAD")
        return any(line.startswith("reset:") for line in log.splitlines())
    return False


async def _from_commit(store: SnapshotStore, file: _Versions) -> Change:
    change, before = file.change, None
    if file.runs == file.committed:
        before = change.after
    elif file.committed is not None and (known := change.after or change.before):
        before = Entry(mode=known.mode, blob=await store.write(file.committed))
    return Change(path=change.path, before=before, after=change.after)
