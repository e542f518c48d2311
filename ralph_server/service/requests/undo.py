"""`ralph/undo`: taking the rounds' own changes back, all of them or none."""

import contextlib
import os
import posixpath
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import anyio

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.hints import Advice, Fact, worded
from ralph_server.core.base.text import listing
from ralph_server.core.results.changes import Span, spans_after
from ralph_server.core.run import events as ev
from ralph_server.core.state.run import RunState
from ralph_server.core.view import requests as rq
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.storage import journal, places, run_folders
from ralph_server.host.threads import computed
from ralph_server.runner.branch import commit_work
from ralph_server.runner.files import file_moves, reversal, workdir
from ralph_server.runner.ignored import ignored_undo
from ralph_server.runner.plan import emptied_items
from ralph_server.runner.run import Run
from ralph_server.service.requests import resumption
from ralph_server.service.requests.diff import require_round, store_of
from ralph_server.service.service import Service

_LATER_RUNS = 50


async def undo(service: Service, params: rq.UndoParams) -> rq.Undo:
    """Take the files back to the end of a round, and keep the user's lines in them."""
    async with service.reopened(await _addressed(service, params)) as run:
        state = run.state
        resumption.require_agent(state)
        workdir.require(state)
        require_round("toRound", params.to_round, state)
        to_round, spans = _destination(state, params)
        if state.started.merge and to_round == 0:
            message = "Round 1 is the merge itself, so undo can go back only to its end."
            raise Refusal(f"{message} To give up the merge, discard this run.", Code.WRONG_STATE)
        with store_of(state) as store:
            wanted = await _choice(state, store, params)
            planned = await reversal.plan(run, store, spans, wanted)
            ignored = await computed(ignored_undo.plan, run, store, spans, wanted)
            conflicts, changes = planned.conflicts, [*planned.changes, *ignored.changes]
            if changes and not (conflicts or params.preview):
                move = ev.UndoStarted(
                    before="",
                    to_round=_standing(state) if params.path else to_round,
                    file_to_round=to_round if params.path else None,
                    emptied=await emptied_items.after_undo(run, store, spans, changes),
                    changes=planned.changes,
                    ignored=ignored.changes,
                    mixed=bool(params.path) or not planned.is_exact,
                )
                conflicts = await _carry_out(run, store, move)
    made = [] if conflicts else changes
    facts = await computed(_why_not, state, conflicts, planned) if conflicts else []
    if planned.note_on_commits and not conflicts:
        facts.append(Fact(planned.note_on_commits))
    if spared := planned.spared:
        facts.append(Fact(f"Left alone, as they may hold work of yours: {_all(spared)}."))
    facts += map(Fact, ignored.notes)
    return rq.Undo(
        run_id=state.run_id,
        to_round=to_round,
        preview=params.preview,
        restored=[change.path for change in made],
        deleted=[change.path for change in made if change.after is None],
        conflicts=sorted({*conflicts, *spared, *ignored.left}),
        blocking=conflicts,
        note=worded(facts, run.front),
    )


async def _addressed(service: Service, params: rq.UndoParams) -> rq.RunParams:
    """Return the run whose files are meant: that of the latest apply, if no round came since."""
    state = (await service.view(params)).state
    if state.branch.applied_last and params.to_round is None:
        for applied in reversed(state.branch.applied):
            which = rq.RunParams(run_id=applied.by)
            if (await service.view(which)).state.files.spans:
                return which
    return rq.RunParams(run_id=state.run_id)


def _destination(state: RunState, params: rq.UndoParams) -> tuple[int | None, Sequence[Span]]:
    """Return the round to go back to, or None for before the latest undo, and the spans since."""
    spans = state.files.spans
    if params.to_round is not None:
        to_round = params.to_round
    elif params.path or not spans:
        to_round = 0
    elif spans[-1].round is None:
        return None, spans[-1:]
    else:
        to_round = max(_last_with_work(state, spans[-1].round) - 1, 0)
    return to_round, spans_after(spans, to_round)


def _last_with_work(state: RunState, last: int) -> int:
    """A landing that was turned down has left nothing to undo, so look before it."""
    if last not in state.jobs.turned_down:
        return last
    return max(set(range(last)) - state.jobs.turned_down - state.files.undone_rounds)


async def _choice(
    state: RunState, store: SnapshotStore, params: rq.UndoParams
) -> Callable[[str], bool]:
    """Return the test of whether a file is to be taken back."""
    if not (params.path or params.keep):
        return lambda path: True
    changed = {c.path for _, step in await store.changes_in(state.files.spans) for c in step}
    changed |= state.ignored.net.keys()
    kept = {_changed_file(state, changed, "keep", given) for given in params.keep}
    chosen = {_changed_file(state, changed, "path", params.path)} if params.path else changed
    return (chosen - kept).__contains__


def _changed_file(state: RunState, changed: Collection[str], field: str, given: str) -> str:
    """Return the name in snapshots of a file that the user names, or refuse one with no change."""
    name = posixpath.normpath(given.replace(os.sep, "/"))
    if os.path.isabs(given):
        real = places.real_entry(Path(given))
        for root in (state.project, state.workdir):
            name = real.relative_to(root).as_posix() if real.is_relative_to(root) else name
    if name not in changed:
        known = f"It changed: {listing(sorted(changed))}." if changed else "It changed none."
        raise Refusal(f"{field}: the run changed no file {listing([given[:300]])}. {known}")
    return name


def _standing(state: RunState) -> int:
    """Return the round whose end the files stand at."""
    return state.round if state.files.undone_to is None else state.files.undone_to


async def _carry_out(run: Run, store: SnapshotStore, move: ev.UndoStarted) -> list[str]:
    """Move the files, and commit that. Return those that kept anything from being changed."""
    # A file that is taken back alone may come from any round, and so from a commit.
    is_mixed = move.file_to_round is not None or run.state.files.is_mixed
    from_round = 0 if is_mixed else _standing(run.state)
    with anyio.CancelScope(shield=True):
        left = await file_moves.move_files(run, store, move)
        if not left:
            await commit_work.commit_undo(run, [c.path for c in move.changes], from_round)
    return left


def _why_not(state: RunState, conflicts: Sequence[str], planned: reversal.Reversal) -> list[Fact]:
    """Return who else has changed the files that conflict, and the way on."""
    both = [path for path in conflicts if path in planned.entangled]
    committed = [path for path in conflicts if path in planned.committed - planned.entangled]
    conflicts = [path for path in conflicts if path not in (*both, *committed)]
    by_run = _later_runs(state, conflicts)
    facts = [Fact("Nothing was changed, as the undo conflicts with other edits.")]
    for run_id in sorted(set(by_run.values())):
        names = _all([path for path in conflicts if by_run.get(path) == run_id])
        facts.append(Fact(f"The later run {run_id} changed: {names}. Undo that run first."))
    if yours := [path for path in conflicts if path not in by_run]:
        in_use = ", or have open in a program" if os.name == "nt" else ""
        who = "You or a sync" if state.branch.is_synced else "You"
        said = f"{who} changed the same or neighbouring lines{in_use}: {_all(yours)}."
        facts.append(Fact(f"{said} Take those edits out and undo again, or", Advice.KEEP_FILES()))
    if both:
        said = f"A round's lines cannot be told from yours in: {_all(both)}. To go on,"
        facts.append(Fact(said, Advice.KEEP_FILES()))
    if committed:
        said = f"It would revert what you may have committed during the run in: {_all(committed)}."
        way_on = "Take that commit back with git and undo again, or"
        facts.append(Fact(f"{said} {way_on}", Advice.KEEP_FILES()))
    return facts


def _later_runs(state: RunState, paths: Collection[str]) -> dict[str, str]:
    """Return the last later run in the same folder that changed each of these files."""
    by_run: dict[str, str] = {}
    ids = run_folders.run_ids(state.project)
    for run_id in ids[ids.index(state.run_id) + 1 :][-_LATER_RUNS:]:
        with contextlib.suppress(Refusal):
            for event in journal.Reader(run_folders.of(state.project, run_id)).read():
                if isinstance(event, ev.RunStarted) and event.works_in != state.workdir:
                    break
                if isinstance(event, ev.AgentFinished):
                    by_run |= dict.fromkeys(set(paths).intersection(event.files), run_id)
    return by_run


def _all(paths: Sequence[str]) -> str:
    return listing(paths, len(paths))
