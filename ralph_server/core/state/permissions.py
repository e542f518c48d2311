"""What the agent has asked to do, and the user's answers."""

from dataclasses import dataclass, field

from ralph_server.core.run import events as ev

_DENIALS_KEPT = 20


@dataclass
class PermissionState:
    """The open permission prompt, and the answers so far."""

    asked: ev.PermissionAsked | None = None
    unanswered: ev.PermissionAsked | None = None
    """The prompt that was open as the run stopped."""
    granted: set[str] = field(default_factory=set)
    """The keys of the actions and command prefixes that are allowed for the whole run."""
    denied: list[str] = field(default_factory=list)
    """The latest titles."""
    denied_in_round: str | None = None
    denied_unasked: str | None = None
    """The latest that was denied because there was nobody to ask."""

    def apply(self, event: ev.Event) -> None:
        """Fold in the next event."""
        match event:
            case ev.PermissionAsked():
                self.asked = event
            case ev.PermissionAnswered():
                if event.answer == "deny" and not self.asked:
                    self.denied_unasked = event.title
                self.asked = None
                if event.answer == "run":
                    self.granted.add(event.key)
                if event.answer == "deny":
                    self.denied_in_round = event.title
                if event.answer == "deny" and event.title not in self.denied:
                    self.denied = [*self.denied, event.title][-_DENIALS_KEPT:]
            case ev.RoundStarted():
                self.denied_in_round = None
            case ev.RunEnded():
                self.asked, self.unanswered = None, self.asked
            case ev.ItemFinished() if self.asked and self.asked.job is None:
                self.asked = None
