"""`ralph/apply`: a worktree's work, merged into the workspace as uncommitted edits.

It is a short run of its own in the workspace, so it is on record, survives a kill and has an undo.
"""

import contextlib
import functools
from dataclasses import dataclass

import anyio

from ralph_server.core.base import advice
from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.text import listing, plural
from ralph_server.core.results import failure_list
from ralph_server.core.results.changes import Change
from ralph_server.core.results.checks import all_pass
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.state.run import RunState
from ralph_server.core.view import requests as rq
from ralph_server.ecosystems.table import is_code
from ralph_server.host.snapshots import transfer
from ralph_server.host.snapshots.base import SnapshotError, blobs_of, changes_in
from ralph_server.host.snapshots.gitstore import GitStore
from ralph_server.host.storage import run_folders
from ralph_server.host.worktrees import ports, records, removal
from ralph_server.runner.agent import preflight
from ralph_server.runner.branch import worktrees
from ralph_server.runner.files import file_moves, rebase, workdir
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.plan import item_checks
from ralph_server.runner.round import InnerLoop
from ralph_server.runner.run import Run
from ralph_server.service.input import resolve
from ralph_server.service.service import GoalService

_NAMED = 50


@dataclass
class _Job:
    source: Run
    store: GitStore
    tree: str
    ways: list[list[Change]]
    """All of the work, and then only what is new since it was last applied."""
    notes: list[str]
    conflicts: list[str]
    files: list[str]


def require_worktree(state: RunState) -> None:
    if not state.spec.worktree:
        message = f"Run {state.run_id} worked in place. {advice.NAME_WORKTREE()}"
        raise Refusal(message, Code.WRONG_STATE)


async def apply(goals: GoalService, params: rq.RunParams) -> rq.Apply:
    """Answers when the checks have run."""
    require_worktree((await goals.view(params)).state)
    async with goals.amending(params) as source:
        state = source.state
        job = await _job(source, await last_applied(goals, state))
        checks = item_checks.of_end(state, ())
        terms = resolve.IN_PLACE | {"verify": {"commands": checks}}
        task = {
            "objective": f"Apply run {state.run_id}",
            "file": None,
            "item": None,
            "notify": None,
        }
        started = ev.RunStarted(
            spec=state.spec.changed(terms).model_copy(update=task),
            message=f"Applying {state.started.branch} to {state.project}.",
            title=f"Apply: {state.title}",
            applies=state.run_id,
        )
        drive = functools.partial(_merge_and_check, job)
        active = await goals.launch(started, preflight.without_agent(started.spec), drive)
        await active.done.wait()
    return rq.Apply(status=active.run.status(), files=job.files, conflicts=job.conflicts)


async def last_applied(goals: GoalService, state: RunState) -> str | None:
    """The snapshot that the latest apply brought, of those that have not been taken back."""
    for applied in reversed(state.branch.applied):
        with contextlib.suppress(Refusal):
            files = (await goals.view(rq.RunParams(run_id=applied.by))).state.files
            if files.spans and not files.is_undone:
                return applied.tree
    return None


async def _job(source: Run, applied: str | None) -> _Job:
    state, store = source.state, workdir.existing_store(source.state)
    if not (isinstance(store, GitStore) and state.files.start_tree):
        raise Refusal(
            "The run has no stored files: it ended before its first round, or its snapshots have "
            f"been pruned. What it committed is on the branch {state.started.branch}.",
            Code.NO_SNAPSHOTS,
        )
    try:
        if worktrees.is_there(state) and state.branch.furnished:
            await Tracker(source, store).mark()
            tree = state.files.tree or ""
        else:
            tree = state.files.latest or ""
        notes = await _warnings(source)
        unfinished = state.plan.in_place or (state.work.item and state.work.item.id)
        if unfinished and state.work.first_tree and not state.files.is_undone:
            tree = state.work.first_tree
            notes.append(f"The unfinished item {unfinished} is left out.")
        starts = filter(None, (state.files.start_tree, applied))
        ways = await store.changes([(start, tree) for start in starts])
        made = [c for _, step in await changes_in(store, state.files.spans) for c in step]
    except SnapshotError as error:
        raise Refusal(f"The run's snapshots cannot be read: {error}.", Code.NO_SNAPSHOTS) from error
    touched, deleted = {c.path for c in made}, {c.path for c in made if c.after is None}
    output = {c.path for c in ways[0] if not (c.before or c.path in touched or is_code(c.path))}
    # Whoever clears out a worktree by hand does not mean to lose their own files.
    if missing := {c.path for c in ways[0] if c.after is None} - deleted:
        notes.append(f"Not deleted here, as no round deleted it: {listing(sorted(missing))}.")
    notes += [f"Left out, as no round made it: {listing(sorted(output))}."] * bool(output)
    if skipped := sorted(path for path in state.files.skipped if not path.endswith("/")):
        notes.append(f"Left out, as it is in no snapshot: {listing(skipped)}.")
    left_out = output | missing
    ways = [[change for change in way if change.path not in left_out] for way in ways]
    return _Job(source, store, tree, ways, notes, [], [])


async def _warnings(source: Run) -> list[str]:
    status, worktree, notes = source.status(), records.at(source.workdir), []
    if status.state != "complete":
        notes.append(f"The run is not complete: {status.summary}.")
    if worktree and worktree.is_there and worktree.workdir != worktree.root:
        paths = (await removal.unsaved(worktree)).paths
        if outside := [path for path in paths if path.startswith("../")]:
            notes.append(f"Left out, as it is outside the workspace: {listing(outside)}.")
    return notes


def _variables(source: Run) -> dict[str, str]:
    """The checks may count on what they had in the worktree."""
    worktree = records.at(source.workdir)
    taken = {other.port for other in records.every()}
    port = worktree.port if worktree else ports.choose(source.workdir, taken)
    return records.variables(source.state.project, port)


async def _merge_and_check(job: _Job, loop: InnerLoop) -> Ending:
    run, state, store = loop.run, loop.state, loop.tracker.store
    assert isinstance(store, GitStore)
    run.variables = _variables(job.source)
    # Which tests are old failures is a fact of the workspace, not of the worktree.
    if state.spec.tolerate_failing and (ending := await loop.prepare()):
        return ending
    await loop.tracker.mark()
    for way in job.ways:
        await transfer.copy_blobs(job.store, store, blobs_of(way))
        changes, conflicts = await rebase.fit(store, way)
        if not conflicts:
            break
        job.conflicts = job.conflicts or conflicts
    else:
        branch = job.source.state.started.branch
        detail = (
            f"Nothing was changed, as these files conflict: {listing(job.conflicts, _NAMED)}.\n"
            f"To settle that by hand, commit yours and run: git merge {branch}"
        )
        return Ending("failed", "conflict", detail)
    if yours := listing(job.conflicts, _NAMED):
        job.notes.append(f"Your edits stay, as you changed them since an earlier apply: {yours}.")
        job.conflicts = []
    if changes:
        job.source.emit(ev.Applied(by=state.run_id, tree=job.tree))
        job.source.flush(to_disk=True)
        run_folders.make_latest(job.source.folder, job.source.workdir)
        with anyio.CancelScope(shield=True):
            missed = await file_moves.revert(run, store, changes, None, "apply")
            if missed:  # The user saved one of the files in that very moment.
                job.conflicts = [change.path for change in missed]
                made = [change.reversed() for change in changes if change not in missed]
                await file_moves.revert(run, store, made, 0)
                detail = f"Taken back, as {listing(job.conflicts)} changed meanwhile. Apply again."
                return Ending("failed", "conflict", detail)
    job.files = [change.path for change in changes]
    run.emit(ev.TurnStarted(turn=1))
    run.emit(ev.RoundStarted(round=1))
    await loop.tracker.close_call(ev.AgentFinished(tree=""))
    await loop.checks.of_round()
    return _ending(job, state)


def _ending(job: _Job, state: RunState) -> Ending:
    checks = state.work.checks
    undo = advice.TAKE_BACK(job.source.state.run_id)
    did = (
        f"Applied {plural(len(job.files), 'file')}, uncommitted."
        if job.files
        else "There is nothing new to apply."
    )
    found = "The checks pass here." if checks else "The run has no checks."
    if not all_pass(checks):
        found = f"The checks fail here:\n{failure_list.digest(checks)}"
    detail = "\n".join([did, *job.notes, found, *[undo] * bool(job.files)])
    if all_pass(checks):
        return Ending("complete", None, detail)
    return Ending("failed", "checks_failed", detail)
