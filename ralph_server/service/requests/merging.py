"""`ralph/sync`, and the start of the run that merges another's work for it or for an `apply`."""

import contextlib
from collections.abc import AsyncIterator, Sequence

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.hints import Advice, Fact
from ralph_server.core.base.text import listing, plural
from ralph_server.core.results.changes import Change
from ralph_server.core.results.merge import Merge
from ralph_server.core.rules import merging
from ralph_server.core.run import events as ev
from ralph_server.core.run.kind import RunKind
from ralph_server.core.settings.spec import RunSpec
from ralph_server.core.state.run import RunState
from ralph_server.core.view import log_lines
from ralph_server.core.view import requests as rq
from ralph_server.core.view.status import Status
from ralph_server.ecosystems import table
from ralph_server.host.snapshots import incoming
from ralph_server.host.storage import run_folders
from ralph_server.host.worktrees import branches, creation, merges, records, repository, standing
from ralph_server.host.worktrees.records import Worktree
from ralph_server.host.worktrees.repository import Repository
from ralph_server.runner import secrets
from ralph_server.runner.agent import preflight
from ralph_server.runner.branch import ownership, worktrees
from ralph_server.runner.files import workdir
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.merge import delivery
from ralph_server.runner.plan import aside, item_checks
from ralph_server.runner.run import Run
from ralph_server.service.active_run import ActiveRun
from ralph_server.service.input import agent_settings, resolve
from ralph_server.service.requests import resumption
from ralph_server.service.service import Service

_OF_A_MERGE = resolve.IN_PLACE | {
    "worktree": True,
    "commit": True,
    "testsFirst": False,
    "approveTests": False,
    "requireProof": False,
    "review": False,
    "oldFailures": "fix",
}
_NOT_OF_A_MERGE = dict.fromkeys(("file", "item", "branch", "reviewer", "flow", "executionMode"))


async def sync(service: Service, params: rq.SyncParams) -> Status:
    """Start to merge what a run's branch lacks into it. Answers before the first checks.

    The status is that of the run which merges, or the run's own if it lacks nothing.
    """
    state = (await service.view(params)).state
    if state.started.merge:
        state = (await service.view(rq.RunParams(run_id=state.started.merge.source))).state
    if why := merging.why_no_sync(state):
        raise Refusal(why, Code.WRONG_STATE)
    await require_no_open_merge(service, state)
    which = rq.RunParams(run_id=state.run_id)
    async with service.reopened(which) as source:
        merge = await _sides(source, params.base)
    if merge is None:
        return await service.status(which)
    return await service.status_after_start(await launch(service, source.state, merge, params))


async def require_no_open_merge(service: Service, source: RunState) -> None:
    """Refuse a second merge of a run's work, since the first would wait for the user for ever."""
    worktrees_here = (one for one in records.every() if one.project == source.project)
    for folder in {run for one in worktrees_here for run in run_folders.last_in(one.workdir)}:
        try:
            other = (await service.view(rq.RunParams(run_id=folder.name))).state
        except Refusal:
            continue
        merge = other.started.merge
        if merge and merge.source == source.run_id and not other.branch.removed:
            raise Refusal(
                f"Run {other.run_id} is already merging this work with {merge.base}. "
                "Finish that run or discard it first.",
                Code.WRONG_STATE,
            )


async def _sides(source: Run, given: str | None) -> Merge | None:
    """Return the two sides, or None if the branch has all of the base. Refuse what cannot land."""
    state, branch = source.state, source.state.started.branch or ""
    await ownership.require(state)
    async with repository.opened(state.project, f"read the branch {branch}") as repo:
        onto = state.started.onto or await standing.checked_out(repo.git)
        name = given or (onto and branches.ref(onto))
        commit = name and not name.startswith("-") and await repo.git.commit_of(name)
        if not commit:
            what = f"There is no branch or commit {given or onto}." if name else "HEAD is detached."
            raise Refusal(what, Code.WRONG_STATE, hint=Advice.NAME_BASE())
        base, tip = given or onto or "", await branches.tip(repo.top, branch)
        behind, is_merged = await standing.compare(repo.git, tip, commit, state.run_id)
        if is_merged or not behind:
            return None
        if not (fork := await repo.git.query("merge-base", tip, commit)):
            raise Refusal(f"{base} and {branch} have no commit in common.", Code.WRONG_STATE)
        old_base = await _old_base(state, repo, base, commit, tip)
        await branches.require_movable(repo, branch, "a sync")
        await _require_users_files(state, repo, base, commit)
        if state.plan.in_place and state.branch.is_set_up and worktrees.is_there(state):
            await aside.set_aside_current(Tracker(source, workdir.open_store(state)))
        await delivery.require_no_work_in(source, repo, old_base or fork, commit)
    sides = {"base": base, "base_commit": commit, "work": tip, "commits": behind}
    return _merge_of(state, old_base=old_base, **sides)


async def _old_base(
    state: RunState, repo: Repository, base: str, commit: str, tip: str
) -> str | None:
    """Return the commit that the branch last took from `base`, if `base` has since lost it."""
    if not any([await repo.git.commit_of(f"refs/{kind}/{base}") for kind in ("heads", "remotes")]):
        return None  # A name such as HEAD may mean another branch each time.
    if merged := state.branch.last_syncs.get(base):
        taken = await repo.git.commit_of(f"{merged}^2")
    elif base == state.started.onto:
        taken = records.start_of(repo.common, state.started.branch or "").commit
    else:
        return None
    if not taken or await incoming.contains(repo.top, commit, taken):
        return None
    return taken if await incoming.contains(repo.top, tip, taken) else None


async def _require_users_files(state: RunState, repo: Repository, base: str, commit: str) -> None:
    """Refuse if the work needs uncommitted files of the user's, which an agent would invent."""
    if not (state.ending and state.ending.proof and state.ending.proof.uncommitted):
        return
    first = records.start_of(repo.common, state.started.branch or "").commit
    committed = repo.from_folder(await branches.changed(repo.git, first or commit, commit))
    if lacking := [path for path in state.ending.proof.uncommitted if path not in committed]:
        raise Refusal(
            f"The work passes only with your uncommitted files: {listing(lacking)}. "
            f"Commit them to {base}, and sync again.",
            Code.WRONG_STATE,
        )


def with_users_files(source: RunState, tree: str, work: Sequence[Change]) -> Merge:
    """Return the merge of a run's work, as of a snapshot, with the workspace as it is."""
    return _merge_of(source, base="your files", work=tree, changes=list(work))


def _merge_of(source: RunState, **sides: object) -> Merge:
    goals = merging.goals_of(source)
    approved = (work.proposal.approved for work in source.works.values())
    return Merge.model_validate(
        {
            "source": source.run_id,
            "branch": source.started.branch,
            "new_tests": [test for goal in goals for test in goal.new],
            "fixed_tests": [test for goal in goals for test in goal.fixed],
            "was_reviewed": source.starting_tests.accepted or any(a and a.edits for a in approved),
            **sides,
        }
    )


async def launch(
    service: Service, source: RunState, merge: Merge, params: rq.ResumeParams
) -> ActiveRun:
    """Start a merge on the terms of the run whose work it is, with the request's laid over them."""
    terms = await resumption.terms(service.frontend, source, params)
    spec = _spec(source, merge, terms)
    try:
        backends = await preflight.choose_backends(spec, names_tokens=terms.names_tokens)
        await agent_settings.confirm(service.frontend, backends, spec.project, spec.project)
        cautions = list(backends.cautions)
    except Refusal as refusal:  # Most merges need no agent.
        if params.settings().keys() - {"detach"}:
            raise
        backends = preflight.without_agent(spec)
        cautions = [Fact(f"No agent can settle a conflict. {refusal.fact.text}", refusal.fact.hint)]
    what = f"{plural(merge.commits, 'commit')} of {merge.base}" if merge.is_sync else merge.base
    title = f"Merge {merge.base} into {merge.branch}"
    async with _worktree(spec, merge) as worktree:
        started = ev.RunStarted(
            kind=RunKind.MERGE,
            spec=spec,
            title=title if merge.is_sync else f"Merge {merge.branch} with {merge.base}",
            message=f"Merging {merge.branch} with {what}, in {worktree.workdir}.\n"
            + log_lines.start_message(spec, None, ""),
            cautions=cautions,
            workdir=str(worktree.workdir),
            branch=worktree.branch,
            onto=merge.base if merge.is_sync else None,
            merge=merge,
            layers=source.layers | terms.layers,
        )
        active = await service.launch(started, backends, detach=terms.detach)
        if params.message:
            active.run.emit(ev.Steered(message=params.message))
    return active


def _spec(source: RunState, merge: Merge, terms: resumption.ResumeTerms) -> RunSpec:
    """The tests of a plan's open items may go on failing, as they did while it ran."""
    spec = secrets.real_spec(source).changed(terms.settings)
    own = [
        c for c in item_checks.for_final_checks(source, ()) if c not in source.spec.verify.commands
    ]
    checks = list(dict.fromkeys([*spec.verify.commands, *secrets.as_given(source, own)]))
    is_partial = source.is_plan and not (source.ending and source.ending.state == "complete")
    spec = spec.changed(_OF_A_MERGE | {"verify": {"commands": checks}})
    update = {
        "objective": merging.objective(merge, source),
        "tolerate_failing": spec.tolerate_failing or is_partial,
        "one_test": False,
    }
    return spec.changed(_NOT_OF_A_MERGE).model_copy(update=update)


@contextlib.asynccontextmanager
async def _worktree(spec: RunSpec, merge: Merge) -> AsyncIterator[Worktree]:
    """Yield a worktree with the base's files, which goes if the block fails."""
    await branches.require(spec.project)
    worktrees.refuse_workspace_paths(spec, [])
    title = f"merge {merge.branch.rpartition('/')[2]}"
    if merge.base_commit:
        worktree = await merges.open_at(spec.project, title, merge.base_commit, table.CACHES)
    else:
        worktree = await creation.create(spec.project, title, table.CACHES, _as_it_is)
    try:
        yield worktree
    except BaseException:
        await merges.close(worktree)
        raise


async def _as_it_is(worktree: Worktree) -> None:
    return None
