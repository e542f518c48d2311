"""The finished items that an undo would leave with no work in the files."""

from collections.abc import Sequence

from ralph_server.core.results.changes import Change, Span, compose, is_held
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.runner.run import Run


async def after_undo(
    run: Run, store: SnapshotStore, taken: Sequence[Span], made: Sequence[Change]
) -> list[str]:
    """Return their ids, once the latest spans are `taken` out by the changes `made`.

    The journal tells, and not the files' text, in which the user may have lines too.
    """
    state = run.state
    works = {
        item: [span for span in state.spans_of(item) if span.round is not None]
        for item in sorted(state.plan.finished)
    }
    steps = iter(await store.changes_in([span for work in works.values() for span in work]))
    undo = Span(None, "", "", undoes=len(taken), paths={change.path for change in made})
    spans = [*state.files.spans, undo]
    emptied = []
    for item, work in works.items():
        own = [next(steps) for _ in work]
        changes = [change for change in compose(own)[0] if change.path != run.plan_path]
        # Ignored files count only for an item that has no others, as its checks write some too.
        changes = changes or compose((span, span.ignored) for span in work)[0]
        paths = {change.path for change in changes}
        edits = [(span, c.path) for span, step in own for c in (*step, *span.ignored)]
        if paths and not any(is_held(spans, span, p) for span, p in edits if p in paths):
            emptied.append(item)
    return emptied
