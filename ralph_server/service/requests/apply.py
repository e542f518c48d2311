"""`ralph/apply`: a worktree's work, merged into the workspace as uncommitted edits.

It is a short run of its own in the workspace, so it is on record, survives a kill and has an undo.
"""

import contextlib

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.hints import Advice
from ralph_server.core.base.text import listing
from ralph_server.core.results.merge import Merge
from ralph_server.core.run import events as ev
from ralph_server.core.run.kind import RunKind
from ralph_server.core.state.run import RunState
from ralph_server.core.view import requests as rq
from ralph_server.ecosystems.table import is_code
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.worktrees import records, removal
from ralph_server.runner.agent import preflight
from ralph_server.runner.branch import wiped_edits, worktrees
from ralph_server.runner.drivers.apply import ApplyDriver
from ralph_server.runner.files import workdir
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.merge import delivery, remarks
from ralph_server.runner.plan import item_checks
from ralph_server.runner.run import Run
from ralph_server.service.input import resolve
from ralph_server.service.requests import merging
from ralph_server.service.service import Service


def require_worktree(state: RunState) -> None:
    """Refuse a run that worked in place."""
    if not state.spec.worktree:
        message = f"Run {state.run_id} worked in place."
        raise Refusal(message, Code.WRONG_STATE, hint=Advice.NAME_WORKTREE())


async def apply(service: Service, params: rq.ApplyParams) -> rq.Apply:
    """Merge a worktree's work into the workspace. Answers when the checks have run."""
    state = (await service.view(params)).state
    require_worktree(state)
    if (merge := state.started.merge) and (merge.is_sync or state.branch.removed):
        message = f"That run only merged the work of run {merge.source}. Apply that one instead."
        raise Refusal(message, Code.WRONG_STATE)
    if merge and not (params.resolve or (state.ending and state.ending.state == "complete")):
        message = f"Run {state.run_id} has not finished merging the work with your files."
        raise Refusal(f"{message} Finish that run or discard it first.", Code.WRONG_STATE)
    # A merge is never merged again: conflicts are settled from the work itself.
    run_id = merge.source if merge and params.resolve else state.run_id
    applied, driver = await _apply(service, run_id, by_hand=params.resolve == "hand")
    if not (params.resolve == "agent" and driver.unmerged):
        return applied
    await merging.require_no_open_merge(service, driver.source.state)
    merge = merging.with_users_files(driver.source.state, driver.tree, driver.unmerged)
    settling = await merging.launch(service, driver.source.state, merge, rq.ResumeParams())
    await settling.done.wait()
    if (status := settling.run.status()).state != "complete":
        return rq.Apply(status=status, files=[], conflicts=applied.conflicts)
    return (await _apply(service, settling.run.state.run_id, by_hand=False))[0]


async def _apply(service: Service, run_id: str, *, by_hand: bool) -> tuple[rq.Apply, ApplyDriver]:
    async with service.reopened(rq.RunParams(run_id=run_id)) as source:
        state, worked = source.state, await _worked(service, source.state)
        driver = await _driver(source, worked, await last_applied(service, state))
        driver.marks_conflicts = by_hand
        checks = item_checks.for_final_checks(state, ())
        terms = resolve.IN_PLACE | {"verify": {"commands": checks}}
        task = {
            "objective": f"Apply run {state.run_id}",
            "file": None,
            "item": None,
            "notify": None,
        }
        started = ev.RunStarted(
            kind=RunKind.APPLY,
            spec=state.spec.changed(terms).model_copy(update=task),
            message=f"Applying {state.branch_name} to {state.project}.",
            title=f"Apply: {state.title}",
            applies=state.run_id,
        )
        active = await service.launch(started, preflight.without_agent(started.spec), driver)
        await active.done.wait()
        if state.started.merge and driver.is_applied:
            await _close_merge(service, source, state.started.merge, active.run.state)
    status = active.run.status()
    return rq.Apply(status=status, files=driver.files, conflicts=driver.conflicts), driver


async def _worked(service: Service, state: RunState) -> RunState:
    """Return the run whose finished items are to be ticked. For a merge, that is the run whose
    work it holds, unless that run has done more since."""
    if merge := state.started.merge:
        with contextlib.suppress(Refusal):
            source = (await service.view(rq.RunParams(run_id=merge.source))).state
            if all(began < state.started.at for began, _ in source.branch.calls):
                return source
    return state


async def _close_merge(service: Service, settled: Run, merge: Merge, applying: RunState) -> None:
    """The work that was applied is that of the run which was merged, and so is the undo."""
    by, is_empty = applying.run_id, not applying.files.spans
    with contextlib.suppress(Refusal):
        async with service.reopened(rq.RunParams(run_id=merge.source)) as source:
            source.emit(ev.Applied(by=by, tree=merge.work, is_empty=is_empty))
    await delivery.close(settled)


async def last_applied(service: Service, state: RunState) -> str | None:
    """The snapshot that the latest apply brought, of those that have not been taken back."""
    for applied in reversed(state.branch.applied):
        with contextlib.suppress(Refusal):
            files = (await service.view(rq.RunParams(run_id=applied.by))).state.files
            if applied.is_empty or (files.spans and not files.is_undone):
                return applied.tree
    return None


async def _driver(source: Run, worked: RunState, applied: str | None) -> ApplyDriver:
    """Return a driver that holds the work to bring home, and notes on what is left out."""
    state, store = source.state, workdir.existing_store(source.state)
    if not (store and state.files.start_tree):
        raise Refusal(
            "The run has no stored files: it ended before its first round, or its snapshots have "
            f"been pruned. What it committed is on the branch {state.started.branch}.",
            Code.NO_SNAPSHOTS,
        )
    try:
        if worktrees.is_there(state) and state.branch.is_set_up:
            await Tracker(source, store).snapshot()
            tree = state.files.tree or ""
        else:
            tree = state.files.latest or ""
        notes = await _warnings(source)
        if state.started.merge:
            notes += await remarks.on_apply(state, store, tree)
        unfinished = state.plan.in_place or state.work.item_id
        if unfinished and state.work.first_tree and not state.files.is_undone:
            tree = state.work.first_tree
            notes.append(f"The unfinished item {unfinished} is left out.")
        starts = filter(None, (state.files.start_tree, applied))
        candidates = await store.changes([(start, tree) for start in starts])
        made = [c for _, step in await store.changes_in(state.files.spans) for c in step]
        wiped = await wiped_edits.counted_from_commit(state, store, candidates[0])
    except SnapshotError as error:
        raise Refusal(f"The run's snapshots cannot be read: {error}.", Code.NO_SNAPSHOTS) from error
    touched, deleted = {c.path for c in made}, {c.path for c in made if c.after is None}
    if state.branch.is_synced:  # The merge may have made or deleted files too.
        touched, deleted = touched | state.branch.paths, deleted | state.branch.paths
    output = {
        c.path for c in candidates[0] if not (c.before or c.path in touched or is_code(c.path))
    }
    # Whoever clears out a worktree by hand does not mean to lose their own files.
    if missing := {c.path for c in candidates[0] if c.after is None} - deleted:
        notes.append(f"Not deleted here, as no round deleted it: {listing(sorted(missing))}.")
    if output:
        notes.append(f"Left out, as no round made it: {listing(sorted(output))}.")
    if skipped := sorted(path for path in state.files.skipped if not path.endswith("/")):
        notes.append(f"Left out, as it is in no snapshot: {listing(skipped)}.")
    if stays := sorted(wiped.keys() - missing):
        notes.append(f"Your uncommitted work stays, though the run dropped it: {listing(stays)}.")
    left_out = output | missing | {path for path, c in wiped.items() if c.before == c.after}
    candidates = [
        [wiped.get(change.path, change) for change in changes if change.path not in left_out]
        for changes in candidates
    ]
    return ApplyDriver(source, worked, store, tree, candidates, notes)


async def _warnings(source: Run) -> list[str]:
    status, worktree, notes = source.status(), records.at(source.workdir), []
    if status.state != "complete":
        notes.append(f"The run is not complete: {status.summary}.")
    if worktree and worktree.is_there and worktree.workdir != worktree.root:
        paths = (await removal.unsaved(worktree)).paths
        if outside := [path for path in paths if path.startswith("../")]:
            notes.append(f"Left out, as it is outside the workspace: {listing(outside)}.")
    return notes
