"""The run's branch and worktree, if it has them."""

from dataclasses import dataclass, field

from ralph_server.core.results.merge import Conflict
from ralph_server.core.run import events as ev
from ralph_server.core.state.plan import renamed


@dataclass
class BranchState:
    """What has been committed and applied, and whether the worktree is there."""

    is_set_up: bool = False
    """The worktree has its dependencies, and has been set up."""
    set_ups: int = 0
    """How often a worktree has been made and set up."""
    removed: bool = False
    due: list[ev.ItemFinished] = field(default_factory=list)
    """Finished items that have yet to be committed."""
    commits: dict[str | None, str] = field(default_factory=dict)
    """The latest of each item. None stands for the goal, or a plan's final checks."""
    latest: str = ""
    """The latest of all."""
    bases: dict[str, str] = field(default_factory=dict)
    """For each commit of an item's, the run's commit before it. Empty stands for the start."""
    dropped: set[str] = field(default_factory=set)
    """The run's commits that were taken off the branch since it last committed."""
    judged: ev.CommitJudged | None = None
    """The latest finding on the commit that the work in hand would make."""
    candidate: ev.CommitJudged | None = None
    """The same, until the files may have changed."""
    objections: int = 0
    """Findings in a row that were not fine."""
    alarms: set[tuple[str, str]] = field(default_factory=set)
    """The path and the kind of each secret that the user has been told of."""
    rejected: dict[str | None, ev.CommitJudged] = field(default_factory=dict)
    """By item: the latest finding, where that was a git hook's rejection."""
    fixed: ev.HooksFixed | None = None
    """What the pre-commit hook has changed since the latest call."""
    last_fixed: ev.HooksFixed | None = None
    """The same, kept for the next round's prompt."""
    accepted: set[str] = field(default_factory=set)
    """The commits of work that the user has settled."""
    is_unproven: bool = False
    """The latest commit is not the one that was judged."""
    paths: set[str] = field(default_factory=set)
    """Every file that has been committed."""
    round: int = 0
    """The latest round whose work has been committed."""
    notes: list[str] = field(default_factory=list)
    applied: list[ev.Applied] = field(default_factory=list)
    """Also those that were taken back."""
    applied_last: bool = False
    """No round has run since."""
    last_syncs: dict[str, str] = field(default_factory=dict)
    """The latest merge commit, by the name of what was merged."""
    conflicts: dict[str, Conflict] | None = None
    """In a merge, once both sides are in the files: where they conflicted."""
    unsettled: list[str] = field(default_factory=list)
    """Those of the files that still hold conflict markers, or have a name that git made up."""
    calls: list[tuple[float, float]] = field(default_factory=list)
    """When each call began and ended, those whose work the user accepted too."""
    last_rounds: dict[str, int] = field(default_factory=dict)
    """The latest round of each item."""
    _item: str = ""
    _called_at: float = 0
    _running: int = 0

    @property
    def is_synced(self) -> bool:
        """Whether a sync has merged other commits into it."""
        return bool(self.last_syncs)

    @property
    def has_outside_work(self) -> bool:
        """Whether the work in hand, as it was last judged, changes a file beside the project."""
        return bool(self.candidate and self.candidate.outside_work)

    def apply(self, event: ev.Event) -> None:
        """Fold in the next event."""
        self._follow_rounds(event)
        self._follow_hooks(event)
        match event:
            case ev.WorktreeReady():
                self.is_set_up, self.removed = True, False
                self.set_ups += 1
            case ev.WorktreeRemoved():
                self.is_set_up, self.removed = False, True
            case ev.RunResumed():
                self.removed, self.objections = False, 0
            case ev.AgentChanged():
                self.objections = 0
            case ev.BranchRestored():
                self.dropped.update(event.dropped)
                self._note([event.note] if event.note else [])
            case ev.CommitJudged():
                self.judged = self.candidate = event
                self.alarms.update((secret.path, secret.kind) for secret in event.secrets)
                self.objections = 0 if event.is_fine else self.objections + 1
            case ev.ChecksFinished():
                self.candidate = None
            case ev.ItemStarted(continued=False) | ev.Undone():
                self.judged, self.candidate, self.objections = None, None, 0
            case ev.ItemFinished(done=True):
                self.due.append(event)
            case ev.Committed():
                self._note_commit(event)
            case ev.Applied():
                self.applied.append(event)
                self.applied_last = True
            case ev.WorkMerged():
                self.conflicts = event.conflicts
            case ev.MarkersFound():
                self.unsettled = event.files
            case ev.Synced():
                self.latest = self.last_syncs[event.base] = event.commit
                self.paths.update(event.files)
            case ev.RoundStarted():
                self.applied_last, self._running = False, event.round
                self.candidate = None

    def _follow_rounds(self, event: ev.Event) -> None:
        match event:
            case ev.ItemStarted():
                self._item = event.id or ""
            case ev.PlanRead():
                self._item = event.renamed.get(self._item, self._item)
                self.last_rounds = renamed(self.last_rounds, event.renamed)
            case ev.RoundStarted():
                self.last_rounds[self._item], self._called_at = event.round, event.at
            case ev.AgentFinished():
                self.calls.append((self._called_at, event.at))

    def _follow_hooks(self, event: ev.Event) -> None:
        match event:
            case ev.HooksFixed():
                self.fixed = self.last_fixed = event
                self.candidate = None
            case ev.CommitJudged() if event.rejection:
                self.rejected[event.item] = event
            case ev.CommitJudged() if event.is_fine:
                self.rejected.pop(event.item, None)
            case ev.Committed():
                self.fixed = None
                self.rejected.pop(event.item, None)
                self.accepted.update([event.commit] if event.commit and event.accepted else [])
            case ev.RoundStarted() | ev.RunResumed() | ev.Undone():
                self.fixed = None

    def _note(self, notes: list[str]) -> None:
        self.notes += [note for note in notes if note not in self.notes]

    def _note_commit(self, event: ev.Committed) -> None:
        self.due = [due for due in self.due if due.id != event.item]
        self.paths.update(event.files)
        self.judged, self.candidate, self.dropped = None, None, set()
        self.is_unproven = event.unproven
        self._note(event.notes)
        if event.commit and not event.takes_back:
            self.commits[event.item], self.round = event.commit, self._running
            self.bases.setdefault(event.commit, self.latest)
        self.latest = event.commit or self.latest
