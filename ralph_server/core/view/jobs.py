"""A run's jobs and attempts, as clients see them."""

from typing import Literal

from ralph_server.core.base.wire import Wire
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import VERIFIED, Ending, Phase, shows_goal
from ralph_server.core.run.spend import Spend
from ralph_server.core.state.run import RunState
from ralph_server.core.state.work import Effort
from ralph_server.core.view import status_line

JobState = Literal["working", "queued", "landing", "won", "lost", "stopped"]
_DOING: dict[Phase, str] = {"agent": "the agent is working", "review": "in review"}


class JobStatus(Wire):
    """An item that is under way beside others, or an attempt at a goal."""

    name: str
    """The item's id, or "attempt N". Its events have this as their `job`."""
    title: str
    state: JobState
    """`queued`: it is complete, and waits to land. `won`: this attempt's work is the run's."""
    summary: str
    """What it is doing, or how it came out."""
    agent: str
    rounds: int
    spend: Spend
    lines: int | None = None
    """For an attempt that has ended: how many its work adds and removes."""


def jobs_of(state: RunState) -> list[JobStatus]:
    """Return every attempt, or the items that are under way."""
    jobs = state.jobs
    attempts = sorted(jobs.attempts, key=lambda name: (len(name), name))
    items = [] if state.ending else [*jobs.queue, *jobs.open]
    return [_status(state, name) for name in attempts or items]


def outcome(job: ev.JobEnded) -> str:
    """Return how a job came out."""
    if job.evidence in VERIFIED:
        return "verified" if shows_goal(job.evidence, job.goal) else "nothing broke, goal not shown"
    if job.reason == "user":
        return "stopped"
    why = status_line.grounds(Ending(job.state, job.reason, evidence=job.evidence))
    return f"{why}, {job.failing} failing" if job.failing else why


def _status(state: RunState, name: str) -> JobStatus:
    job, attempt = state.jobs.open.get(name), state.jobs.attempts.get(name)
    effort, earlier = Effort(), attempt or state.works.get(name)
    for part in filter(None, (earlier, job.state.work if job else None)):
        effort.add_job(part.effort, [])
    stands: JobState
    stands, summary = ("working", _doing(job.state)) if job else _since_its_end(state, name)
    return JobStatus(
        name=name,
        title=state.titles.get(name, state.title),
        state=stands,
        summary=summary,
        agent=str(job.state.worker) if job else attempt.agent if attempt else str(state.worker),
        rounds=effort.calls,
        spend=effort.spend.model_copy(update={"seconds": round(effort.seconds, 3)}),
        lines=state.jobs.ended[name].lines if attempt and not job else None,
    )


def _doing(job: RunState) -> str:
    if not job.round:
        return "starting"
    doing = status_line.activity(job) or _DOING.get(job.phase, "checking")
    return " · ".join(filter(None, (doing, f"round {job.round}", status_line.failing(job))))


def _since_its_end(state: RunState, name: str) -> tuple[JobState, str]:
    jobs = state.jobs
    if name in jobs.attempts:
        stands: JobState = (
            "stopped" if not jobs.winner else "won" if jobs.winner == name else "lost"
        )
        return stands, outcome(jobs.ended[name])
    return ("landing", "landing") if state.work.item_id == name else ("queued", "waiting to land")
