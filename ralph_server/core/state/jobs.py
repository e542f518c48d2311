"""A run's jobs: the work that agents do at once, each in a place of its own."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ralph_server.core.run import events as ev
from ralph_server.core.state.work import Effort

State = TypeVar("State")
"""That of a run, which holds this module's types."""


@dataclass
class Job(Generic[State]):
    """A job that has not ended. Its state is that of a run with one piece of work."""

    started: ev.JobStarted
    state: State


@dataclass
class Jobs(Generic[State]):
    """The jobs, each known by its item's id or its attempt's name."""

    open: dict[str, Job[State]] = field(default_factory=dict)
    ended: dict[str, ev.JobEnded] = field(default_factory=dict)
    """How each last ended."""
    queue: list[str] = field(default_factory=list)
    """Those whose finished work has yet to land, the first first."""
    returned: dict[str, ev.ItemReturned] = field(default_factory=dict)
    """Why an item last went back to its agent."""
    turns: dict[str, tuple[int, int]] = field(default_factory=dict)
    """The turn, and the round within it, that each has reached over its jobs."""
    attempts: dict[str, "Attempt"] = field(default_factory=dict)
    landing: ev.LandingStarted | None = None
    """Set while the work in hand is a job's, which no agent works on here."""
    winner: str | None = None
    """The attempt whose work was taken."""
    is_half_merged: bool = False
    """A landing has begun, and not all of its files are known to be written."""

    def apply(self, event: ev.Event) -> None:
        """Fold in the next event of the run's own."""
        match event:
            case ev.JobEnded():
                self.ended[event.name] = event
                self.queue += [event.name] if event.state == "complete" else []
                if event.parked:
                    self._settle(event.name)
            case ev.LandingStarted():
                self.landing, self.is_half_merged = event, True
                self.winner = event.name if event.name in self.attempts else None
            case ev.AgentFinished(interrupted=False):
                self.is_half_merged = False
            case ev.ItemReturned():
                self.returned[event.id], self.landing = event, None
                self.queue = [name for name in self.queue if name != event.id]
            case ev.ItemFinished() | ev.ItemSkipped():
                self._settle(event.id)
            case ev.ItemDecided(decision="accept") if event.id in self.ended:
                self.queue.append(event.id)
            case ev.PlanRead():
                known = self.queue if event.required is None else event.required
                self.queue = [
                    name for name in self.queue if name in known and name not in event.done
                ]
            case ev.ItemStarted() | ev.RunResumed() | ev.Committed() | ev.Undone():
                self.landing = None

    def _settle(self, item: str) -> None:
        self.queue = [name for name in self.queue if name != item]
        self.returned.pop(item, None)
        self.turns.pop(item, None)


@dataclass
class Attempt:
    """What has gone into one attempt at a goal."""

    agent: str
    effort: Effort = field(default_factory=Effort)
