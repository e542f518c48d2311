"""The commit that the work in hand would make, and what that commit would miss."""

from collections.abc import Collection
from dataclasses import dataclass

import anyio.to_thread

from ralph_server.core.run.events import MissedFor
from ralph_server.ecosystems.table import is_report
from ralph_server.host.concurrency import both, together
from ralph_server.host.snapshots.contents import is_large
from ralph_server.host.worktrees import branches, clones, commits, records, repository
from ralph_server.host.worktrees.clones import Uncommitted
from ralph_server.host.worktrees.repository import Repository
from ralph_server.runner.branch import cached_work, start_files
from ralph_server.runner.checks.suite import SuiteResult
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.run import Run


@dataclass(frozen=True)
class Gap:
    """How a clone of a commit would differ from what was checked. Paths are from the workdir."""

    users: list[str]
    """The user's own uncommitted files."""
    missed: dict[str, MissedFor]
    """What else differs, and why."""
    unreachable: list[str]
    """Those of them that a clone could not reach: submodules, and the targets of links."""
    outputs: list[str]
    """The ignored files that only the checks made. In a clone they would make them again."""
    unlisted: list[str]
    """The files that git's index has only here, or only in a clone."""
    caches: list[str]
    """The caches that the agent wrote to. Most hold nothing that the checks need."""

    def __bool__(self) -> bool:
        return bool(self.users or self.missed or self.unlisted or self.caches)


async def beyond_snapshots(tracker: Tracker) -> set[str]:
    """Return the work in a worktree that the rounds' snapshots do not show.

    That is what changed where no snapshot looks, as in a sibling package, and each file that others
    have committed otherwise than the checks saw it. In the user's own folder it may be the user's.
    """
    run, state = tracker.run, tracker.run.state
    if not state.spec.worktree or state.jobs.landing:  # A job's work is all in its snapshots.
        return set()
    async with repository.opened(run.workdir, "read the repository") as repo:
        tip = await branches.tip(repo.top, state.started.branch or "")
        now = await clones.uncommitted(repo, tip, tracker.store.coverage)
        start = start_files.read(run) or now
        unseen = await _unseen(tracker, repo, _changed(now.files, start.files))
        tracked = await branches.files(repo.git, tip)
        new = unseen - tracked - start.ignored.keys()
        beside = {name for name in new if not repo.has_in_folder(name)}
        work = (unseen & tracked) | {name for name in beside if not is_large(repo.top / name)}
        work |= now.files.keys() & await _committed_by_others(run, repo, tip)
        return set(repo.from_folder(work))


async def gap_to(tracker: Tracker, candidate: commits.Candidate, checked: SuiteResult) -> Gap:
    """Return how a clone of the candidate would differ from what the checks saw."""
    run = tracker.run
    await tracker.ignored.after_checks()
    async with repository.opened(run.workdir, "compare the files with the commit") as repo:
        first = records.start_of(repo.common, run.state.started.branch or "").commit
        span = first or candidate.parent, candidate.tree
        now, paths = await both(
            lambda: clones.uncommitted(repo, candidate.tree, tracker.store.coverage),
            lambda: together(
                lambda: clones.converted(repo, *span),
                lambda: clones.unreachable(repo, *span),
                lambda: clones.absolute_links(repo, *span),
                lambda: _committed_by_others(run, repo, candidate.parent),
                lambda: branches.files(repo.git, candidate.tree),
                lambda: clones.listed_otherwise(repo, candidate.tree),
            ),
        )
        converted, unreachable, links, by_others, committed, unlisted = paths
        start = start_files.read(run) or Uncommitted()
        changed = _changed(now.files, start.files)
        unseen = await _unseen(tracker, repo, changed - start.ignored.keys())
        uncovered = clones.stamps(repo, now.files.keys() & start.ignored.keys())
        rewritten = _changed(now.ignored | uncovered, start.ignored)
        ignored, outputs = await _by_agent_and_by_checks(tracker, repo, rewritten)
        late = [*checked.unseen, *await tracker.changed_since(run.state.files.tree or "")]
        cached = await anyio.to_thread.run_sync(
            cached_work.find, repo.top, now.caches, run.state.branch.calls, committed
        )
        causes: list[tuple[MissedFor, Collection[str]]] = [
            ("late", {repo.from_top(path) for path in late}),
            ("converted", converted - now.files.keys()),
            ("committed", by_others & now.files.keys()),
            ("unseen", unseen),
            ("large", [name for name in unseen if is_large(repo.top / name)]),
            ("nested", [name for name in changed if commits.is_nested(repo.top, name)]),
            ("nested", unreachable),
            ("linked", links),
            ("ignored", ignored),
            ("cached", cached.strays),
            ("empty", [name for name in ignored if name.endswith("/")]),
        ]
        plan = {repo.from_top(run.plan_path)} if run.plan_path else set()
        missed = {name: why for why, names in causes for name in names if name not in plan}
        unlisted -= {repo.from_top(path) for path in checked.tracked}
        return Gap(
            users=list(repo.from_folder(now.files.keys() - missed.keys() - plan)),
            missed={repo.from_folder([name])[0]: missed[name] for name in sorted(missed)},
            outputs=list(repo.from_folder(outputs - start.ignored.keys())),
            unreachable=list(repo.from_folder(unreachable | links)),
            unlisted=list(repo.from_folder(unlisted - plan)),
            caches=list(repo.from_folder(cached.caches)),
        )


def _changed(now: dict[str, str], start: dict[str, str]) -> set[str]:
    return {name for name, version in now.items() if version != start.get(name)}


async def _unseen(tracker: Tracker, repo: Repository, names: Collection[str]) -> set[str]:
    """Those of the names whose changes no snapshot shows."""
    files = tracker.run.state.files
    if not (names and files.tree and files.start_tree):
        return set()
    held = {*await tracker.store.paths(files.tree), *await tracker.store.paths(files.start_tree)}
    return set(names) - {repo.from_top(path) for path in held - files.skipped}


async def _by_agent_and_by_checks(
    tracker: Tracker, repo: Repository, ignored: set[str]
) -> tuple[set[str], set[str]]:
    """Sort ignored files that have changed. The rest are the user's, and a clone is given those.

    Where the run does not follow ignored files one by one, a change counts as the agent's.
    """
    known, by_agent, by_checks = tracker.run.state.ignored, set(), set()
    listed = (*known.net, *tracker.store.withheld.at_start)
    unfollowed = ("../", *(path for path in listed if path.endswith("/")))
    unseen = await _unseen(tracker, repo, ignored)
    for name in ignored:
        (path,) = repo.from_folder([name])
        is_followed = name in unseen and not (name.endswith("/") or path.startswith(unfollowed))
        if path in known.by_agent or not is_followed:
            by_agent.add(name)
        elif path in known.net or is_report(path):
            by_checks.add(name)
    return by_agent, by_checks


async def _committed_by_others(run: Run, repo: Repository, tip: str) -> set[str]:
    """The paths that the branch has changed since the run's latest commit."""
    first = records.start_of(repo.common, run.state.started.branch or "").commit
    latest = await repo.git.commit_of(run.state.branch.latest or first or tip) or first or tip
    return set(await branches.changed(repo.git, latest, tip))
