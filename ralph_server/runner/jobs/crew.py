"""Running jobs: each takes a place, starts from the run's latest landed files, and plays rounds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import anyio

from ralph_server.core.base.text import clip, listing
from ralph_server.core.results.changes import Change
from ralph_server.core.run import answers
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import PAUSED, Ending
from ralph_server.host.snapshots import patches
from ralph_server.host.snapshots.contents import blobs_of
from ralph_server.host.threads import computed
from ralph_server.runner import outer_loop
from ralph_server.runner.branch import cached_work
from ralph_server.runner.checks import dependencies, proposals
from ralph_server.runner.context import Driver, RunContext
from ralph_server.runner.files import rebase
from ralph_server.runner.jobs import handover
from ralph_server.runner.jobs.job_run import JobRun
from ralph_server.runner.jobs.places import Place, Places
from ralph_server.runner.plan import aside
from ralph_server.verify.checks.check_run import CheckRun

_PATCH_CHARS = 12_000


@dataclass(frozen=True)
class Tip:
    """The run's files as they last landed, and what the checks gave on them."""

    tree: str
    runs: Sequence[CheckRun]
    installs: int = 0
    """How often a landing has changed the installed dependencies."""


@dataclass
class Task:
    """What a job is to do."""

    name: str
    title: str
    opening: ev.ItemStarted | None = None
    """For an item of a plan."""
    notices: Sequence[str] = ()
    racer: int | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    """Cancelling it ends the job, and keeps its work."""
    has_agent: bool = True
    """It holds one of the run's agents. One that has claimed to be done gives that up."""


@dataclass(frozen=True)
class Finished:
    """A job that has ended, and still has its place."""

    ended: ev.JobEnded
    ending: Ending
    context: RunContext
    place: Place
    began_at: Tip
    has_installed: bool


class Crew:
    """A run's jobs, of which only so many call an agent at once."""

    def __init__(
        self,
        context: RunContext,
        runs: Sequence[CheckRun],
        agents: int,
        on_change: Callable[[], None],
    ) -> None:
        """`runs` are of the run's files, if known. `on_change` hears of each freed agent."""
        run = context.run
        self.context = context
        self.places = Places(context.tracker)
        self.tip = Tip(run.state.files.tree or "", runs)
        self.agents = anyio.Semaphore(agents)
        self.on_change = on_change
        run.shared.check_turns = anyio.Semaphore(run.state.spec.check_jobs or agents)

    async def work(self, task: Task) -> Finished:
        """Take a job to its end. The caller has acquired one of `agents` for it."""
        run, place = self.context.run, await self.places.take()
        async with self.places.original.reading():
            tip = self.tip
            await place.fill(tip.tree)
        await self.places.prepare(place)
        where = str(place.workdir)
        run.emit(ev.JobStarted(name=task.name, title=task.title, workdir=where, racer=task.racer))
        job, backends = JobRun(run, task.name), self.context.backends
        job.variables, job.policy = {**place.variables, **task.variables}, place.policy
        if task.racer is not None:
            backends = replace(backends, worker=backends.racers[task.racer])
        driver, ending = _JobDriver(self, task, tip), PAUSED
        context = RunContext(
            job, driver, backends, self.context.asker, None, self.context.background, place.store
        )
        try:
            with task.scope:
                ending = await driver.drive(context)
                await context.tracker.close_round()
        finally:
            with anyio.CancelScope(shield=True):
                await context.aclose()
        has_installed = False
        if await _has_left_more(context):
            place.is_faithful = False
            has_installed = await dependencies.has_installed(context.tracker, 0)
        ended = await handover.end_job(job, place.store, self.context.tracker.store, ending)
        driver.free_agent()  # Only now, as its ending may be a reason to start no other job.
        if ending.state == "complete" and await _names_its_place(context, ended.changes):
            place.is_faithful = False
        return Finished(ended, ending, context, place, tip, has_installed)


async def _names_its_place(job: RunContext, changes: Sequence[Change]) -> bool:
    """Return whether a file or a link has the place's path in it, and so may work only there."""
    written = await job.tracker.store.read(blobs_of(changes))
    return any(bytes(job.run.workdir) in data for data in written.values())


async def _has_left_more(job: RunContext) -> bool:
    """Return whether the agent has changed more in its place than the snapshots hold."""
    ignored, names = job.state.ignored, await job.tracker.store.left_out()
    is_found = await computed(cached_work.is_any, job.run.workdir, names, ignored.calls)
    return is_found or bool(ignored.by_agent)


class _JobDriver(Driver):
    def __init__(self, crew: Crew, task: Task, tip: Tip) -> None:
        self._crew = crew
        self._task = task
        self._tip = tip

    async def drive(self, context: RunContext) -> Ending:
        """The baseline is taken without the earlier work, which the job must answer for."""
        tracker, task = context.tracker, self._task
        earlier, told = await self._earlier_work(context)
        if opening := task.opening:
            known = "\n\n".join(filter(None, (opening.context, told)))
            context.run.emit(opening.model_copy(update={"context": known}))
        for message in task.notices:
            context.run.emit(ev.Notice(message=message))
        await tracker.head.follow()
        await tracker.snapshot()
        context.suite.assume(self._tip.runs)
        if check_error := (await outer_loop.take_baseline(context)).check_error:
            return check_error
        if not earlier:
            return await outer_loop.take_turns(context)
        approved = await proposals.approved_earlier(tracker)
        await aside.move(tracker, context.state.work.item_id, "back", earlier, [])
        if approved:
            context.run.emit(approved)
        return await outer_loop.pursue(context)

    async def before_round(self) -> Ending | None:
        """Wait for an agent, if this job has given its own up."""
        if not self._task.has_agent:
            await self._crew.agents.acquire()
            self._task.has_agent = True
        return self._crew.context.out_of_budget()

    async def after_call(self, answer: str) -> bool:
        """An agent that says that it is done goes on to other work while this is checked."""
        if answers.has_tag(answer):
            self.free_agent()
        return False

    def free_agent(self) -> None:
        """Let another job call an agent."""
        if self._task.has_agent:
            self._task.has_agent = False
            self._crew.agents.release()
            self._crew.on_change()

    async def _earlier_work(self, context: RunContext) -> tuple[list[Change], str]:
        """Return what still merges of an earlier job's work, and what to say of the rest."""
        parent, store = self._crew.context, context.tracker.store
        if not (work := handover.earlier_work(parent.run, self._task.name)):
            return [], ""
        known = parent.state.works.get(self._task.name)
        approved = known.proposal.earlier if known else None
        await store.take()
        blobs = blobs_of([*work, *(approved.changes if approved else ())])
        await patches.copy_blobs(parent.tracker.store, store, blobs)
        merged, conflicts = await rebase.rebase_changes(store, work)
        if not conflicts:
            return merged, ""
        lost = [change for change in work if change.path in conflicts]
        patch = (await patches.exact(store.folder, lost, store.workdir)).decode(errors="replace")
        return merged, (
            f"Other items have since changed {listing(conflicts)}, so your changes there are not "
            "in the files. Make them again, and keep what the others did. They were:\n\n"
            f"{clip(patch, _PATCH_CHARS)}"
        )
