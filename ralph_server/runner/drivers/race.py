"""The driver of a goal with several attempts: they race, and the best one's work is the run's."""

from ralph_server.core.base.text import listing
from ralph_server.core.rules import attempts
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.host.concurrency import task_group
from ralph_server.runner import outer_loop
from ralph_server.runner.context import RunContext
from ralph_server.runner.drivers.goal import GoalDriver
from ralph_server.runner.files import rebase
from ralph_server.runner.jobs import foresight, landing, places
from ralph_server.runner.jobs.crew import Crew, Finished, Task
from ralph_server.runner.round import judge


class RaceDriver(GoalDriver):
    """Races the attempts. Once one is taken, the run is a goal like any other."""

    async def drive(self, context: RunContext) -> Ending:
        """Race, or go on with the work of the attempt that was taken."""
        state = context.state
        if state.recheck or (state.jobs.winner and not state.jobs.is_half_merged):
            await places.remove_all(state)
            return await super().drive(context)
        baseline = await outer_loop.take_baseline(context)
        if baseline.check_error:
            return baseline.check_error
        crew = Crew(context, baseline.runs, state.spec.tries, lambda: None)
        finished = await _race(crew)
        best = state.jobs.ended[state.jobs.winner or attempts.best(state)]
        ending = await _take(crew, best, finished.get(best.name))
        await places.remove_all(state)
        return ending or await outer_loop.take_turns(context)


async def _race(crew: Crew) -> dict[str, Finished]:
    """Run each attempt that is not complete yet, until one shows the goal."""
    state, finished = crew.context.state, dict[str, Finished]()
    entrants = [] if state.jobs.winner or attempts.proven(state) else _entrants(crew)

    async def compete(task: Task) -> None:
        finished[task.name] = await crew.work(task)
        for other in entrants if attempts.proven(state) else ():
            other.scope.cancel()

    async with task_group() as tasks:
        for task in entrants:
            crew.agents.acquire_nowait()
            tasks.start_soon(compete, task)
    return finished


def _entrants(crew: Crew) -> list[Task]:
    state, own = crew.context.state, crew.context.state.spec.attempts
    tasks = (
        Task(
            f"attempt {number}",
            state.title,
            racer=number - own - 1 if number > own else None,
            variables={"RALPH_ATTEMPT": str(number)},
        )
        for number in range(1, state.spec.tries + 1)
    )
    return [task for task in tasks if task.name not in state.jobs.queue]


async def _take(crew: Crew, best: ev.JobEnded, finished: Finished | None) -> Ending | None:
    """Merge an attempt's work in, and judge it. Return None if the agent must go on with it."""
    context = crew.context
    run, state, as_ended = context.run, context.state, Ending(best.state, best.reason, best.facts)
    if not (best.changes or best.question or best.state in ("complete", "needs_review")):
        return as_ended
    changes, conflicts = await rebase.rebase_changes(context.tracker.store, best.changes)
    if conflicts:
        cause = f"{best.name} conflicts with your edits in the worktree: {listing(conflicts)}."
        return Ending.of("paused", "conflict", f"The work of {cause} Take them back, then resume.")
    current = await landing.merge_in(crew, best.name, state.title, changes)
    if finished and finished.has_installed:
        await landing.take_dependencies(crew, finished)
    if (
        finished
        and finished.place.is_faithful
        and changes == sorted(best.changes, key=lambda c: c.path)
    ):
        context.suite.foreseen = await foresight.as_judged(finished)
    ending = await judge(context, current)
    if best.state != "complete":
        # The landing knows less than the job did, such as what its reviewer said.
        return ending if ending and ending.state == best.state == "needs_review" else as_ended
    if ending is None:
        cause = "It passed in its own place, and fails in the run's worktree."
        run.emit(ev.ItemReturned(id=best.name, title=state.title, cause=cause))
    return ending
