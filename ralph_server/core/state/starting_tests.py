"""The tests that the guard holds the work to."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ralph_server.core.results.checks import CheckResult
from ralph_server.core.run import events as ev
from ralph_server.core.state.files import Files


class _Origin(NamedTuple):
    until_round: int
    tree: str | None
    checks: dict[str, CheckResult]


@dataclass
class StartingTests:
    tree: str | None = None
    """The snapshot that holds them: the origin, or for a plan's item that of its start."""
    origin: str | None = None
    """The run's first snapshot, with whatever the user has accepted since laid over it."""
    checks: dict[str, CheckResult] = field(default_factory=dict)
    """The first result of each check on the run's starting files, by command."""
    at_origin: dict[str, CheckResult] = field(default_factory=dict)
    """The same, but that an acceptance outdates them."""
    accepted: bool = False
    saved: dict[str, tuple[str, int]] = field(default_factory=dict)
    """What the user has saved since: by path, the blob, and how many spans came before."""
    _saved_in_run: dict[str, tuple[str, int]] = field(default_factory=dict)
    _after_round: dict[int, str | None] = field(default_factory=dict)
    _of_items: str | None = None
    """During and after a plan's final checks: `tree` for an item that is taken up after all."""
    _before_accepting: list[_Origin] = field(default_factory=list)
    _accepted_since_undo: bool = False
    _unjudged: set[str] = field(default_factory=set)
    """The files that may hold an agent's work which is no finished item's."""
    _item_begins: bool = False

    def apply(self, event: ev.Event, number: int, files: Files) -> None:
        """`number` is the run's round."""
        self._note_unjudged(event)
        match event:
            case ev.SnapshotTaken():
                # What the user changed between items is for the plan's end to ask about, once.
                if self._item_begins and not self._unjudged:
                    self.tree, self.saved = event.tree, {}
                self._item_begins = False
                self.tree, self.origin = self.tree or event.tree, self.origin or event.tree
            case ev.RoundStarted():
                self._after_round[event.round] = self.tree
            case ev.ChecksFinished() if number == 0:
                self.checks |= {result.command: result for result in event.results}
                self.at_origin = dict(self.checks)
            case ev.BaselineTaken() if event.tree == self.origin:
                results = {result.command: result for result in event.results}
                self.checks, self.at_origin = results | self.checks, self.at_origin | results
            case ev.ItemStarted(id=None):
                self._of_items, self._item_begins = self._of_items or self.tree, False
                self.tree, self.saved = self.origin, dict(self._saved_in_run)
            case ev.ItemStarted():
                self.tree, self._of_items = self._of_items or self.tree, None
                self._item_begins = not event.continued
            case ev.Undone(purpose="undo"):
                self._accepted_since_undo = False
            case ev.UserSaved():
                versions = {path: (blob, len(files.spans)) for path, blob in event.blobs.items()}
                self.saved |= versions
                self._saved_in_run |= versions
            case ev.ItemFinished(done=True):
                self.tree, self.saved, self._of_items = files.tree, {}, None
                if event.starting_tree:
                    self._accept(event.starting_tree, number)
                else:
                    self._after_round[number] = files.tree
            case ev.RunEnded(reason="accepted") if event.starting_tree:
                self.tree, self.saved, self._saved_in_run = event.starting_tree, {}, {}
                self._of_items = None
                self._accept(event.starting_tree, number)
            case ev.RunEnded(state="complete") if self._of_items:
                self._of_items = files.tree

    def rewind(self, to_round: int) -> None:
        if self._accepted_since_undo:
            return
        while self._before_accepting and self._before_accepting[-1].until_round >= to_round:
            _, self.origin, self.at_origin = self._before_accepting.pop()
        self.accepted = bool(self._before_accepting)
        self.tree, self._of_items = self._after_round.get(to_round) or self.origin, None

    def _note_unjudged(self, event: ev.Event) -> None:
        match event:
            case ev.AgentFinished():
                unlisted = [""] * (event.file_count > len(event.files))
                self._unjudged.update(event.files, unlisted)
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
