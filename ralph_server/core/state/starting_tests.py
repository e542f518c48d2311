"""The tests that the guard holds the work to."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ralph_server.core.results.checks import CheckResult
from ralph_server.core.run import events as ev
from ralph_server.core.state.files import Files
from ralph_server.core.state.work import Start, Work


class _Origin(NamedTuple):
    until_round: int
    tree: str | None
    checks: dict[str, CheckResult]


@dataclass
class StartingTests:
    """The run's starting tests. It also gives each piece of work its `Start`."""

    origin: str | None = None
    """The run's first snapshot, with whatever the user has accepted since laid over it."""
    checks: dict[str, CheckResult] = field(default_factory=dict)
    """The first result of each check on the run's starting files, by command."""
    at_origin: dict[str, CheckResult] = field(default_factory=dict)
    """The same, but that an acceptance outdates them."""
    accepted: bool = False
    have_moved: bool = False
    """Commits from elsewhere have changed them since the checks last ran."""
    _checks_are_outdated: bool = False
    _of_next_item: Start = field(default_factory=Start)
    """Also the start of the goal or item in hand. Final checks start from the origin instead."""
    _first_save: int = 0
    """The first of the run's saves that the origin lacks."""
    _after_round: dict[int, str | None] = field(default_factory=dict)
    _before_accepting: list[_Origin] = field(default_factory=list)
    _accepted_since_undo: bool = False
    _unjudged: set[str] = field(default_factory=set)
    """The files that may hold an agent's work which is no finished item's."""
    _item_begins: bool = False
    _lands: bool = False
    """The latest round is a landing, so an acceptance is a part of it and does not follow it."""

    def apply(self, event: ev.Event, number: int, files: Files, work: Work) -> None:
        """Fold in the next event. `number` is the run's round."""
        self._note_unjudged(event, work)
        self.have_moved &= not isinstance(event, ev.ChecksFinished)
        match event:
            case ev.SnapshotTaken():
                self._note_snapshot(event.tree, files, work)
            case ev.RoundStarted():
                start = self._of_next_item if work.proposal.approved else work.start
                self._after_round[event.round], self._lands = start.tree, event.lands
            case ev.ChecksFinished() if number == 0:
                self.checks |= {result.command: result for result in event.results}
                self.at_origin, self._checks_are_outdated = dict(self.checks), False
            case ev.BaselineTaken() if event.tree == self.origin:
                results = {result.command: result for result in event.results}
                first = (
                    self.checks | results if self._checks_are_outdated else results | self.checks
                )
                self.checks, self.at_origin = first, self.at_origin | results
                self._checks_are_outdated = False
            case ev.ItemStarted(id=None):
                work.start = Start(self.origin, self._first_save)
                self._item_begins = False
            case ev.TestsApproved():
                work.start = Start(event.tree, files.saves_in_tree)
            case ev.ItemStarted() if not work.proposal.approved:
                self._restart(work, self._of_next_item.tree, self._of_next_item.first_save)
                self._item_begins = not event.continued
            case ev.Undone(purpose="undo"):
                self._accepted_since_undo = False
            case ev.StartMoved():
                self._move(event.trees, work)
            case ev.ItemFinished(done=True):
                self._of_next_item = Start(files.tree, files.saves_in_tree)
                if event.starting_tree:
                    self._accept(event.starting_tree, number - self._lands)
                if self._lands or not event.starting_tree:
                    self._after_round[number] = files.tree
            case ev.RunEnded(reason="accepted") if event.starting_tree:
                self._restart(work, event.starting_tree, files.saves_in_tree)
                self._first_save = files.saves_in_tree
                self._accept(event.starting_tree, number)
            case ev.RunEnded(state="complete") if work.item and work.item.id is None:
                self._of_next_item = Start(files.tree, self._of_next_item.first_save)

    def rewind(self, to_round: int, work: Work) -> None:
        """Go back to the starting tests as they stood after a round."""
        if self._accepted_since_undo:
            return
        while self._before_accepting and self._before_accepting[-1].until_round >= to_round:
            _, self.origin, self.at_origin = self._before_accepting.pop()
        self.accepted = bool(self._before_accepting)
        self._restart(work, self._after_round.get(to_round) or self.origin, work.start.first_save)

    def withdraw_approved(self, work: Work) -> None:
        """Go back to the starting tests as they were before tests were approved."""
        work.start = self._of_next_item

    def trees(self, work: Work) -> set[str]:
        """Return each snapshot that holds starting files, or would after an undo."""
        earlier = [*self._after_round.values(), *(old.tree for old in self._before_accepting)]
        current = (self.origin, self._of_next_item.tree, work.start.tree, work.first_tree)
        return {tree for tree in (*current, *earlier) if tree}

    def _move(self, trees: dict[str, str], work: Work) -> None:
        """What the checks gave on the old starting files is out of date."""

        def moved(tree: str | None) -> str | None:
            return trees.get(tree, tree) if tree else None

        self.have_moved = self._checks_are_outdated = True
        self.origin, self.at_origin = moved(self.origin), {}
        work.start.tree, self._of_next_item.tree = (
            moved(work.start.tree),
            moved(self._of_next_item.tree),
        )
        self._after_round = {number: moved(tree) for number, tree in self._after_round.items()}
        self._before_accepting = [
            _Origin(old.until_round, moved(old.tree), {}) for old in self._before_accepting
        ]

    def _restart(self, work: Work, tree: str | None, first_save: int) -> None:
        work.start = self._of_next_item = Start(tree, first_save)

    def _note_snapshot(self, tree: str, files: Files, work: Work) -> None:
        # What the user changed between items is for the plan's end to ask about, once.
        if self._item_begins and not self._unjudged:
            self._restart(work, tree, files.saves_in_tree)
        self._item_begins = False
        self.origin = self.origin or tree
        for start in (work.start, self._of_next_item):
            start.tree = start.tree or tree

    def _note_unjudged(self, event: ev.Event, work: Work) -> None:
        match event:
            case ev.AgentFinished():
                self._unjudged.update(event.files)
                if event.file_count > len(event.files):
                    self._unjudged.add("")  # Stands for those that the event does not list.
            case ev.UserSaved() if work.call_is_open:
                self._unjudged.update(set(event.paths) - event.replaced.keys())
            case ev.Undone(purpose="aside"):
                self._unjudged.difference_update(event.files)
            case ev.Undone():
                self._unjudged.update(event.files)
            case ev.ItemFinished(done=True):
                self._unjudged.clear()

    def _accept(self, tree: str, number: int) -> None:
        self._before_accepting.append(_Origin(number, self.origin, self.at_origin))
        self._accepted_since_undo = True
        self.origin, self.at_origin, self.accepted = tree, {}, True
