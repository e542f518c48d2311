"""Showing what rounds changed, and taking it back."""

import contextlib
import os
from collections.abc import Iterator, Sequence

import anyio
import anyio.to_thread

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.text import listing
from ralph_server.core.results.changes import Change, FileDiff, Span, compose, spans_after
from ralph_server.core.run import events as ev
from ralph_server.core.state.run import RunState
from ralph_server.core.view import requests as rq
from ralph_server.host.snapshots import diffs, patches
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.storage import journal, run_folders
from ralph_server.host.threads import computed
from ralph_server.host.writing import folders
from ralph_server.runner.branch import commit_work
from ralph_server.runner.files import file_moves, sole_copies, workdir
from ralph_server.service.input import item_names
from ralph_server.service.requests import resumption
from ralph_server.service.service import Service

_LATER_RUNS = 50


async def diff(service: Service, params: rq.DiffParams) -> rq.Diff:
    """Return what a run, a round or an item changed."""
    state = (await service.view(params)).state
    files = []
    if changes := await _net_changes(state, params):
        with _store(state) as store:
            files = await diffs.file_diffs(store, changes)
    files = await computed(lambda: [_counted(f, params.stat) for f in files])
    return rq.Diff(run_id=state.run_id, round=params.round, files=files)


def _counted(file: FileDiff, only_counts: bool) -> FileDiff:
    hunks = file.patch.partition("\n@@")[2]
    counts = {"added": hunks.count("\n+"), "removed": hunks.count("\n-")}
    left_out = {"before": None, "after": None, "patch": ""} if only_counts else {}
    return file.model_copy(update={**counts, **left_out})


async def exact_patch(service: Service, params: rq.DiffParams) -> bytes:
    """Return the same changes as a patch that `git apply` takes."""
    state = (await service.view(params)).state
    if not (changes := await _net_changes(state, params)):
        return b""
    with _store(state) as store:
        return await patches.exact(store.folder, changes, store.workdir)


async def _net_changes(state: RunState, params: rq.DiffParams) -> list[Change]:
    _require_round("round", params.round, state)
    item = params.item and item_names.item_of(state, params.item)
    spans = state.spans_of(item) if item else state.files.spans
    if params.round is not None:
        spans = [span for span in spans if span.round == params.round and not span.is_move]
    if not spans:
        return []
    with _store(state) as store:
        changes, _ = compose(await store.changes_in(spans))
    return [change for change in changes if params.path in (None, change.path)]


async def undo(service: Service, params: rq.UndoParams) -> rq.Undo:
    """Take the files back to the end of a round, leaving those that hold the user's work."""
    branch = (await service.view(params)).state.branch
    if branch.applied and branch.applied_last and params.to_round is None:
        params = params.model_copy(update={"run_id": branch.applied[-1].by})
    async with service.reopened(params) as run:
        state = run.state
        resumption.require_agent(state)
        workdir.require(state)
        _require_round("toRound", params.to_round, state)
        to_round = _last_stop(state.files.spans) if params.to_round is None else params.to_round
        stood_at = state.round if state.files.undone_to is None else state.files.undone_to
        spans = (
            state.files.spans[-1:] if to_round is None else spans_after(state.files.spans, to_round)
        )
        with _store(state) as store:
            steps = await store.changes_in(spans)
            changes, shared = compose(steps)
            shared |= await sole_copies.files_without_backup(store, state, steps, changes)
            back = [change.reversed() for change in changes if change.path not in shared]
            left = await anyio.to_thread.run_sync(folders.conflicts, run.workdir, back)
            back = [change for change in back if change.path not in left]
            if back and not params.preview:
                with anyio.CancelScope(shield=True):
                    left |= {
                        change.path
                        for change in await file_moves.move_files(run, store, back, to_round)
                    }
                    paths = [change.path for change in back if change.path not in left]
                    await commit_work.commit_undo(run, paths, stood_at)
    made = [change for change in back if change.path not in left]
    conflicts = sorted(left | (shared & {change.path for change in changes}))
    return rq.Undo(
        run_id=state.run_id,
        to_round=to_round,
        preview=params.preview,
        restored=[change.path for change in made],
        deleted=[change.path for change in made if change.after is None],
        conflicts=conflicts,
        note=await computed(_why_left, state, conflicts) if conflicts else "",
    )


def _why_left(state: RunState, conflicts: Sequence[str]) -> str:
    by_run: dict[str, str] = {}
    ids = run_folders.run_ids(state.project)
    for run_id in ids[ids.index(state.run_id) + 1 :][-_LATER_RUNS:]:
        with contextlib.suppress(Refusal):
            for event in journal.Reader(run_folders.of(state.project, run_id)).read():
                if isinstance(event, ev.RunStarted) and event.works_in != state.workdir:
                    break
                if isinstance(event, ev.AgentFinished):
                    by_run |= dict.fromkeys(set(conflicts).intersection(event.files), run_id)
    lines = [
        f"Left alone, as the later run {run_id} changed them: {listing(paths, len(paths))}. "
        "Undo that run first."
        for run_id in sorted(set(by_run.values()))
        if (paths := [path for path in conflicts if by_run.get(path) == run_id])
    ]
    if others := [path for path in conflicts if path not in by_run]:
        in_use = ", or be open in a program" if os.name == "nt" else ""
        names = listing(others, len(others))
        lines.append(f"Left alone, as they may hold work of yours{in_use}: {names}.")
    return "\n".join(lines)


def _last_stop(spans: Sequence[Span]) -> int | None:
    """The round before the latest that changed files. None if the latest change is an undo."""
    last = spans[-1].round if spans else 1
    return None if last is None else max(last - 1, 0)


def _require_round(field: str, number: int | None, state: RunState) -> None:
    if number is not None and number > state.round:
        raise Refusal(f"{field}: there is no round {number}. The last is round {state.round}.")


@contextlib.contextmanager
def _store(state: RunState) -> Iterator[SnapshotStore]:
    store = workdir.existing_store(state)
    if store is None:
        raise Refusal(
            "This run has no stored files: it ended before its first round, or its snapshots have "
            "been pruned.",
            Code.NO_SNAPSHOTS,
        )
    try:
        yield store
    except SnapshotError as error:
        raise Refusal(f"The run's snapshots cannot be read: {error}.", Code.NO_SNAPSHOTS) from error
