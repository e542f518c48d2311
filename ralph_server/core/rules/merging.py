"""The rules of a merge: when there can be one, what it must keep, and what is said of it."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from ralph_server.core.base.text import clip, listing, quoted
from ralph_server.core.results.goal import GoalEvidence
from ralph_server.core.results.ledger import function_of, scope_of, without_case
from ralph_server.core.results.merge import Conflict, Merge
from ralph_server.core.rules import goal
from ralph_server.core.run.ending import VERIFIED, Ending
from ralph_server.core.state.run import RunState

_NAMED = 30
_TASK_CHARS = 4_000
_HOW: dict[Conflict, str] = {
    "markers": "Conflict markers, with the lines of {base} first",
    "deleted_by_work": "Changed in {base}, deleted by the run, and still there",
    "deleted_by_base": "Changed by the run, deleted in {base}, and still there",
    "unmergeable": "Changed by both, not mergeable as text, and as in {base}",
    "renamed": "Renamed or moved, and the two sides differ on the name",
    "displaced": "A file where the other side has a folder, which must be renamed or deleted",
}
_OBJECTIVE = """\
Finish a merge. The files hold {base} merged with the work on the branch {branch}. Settle what \
conflicts and mend what the two break in each other, by editing the files. Keep what both sides \
meant and the tests of both, and add nothing else. {history}

That work was done for this:
{task}"""
_HISTORY = "No merge is in progress in git. `git log -p --left-right {}...{}` shows both sides."


def why_no_sync(state: RunState) -> str:
    """Return why a run's branch cannot be synced as the run stands, or nothing if it can."""
    if not state.started.branch:
        return f"Run {state.run_id} has no branch, as it worked in place with no commits."
    if state.ending is None:
        return "The run is still working. Wait for its end, or pause it."
    if state.files.is_undone:
        return "Some of the run's work has been undone. Recheck or resume it first."
    if not state.branch.commits:
        return "The run has committed nothing yet. Finish it first."
    return ""


def goals_of(source: RunState) -> list[GoalEvidence]:
    """Return what showed the goal of a run, or of each item that it finished."""
    if source.is_plan:
        return [result.goal for result in goal.finished_results(source) if result.goal]
    proof = source.ending.proof if source.ending else None
    return [proof.goal] if proof and proof.goal else []


def objective(merge: Merge, source: RunState) -> str:
    """Return the task of a merge's agent."""
    done = (title for item, title in source.titles.items() if item in source.plan.done)
    task = "\n".join(f"- {title}" for title in done) if source.is_plan else source.spec.objective
    sides = (merge.base_commit or "")[:12], merge.work[:12]
    return _OBJECTIVE.format(
        base=merge.base,
        branch=merge.branch,
        history=_HISTORY.format(*sides) if merge.is_sync else "",
        task=quoted(clip(task, _TASK_CHARS)),
    )


def describe(conflicts: Mapping[str, Conflict], base: str) -> str:
    """Return a line for each kind of conflict, with its files."""
    groups = {how: [path for path in conflicts if conflicts[path] == how] for how in _HOW}
    return "\n".join(
        f"{_HOW[how].format(base=base)}: {listing(paths, _NAMED)}."
        for how, paths in groups.items()
        if paths
    )


def left_to_settle(state: RunState) -> str:
    """Return the conflicts that stand in the way: all at first, and then the markers left."""
    merge, known = state.started.merge, state.branch
    if merge and known.conflicts and not (state.recheck or state.work.answered):
        return describe(known.conflicts, merge.base)
    return unsettled(known.conflicts or {}, known.unsettled)


def unsettled(conflicts: Mapping[str, Conflict], paths: Collection[str]) -> str:
    """Return what is wrong with these files, which no result may hold as they are."""
    displaced = [path for path in paths if conflicts.get(path) == "displaced"]
    marked = [path for path in paths if path not in displaced]
    lines = [
        f"Conflict markers are left in {listing(marked)}." if marked else "",
        f"{_HOW['displaced']}: {listing(displaced)}." if displaced else "",
    ]
    return "\n".join(filter(None, lines))


def settled_as(side: str, paths: Collection[str]) -> list[str]:
    """Return a line that names the conflicts in which the other side's change is gone, if any."""
    return [f"Settled just as {side} had it: {listing(sorted(paths), _NAMED)}."] if paths else []


def lost_tests(merge: Merge, outcomes: Mapping[str, str]) -> list[str]:
    """Return the tests that showed the run's goal, and do not pass on the merged files.

    The base may have moved a test to another file, given it other cases, or removed an old one.
    """
    passed = {without_case(test) for test, outcome in outcomes.items() if outcome == "passed"}
    files, names = set(map(scope_of, outcomes)), set(map(function_of, passed))

    def passes(test: str) -> bool:
        has_moved = scope_of(test) not in files and function_of(test) in names
        return without_case(test) in passed or has_moved

    failing = [test for test in merge.fixed_tests if outcomes.get(test, "passed") != "passed"]
    return [*failing, *(test for test in merge.new_tests if not passes(test))]


def failures_of_base(state: RunState, red_before: Collection[str]) -> list[str]:
    """Return what fails on the merged files, if all of it fails on the base alone, or else nothing.

    `red_before` are the checks that failed when the merged run began. It made them pass, so one
    that names no failing test is not the base's to answer for.
    """
    merge, names = state.started.merge, list[str]()
    on_base = {check.command: check for check in state.work.baseline or []}
    for check in (check for check in state.work.checks if not check.passed):
        first = on_base.get(check.command)
        if first is None or first.passed:
            return []
        if check.report and check.report.failed:
            is_fixed = merge and not set(merge.fixed_tests).isdisjoint(check.failed_tests)
            if is_fixed or check.report.old != check.report.failed:
                return []
        elif check.command in red_before:
            return []
        names += check.failed_tests or [check.command]
    return names


def ending_of_source(source: RunState, synced: Ending) -> Ending:
    """Return a complete run's ending once it is synced. The merge can only weaken its result."""
    before = source.ending
    assert before is not None
    on_branch = f"The work is on the branch {source.started.branch}."
    remarks = goal.remarks(source) if source.is_plan else []
    after = replace(synced, facts=[]).adding(*remarks, on_branch, *source.branch.notes)
    after = after.adding(*synced.facts)
    if synced.evidence not in VERIFIED:
        return after
    if before.evidence not in ("fixed", "still_passing"):
        after = replace(after, reason=before.reason, evidence=before.evidence)
    if after.proof and before.proof and (synced.goal_shown or not before.goal_shown):
        is_weaker = source.is_plan or not before.goal_shown
        shown = before.proof.goal if is_weaker else after.proof.goal
        after = replace(after, proof=after.proof.model_copy(update={"goal": shown}))
    return after
