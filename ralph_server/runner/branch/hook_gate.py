"""Holding a run's commits to the repository's git hooks. Without hooks, nothing here runs."""

import contextlib
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from pathlib import Path

from ralph_server.core.base.text import quoted
from ralph_server.core.results.changes import LINK, Change, Entry
from ralph_server.core.results.hooks import Rejection
from ralph_server.core.rules import shipping
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.state.run import RunState
from ralph_server.host.hooks import installed, settings
from ralph_server.host.hooks.installed import PRE_COMMIT, Hooks
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.worktrees import commits, lineage, records, repository, working_trees
from ralph_server.host.worktrees.commits import Candidate
from ralph_server.host.worktrees.repository import Repository
from ralph_server.host.writing import folders
from ralph_server.host.writing.writer import WorkdirWriter
from ralph_server.runner import sandbox
from ralph_server.runner.checks import agent_keys
from ralph_server.runner.checks.suite import CheckSuite
from ralph_server.runner.files import backups, rebase
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.run import Run
from ralph_server.verify.checkout.checkout import CannotJudge
from ralph_server.verify.hooks import trial
from ralph_server.verify.hooks.staging import Site
from ralph_server.verify.hooks.trial import Draft, Fixes, Outcome

_PLAIN_MESSAGE = "chore: try the hooks"


async def read(state: RunState) -> Hooks:
    """Return the user's hooks, with those of their settings that git does not track."""
    if not (hooks := await installed.read(state.project)):
        return hooks
    async with repository.opened(state.project, "read the git hooks") as repo:
        names = await settings.untracked(repo.git, hooks)
        if not state.spec.worktree:  # On a resume, the folder also has what the agent has added.
            start = records.start_of(repo.common, state.started.branch or "")
            ignored = await working_trees.ignored(repo.git, names)
            users = {*ignored} - {*map(repo.from_top, _strays(state))} | start.edited.keys()
            names = [name for name in names if name in users]
    return hooks.with_untracked(names)


async def try_at_start(suite: CheckSuite) -> Ending | None:
    """Run the hooks before any work, and return an ending if one cannot run here."""
    run = suite.tracker.run
    run.emit(ev.CheckoutUsed(purpose="hooks"))
    async with _site(suite) as site:
        try:
            failed = await trial.try_without_work(
                site, await _own_tip(run, site.repo), _PLAIN_MESSAGE
            )
        except CannotJudge as cause:
            return shipping.hook_error(_without_copy(cause))
    for ran in failed:
        closed = sandbox.denial(run.policy, run.workdir, ran.hook, ran.output)
        if closed or trial.cannot_run(ran):
            return shipping.hook_error(trial.as_broken(site, ran)).adding(closed)
        if ran.hook == PRE_COMMIT and ran.output:
            message = f"The pre-commit hook fails before any work:\n{quoted(ran.output)}"
            run.emit(ev.Notice(message=message))
    return None


async def judge(suite: CheckSuite, candidate: Candidate, messages: Sequence[str]) -> Outcome:
    """Run the hooks on a commit of work that has passed the checks.

    An outcome with `fixes` has put them in the workdir, as the round's work. The caller checks the
    files again, and then asks again. The hooks get one such turn in a round.
    """
    tracker, run = suite.tracker, suite.tracker.run
    earlier, tree = run.state.branch.fixed, candidate.tree
    async with _site(suite) as site:
        draft = await _draft(run, site.repo, candidate, messages)
        is_fixed = earlier and earlier.tree == tree
        fixed = [*map(site.repo.from_top, earlier.files)] if earlier and is_fixed else None
        outcome = await _try(
            run, site, draft, await _rules(run, site.repo, candidate.parent), fixed
        )
        if (fixes := outcome.fixes) is None:
            return outcome
        files = list(site.repo.from_folder(fixes.paths))
        if earlier:
            how = "changed files again after its fixes were checked"
            return Outcome(
                rejection=Rejection(hook=PRE_COMMIT, cause="rewrites", how=how, files=files)
            )
        await tracker.snapshot()
        await _take_fixes(tracker, site.repo, tree, fixes)
    await tracker.record_fixes()
    run.emit(ev.HooksFixed(round=run.state.round, tree=fixes.tree, files=files))
    return outcome


async def run_unjudged(
    tracker: Tracker, paths: Collection[str], messages: Sequence[str]
) -> tuple[Outcome, list[str]]:
    """Run the hooks on files that no check will see again, as after `accept`.

    Return their answer, and the files that they fixed in the workdir.
    """
    run, branch = tracker.run, tracker.run.state.started.branch or ""
    if run.state.has_sandbox and run.policy is None:
        run.policy = await sandbox.policy_for(run.state)
    if not run.variables and (worktree := records.at(run.workdir)):
        run.variables = worktree.variables
    with contextlib.closing(CheckSuite(tracker)) as suite:
        candidate = await commits.prepare(run.workdir, branch, paths)
        async with _site(suite) as site:
            draft = await _draft(run, site.repo, candidate, messages)
            outcome = await _try(run, site, draft, None, None)
            if (fixes := outcome.fixes) is None:
                return outcome, []
            await _take_fixes(tracker, site.repo, draft.tree, fixes)
        files = list(site.repo.from_folder(fixes.paths))
        candidate = await commits.prepare(run.workdir, branch, [*paths, *files])
        async with _site(suite) as site:
            draft = Draft(candidate.tree, draft.parent, draft.messages)
            return await _try(run, site, draft, None, fixes.paths), files


@contextlib.asynccontextmanager
async def _site(suite: CheckSuite) -> AsyncIterator[Site]:
    run, state = suite.tracker.run, suite.state
    assert run.shared.hooks is not None
    async with repository.opened(run.workdir, "run the git hooks") as repo:
        yield Site(
            run.shared.hooks,
            repo,
            state.started.branch or "",
            await suite.checkout(),
            await suite.tracker.store.take(),
            _strays(state),
            dict.fromkeys(agent_keys.withheld(state.spec)),
            state.spec.verify.timeout_seconds,
            run.redact,
        )


def _strays(state: RunState) -> list[str]:
    """Return the ignored files that the agent has added and that could be a hook's settings."""
    overwritten = {change.path for change in state.ignored.overwritten}
    return [p for p in state.ignored.written if settings.has_form(p) and p not in overwritten]


async def _try(
    run: Run, site: Site, draft: Draft, rules: str | None, fixed: Collection[str] | None
) -> Outcome:
    """A commit that would be empty is not made, so it needs no hook."""
    unchanged = await site.repo.git.text("rev-parse", f"{draft.parent}^{{tree}}")
    if draft.tree == unchanged:
        return Outcome()
    run.emit(ev.CheckoutUsed(purpose="hooks"))
    try:
        return await trial.try_commit(site, draft, rules, fixed)
    except CannotJudge as cause:
        return Outcome(rejection=_without_copy(cause))


def _without_copy(cause: CannotJudge) -> Rejection:
    return Rejection(
        hook="git", cause="broken", how="cannot run in a private copy", output=str(cause)
    )


async def _draft(
    run: Run, repo: Repository, candidate: Candidate, messages: Sequence[str]
) -> Draft:
    """What the agent has committed itself is staged too, as it may have gone round the hooks."""
    branch, own = run.state.started.branch or "", await _own_tip(run, repo)
    parent = await lineage.below_new_commits(repo, branch, candidate.parent, own)
    key = f"{run.state.run_id}/round-{run.state.round}"
    return Draft(candidate.tree, parent, [commits.with_key(message, key) for message in messages])


async def _own_tip(run: Run, repo: Repository) -> str:
    """Return the run's latest commit, or the one that its branch began at."""
    branch = run.state.started.branch or ""
    first = records.start_of(repo.common, branch).commit or f"refs/heads/{branch}"
    return await repo.git.commit_of(run.state.branch.latest or first) or first


async def _rules(run: Run, repo: Repository, tip: str) -> str:
    """Return the commit whose hooks and settings count: the latest that was merged in from another
    branch or that the user accepted, or else the start."""
    branch = run.state.started.branch or ""
    first = records.start_of(repo.common, branch).commit or tip
    for step in await lineage.steps(repo, branch, tip, first):
        if step.commit in run.state.branch.accepted:
            return step.commit
        if step.merged:
            return step.merged
    return first


async def _take_fixes(tracker: Tracker, repo: Repository, tree: str, fixes: Fixes) -> None:
    """Merge a hook's changes into the workdir. One that does not fit is left out."""
    run, store = tracker.run, tracker.store
    inside = {name for name in fixes.paths if repo.has_in_folder(name)}
    with repository.scratch() as folder:
        await repository.check_out(repo.git, tree, inside, folder)
        changes = [
            Change(
                path=repo.from_folder([name])[0],
                before=await _stored(store, folder, name),
                after=await _stored(store, fixes.folder, name),
            )
            for name in inside
        ]
    fitted, _ = await rebase.rebase_changes(store, changes)
    with backups.recording(run) as shelf:
        await WorkdirWriter(store, shelf).apply(fitted)
    if run.state.spec.worktree:  # No snapshot covers these, and they are not the user's own.
        for name in _plain_files(fixes.folder, {*fixes.paths} - inside):
            run.environment.write(repo.top / name, (fixes.folder / name).read_bytes())


def _plain_files(folder: Path, names: Collection[str]) -> Iterator[str]:
    return (name for name in names if (e := folders.entry(folder, name)) and e.mode != LINK)


async def _stored(store: SnapshotStore, folder: Path, name: str) -> Entry | None:
    if (found := folders.entry(folder, name)) is None:
        return None
    path = folder / name
    data = bytes(path.readlink()) if found.mode == LINK else path.read_bytes()
    return Entry(mode=found.mode, blob=await store.write(data))
