"""A run in one line, for a status bar."""

from ralph_server.core.base.quantities import show_dollars, show_seconds, show_tokens
from ralph_server.core.base.text import one_line, plural
from ralph_server.core.results.checks import all_pass, count_failing
from ralph_server.core.rules import tests_first
from ralph_server.core.run.ending import VERIFIED, Ending, Evidence, Reason
from ralph_server.core.run.events import RerunPurpose
from ralph_server.core.run.kind import RunKind
from ralph_server.core.run.spend import Spend
from ralph_server.core.settings.spec import Budget
from ralph_server.core.state.items import item_in_hand, latest_checks, parked_items
from ralph_server.core.state.run import RunState

RERUNS: dict[RerunPurpose, str] = {
    "tests": "your starting tests",
    "source": "the new tests on the old source",
    "start": "the checks on the starting files",
    "commit": "the checks on the commit",
    "hidden": "the hidden tests",
    "hooks": "the git hooks",
    "base": "the checks on the base",
}
_WORDS: dict[Reason | Evidence | None, str] = {
    "fixed": "verified: the failing checks now pass",
    "still_passing": "nothing broke: the checks still pass",
    "agent_tests": "verified by tests that the agent wrote",
    "no_change": "not verified: no file changed",
    "none": "not verified: work had no check",
    "accepted": "accepted by you, not verified",
    "agent_error": "agent error",
    "auth": "key or login refused",
    "cap_unenforceable": "a cap cannot be enforced",
    "check_error": "a check cannot run",
    "checks_failed": "the checks fail",
    "conflict": "the work conflicts with yours",
    "internal": "internal error",
    "max_iterations": "out of rounds",
    "max_turns": "out of turns",
    "hours": "out of time",
    "tokens": "out of tokens",
    "dollars": "out of dollars",
    "empty_rounds": "empty rounds",
    "no_progress": "no progress",
    "tests_changed": "tests changed",
    "guard_inconclusive": "starting tests not shown to pass",
    "dependencies_differ": "a fresh install would differ",
    "commit_unverified": "the commit is held back",
    "goal_not_shown": "no test shows the goal",
    "tests_proposed": "tests are proposed",
    "editor_closed": "editor closed",
    "head_moved": "HEAD has moved",
    "crashed": "after a crash",
    "needs_input": "needs your answer",
}


def summary(state: RunState, spend: Spend) -> str:
    """Return the result or what the run waits for, then its counts and its cost."""
    parts = [*_parts(state, spend), "detached" if state.detached and not state.ending else ""]
    return one_line(" · ".join(filter(None, parts)), 200)


def result(state: RunState, ending: Ending) -> str:
    """Return an ended run's headline, given its kind and any undo since."""
    if state.files.is_undone and _is_about_the_work(ending):
        return f"{ending.state.replace('_', ' ').capitalize()}, then undone"
    if ending.state == "complete" and state.kind is RunKind.DRAFT:
        return "Complete, the plan is written"
    if ending.state == "complete" and state.kind is RunKind.APPLY:
        return "Complete, applied"
    return headline(ending)


def headline(ending: Ending) -> str:
    """Return the state in words, then its grounds."""
    return ", ".join(filter(None, (ending.state.replace("_", " ").capitalize(), grounds(ending))))


def grounds(ending: Ending) -> str:
    """Return what an ending is worth, or why it came about."""
    proof = ending.proof
    if proof is None or ending.evidence not in VERIFIED:
        return _WORDS.get(ending.reason or ending.evidence, "")
    lead = "verified" if ending.goal_shown else "nothing broke"
    if ending.goal_shown and ending.evidence == "agent_tests":
        lead = _WORDS["agent_tests"]
    if proof.uncommitted:
        lead += f"{'' if ending.goal_shown else ', but'} only with your uncommitted files"
    goal, counts = proof.goal.phrase() if proof.goal else "", proof.counts()
    if proof.basis == "exit_code":
        lead, counts = f"{lead}{' ' if lead == 'verified' else ', '}by exit code only", ""
    shown, lacking = (goal, "") if ending.goal_shown else ("", goal)
    hidden = proof.hidden.counts() if proof.hidden else ""
    facts = "; ".join(filter(None, (shown, counts, hidden)))
    return ". ".join(filter(None, (f"{lead}: {facts}" if facts else lead, lacking)))


def place(to_round: int) -> str:
    """Return the words for where an undo leads."""
    return f"round {to_round}" if to_round else "the start"


def spent(spend: Spend) -> str:
    """Return the time, tokens and cost in words."""
    tokens = f"{show_tokens(spend.output_tokens)} output tokens" if spend.output_tokens else ""
    cost = "cost unknown" if spend.dollars is None else show_dollars(spend.dollars)
    return ", ".join(filter(None, (show_seconds(spend.seconds), tokens, cost)))


def activity(state: RunState) -> str:
    """Return what an active run or job is doing, if that is not just a round."""
    if state.rerunning:
        return f"running {RERUNS[state.rerunning]}"
    if state.permissions.asked:
        return "needs permission"
    if state.agent.waiting:
        return state.agent.waiting.phrase()
    return "writing tests" if state.work.rounds and tests_first.is_writing(state) else ""


def _of_jobs(state: RunState) -> list[str]:
    plan, jobs = state.plan, state.jobs
    counts = {
        "at work": jobs.open,
        "to land": jobs.queue if state.is_plan else (),
        "parked": plan.parked,
    }
    done = f"{len(plan.done & plan.required.keys())}/{len(plan.required)} done"
    lead = done if state.is_plan else plural(state.spec.tries, "attempt")
    return [lead, *(f"{len(some)} {word}" for word, some in counts.items() if some)]


def _parts(state: RunState, spend: Spend) -> list[str]:
    spec, work, ending = state.spec, state.work, state.ending
    lead = result(state, ending) if ending else activity(state)
    jobs = state.jobs
    if not ending and (jobs.open or jobs.landing or (state.is_plan and jobs.queue)):
        return [
            lead if state.permissions.asked else "",
            *_of_jobs(state),
            _cost(spec.budget, spend),
        ]
    has_rounds = state.kind is not RunKind.VERIFY
    parked, to_round = parked_items(state), state.files.back_at
    at = f"round {state.round}" if to_round is None else f"back at {place(to_round)}"
    if to_round is not None and state.files.is_mixed:
        at = f"{place(to_round)}, with changes"
    denied, item = _denial(state), item_in_hand(state)
    limit = "" if spec.max_turns == "unlimited" else f"/{spec.max_turns}"
    return [
        lead,
        f"item {item.index}/{item.total}" if item and item.id else "",
        f"{len(parked)} parked" if parked else "",
        f"turn {work.turn}{limit}" if work.turn and has_rounds and not ending else "",
        at if state.round and has_rounds else "",
        "" if state.round or ending else "starting",
        failing(state),
        _cost(spec.budget, spend),
        f"denied: {one_line(denied, 30)}" if denied else "",
    ]


def _is_about_the_work(ending: Ending) -> bool:
    """A spent limit or a refused key is as true after an undo as before."""
    asks = ending.for_parked or ending.reason in ("needs_input", "tests_proposed")
    return asks or ending.state in ("complete", "needs_review") or ending.reason == "checks_failed"


def _denial(state: RunState) -> str | None:
    """The user's own is news only for its round, or as a likely cause of a stall."""
    permissions, ending = state.permissions, state.ending
    if ending and ending.state == "stalled" and permissions.denied:
        return permissions.denied[-1]
    return (None if ending else permissions.denied_in_round) or permissions.denied_unasked


def failing(state: RunState) -> str:
    """Return how the checks stand, against the baseline."""
    work, checks = state.work, latest_checks(state)
    if not checks or (state.ending and all_pass(checks)):
        return ""
    if state.ending and state.ending.reason == "tests_proposed":
        return ""  # They are meant to fail, and one that cannot build takes many others along.
    if hanging := [test for check in checks for test in check.hanging]:
        return f"hanging: {one_line(hanging[0].partition('::')[2] or hanging[0], 40)}"
    if any(check.timed_out for check in checks):
        return "timed out"
    before, now = count_failing(work.baseline or []), count_failing(checks)
    partial = " (partial run)" if work.checks_are_partial else ""
    if before != now:
        return f"failing {before}→{now}{partial}"
    return f"failing {now}{partial}" if now else "checks pass"


def _cost(budget: Budget, spend: Spend) -> str:
    if spend.dollars is not None:
        cap = f"/{show_dollars(budget.dollars)}" if budget.dollars else ""
        return show_dollars(spend.dollars) + cap
    return f"{show_tokens(spend.output_tokens)} tokens" if spend.output_tokens else ""
