"""What an undo leaves of a round's change, because the user has committed it.

A commit of the user's may hold lines that they typed during a call, or lines of the agent's that
`git commit -a` swept up, and nothing tells the two apart. So for the diff and the guard they are
all the round's, and for an undo they are all the user's.
"""

from collections.abc import Sequence

from ralph_server.core.results.changes import Change, Entry, Span
from ralph_server.core.state.files import Files
from ralph_server.host.snapshots import incoming, trees
from ralph_server.host.snapshots.contents import blobs_of
from ralph_server.host.snapshots.snapshot_store import SnapshotStore


async def part(
    files: Files, store: SnapshotStore, span: Span, change: Change
) -> tuple[Change, bool]:
    """Return a span's change less what the user surely committed during that span, and whether
    they may have committed any of the rest, then or later."""
    if span.committed_before is None:
        return change, False
    before, others = change.before, list[Change]()
    for committed in files.committed[span.committed_before :]:
        if committed.path != change.path:
            continue
        if committed not in span.committed:
            others.append(committed)
        elif committed.after == change.after or committed.before == before:
            before, others = committed.after, []
        elif merged := await trees.merged_file(store, committed, before):
            before = merged
        else:
            others.append(committed)
    rest = Change(path=change.path, before=before, after=change.after)
    return rest, bool(others) and await _is_in(store, rest, others)


async def _is_in(store: SnapshotStore, change: Change, commits: Sequence[Change]) -> bool:
    """Whether a line that a change adds or removes is one that a commit does, and HEAD agrees."""
    at_head = await incoming.at_head(store, change.path)
    texts = await store.read(blobs_of([change, *commits]) | ({at_head.blob} if at_head else set()))

    def lines(entry: Entry | None) -> set[bytes]:
        """A file has its mode as a line, so that an empty one differs from none."""
        return {entry.mode.encode(), *texts[entry.blob].splitlines()} if entry else set()

    added = (lines(change.after) - lines(change.before)) & lines(at_head)
    removed = lines(change.before) - lines(change.after) - lines(at_head)
    return any(
        added & (lines(c.after) - lines(c.before)) or removed & (lines(c.before) - lines(c.after))
        for c in commits
    )
