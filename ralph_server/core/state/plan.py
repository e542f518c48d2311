"""Where a plan's items stand. Each is known by its id."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from ralph_server.core.results.changes import Change
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Evidence, Parked

Key = TypeVar("Key", str, str | None)
Value = TypeVar("Value")
_ANSWERS_KEPT = 10


class UserAnswer(NamedTuple):
    """What the user told one item, and the question that it answers."""

    question: str | None
    message: str


@dataclass
class PlanState:
    """Which items are done, parked or skipped, and the work that is set aside."""

    checks: dict[str, str]
    """The items' own checks, as the user last confirmed them."""
    done: set[str] = field(default_factory=set)
    finished: set[str] = field(default_factory=set)
    """Those of the done items that the run finished or the user accepted, and nobody merely ticked.
    A resume that names one gives it back to the file's word."""
    text_digest: str | None = None
    """Of the file's text without its ticks, as last read."""
    required: dict[str, str] = field(default_factory=dict)
    """Titles."""
    parked: dict[str, Parked] = field(default_factory=dict)
    skipped: dict[str, ev.ItemSkipped] = field(default_factory=dict)
    decided: dict[str, ev.Decision] = field(default_factory=dict)
    """What the user has decided about items, and the run has yet to act on."""
    accepted: dict[str, Parked] = field(default_factory=dict)
    """The reviews among those."""
    aside: dict[str, list[Change]] = field(default_factory=dict)
    """The work that has been set aside, as the changes that bring it back."""
    ignored_aside: dict[str, list[Change]] = field(default_factory=dict)
    """The same for ignored files. It counts only for an item that is in `aside`."""
    in_place: str | None = None
    """The item that was parked last, until its work is set aside or taken up."""
    answers: dict[str, list[UserAnswer]] = field(default_factory=dict)
    last_parked_for: dict[str, str] = field(default_factory=dict)
    """Why each item was last parked, also once it has been taken up."""
    failing_in_a_row: int = 0
    settled: bool = False
    """The user has accepted or skipped an item since the run last worked."""
    dropped: list[str] = field(default_factory=list)
    """The titles of open items that the agent took out."""
    undone: list[str] = field(default_factory=list)
    """The items whose work was undone before the latest resume."""
    rewound: dict[str, int] = field(default_factory=dict)
    """Those, and the items whose parking was undone, each with the round that was gone back to."""
    evidence: set[Evidence | None] = field(default_factory=set)
    """Of every item that was ever finished, as its work may be in the files whatever the plan says
    now. None stands for those that the user ticked or accepted."""
    doubt: ev.PlanDoubted = field(default_factory=lambda: ev.PlanDoubted(ticked=[]))
    back_to: int | None = None
    """The round that undos have taken the items back to since the latest resume. One file that is
    taken back alone leaves this as it is."""
    emptied: list[str] = field(default_factory=list)
    """The finished items of whose work those undos have left nothing."""
    _back_to_before: int | None = None
    _lands: bool = False
    _finished_in: dict[str, int] = field(default_factory=dict)
    _parked_in: dict[str, int] = field(default_factory=dict)
    _finished_since_undo: set[str] = field(default_factory=set)

    def apply(self, event: ev.Event, number: int) -> None:
        """Fold in the next event. `number` is the run's round."""
        if isinstance(event, ev.ItemFinished | ev.ItemSkipped | ev.ItemReturned):
            self.decided.pop(event.id, None)
            self.accepted.pop(event.id, None)
        match event:
            case ev.PlanRead():
                self._note_reading(event)
            case ev.PlanDoubted():
                self.doubt = event
            case ev.ItemStarted():
                self.in_place = None
                self.parked.pop(event.id or "", None)
            case ev.ItemFinished(done=True):
                self._note_done(event, number)
            case ev.ItemFinished(parked=Parked() as parked):
                self._note_parked(event.id, parked, 0 if self._lands else number)
                self.in_place = event.id
            case ev.ItemSkipped():
                self.parked.pop(event.id, None)
                self.skipped[event.id], self.settled = event, True
            case ev.ItemDecided():
                self.decided[event.id], self.settled = event.decision, True
                self.accepted.pop(event.id, None)
                if event.decision == "accept":
                    self.accepted[event.id] = self.parked[event.id]
                self.parked.pop(event.id, None)
            case ev.ItemsAnswered():
                self.failing_in_a_row = 0
                self._take_up(set(event.items), event.answers)
            case ev.JobEnded():
                self.aside[event.name], self.ignored_aside[event.name] = event.changes, []
                if event.parked:  # In no round of the run's, so no undo takes that back.
                    self._note_parked(event.name, event.parked, 0)
            case ev.RoundStarted():
                self._lands = event.lands
            case ev.Undone():
                self._note_move(event)
            case ev.RunResumed():
                self._note_resume(event)

    def rewind(self, to_round: int) -> None:
        """Open the items that were finished or parked after a round."""
        undone = self.finished_after(to_round)
        self._reopen(undone)
        later = (item for item, at in self._parked_in.items() if at > to_round)
        unparked = [item for item in later if item not in self._finished_since_undo]
        self.rewound = dict.fromkeys([*undone, *unparked], to_round)
        for item in unparked:
            self.parked.pop(item, None)
            self.aside.pop(item, None)
            self.in_place = None if item == self.in_place else self.in_place

    def finished_after(self, number: int) -> list[str]:
        """Return the items that were finished after a round, and before the latest undo."""
        later = (item for item, at in self._finished_in.items() if at > number)
        return [item for item in later if item not in self._finished_since_undo]

    def is_undone(self, item: str, to_round: int | None) -> bool:
        """Whether an undo to that round has taken back what finished or parked the item."""
        at = (self._parked_in if item in self.parked else self._finished_in).get(item, 0)
        return to_round is not None and at > to_round and item not in self._finished_since_undo

    def is_ticked_but_aside(self, item: str) -> bool:
        """Return whether the user ticked an item whose work is not in the files."""
        return item in self.done and bool(self.aside.get(item))

    def _reopen(self, items: list[str]) -> None:
        self.undone = list(dict.fromkeys([*self.undone, *items]))
        self.finished.difference_update(items)

    def _note_done(self, event: ev.ItemFinished, number: int) -> None:
        self.done.add(event.id)
        self.evidence.add(event.evidence)
        self._finished_since_undo.add(event.id)
        self.aside.pop(event.id, None)
        self.parked.pop(event.id, None)
        self.settled |= bool(event.starting_tree)
        self.in_place, self.failing_in_a_row = None, 0
        if event.evidence or event.starting_tree:
            self.finished.add(event.id)
            # An acceptance comes after the item's last round, unless that round is its landing.
            self._finished_in[event.id] = number + bool(event.starting_tree and not self._lands)

    def _note_parked(self, item: str, parked: Parked, number: int) -> None:
        self.parked[item] = parked
        self._parked_in[item], self.last_parked_for[item] = number, parked.why
        self.failing_in_a_row = self.failing_in_a_row + 1 if parked.kind == "failing" else 0

    def _note_move(self, event: ev.Undone) -> None:
        if event.purpose == "undo":
            self.doubt = self.doubt.model_copy(update={"broken": False, "problem": ""})
            self._finished_since_undo, self.emptied = set(), event.emptied
            earlier, self._back_to_before = self._back_to_before, self.back_to
            if event.file_to_round is None:
                self.back_to = earlier if event.to_round is None else event.to_round
        elif event.item and event.purpose == "aside":
            # It may have been stopped before its earlier work came back.
            if event.back or event.ignored or event.item not in self.aside:
                self.aside[event.item] = event.back
                self.ignored_aside[event.item] = [change.reversed() for change in event.ignored]
            self.in_place = None
        elif event.item:
            self.aside.pop(event.item, None)

    def _note_resume(self, event: ev.RunResumed) -> None:
        self.undone, self.rewound, self.failing_in_a_row, self.settled = [], {}, 0, False
        self._reopen(self.emptied)
        self.back_to, self.emptied = None, []
        if event.item_checks is not None:
            self.checks = dict(event.item_checks)
        self._take_up(set(self.parked if event.items is None else event.items), event.answers)

    def _take_up(self, taken: set[str], answers: dict[str, str]) -> None:
        for item, message in answers.items():
            question = self.parked[item].question if item in self.parked else None
            told = [*self.answers.get(item, ()), UserAnswer(question, message)]
            self.answers[item] = told[-_ANSWERS_KEPT:]
            self.decided.pop(item, None)
            self.accepted.pop(item, None)
        self.finished -= taken
        self.parked = {item: why for item, why in self.parked.items() if item not in taken}
        self.skipped = {
            item: skip
            for item, skip in self.skipped.items()
            if taken.isdisjoint((item, skip.after))
        }

    def _note_reading(self, event: ev.PlanRead) -> None:
        self.done = set(event.done)
        self.finished = {event.renamed.get(item, item) for item in self.finished} & self.done
        self.text_digest = event.text_digest or self.text_digest
        settled = set(self.done)  # By the user's tick, or by taking it out of the plan.
        if event.required is not None:
            settled |= self.required.keys() - event.required.keys()
            self.required = event.required
        if event.dropped is not None:
            self.dropped = event.dropped
        if new := event.renamed:
            self.checks, self.parked = renamed(self.checks, new), renamed(self.parked, new)
            self.skipped, self.aside = renamed(self.skipped, new), renamed(self.aside, new)
            self.answers, self.last_parked_for = (
                renamed(self.answers, new),
                renamed(self.last_parked_for, new),
            )
            self.ignored_aside = renamed(self.ignored_aside, new)
            self.decided, self.accepted = renamed(self.decided, new), renamed(self.accepted, new)
            self.emptied = [new.get(item, item) for item in self.emptied]
            self._finished_in = renamed(self._finished_in, new)
            self._parked_in = renamed(self._parked_in, new)
            self.in_place = new.get(self.in_place or "", self.in_place)
        for item in settled & {*self.parked, *self.skipped}:
            self.parked.pop(item, None)
            self.skipped.pop(item, None)
        for item in settled & self.decided.keys():
            del self.decided[item]
            self.accepted.pop(item, None)
        if self.in_place in self.done:
            self.in_place = None


def renamed(by_id: dict[Key, Value], new: dict[str, str]) -> dict[Key, Value]:
    """Return a table of items under their new ids."""
    # A new id may have been that of an item which has since left the plan.
    replaced = {new[old] for old in new if old in by_id} - new.keys()
    return {new.get(old or "", old): value for old, value in by_id.items() if old not in replaced}
