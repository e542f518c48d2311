"""A commit on the run's branch for each finished item or goal.

The commit is judged before the verdict, and the tree that was judged is the one that lands.
"""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.text import listing, one_line
from ralph_server.core.results.changes import compose
from ralph_server.core.results.hooks import Rejection
from ralph_server.core.rules import shipping
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import ACCEPTED, Ending
from ralph_server.core.state.run import RunState
from ralph_server.core.view import commit_message, commit_style
from ralph_server.core.view.commit_message import Words
from ralph_server.ecosystems.table import is_code
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.runner.checks.suite import CheckSuite, SuiteResult
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.run import Run

if TYPE_CHECKING:
    from ralph_server.host.worktrees.commits import Candidate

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
    notes: Collection[str] = ()
    """For the user."""


async def begin(tracker: Tracker) -> None:
    """Get the branch ready for work, at the start and on each resume, if the run has one."""
    if tracker.run.state.started.branch:
        from ralph_server.runner.branch import start_files

        await restore_branch(tracker.run)
        await start_files.note(tracker)
        await _has_hooks(tracker.run)
        await commit_items(tracker)  # Any that were finished just before a stop.


async def finish(tracker: Tracker, ending: Ending) -> Ending:
    """Leave the branch in order, if the run has one. Complete work is committed."""
    if ending.state == "complete":
        return await commit_goal(tracker, ending)
    if tracker.run.state.started.branch:
        with contextlib.suppress(Refusal):  # The ending says more, and a resume tries again.
            await restore_branch(tracker.run)
    return ending


async def try_hooks(suite: CheckSuite) -> Ending | None:
    """Return an ending if a git hook cannot run here. That is tried once, before the first call."""
    run = suite.tracker.run
    if run.shared.has_tried_hooks or run.state.only_judges or not await _has_hooks(run):
        return None
    from ralph_server.runner.branch import hook_gate

    run.shared.has_tried_hooks = True
    return await hook_gate.try_at_start(suite)


async def judge_commit(suite: CheckSuite, checked: SuiteResult, expected: Ending) -> bool:
    """Judge the commit that the work in hand would make, now that its checks pass in place.

    `expected` is the verdict that it will then get, which its message gives. Return True if a git
    hook has fixed files instead. Those must pass the checks before the commit is judged again.
    """
    from ralph_server.host.worktrees import commits
    from ralph_server.runner.branch import clone_checks, secret_gate

    tracker, run, state = suite.tracker, suite.tracker.run, suite.state
    await restore_branch(run)
    item, fixed = state.work.item_id, state.branch.fixed
    paths = {*(await _work(tracker, item)).paths, *(fixed.files if fixed else ())}
    tick = await _tick(run, paths) if item else ()
    candidate = await commits.prepare(run.workdir, state.started.branch or "", [*paths, *tick])
    judged = await secret_gate.judge(run, candidate)
    found = {"item": item, "outside_work": any(path.startswith("../") for path in paths)}
    if not judged and await _has_hooks(run):
        from ralph_server.runner.branch import hook_gate

        proof = commit_message.proof_of(expected, state.work.checks)
        drafts = await _drafts(run, _words(state, item), paths, proof)
        outcome = await hook_gate.judge(suite, candidate, drafts)
        if outcome.fixes:
            return True
        if outcome.rejection:
            judged = _rejected(state, item, candidate, outcome.rejection, drafts[0])
        else:
            found |= {"message": outcome.message, "proof": proof}
    judged = judged or await clone_checks.judge(suite, candidate, checked)
    run.emit(judged.model_copy(update=found))
    return False


async def require_fit(tracker: Tracker, item: str | None) -> None:
    """Refuse to accept work whose commit would add a secret, if the run has a branch.

    If a git hook rejects it, refuse once. The user may overrule a hook once they have been told.
    """
    run, state = tracker.run, tracker.run.state
    if not state.started.branch:
        return
    from ralph_server.host.worktrees import commits
    from ralph_server.runner.branch import ownership, secret_gate

    await ownership.require(state)
    paths = (await _work(tracker, item)).paths
    await secret_gate.require_none(run, paths)
    if item in state.branch.rejected or not (paths and await _has_hooks(run)):
        return
    from ralph_server.runner.branch import hook_gate

    drafts = await _drafts(run, _words(state, item), paths, commit_message.proof_of(ACCEPTED, []))
    outcome, fixed = await hook_gate.run_unjudged(tracker, paths, drafts)
    if fixed:
        await tracker.snapshot()
    if outcome.rejection:
        candidate = await commits.prepare(run.workdir, state.started.branch, paths)
        run.emit(_rejected(state, item, candidate, outcome.rejection, drafts[0]))
        run.flush()
        way_on = "Mend that, or accept again to commit the work all the same."
        raise Refusal(f"{shipping.rejected(outcome.rejection)}\n{way_on}", Code.WRONG_STATE)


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
        words = replace(_words(run.state, item.id), title=item.title, summary=item.summary)
        await _commit_work(tracker, item.id, work, words, proof, item.seq)


async def commit_goal(tracker: Tracker, ending: Ending) -> Ending:
    """Commit what no item has, and return the ending with how the branch stands."""
    run, state = tracker.run, tracker.run.state
    if not (branch := state.started.branch):
        return ending
    await commit_items(tracker)
    await restore_branch(run)
    work, judged = await _work(tracker, None), state.branch.candidate
    if judged and judged.is_fine:
        work = replace(work, judged=judged)
    elif work.paths and ending.reason == "accepted":
        await require_fit(tracker, None)
    proof = commit_message.proof_of(ending, state.work.checks)
    key = state.recheck.seq if state.recheck else f"round-{state.round}"
    await _commit_work(tracker, None, work, _words(state, None), proof, key)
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
    from ralph_server.runner.branch import ownership

    state, to_round = run.state, run.state.files.undone_to or 0
    committed = state.branch.paths & {*paths}
    is_due = committed and min(from_round, to_round) < state.branch.round
    if is_due and not await ownership.is_lost(state):
        words = Words(f"Revert to round {to_round}")
        text, *_ = await _drafts(run, words, committed, "Proof: none. The user undid work.")
        await _commit(run, None, _Work(committed), text, state.last.seq, takes_back=True)


async def restore_branch(run: Run) -> None:
    """Put the run's commits back on its branch, which an agent may have renamed or reset."""
    from ralph_server.host.worktrees import history
    from ralph_server.runner.branch import ownership

    await ownership.require(run.state)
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


def _words(state: RunState, item: str | None) -> Words:
    """Return what the message of an item's commit is made from, or that of the goal's."""
    title = "Make the checks pass" if state.is_plan else state.started.title
    if item:
        title = state.titles.get(item, item)
    elif state.work.follows_up and state.agent.steering:
        title = commit_message.title_of(state.agent.steering[-1].message)
    work = state.works.get(item) if item else state.work
    summary = commit_message.summary_of(state) if work is state.work else ""
    about = f"{title} {state.spec.branch or ''} {state.started.title}"
    description = f"{work.description}\n\n{work.why or ''}" if work and work.description else ""
    return Words(title, description, summary, about)


async def _drafts(run: Run, words: Words, paths: Collection[str], proof: str) -> list[str]:
    from ralph_server.host.worktrees import log, repository

    shared, branch = run.shared, run.state.started.branch or ""
    if run.state.spec.signoff:
        ident = await repository.git_in(run.workdir).text("var", "GIT_COMMITTER_IDENT")
        words = replace(words, signer=ident.rsplit(" ", 2)[0])  # Without the time and its zone.
    if run.state.started.merge:
        shared.commit_style = commit_style.OF_MERGES
    shared.commit_style = shared.commit_style or await log.style_of(run.workdir, branch)
    return commit_message.drafts(shared.commit_style, words, {*paths} - {run.plan_path}, proof)


async def _has_hooks(run: Run) -> bool:
    """The hooks are read at the first asking, which is before the agent works."""
    merge = run.state.started.merge
    is_scratch = merge and not merge.is_sync  # The work of an apply ends up uncommitted.
    if is_scratch or not (run.state.started.branch and run.state.spec.hooks):
        return False
    if run.shared.hooks is None:
        from ralph_server.runner.branch import hook_gate

        run.shared.hooks = await hook_gate.read(run.state)
    return bool(run.shared.hooks)


def _rejected(
    state: RunState, item: str | None, candidate: "Candidate", rejection: Rejection, message: str
) -> ev.CommitJudged:
    judged = ev.CommitJudged(
        parent=candidate.parent,
        tree=candidate.tree,
        outcome="failed",
        item=item,
        rejection=rejection,
        message=message,
    )
    is_repeated = shipping.is_repeated(judged, state.branch.rejected.get(item))
    rejection = rejection.model_copy(update={"is_repeated": is_repeated})
    return judged.model_copy(update={"rejection": rejection})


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


async def _commit_work(
    tracker: Tracker, item: str | None, work: _Work, words: Words, proof: str, key: object
) -> None:
    """Commit finished work. The git hooks see it now, unless they did when it was judged."""
    run, text = tracker.run, ""
    if work.judged and work.judged.message:
        text = commit_message.with_proof(work.judged.message, work.judged.proof, proof)
    elif work.paths or work.judged:
        drafts = await _drafts(run, words, work.paths, proof)
        text = drafts[0]
        if not work.judged and await _has_hooks(run):
            from ralph_server.runner.branch import hook_gate

            outcome, fixed = await hook_gate.run_unjudged(tracker, work.paths, drafts)
            text, hook = outcome.message or text, outcome.rejection and outcome.rejection.hook
            title = one_line(words.title)
            notes = [f'Committed although the {hook} hook rejects it: "{title}".'] if hook else []
            work = replace(work, paths={*work.paths, *fixed}, notes=notes)
    await _commit(run, item, work, text, key)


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

    branch, made, notes = run.state.started.branch or "", None, [*work.notes]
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
            accepted=not (work.judged or work.unproven or takes_back),
        )
    )
