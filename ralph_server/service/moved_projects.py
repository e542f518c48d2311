"""Following a project that was renamed or moved, with its runs, snapshots and worktrees."""

import contextlib
from pathlib import Path

import anyio

from ralph_server.core.base.errors import Refusal
from ralph_server.core.run import events as ev
from ralph_server.host.snapshots import stores
from ralph_server.host.storage import damage, journal, projects, run_folders
from ralph_server.host.storage.lock import WorkspaceLock
from ralph_server.host.threads import computed


class MovedProjects:
    """Looks once for each project whether it has a history under another path."""

    def __init__(self, who: str) -> None:
        self._who = who
        self._settled: set[Path] = set()
        self._moving = anyio.Lock()

    async def follow(self, project: Path) -> None:
        """Bring a project's history to its present path, unless one of its runs is active.

        If another project was at this path before, that one's history is first sent after it."""
        if project in self._settled:
            return
        async with self._moving:
            gone_to = await computed(projects.moved_from, project)
            if gone_to and not await self._move(project, gone_to):
                return
            former = await computed(projects.former_paths, project)
            if all([await self._move(old, project) for old in former]):
                self._settled.add(project)

    async def _move(self, old: Path, new: Path) -> bool:
        starts = await computed(_starts, old)
        workdirs = {old, *(started.works_in for started in starts if started.workdir)}
        with contextlib.ExitStack() as locks:
            for workdir in workdirs:
                lock = locks.enter_context(contextlib.closing(WorkspaceLock(workdir)))
                if holder := lock.try_acquire(self._who):
                    damage.warn_once(
                        f"This project was at {old}, where {holder.who} still has a run. Its runs "
                        "are shown here once that has stopped."
                    )
                    return False
            await _relink(old, new, starts, workdirs)
            projects.move_history(old, new)
        return True


def _starts(project: Path) -> list[ev.RunStarted]:
    """Return the first event of each of a project's runs whose journal can be read."""
    starts = []
    for run_id in run_folders.run_ids(project):
        with contextlib.suppress(Refusal):
            first = next(journal.Reader(run_folders.of(project, run_id)).read(), None)
            if isinstance(first, ev.RunStarted):
                starts.append(first)
    return starts


async def _relink(old: Path, new: Path, starts: list[ev.RunStarted], workdirs: set[Path]) -> None:
    from ralph_server.host.worktrees import relinking, repository

    try:
        repo = await repository.find(new)
    except Refusal:
        return  # The project is in no repository.
    for started in starts:
        if started.branch and not started.applies:
            workdir = started.works_in if started.workdir else None
            relinking.relink(old, new, repo, started.branch, workdir)
    for workdir in workdirs:
        stores.borrow_from(repo.common / "objects", workdir)
