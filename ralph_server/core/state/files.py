"""The run's snapshots, and whose work lies between them."""

import itertools
from dataclasses import dataclass, field
from typing import NamedTuple

from ralph_server.core.results.changes import Change, Span, compose, spans_after
from ralph_server.core.results.head import Head, History
from ralph_server.core.run import events as ev
from ralph_server.core.state.work import Work


class Save(NamedTuple):
    """A save that an editor reported, or several in a row."""

    path: str
    tree: str
    """The latest snapshot at that time."""
    replaced: str | None
    """What the file held just before. If that is unknown, the snapshot's version stands for it."""
    blob: str | None
    """None if the content is not kept."""
    is_sure: bool
    """False if the agent may have changed the file first, unseen."""


@dataclass
class Files:
    """The snapshots of a run, the changes between them, and any move that is under way."""

    store: str | None = None
    tree: str | None = None
    """The latest snapshot."""
    start_tree: str | None = None
    """The first snapshot, with what each sync has brought in."""
    seen_trees: set[str] = field(default_factory=set)
    spans: list[Span] = field(default_factory=list)
    saves: list[Save] = field(default_factory=list)
    saves_in_tree: int = 0
    """How many of the saves came before the latest snapshot."""
    reported: int = 0
    """How often a save was reported."""
    written: set[tuple[str, str | None]] = field(default_factory=set)
    """Each path and blob that the open call was seen to write."""
    head: Head | None = None
    """What the run works on."""
    first_commit: str | None = None
    """HEAD when the run began, once that is known. Empty if there was no commit."""
    history: History | None = None
    committed: list[Change] = field(default_factory=list)
    """What the user has committed, or may have, while the run was active."""
    left: dict[str, str] | None = None
    """The task file and the workspace's settings as the stopped run left them, if that is known."""
    skipped: set[str] = field(default_factory=set)
    unkept: set[str] = field(default_factory=set)
    """What the start had and no snapshot does: ignored files, and folders, which end in /."""
    undoing: ev.UndoStarted | None = None
    swap: ev.SwapStarted | None = None
    """Not None while the starting tests may be in place of the agent's."""
    undone_to: int | None = None
    """The round whose end undos have gone back to since the run last worked."""
    lacks_content: bool = False
    """Its snapshots name files whose content may not be stored."""
    _last_seen: str = ""
    """The latest snapshot, which may be an undo's."""
    _undone_from: int = 0
    _checked_spans: int = 0
    _mixed: bool = False
    _mixed_before: bool = False
    _left_out: list[set[int]] = field(default_factory=lambda: [set()])
    """The rounds whose work is out of the files, before the first undo and after each."""
    _left_out_at_work: set[int] = field(default_factory=set)
    _last_worked: int = 0

    @property
    def latest_saves(self) -> list[Save]:
        """The saves since the latest snapshot."""
        return self.saves[self.saves_in_tree :]

    @property
    def saved(self) -> set[str]:
        """The files that the user has saved since the latest snapshot."""
        return {save.path for save in self.latest_saves}

    @property
    def is_undone(self) -> bool:
        """Whether an undo has left the files other than as they were last worked on or checked."""
        latest = reversed(self.spans[self._checked_spans :])
        undos = list(itertools.takewhile(lambda span: span.round is None, latest))
        begun = self.undoing and self.undoing.purpose == "undo"
        ignored, _ = compose((undo, undo.ignored) for undo in reversed(undos))
        return bool(begun or ignored or (undos and undos[0].after != undos[-1].before))

    @property
    def is_mixed(self) -> bool:
        """Whether undos have left files that no round had, and so no check has seen."""
        return self.is_undone and (self._mixed or self.undoing is not None)

    @property
    def back_at(self) -> int | None:
        """The round whose end the files are at, if an undo has left them there."""
        return self.undone_to if self.is_undone else None

    @property
    def undone_rounds(self) -> set[int]:
        """The rounds whose work an undo has taken out, even if the run has gone on since."""
        return self._left_out[-1]

    @property
    def has_contents(self) -> bool:
        """Whether there are stored changes to show or undo."""
        return bool(self.spans and self.store) and not self.lacks_content

    @property
    def latest(self) -> str | None:
        """The snapshot of the files as they were last seen. An undo's is in its span."""
        return self.spans[-1].after if self.undone_to is not None and self.spans else self.tree

    def worked_since(self, first_round: int) -> bool:
        """Whether the agent has changed a file in that round or a later one."""
        return self._last_worked >= first_round

    def apply(self, event: ev.Event, number: int, work: Work) -> None:
        """Fold in the next event. `number` is the run's round, and `work` gets its changes."""
        match event:
            case ev.Changed():
                self._note_work(event, number, work)
                self.committed += event.committed
                self.written = set()
                self.unkept.difference_update(event.vanished)
                self._move_to(event.tree)
            case ev.SnapshotTaken():
                self.unkept.update(event.unkept)
                self.lacks_content |= event.lacks_content
                if event.tick and self.tree:
                    self.spans.append(Span(self._latest(number), self.tree, event.tree))
                elif event.before and event.before != event.tree:
                    self._add(self._span(event, self._latest(number), event.before), work)
                    self.seen_trees.add(event.before)
                self.committed += event.committed
                self.store, self.start_tree = event.store, self.start_tree or event.tree
                self._move_to(event.tree)
            case ev.IgnoredChanged():
                self._note_ignored(event, number, work)
            case ev.Synced() if event.start and event.tree:
                self.start_tree, self.undone_to = event.start, None
                self.seen_trees.add(event.start)
                self._move_to(event.tree)
            case ev.JobEnded():
                self.seen_trees.update(event.trees)
            case ev.FilesSkipped():
                self.skipped.update(event.files)
            case ev.UserSaved():
                self.reported += 1
                for path in event.paths if self._last_seen else ():
                    self._note_save(path, event, is_in_call=work.call_is_open)
            case ev.FilesWritten():
                self.written.update(event.blobs.items())
            case ev.HeadSeen():
                self.first_commit = self.first_commit if self.head else event.head.commit or ""
                self.head, self.history = event.head, event.history or self.history
            case ev.RunEnded() if event.blobs is not None:
                self.left = event.blobs
            case ev.SwapStarted():
                self.swap, self.store = event, event.store or self.store
            case ev.SwapFinished():
                self.swap = None
            case ev.UndoStarted():
                self.undoing = event
            case ev.ChecksFinished():
                self._checked_spans, self._mixed = len(self.spans), False
            case ev.UndoAbandoned():
                self.undoing = None
            case ev.Undone() if event.purpose != "undo":
                self._note_move(event, number, work)
            case ev.Undone():
                self._note_undo(event, number, work)
            case ev.RoundStarted():
                self._left_out_at_work = self.undone_rounds
            case ev.RunResumed():
                self.undone_to, self.left = None, None

    def _span(self, event: ev.Changed | ev.SnapshotTaken, number: int, before: str) -> Span:
        span = Span(number, before, event.tree, set(event.mixed))
        span.committed_before = len(self.committed)
        span.committed = () if event.commits_in_doubt else event.committed
        return span

    def _note_work(self, event: ev.Changed, number: int, work: Work) -> None:
        before = event.before or self.tree
        if before is None or before == event.tree:
            return
        span = self._span(event, number, before)
        span.vanished = event.vanished
        users: set[str] = set()
        if event.before is None:  # No save was taken out of it.
            users = span.saved = self.saved
            span.versions = {(save.path, save.blob) for save in self.latest_saves if save.blob}
        self._add(span, work)
        self.seen_trees.add(before)
        if event.file_count > len(users & set(event.files)):
            self._last_worked = number

    def _note_save(self, path: str, event: ev.UserSaved, *, is_in_call: bool) -> None:
        replaced, blob = event.replaced.get(path), event.blobs.get(path)
        save = Save(path, self._last_seen, replaced, blob, replaced is not None or not is_in_call)
        latest = range(len(self.saves) - 1, self.saves_in_tree - 1, -1)
        at = next((at for at in latest if self.saves[at].path == path), None)
        if at is not None and replaced in (None, (earlier := self.saves[at]).blob):
            if blob == earlier.blob:
                return
            if save.is_sure == earlier.is_sure:
                self.saves[at] = earlier._replace(blob=blob)
                return
            save = save._replace(replaced=earlier.blob)
        self.saves.append(save)

    def _note_undo(self, event: ev.Undone, number: int, work: Work) -> None:
        to_round = event.to_round if event.file_to_round is None else event.file_to_round
        span = Span(None, event.before, event.after, ignored=[*event.ignored], paths={*event.files})
        span.undoes = 1 if to_round is None else len(spans_after(self.spans, to_round))
        self._add(span, work)
        self.undoing = None
        self._last_seen, self.saves_in_tree = event.after, len(self.saves)
        stood_at = number if self.undone_to is None else self.undone_to
        self.undone_to = self._undone_from if event.to_round is None else event.to_round
        self._undone_from = stood_at
        mixed = event.mixed or (event.to_round is None and self._mixed_before)
        self._mixed, self._mixed_before = mixed, self._mixed
        self._left_out.append(self._left_out_by(event, number))

    def _left_out_by(self, undo: ev.Undone, number: int) -> set[int]:
        if undo.to_round is None:
            return self._left_out[-2:][0]
        earlier = {left for left in self._left_out_at_work if left < undo.to_round}
        return earlier | set(range(undo.to_round + 1, number + 1))

    def _add(self, span: Span, work: Work) -> None:
        self.spans.append(span)
        work.spans.append(span)

    def _note_ignored(self, event: ev.IgnoredChanged, number: int, work: Work) -> None:
        """A round that changed only ignored files gets a span too, so that it can be undone."""
        last = self.spans[-1] if self.spans else None
        if not (last and last.round == number and not last.is_move):
            self._add(Span(self._latest(number), self.tree or "", self.tree or ""), work)
        span = self.spans[-1]
        span.ignored += event.changes
        lost = [c.path for c in event.changes if c.before and not (c.before.mode or c.after)]
        span.vanished = [*span.vanished, *lost]

    def _note_move(self, event: ev.Undone, number: int, work: Work) -> None:
        """Work that comes back belongs to the next round, so an undo takes it away again."""
        coming = event.purpose != "aside"
        span = Span(self._latest(number + coming), event.before, event.after, is_move=True)
        span.ignored, span.committed_before = [*event.ignored], len(self.committed)
        self.spans.append(span)
        if coming:
            work.spans, self._last_worked = [span], number + 1
        self.undoing = None
        self._move_to(event.after)

    def _latest(self, number: int) -> int:
        return max(number, self.spans[-1].round or 0) if self.spans else number

    def _move_to(self, tree: str) -> None:
        self.tree, self._last_seen, self.saves_in_tree = tree, tree, len(self.saves)
        self.seen_trees.add(tree)
