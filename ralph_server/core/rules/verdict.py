"""The verdict: whether work is complete, needs review, cannot go on, or gets another round.

Every verdict on work is made here, once. Others may add facts to the ending, such as where it was
committed, but none changes its state, reason or evidence. A stop that judges no work, such as a
pause, a refused key or the user's `accept`, is made where it happens.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from ralph_server.core.base.hints import Advice, Fact
from ralph_server.core.base.text import plural, run_in
from ralph_server.core.results import failure_list
from ralph_server.core.results.checks import CheckResult, all_pass
from ralph_server.core.rules import (
    claims,
    explanations,
    goal,
    limits,
    merging,
    shipping,
    tests_first,
)
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending, Evidence, Reason, shows_goal
from ralph_server.core.run.kind import RunKind
from ralph_server.core.run.spend import Cap
from ralph_server.core.state.run import RunState
from ralph_server.core.state.work import Round

EMPTY_ROUNDS = 3
STALE_ROUNDS = 5
FAILED_CALLS = 3
_CAP_FLAGS: dict[Cap, str] = {"hours": "hours", "tokens": "output-tokens", "dollars": "dollars"}
# A plan rests on its weakest evidence, but is `fixed` if any check turned green.
_PLAN_EVIDENCE: tuple[Evidence, ...] = (
    "none",
    "agent_tests",
    "fixed",
    "still_passing",
    "no_change",
)
_ACCEPTED = "The checks pass, with the tests that you accepted in place of the starting ones."


def decide(state: RunState, current: Round, max_errors: int = FAILED_CALLS) -> Ending | None:
    """Return how a round ends the work, or None if the agent may try again.

    `max_errors` failed calls in a row end it, and 0 is no limit.
    """
    if not succeeded(state, current):
        return _needs_review(state, current) or cannot_go_on(state, current, max_errors)
    if owes_test(state, current, max_errors) or lacks_approval(state, current):
        return cannot_go_on(state, current, max_errors)
    if can_ship(state):
        return _complete_if_shown(state, _evidence(state, current))
    return _commit_needs_review(state, current) or cannot_go_on(state, current, max_errors)


def decide_tests(state: RunState, current: Round, max_errors: int) -> Ending | None:
    """Return how a round that wrote tests stops the run, or None if the agent goes on with them."""
    proposed, call, has_round = state.work.proposal.latest, current.call, limits.round_left(state)
    assert proposed is not None, "the tests are judged before the verdict"
    is_at_work = call and (call.question or call.error or (call.file_count and not call.claim))
    is_unfinished = has_round and (is_at_work or state.agent.undelivered)
    ending = None if proposed.source or is_unfinished else tests_first.ending(state, proposed)
    return ending or cannot_go_on(state, current, max_errors)


def decide_branch(state: RunState, current: Round) -> Ending:
    """Return the verdict on a branch, which no agent will work on."""
    if not _checks_pass(state, current):
        ages = failure_list.aged(list(state.starting_tests.checks.values()), [])
        failures = failure_list.describe_failures(state.work.checks, ages)
        return Ending.of("failed", "checks_failed", failures, explanations.offer_to_tolerate(state))
    if current.guard and current.guard.fails_hidden:
        return Ending.of("failed", "checks_failed", current.guard.note)
    if objection := _needs_review(state, current):
        return objection
    evidence = _evidence(state, current)
    return _complete_if_shown(state, "still_passing" if evidence == "no_change" else evidence)


def failed_recheck(state: RunState) -> Ending:
    """Return the verdict on files that were judged again and fall short."""
    if all_pass(state.work.checks) and (guard := state.work.guard) and guard.fails_hidden:
        return Ending.of("failed", "checks_failed", guard.note)
    ages = failure_list.aged(list(state.starting_tests.checks.values()), [])
    why = state.plan.doubt.problem or merging.left_to_settle(state)
    why = why or failure_list.describe_failures(state.work.checks, ages)
    return Ending.of("failed", "checks_failed", why, explanations.offer_to_tolerate(state))


def decide_apply(results: Sequence[CheckResult], facts: Sequence[Fact]) -> Ending:
    """Return the verdict on work that was merged into the workspace and checked there."""
    if all_pass(results):
        passed = "The checks pass here." if results else "The run has no checks."
        return Ending.of("complete", None, *facts, passed)
    failures = f"The checks fail here:\n{failure_list.describe_failures(results)}"
    return Ending.of("failed", "checks_failed", *facts, failures)


def base_fails(state: RunState, base: str, failing: Sequence[str]) -> Ending:
    """Return the verdict on a merge that fails only as its base does, which is no agent's fault."""
    named = explanations.named_tests(failing, len(failing))
    what = f"These fail with or without the run's work, in {base}: {named}."
    tolerate = Fact("To let them fail,", Advice.TOLERATE("resume", "NAME"))
    has_tests = any(check.failed_tests for check in state.work.checks)
    way_on = "A plain resume has the agent mend them."
    return Ending.of("failed", "checks_failed", what, way_on, tolerate if has_tests else None)


def evidence_for_plan(state: RunState, item: Ending) -> Evidence | None:
    """Return what a complete item adds to its plan's evidence.

    If its checks asked only that no test got worse, the final checks show whose tests they are.
    """
    is_lenient = state.work.commands == state.by_ledger
    return "still_passing" if is_lenient and item.evidence == "agent_tests" else item.evidence


def complete_plan(state: RunState, final: Evidence | None) -> Ending:
    """Return the ending of a plan whose items are done. `final` is what its last checks show."""
    found = {final, *state.plan.evidence}
    evidence: Evidence = next((weakest for weakest in _PLAN_EVIDENCE if weakest in found), "none")
    ending = _complete_run(state, evidence, explanations.plan_caveats(state))
    if ending.proof is None:
        return ending
    return replace(ending, proof=ending.proof.model_copy(update={"goal": goal.of_plan(state)}))


def out_of_budget(state: RunState, cap: Cap) -> Ending:
    """Return the ending of a run that has reached a cap of its budget."""
    spent = Fact(
        f"The allowance ({state.spec.budget.describe()}) is spent.",
        Advice.HIGHER_CAP(_CAP_FLAGS[cap]),
    )
    return Ending.of("budget_limited", cap, spent, *explanations.unfinished(state))


def out_of_rounds(state: RunState) -> Ending:
    """Return the ending of work that has had all its turns."""
    turns, rounds = plural(state.work.turn, "turn"), plural(state.spec.max_iterations, "round")
    reached = Fact(
        f"The limit of {turns} of {rounds} is reached.", Advice.MORE_TURNS(state.work.turn + 1)
    )
    reason: Reason = "max_iterations" if state.spec.max_turns == 1 else "max_turns"
    return Ending.of("budget_limited", reason, reached, *explanations.unfinished(state))


def may_check_in_part(state: RunState, current: Round, max_errors: int) -> bool:
    """Return whether the failing tests may be run first, and alone if they still fail.

    Only a whole run of the checks may end the work. And an agent that changed nothing may be right.
    """
    changed = bool(current.call and current.call.file_count)
    goes_on = limits.round_left(state) and not cannot_go_on(state, current, max_errors)
    return state.spec.verify.failing_first and changed and goes_on


def needs_guard(state: RunState, current: Round) -> bool:
    """Return whether the round could complete the work, so that the guard is worth its time."""
    wanted = claims.is_made_in(state, current) or claims.is_optional(state)
    repairs = state.work.streaks.guard_failures > 0
    return bool(state.work.commands) and _checks_pass(state, current) and (wanted or repairs)


def succeeded(state: RunState, current: Round) -> bool:
    """Return whether the checks and the guard pass, and the work is claimed or needs no claim."""
    guard = current.guard
    if not (_checks_pass(state, current) and current.passed):
        return False
    if state.plan.doubt.problem or state.branch.unsettled:
        return False
    if state.agent.undelivered and limits.round_left(state):
        return False  # The agent has yet to read what the user just said.
    if claims.is_made_in(state, current):
        return True
    if not claims.is_optional(state) or (guard and guard.outcome == "agent_tests"):
        return False
    if current.call is None or current.call.question:
        return False
    knew_of_green = any(_checks_pass(state, previous) for previous in state.work.rounds[-2:-1])
    return (knew_of_green and not current.call.file_count) or not limits.round_left(state)


def owes_test(state: RunState, current: Round, max_errors: int) -> bool:
    """Return whether work that has succeeded gets one more round, as nothing shows its goal."""
    return goal.gets_round(state, current.number) and not cannot_go_on(state, current, max_errors)


def lacks_approval(state: RunState, current: Round) -> bool:
    """Return whether a reviewer must read work that has succeeded, and has not approved it."""
    is_wanted = state.spec.review and state.kind.has_agent and state.kind is not RunKind.DRAFT
    return is_wanted and not (state.only_judges or (current.review and current.review.done))


def once_shipped(state: RunState, current: Round) -> Ending:
    """Return the verdict that work which has succeeded will get if its commit is found fine."""
    return _complete(state, _evidence(state, current))


def can_ship(state: RunState) -> bool:
    """Return whether the run has no branch, or the commit that it would make was found fine."""
    candidate = state.branch.candidate
    return not state.started.branch or bool(candidate and candidate.is_fine)


def cannot_go_on(state: RunState, current: Round, max_errors: int) -> Ending | None:
    """Return an ending if the agent asks a question, keeps failing or has stalled."""
    call, streaks = current.call, state.work.streaks
    if call and call.question:
        return Ending.of("paused", "needs_input", f"The agent asks: {run_in(call.question)}")
    if call and max_errors and streaks.errors >= max_errors:
        failed = f"The agent failed {plural(streaks.errors, 'time')} in a row."
        return Ending.of("failed", "agent_error", f"{failed} {run_in(call.error or '')}")
    if streaks.empty >= EMPTY_ROUNDS:
        what = f"{EMPTY_ROUNDS} rounds in a row gave no answer and changed no file."
        return _stalled(state, "empty_rounds", what)
    if streaks.stale >= STALE_ROUNDS:
        what = f"{STALE_ROUNDS} rounds in a row reached no new state of the files."
        return _stalled(state, "no_progress", what).adding(explanations.last_answer(call))
    return None


def _checks_pass(state: RunState, current: Round) -> bool:
    return not state.work.commands or (current.checks is not None and all_pass(current.checks))


def _evidence(state: RunState, current: Round) -> Evidence:
    work = state.work
    # The checks of a plan's earlier items show nothing of this one.
    if len(work.commands) == (work.item.earlier if work.item else 0):
        return "none"
    if current.guard and current.guard.outcome == "agent_tests":
        return "agent_tests"
    edited = state.recheck or state.files.worked_since(work.first_round)
    worked = (edited and state.files.tree != work.first_tree) or state.branch.has_outside_work
    proof = work.proof
    fewer_tolerated = proof and proof.tolerated_count < work.red_at_start
    only_flakes = proof and proof.flaky and not proof.mended
    turned_green = (fewer_tolerated and not only_flakes) or claims.began_red(state)
    if turned_green and (worked or claims.is_made(state)):
        return "fixed"
    return "still_passing" if worked else "no_change"


def _complete_if_shown(state: RunState, evidence: Evidence) -> Ending:
    is_required = state.spec.require_proof and goal.is_wanted(state)
    if is_required and not shows_goal(evidence, goal.of_work(state.work)):
        facts = goal.objection(state), explanations.how_to_review(state)
        return Ending.of("needs_review", "goal_not_shown", *facts)
    return _complete(state, evidence)


def _complete(state: RunState, evidence: Evidence) -> Ending:
    if state.kind is RunKind.DRAFT:
        return Ending("complete")  # A plan that is only written has nothing to verify.
    if state.work.item_id:
        return Ending("complete", None, explanations.caveats(state), evidence, state.work.proof)
    if state.is_plan:
        return complete_plan(state, evidence)
    return _complete_run(state, evidence, [])


def _complete_run(state: RunState, evidence: Evidence, facts: list[Fact]) -> Ending:
    facts = [*facts, *explanations.caveats(state)]
    if state.starting_tests.accepted:
        return Ending.of("complete", "accepted", _ACCEPTED, *facts)
    return Ending("complete", None, facts, evidence, state.work.proof)


def _needs_review(state: RunState, current: Round) -> Ending | None:
    """The agent gets one round to answer an objection, unless it has already given its reason or
    only the user can settle it."""
    guard = current.guard
    if guard is None or guard.is_fine or guard.fails_hidden:
        return None
    next_step = explanations.how_to_review(state)
    if guard.outcome == "inconclusive":
        return Ending.of("needs_review", "guard_inconclusive", f"{guard.note} {next_step}")
    is_the_users = guard.is_final or (guard.files and guard.files == guard.users)
    has_round = state.kind.has_agent and limits.round_left(state)
    is_explained = _is_explained(state, current, guard) and not guard.only_dependencies
    if has_round and state.work.streaks.guard_failures <= 1 and not (is_the_users or is_explained):
        return None
    reason: Reason = "tests_changed" if guard.files else "guard_inconclusive"
    if guard.only_dependencies:
        reason = "dependencies_differ"
    answer = explanations.last_answer(current.call)
    return Ending.of("needs_review", reason, explanations.objection(guard), next_step, answer)


def _is_explained(state: RunState, current: Round, guard: ev.GuardFinished) -> bool:
    """A reason from an earlier round covers the tests that have not been changed since."""
    if current.call and current.call.why:
        return True
    if not (state.work.why and guard.files) or (guard.proof and guard.proof.flags):
        return False
    calls = (past.call for past in reversed(state.work.rounds) if past.call)
    since = takewhile(lambda call: not call.why, calls)
    return all(set(guard.files).isdisjoint(call.files) for call in since)


def _commit_needs_review(state: RunState, current: Round) -> Ending | None:
    """The agent gets one round to mend the commit, unless no clone can be judged."""
    judged = state.branch.candidate
    assert judged is not None, "a commit is judged before the verdict"
    may_mend = judged.outcome == "failed" and state.branch.objections <= 1
    way_round = None
    if rejection := judged.rejection:  # Like a failed check, for as long as the agent works on it.
        if rejection.is_hopeless and state.is_plan:
            return shipping.hook_error(rejection)
        may_mend = not (rejection.is_hopeless or rejection.is_repeated)
        if may_mend and state.jobs.landing:
            return None  # The work goes back to its job.
        way_round = Fact("", Advice.NO_HOOKS())
    if may_mend and limits.round_left(state):
        return None
    facts = shipping.objection(judged), explanations.how_to_review(state), way_round
    answer = explanations.last_answer(current.call)
    return Ending.of("needs_review", "commit_unverified", *facts, answer)


def _stalled(state: RunState, reason: Reason, what: str) -> Ending:
    said = f"{what}{explanations.stall_causes(state)} Resume with a message that points the way."
    return Ending.of("stalled", reason, said, explanations.offer_to_tolerate(state))
