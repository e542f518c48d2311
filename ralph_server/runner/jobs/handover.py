"""Ending a job: its work leaves its place for the run's own snapshots, however it stopped."""

from ralph_server.core.base.hints import as_facts
from ralph_server.core.base.text import listing
from ralph_server.core.results.changes import Change, compose
from ralph_server.core.results.checks import count_failing
from ralph_server.core.rules import goal, parking
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import PAUSED, Ending
from ralph_server.core.view import commit_message
from ralph_server.host.snapshots import patches
from ralph_server.host.snapshots.contents import SnapshotError, blobs_of
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.runner.files import workdir
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.jobs.job_run import JobRun
from ralph_server.runner.plan import aside
from ralph_server.runner.run import Run


def earlier_work(run: Run, name: str) -> list[Change]:
    """Return the work that an item or an attempt has so far, out of the run's files."""
    state = run.state
    if state.is_plan and name not in state.plan.aside:
        return []
    # What was set aside after a landing that was cut short may be only a part.
    return (
        state.jobs.ended[name].changes
        if name in state.jobs.ended
        else state.plan.aside.get(name, [])
    )


async def end_job(
    job: JobRun, theirs: SnapshotStore | None, ours: SnapshotStore, ending: Ending
) -> ev.JobEnded:
    """Record a job's end, with its work. `theirs` is its place's store, and `ours` the run's."""
    run, state, work = job.parent, job.state, job.state.work
    changes, touched = await _work_of(job, theirs, ours) if theirs else ([], set[str]())
    known, call = run.state.jobs.open[job.name], work.latest_call
    if ending.state != "complete":  # What did not merge, and was not done again, is still wanted.
        changes += [c for c in earlier_work(run, known.item) if c.path not in touched]
    parked = parking.parked_by(state, ending, known.started.title) if state.is_plan else None
    if parked and parked.kind == "failing" and (back := run.state.jobs.returned.get(known.item)):
        parked = parked.model_copy(update={"facts": [*parked.facts, *as_facts(back.cause)]})
    ended = ev.JobEnded(
        name=job.name,
        state=ending.state,
        reason=ending.reason,
        facts=[*ending.facts],
        evidence=ending.evidence,
        changes=changes,
        answer=commit_message.last_words(state.work),
        why=work.why,
        description=work.description,
        question=call.question if call else None,
        goal=goal.of_work(work),
        failing=work.guard.failing
        if ending.state == "needs_review" and work.guard
        else count_failing(work.checks),
        lines=0 if state.is_plan else await _count_lines(ours, changes),
        parked=parked,
    )
    if ending.state != "complete" and changes:
        sides = [(c.path, c.before) for c in changes], [(c.path, c.after) for c in changes]
        trees = [await patches.tree_of(ours.folder, side) for side in sides]
        ended = ended.model_copy(update={"trees": trees})
        job.emit(ev.Notice(message=await aside.keep_patch(run, ours, changes)))
    return run.emit(ended)


async def end_open_jobs(run: Run) -> None:
    """End the jobs that a stop or a kill has cut short."""
    ours = workdir.open_store(run.state)
    for name in list(run.state.jobs.open):
        job, theirs = JobRun(run, name), None
        if job.workdir.is_dir():
            theirs = workdir.existing_store(job.state)
        try:
            await end_job(job, theirs, ours, PAUSED)
        except SnapshotError as error:
            job.emit(ev.Notice(message=f"Its latest work cannot be read: {error}."))
            await end_job(job, None, ours, PAUSED)


async def _work_of(
    job: JobRun, theirs: SnapshotStore, ours: SnapshotStore
) -> tuple[list[Change], set[str]]:
    """Return a job's changes, and every file that it has changed, if only to put it back."""
    work = job.state.work
    if work.call_is_open:
        await Tracker(job, theirs).record_work(ev.AgentFinished(tree="", interrupted=True))
    steps = await theirs.changes_in(work.spans) if work.spans else []
    made = compose(steps)[0]
    changes = [change for change in made if change.path != job.plan_path]
    approved = work.proposal.approved
    await patches.copy_blobs(
        theirs, ours, blobs_of([*changes, *(approved.changes if approved else ())])
    )
    if len(changes) < len(made):
        job.emit(
            ev.Notice(message=f"Its edit of {job.plan_path} is left out, as other items share it.")
        )
    if left := job.state.ignored.written:
        job.emit(ev.Notice(message=f"Ignored, and so no part of the work: {listing(left)}"))
    return changes, {change.path for _, step in steps for change in step}


async def _count_lines(store: SnapshotStore, changes: list[Change]) -> int:
    hunks = (
        patch.partition("\n@@")[2]
        for patch in (await patches.by_path(store.folder, changes)).values()
    )
    return sum(text.count("\n+") + text.count("\n-") for text in hunks)
