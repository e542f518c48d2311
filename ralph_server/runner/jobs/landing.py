"""Landing a job's work: it is merged into the run's files, and judged there like any round's."""

from collections.abc import Sequence
from dataclasses import replace

import anyio

from ralph_server.core.base.errors import Refusal
from ralph_server.core.results.changes import Change
from ralph_server.core.run import events as ev
from ralph_server.core.state.work import Round
from ralph_server.ecosystems import dependencies
from ralph_server.host.writing.writer import WorkdirWriter
from ralph_server.runner.files import backups
from ralph_server.runner.jobs.crew import Crew, Finished


async def merge_in(crew: Crew, name: str, title: str, changes: Sequence[Change]) -> Round:
    """Write a job's work into the run's files, as a round of the work in hand."""
    context = crew.context
    run, state, tracker = context.run, context.state, context.tracker
    ended = state.jobs.ended[name]
    await tracker.ignored.before_call()
    async with crew.places.original.writing():
        run.emit(ev.LandingStarted(name=name, title=title))
        run.emit(ev.RoundStarted(round=state.round + 1, lands=True))
        # After a kill, this tells a half-made merge from edits of the user's.
        run.emit(
            ev.FilesWritten(blobs={c.path: c.after.blob if c.after else None for c in changes})
        )
        with anyio.CancelScope(shield=True), backups.recording(run) as shelf:
            missed = await WorkdirWriter(tracker.store, shelf).apply(changes)
        if missed:
            raise Refusal(f"{missed[0].path} was edited in the worktree as work landed. Resume.")
        claim = ended.state in ("complete", "needs_review")
        said = ev.AgentFinished(
            tree="",
            answer=ended.answer,
            claim=claim,
            why=ended.why,
            question=ended.question,
            description=ended.description,
        )
        return Round(state.round, state.work.turn, await tracker.record_work(said))


async def take_dependencies(crew: Crew, finished: Finished) -> None:
    """Give the run's worktree what a job has installed, and so every later job too."""
    async with crew.places.original.writing():
        await dependencies.clone(finished.place.workdir, crew.context.run.workdir)
        crew.tip = replace(crew.tip, installs=crew.tip.installs + 1)
