"""A commit on the run's branch for each finished item or goal."""

from collections.abc import Collection
from dataclasses import dataclass

from ralph_server.core.base.text import listing, plural
from ralph_server.core.results.changes import compose
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.state.run import RunState
from ralph_server.core.view import commit_message
from ralph_server.ecosystems.table import is_code
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.run import Run

_NAMED = 20


@dataclass(frozen=True)
class _Work:
    paths: set[str]
    shared: Collection[str] = ()
    """Those in which the user also had a hand meanwhile."""


async def commit_items(tracker: Tracker) -> None:
    """Commit each finished item that is not yet on the branch, with its files as they are now."""
    run = tracker.run
    for item in list(run.state.branch.due) if run.state.started.branch else ():
        work = await _work(tracker, item.id)
        proof = item.proof or "Proof: none. The user ticked it."
        result = run.state.works[item.id].result if item.id in run.state.works else None
        checked = result.tree if item.proof and result else None
        if checked and (late := work.paths & {*await tracker.changed_since(checked)}):
            proof = f"Proof: none. Changed since the checks: {listing(sorted(late), _NAMED)}."
        elif item.proof:
            proof += await _unlike_the_checked(run, work)
        text = commit_message.compose(item.title, item.summary, proof)
        work.paths.update(await _tick(run, work.paths))
        await _commit(run, item.id, work, text, item.seq)


async def commit_goal(tracker: Tracker, ending: Ending) -> Ending:
    """Commit what no item has, and return the ending with how the branch stands."""
    run, state = tracker.run, tracker.run.state
    if not (branch := state.started.branch):
        return ending
    await commit_items(tracker)
    title = "Make the checks pass" if state.is_plan else state.started.title
    if state.work.follows_up and state.agent.steering:
        title = commit_message.title_of(state.agent.steering[-1].message)
    work = await _work(tracker, None)
    proof = commit_message.proof_of(ending, state.work.checks)
    proof += await _unlike_the_checked(run, work)
    text = commit_message.compose(title, commit_message.summary_of(state), proof)
    key = state.recheck.seq if state.recheck else f"round-{state.round}"
    await _commit(run, None, work, text, key)
    lacking = await _lacking(run)
    lines = [
        f"The work is on the branch {branch}."
        if state.branch.commits
        else "Nothing was committed.",
        *state.branch.notes,
        f"The checks also saw uncommitted files that the branch lacks: {listing(lacking, _NAMED)}."
        if lacking
        else "",
    ]
    return ending.adding(*lines)


async def goal_is_committed(run: Run) -> bool:
    """Whether the run was stopped between its last round's commit and its end."""
    state = run.state
    if not (state.started.branch and state.round) or state.agent.undelivered:
        return False
    from ralph_server.host.worktrees import commits

    key = f"{state.run_id}/round-{state.round}"
    return await commits.is_made(run.workdir, state.started.branch, key)


async def commit_undo(run: Run, paths: Collection[str], from_round: int) -> None:
    """Commit what an undo took back of committed work. The branch is never rewritten."""
    state, to_round = run.state, run.state.files.undone_to or 0
    committed = state.branch.paths & {*paths}
    if committed and min(from_round, to_round) < state.branch.round:
        text = f"Go back to round {to_round}\n\nProof: none. The user undid work."
        await _commit(run, None, _Work(committed), text, state.last.seq, takes_back=True)


async def once_ignored(
    store: SnapshotStore | None, state: RunState, paths: Collection[str]
) -> set[str]:
    """Return those paths that were ignored at the start, such as `.env`. No branch gets them."""
    unkept = state.files.unkept
    folders = tuple(name for name in unkept if name.endswith("/"))
    known = [path for path in paths if path in unkept or path.startswith(folders)]
    if not (known and store and state.files.start_tree):
        return set()
    return set(await store.ignored_at(state.files.start_tree, known))


async def _work(tracker: Tracker, item: str | None) -> _Work:
    run, state = tracker.run, tracker.run.state
    steps = await tracker.store.changes_in(state.spans_of(item))
    net, shared = compose(steps)[0], {path for span, _ in steps for path in span.saved}
    by_rounds = {
        change.path
        for span, changes in steps
        for change in changes
        if not (change.after and (change.path, change.after.blob) in span.versions)
    }
    # A follow-up may put a file back as it was, and the branch has what came between.
    paths = by_rounds & ({change.path for change in net} | state.branch.paths)
    if state.recheck and state.spec.worktree:  # What the user edits there is meant for the branch.
        net = await tracker.changes_from(state.files.start_tree or "")
        paths |= {change.path for change in net if change.before or is_code(change.path)}
    added = [change.path for change in net if change.before is None]
    return _Work(paths - {run.plan_path, *await once_ignored(tracker.store, state, added)}, shared)


async def _lacking(run: Run) -> list[str]:
    from ralph_server.host.worktrees import branches

    paths = await branches.uncommitted(run.workdir, run.state.started.branch or "")
    return [path for path in paths if path != run.plan_path]


async def _unlike_the_checked(run: Run, work: _Work) -> str:
    """A commit travels without the report. It gives no names, as those may be private."""
    from ralph_server.host.worktrees import commits

    rest = set(await _lacking(run)) - work.paths if work.paths else set()
    if rest := rest | {*await commits.in_submodules(run.workdir, work.paths)}:
        count = plural(len(rest), "uncommitted file")
        return f"\nThe checks also saw {count} that this commit lacks."
    return ""


async def _tick(run: Run, paths: Collection[str]) -> list[str]:
    """The plan's file, unless committing it would commit the user's own uncommitted text."""
    from ralph_server.host.worktrees import records, repository

    if not (run.plan_path and paths):
        return []
    found = await repository.find(run.workdir)
    start = records.start_of(found.common, run.state.started.branch or "")
    return [] if found.from_top(run.plan_path) in start.edited else [run.plan_path]


async def _commit(
    run: Run,
    item: str | None,
    work: _Work,
    text: str,
    key: object,
    *,
    takes_back: bool = False,
) -> None:
    from ralph_server.host.worktrees import commits

    branch, made, notes = run.state.started.branch or "", None, list[str]()
    if paths := work.paths:
        run.flush(to_disk=True)
        made = await commits.commit(run.workdir, branch, paths, text, f"{run.state.run_id}/{key}")
        if nested := await commits.in_submodules(run.workdir, paths):
            notes.append(f"Not committed, as it is in a submodule: {listing(nested, _NAMED)}.")
    if made and (shared := sorted({*made.with_users_edits, *{*made.paths} & {*work.shared}})):
        notes.append(f"Committed with your own uncommitted edits in it: {listing(shared, _NAMED)}.")
    run.emit(
        ev.Committed(
            item=item,
            commit=made.id if made else None,
            files=list(made.paths) if made else [],
            notes=[*notes, *(made.notes if made else ())],
            takes_back=takes_back,
        )
    )
