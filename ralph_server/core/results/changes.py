"""What rounds did to files, and what taking them back would do."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ralph_server.core.base.wire import Wire

ChangeKind = Literal["added", "modified", "deleted"]
LINK = "120000"
EXECUTABLE = "100755"
LISTED_FILES = 200


class Entry(Wire):
    """A file's content in the snapshot store."""

    mode: str
    """As in git: 100644, 100755, or 120000 for a symbolic link."""
    blob: str


class Traits(Wire):
    """What a file or folder has besides its content."""

    permissions: int
    user: int
    group: int


class Change(Wire):
    """One file before and after. A side is null where the file does not exist."""

    path: str
    """Relative to the workspace, with forward slashes."""
    before: Entry | None
    after: Entry | None

    @property
    def kind(self) -> ChangeKind:
        """Whether the file was added, modified or deleted."""
        return "added" if self.before is None else "deleted" if self.after is None else "modified"

    def reversed(self) -> "Change":
        """Return the change that takes this one back."""
        return Change(path=self.path, before=self.after, after=self.before)


class FileDiff(Wire):
    """One changed file, with its two texts and its patch."""

    path: str
    """Relative to the workspace, with forward slashes."""
    change: ChangeKind
    before: str | None
    """null for an added file, or where `omitted` says why."""
    after: str | None
    patch: str
    """A unified diff."""
    added: int = 0
    """Lines."""
    removed: int = 0
    omitted: str | None = None
    """Why the contents are left out: "binary" or "too large"."""


@dataclass
class Span:
    """The stretch between two snapshots that is ours: a round's work, or an undo (no round).

    What changes between spans is the work of the user, or of the checks.
    """

    round: int | None
    before: str
    after: str
    saved: set[str] = field(default_factory=set)
    """Files that the user saved meanwhile."""
    versions: set[tuple[str, str]] = field(default_factory=set)
    """Each path and blob that an editor reported for them."""
    vanished: Sequence[str] = ()
    """Ignored files that went, and have no copy. Any file that came may be one of them, moved."""
    is_move: bool = False
    """An item's work was set aside after this round, or came back before it."""
    ignored: list[Change] = field(default_factory=list)
    """What happened to ignored files, in order."""
    committed_before: int | None = None
    """For a round's: how many changes the user had committed before it began."""
    committed: Sequence[Change] = ()
    """Those that they surely committed during it."""
    undoes: int = 0
    """For an undo: how many of the spans just before it were taken out of its `paths`."""
    paths: Collection[str] = ()


def spans_after(spans: Sequence[Span], to_round: int) -> Sequence[Span]:
    """Return the spans to take back. Earlier undos are among them, so an undo can be undone."""
    kept = [i for i, span in enumerate(spans) if span.round is not None and span.round <= to_round]
    return spans[kept[-1] + 1 :] if kept else spans


def is_held(spans: Sequence[Span], span: Span, path: str) -> bool:
    """Return whether a file still has what one of the spans did to it, given the undos since."""
    at = len(spans) - 1
    while at >= 0 and spans[at] is not span:
        at -= 1 + (spans[at].undoes if path in spans[at].paths else 0)
    return at >= 0


def compose(steps: Iterable[tuple[Span, Sequence[Change]]]) -> tuple[list[Change], set[str]]:
    """Return the net change of consecutive spans, and the files that the user changed too."""
    net: dict[str, Change] = {}
    shared: set[str] = set()
    for span, changes in steps:
        for change in changes:
            earlier = net.get(change.path)
            if change.path in span.saved or (earlier and earlier.after != change.before):
                shared.add(change.path)
            before = earlier.before if earlier else change.before
            net[change.path] = Change(path=change.path, before=before, after=change.after)
    return [net[path] for path in sorted(net) if net[path].before != net[path].after], shared
