"""Judging a commit before it is made: would a clone of it pass, with every finished item in it?"""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import anyio.to_thread

from ralph_server.core.results.changes import LINK
from ralph_server.core.results.checks import CheckResult, all_pass
from ralph_server.core.results.proof import LISTED
from ralph_server.core.rules import shipping
from ralph_server.core.run import events as ev
from ralph_server.ecosystems.table import is_tools_memory
from ralph_server.host.checkouts.commit_files import Clone
from ralph_server.host.worktrees import history
from ralph_server.host.worktrees.commits import Candidate
from ralph_server.runner.branch.candidate import Gap, gap_to
from ralph_server.runner.checks.suite import CheckSuite, SuiteResult
from ralph_server.runner.run import Run
from ralph_server.verify.checkout.checkout import CannotJudge, Today


async def judge(suite: CheckSuite, candidate: Candidate, checked: SuiteResult) -> ev.CommitJudged:
    """Return the finding on a commit whose work has passed in place.

    The checks run again only if a clone would differ from what they saw.
    """
    tracker = suite.tracker
    passed = ev.CommitJudged(parent=candidate.parent, tree=candidate.tree)
    if lost := await _lost_items(tracker.run, candidate):
        return passed.model_copy(update={"outcome": "failed", "lost": lost})
    if not suite.state.work.commands:
        return passed
    if not (gap := await gap_to(tracker, candidate, checked)):
        return passed
    try:
        finding = await _try_clones(suite, candidate, gap, checked)
    except CannotJudge as cause:
        finding = _without_clone(gap, str(cause))
    return passed.model_copy(update=finding)


async def _try_clones(
    suite: CheckSuite, candidate: Candidate, gap: Gap, checked: SuiteResult
) -> Mapping[str, object]:
    """Try a clone, and if that fails, one that also has the user's uncommitted files."""
    branch, made = suite.state.started.branch or "", (*gap.missed, *gap.outputs)
    originals = _originals(suite, gap)
    paths = (*made, *gap.users)
    cached = [path for path, why in _missed(gap).items() if why == "cached"]
    alone = Clone(
        branch, candidate.parent, candidate.tree, paths, gap.unreachable, originals, cached
    )
    results = await _run_in(suite, alone, checked)
    if all_pass(results):
        return {"results": results}
    if gap.users:
        with_users = {
            "outcome": "with_users_files",
            "results": results,
            "users": gap.users[:LISTED],
        }
        if not (gap.missed or gap.unlisted or gap.caches):
            return with_users  # That clone would be just what passed in place.
        together = replace(alone, paths=made)
        if all_pass(results := await _run_in(suite, together, checked)):
            return with_users
    return {"outcome": "failed", "results": results, **_differences(gap)}


def _originals(suite: CheckSuite, gap: Gap) -> dict[str, Path]:
    """The copies of the user's ignored files that the agent changed, such as a database."""
    copies = suite.tracker.store.ignored_copies
    return {
        change.path: copies.place_of(change.path, change.before)
        for change in suite.state.ignored.overwritten
        if change.path in gap.missed and change.before and change.before.mode not in ("", LINK)
    }


async def _run_in(suite: CheckSuite, clone: Clone, checked: SuiteResult) -> list[CheckResult]:
    checkout, checks = await suite.checkout(), await suite.baselines.checks()
    today = Today(suite.state.files.tree or "", {run.result.command: run for run in checked.runs})
    suite.tracker.run.emit(ev.CheckoutUsed(purpose="commit"))
    found = await checkout.run_clone(clone, checks, today)
    return await anyio.to_thread.run_sync(list, map(suite.baselines.stored, found.values()))


def _without_clone(gap: Gap, cause: str) -> dict[str, object]:
    """The run in place speaks for a commit that has all the work, and for no other."""
    note = f"No clone of the commit could be checked: {cause}"
    if gap.missed or not all(map(is_tools_memory, gap.caches)):
        return {"outcome": "inconclusive", "note": note, **_differences(gap)}
    if gap.users:
        return {"outcome": "with_users_files", "note": note, "users": gap.users[:LISTED]}
    return {"note": f"{note} It has the same files that passed in place."}


def _differences(gap: Gap) -> dict[str, object]:
    missed = dict(itertools.islice(_missed(gap).items(), LISTED))
    return {"missed": missed, "unlisted": gap.unlisted[:LISTED]}


def _missed(gap: Gap) -> dict[str, ev.MissedFor]:
    return {**gap.missed, **dict.fromkeys(gap.caches, "cached")}


async def _lost_items(run: Run, candidate: Candidate) -> dict[str, str]:
    """The titles of the finished items whose work the candidate takes back, by their commits."""
    state, known = run.state, run.state.branch
    titles = {
        commit: state.titles.get(item, item)
        for item, commit in known.commits.items()
        # A follow-up is the user's wish, and may be to take an item back.
        if item
        and item in state.plan.done
        and (commit in known.dropped or not state.work.follows_up)
    }
    if not titles:
        return {}
    taken = await history.taken_back(
        run.workdir,
        state.started.branch or "",
        {commit: known.bases[commit] for commit in titles},
        known.dropped,
        (known.latest, candidate.tree),
        but=[run.plan_path] if run.plan_path else [],
    )
    asked = state.work.item.title if state.work.item else ""
    return {
        commit: titles[commit]
        for commit, paths in taken.items()
        if commit in known.dropped or not shipping.asks_to_remove(asked, titles[commit], paths)
    }
