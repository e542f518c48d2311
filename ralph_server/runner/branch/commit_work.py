"""A commit on the run's branch for each finished item or goal.

The commit is judged before the verdict, and the tree that was judged is the one that lands.
"""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass, replace

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.text import listing
from ralph_server.core.results.changes import compose
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.state.run import RunState
from ralph_server.core.view import commit_message
from ralph_server.ecosystems.table import is_code
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.runner.checks.suite import CheckSuite, SuiteResult
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.run import Run

_NAMED = 20
_UNPROVEN = "Proof: none. The branch or the files have changed since the checks."


@dataclass(frozen=True)
class _Work:
    paths: set[str]
    shared: Collection[str] = ()
    """Those in which the user also had a hand meanwhile."""
    judged: ev.CommitJudged | None = None
    """If their commit was judged: its tree lands, whatever the files hold by now."""
    added: Collection[str] = ()
    """What is then laid over that tree."""
    unproven: bool = False
    """It was verified, but what was judged can no longer land."""


async def begin(tracker: Tracker) -> None:
    """Get the branch ready for work, at the start and on each resume, if the run has one."""
    if tracker.run.state.started.branch:
        from ralph_server.runner.branch import start_files

        await restore_branch(tracker.run)
        await start_files.note(tracker)
        await commit_items(tracker)  # Any that were finished just before a stop.


async def finish(tracker: Tracker, ending: Ending) -> Ending:
    """Leave the branch in order, if the run has one. Complete work is committed."""
    if ending.state == "complete":
        return await commit_goal(tracker, ending)
    if tracker.run.state.started.branch:
        with contextlib.suppress(Refusal):  # The ending says more, and a resume tries again.
            await restore_branch(tracker.run)
    return ending


async def judge_commit(suite: CheckSuite, checked: SuiteResult) -> None:
    """Judge the commit that the work in hand would make, now that its checks pass in place."""
    from ralph_server.host.worktrees import commits
    from ralph_server.runner.branch import clone_checks, secret_gate

    tracker, run = suite.tracker, suite.tracker.run
    await restore_branch(run)
    item = run.state.work.item_id
    paths = (await _work(tracker, item)).paths
    paths.update(await _tick(run, paths) if item else ())
    candidate = await commits.prepare(run.workdir, run.state.started.branch or "", paths)
    objection = await secret_gate.judge(run, candidate)
    judged = objection or await clone_checks.judge(suite, candidate, checked)
    is_outside = any(path.startswith("../") for path in paths)
    run.emit(judged.model_copy(update={"outside_work": is_outside}))


async def require_no_secret(tracker: Tracker, item: str) -> None:
    """Refuse to finish an item whose commit would add a secret, if the run has a branch."""
    if tracker.run.state.started.branch:
        from ralph_server.runner.branch import secret_gate

        await secret_gate.require_none(tracker.run, (await _work(tracker, item)).paths)


async def commit_items(tracker: Tracker) -> None:
    """Commit each finished item that is not yet on the branch.

    One that was judged gains only its tick. Any other is committed with its files as they are now.
    """
    run = tracker.run
    for item in list(run.state.branch.due) if run.state.started.branch else ():
        work = await _work(tracker, item.id)
        proof = item.proof or "Proof: none. The user ticked it."
        tick, judged = await _tick(run, work.paths), run.state.branch.candidate
        await restore_branch(run)
        if item.evidence and judged and await _fits(run, judged):
            work = replace(work, judged=judged, added=tick)
        else:
            work = replace(work, paths={*work.paths, *tick}, unproven=bool(item.evidence))
            proof = _UNPROVEN if work.unproven else proof
        text = commit_message.compose(item.title, item.summary, proof)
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
    await restore_branch(run)
    work, judged = await _work(tracker, None), state.branch.candidate
    if judged and judged.is_fine:
        work = replace(work, judged=judged)
    proof = commit_message.proof_of(ending, state.work.checks)
    text = commit_message.compose(title, commit_message.summary_of(state), proof)
    key = state.recheck.seq if state.recheck else f"round-{state.round}"
    await _commit(run, None, work, text, key)
    if state.started.merge:  # Its branch is only a place to work.
        return ending.adding(*state.branch.notes)
    named = ending.proof.uncommitted if ending.proof else []
    lacking = [path for path in await _lacking(run) if path not in named]
    lines = [
        f"The work is on the branch {branch}."
        if state.branch.commits
        else "Nothing was committed.",
        *state.branch.notes,
        f"Uncommitted files that the branch lacks: {listing(lacking, _NAMED)}." if lacking else "",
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


async def restore_branch(run: Run) -> None:
    """Put the run's commits back on its branch, which an agent may have renamed or reset."""
    from ralph_server.host.worktrees import history

    known, branch = run.state.branch, run.state.started.branch or ""
    made = [*known.commits.values()]
    found = await history.restore(run.workdir, branch, made, known.latest)
    note = ""
    if found.was_gone:
        note = f"The branch {branch} had been renamed or deleted, and was made again."
    elif found.was_moved_up:
        note = f"The branch {branch} had been reset, and was put back at the run's latest commit."
    if note or not known.dropped.issuperset(found.dropped):
        run.emit(ev.BranchRestored(dropped=list(found.dropped), note=note))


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
    from ralph_server.runner.branch import candidate, start_files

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
    if item in state.works and (approved := state.works[item].proposal.approved):
        paths |= {change.path for change in approved.changes}  # The user may have added some.
    paths |= await candidate.beyond_snapshots(tracker)
    added = [change.path for change in net if change.before is None]
    private = await start_files.among(run, await once_ignored(tracker.store, state, added))
    return _Work(paths - {run.plan_path, *private}, shared)


async def _lacking(run: Run) -> list[str]:
    from ralph_server.host.worktrees import branches

    paths = await branches.uncommitted(run.workdir, run.state.started.branch or "")
    return [path for path in paths if path != run.plan_path]


async def _fits(run: Run, judged: ev.CommitJudged) -> bool:
    from ralph_server.host.worktrees import commits

    candidate = commits.Candidate(judged.parent, judged.tree)
    return await commits.fits(run.workdir, run.state.started.branch or "", candidate)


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
    from ralph_server.runner.branch import secret_gate

    branch, made, notes = run.state.started.branch or "", None, list[str]()
    onto = commits.Candidate(work.judged.parent, work.judged.tree) if work.judged else None
    if work.paths and not (onto or takes_back):
        await secret_gate.require_none(run, work.paths)
    if work.paths or onto:
        run.flush(to_disk=True)
        paths, name = work.added if onto else work.paths, f"{run.state.run_id}/{key}"
        made = await commits.commit(run.workdir, branch, paths, text, name, onto)
        if nested := await commits.in_submodules(run.workdir, work.paths):
            notes.append(f"Not committed, as it is in a submodule: {listing(nested, _NAMED)}.")
    if made and (shared := sorted({*made.with_users_edits, *{*made.paths} & {*work.shared}})):
        notes.append(f"Committed with your own uncommitted edits in it: {listing(shared, _NAMED)}.")
    run.emit(
        ev.Committed(
            item=item,
            commit=made.id if made else None,
            files=list(made.paths) if made else [],
            notes=[*notes, *(made.notes if made else ())],
            of_merge=bool(run.state.started.merge),
            takes_back=takes_back,
            unproven=work.unproven,
        )
    )
