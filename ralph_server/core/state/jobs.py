"""A run's jobs: the work that agents do at once, each in a place of its own."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ralph_server.core.run import events as ev
from ralph_server.core.state.plan import renamed
from ralph_server.core.state.work import Effort

State = TypeVar("State")
"""That of a run, which holds this module's types."""


@dataclass
class Job(Generic[State]):
    """A job that has not ended. Its state is that of a run with one piece of work."""

    started: ev.JobStarted
    state: State
    item: str
    """Its name, or its item's new id if the user has renamed that meanwhile."""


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
    turned_down: set[int] = field(default_factory=set)
    """The run's rounds whose work did not land, and was taken out again."""
    _landing_round: int | None = None

    def apply(self, event: ev.Event, number: int) -> None:
        """Fold in the next event of the run's own. `number` is the run's round."""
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
            case ev.PlanRead() if event.renamed:
                self._rename(event.renamed)
            case ev.Undone(purpose="aside") if number == self._landing_round:
                self.turned_down.add(number)
                self.landing = None
            case ev.RoundStarted(lands=True):
                self._landing_round = number
            case ev.ItemStarted() | ev.Committed():
                self.landing = self._landing_round = None
            case ev.RunResumed():  # An item that is told more goes back to its agent.
                self.queue = [name for name in self.queue if name not in event.answers]
                self.landing = None
            case ev.Undone():
                self.landing = None

    def _rename(self, new: dict[str, str]) -> None:
        self.ended |= renamed(self.ended, new)  # A landing under way knows the old id.
        self.queue = [new.get(name, name) for name in self.queue]
        self.returned, self.turns = renamed(self.returned, new), renamed(self.turns, new)
        for job in self.open.values():
            job.item = new.get(job.item, job.item)

    def _settle(self, item: str) -> None:
        self.queue = [name for name in self.queue if name != item]
        self.returned.pop(item, None)
        self.turns.pop(item, None)


@dataclass
class Attempt:
    """What has gone into one attempt at a goal."""

    agent: str
    effort: Effort = field(default_factory=Effort)
