"""Which of a goal's attempts wins."""

from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import VERIFIED, shows_goal
from ralph_server.core.state.run import RunState


def proven(state: RunState) -> str | None:
    """Return the first attempt that was verified and shows the goal."""
    ended = (state.jobs.ended[name] for name in state.jobs.queue)
    return next((job.name for job in ended if shows_goal(job.evidence, job.goal)), None)


def best(state: RunState) -> str:
    """Return the proven attempt, else the verified one with the smallest diff, else the nearest."""
    return proven(state) or min(state.jobs.ended.values(), key=_distance).name


def _distance(job: ev.JobEnded) -> tuple[object, ...]:
    """Passing checks by changing the tests is further off than failing as many honestly."""
    is_idle = not (job.changes or job.question)
    is_short = job.evidence not in VERIFIED, job.state != "complete" or is_idle
    return *is_short, is_idle, job.failing, job.state == "needs_review", job.lines, job.name
