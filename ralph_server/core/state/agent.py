"""The agent: who it is, its notes, and what the user has said to it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ralph_server.core.run import events as ev

NOTES_CHARS = 4_000
_MESSAGES_KEPT = 20


class Steering(NamedTuple):
    """A message from the user to the agent."""

    message: str
    during: str | None
    """The title of the item that was being worked."""


@dataclass
class AgentState:
    """What holds for the agent over the whole run. Its conversation belongs to the `Work`."""

    place: int = 0
    """Who works: 0 is the run's agent, 1 its first fallback, and so on."""
    has_answered: bool = False
    """Since the agent or its endpoint was last chosen by the user."""
    steering: list[Steering] = field(default_factory=list)
    messages: int = 0
    """How many there have been. `steering` has the latest."""
    undelivered: list[str] = field(default_factory=list)
    """The messages that no prompt has carried yet."""
    notes: dict[str | None, str] = field(default_factory=dict)
    """The latest handover of each item, oldest first, as far as there is room."""
    waiting: ev.Waiting | None = None
    """Not None while the provider keeps the agent waiting."""

    def apply(self, event: ev.Event, item: ev.ItemStarted | None) -> None:
        """Fold in the next event. `item` is the one in hand."""
        match event:
            case ev.AgentText() | ev.ToolUsed() | ev.PhaseChanged() | ev.RunEnded():
                self.waiting = None
            case ev.AgentFinished():
                self.waiting = None
                self.has_answered |= not (event.error or event.interrupted)
                if event.notes:
                    self._keep(event.notes, item.id if item else None)
            case ev.Waiting():
                self.waiting = event
            case ev.RoundStarted(lands=False):
                self.undelivered = []
            case ev.Steered():
                said = Steering(event.message, item.title if item and item.id else None)
                self.messages += 1
                self.steering = [*self.steering, said][-_MESSAGES_KEPT:]
                self.undelivered = [*self.undelivered, event.message][-_MESSAGES_KEPT:]
            case ev.AgentChanged():
                self.place, self.waiting = event.place, None
            case ev.RunResumed(recheck=False):
                self.place = 0
                self.has_answered &= not event.settings.keys() & {"agent", "baseUrl"}

    def _keep(self, notes: str, item: str | None) -> None:
        kept, room = {item: notes}, NOTES_CHARS - len(notes)
        for other, text in reversed(self.notes.items()):
            if other != item and text not in notes and (room := room - len(text)) >= 0:
                kept[other] = text
        self.notes = dict(reversed(kept.items()))
