"""The run's branch and worktree, if it has them."""

from dataclasses import dataclass, field

from ralph_server.core.run import events as ev


@dataclass
class BranchState:
    """What has been committed and applied, and whether the worktree is there."""

    is_set_up: bool = False
    """The worktree has its dependencies, and has been set up."""
    removed: bool = False
    due: list[ev.ItemFinished] = field(default_factory=list)
    """Finished items that have yet to be committed."""
    commits: dict[str | None, str] = field(default_factory=dict)
    """The latest of each item. None stands for the goal, or a plan's final checks."""
    paths: set[str] = field(default_factory=set)
    """Every file that has been committed."""
    round: int = 0
    """The latest round whose work has been committed."""
    notes: list[str] = field(default_factory=list)
    applied: list[ev.Applied] = field(default_factory=list)
    """Also those that were taken back."""
    applied_last: bool = False
    """No round has run since."""
    _running: int = 0

    def apply(self, event: ev.Event) -> None:
        """Fold in the next event."""
        match event:
            case ev.WorktreeReady():
                self.is_set_up, self.removed = True, False
            case ev.WorktreeRemoved():
                self.is_set_up, self.removed = False, True
            case ev.RunResumed():
                self.removed = False
            case ev.ItemFinished(done=True):
                self.due.append(event)
            case ev.Committed():
                self.due = [due for due in self.due if due.id != event.item]
                self.paths.update(event.files)
                self.notes += [note for note in event.notes if note not in self.notes]
                if event.commit and not event.takes_back:
                    self.commits[event.item], self.round = event.commit, self._running
            case ev.Applied():
                self.applied.append(event)
                self.applied_last = True
            case ev.RoundStarted():
                self.applied_last, self._running = False, event.round
