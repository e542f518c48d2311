"""When a run is done: success first, then stalls, then limits."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from ralph_server.core.base import advice
from ralph_server.core.base.text import clip, listing, one_line, plural, quoted, run_in
from ralph_server.core.results import failure_list, tolerance
from ralph_server.core.results.checks import all_pass
from ralph_server.core.results.ledger import without_case
from ralph_server.core.results.review import Review
from ralph_server.core.rules import claims
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending, Evidence, Reason
from ralph_server.core.run.spend import Cap, exhausted
from ralph_server.core.state.run import RunState
from ralph_server.core.state.work import Round

EMPTY_ROUNDS = 3
STALE_ROUNDS = 5
_REVIEW_CHARS = 2_500
_TESTS_SHOWN = 5
_FLAGS_SHOWN = 10
_CAP_FLAGS = {"hours": "hours", "tokens": "output-tokens", "dollars": "dollars"}


@dataclass(frozen=True)
class Rules:
    max_errors: int = 3
    """Failed agent calls in a row that end the run. 0 is no limit."""


def turn_left(state: RunState) -> bool:
    return state.spec.max_turns == "unlimited" or state.work.turn < state.spec.max_turns


def round_left_in_turn(state: RunState) -> bool:
    return state.work.turn > 0 and state.work.iteration < state.spec.max_iterations


def round_left(state: RunState) -> bool:
    within_limits = round_left_in_turn(state) or turn_left(state)
    return within_limits and not exhausted(state.spec.budget, state.spent())


def was_interrupted(state: RunState) -> bool:
    """Its last round can still be judged, whatever is spent."""
    ending = state.ending
    return ending is not None and ending.state == "paused" and ending.reason != "needs_input"


def has_turns_on_resume(state: RunState) -> bool:
    """A follow-up, and a plan's next item, have turns of their own."""
    is_complete = state.ending is not None and state.ending.state == "complete"
    counts_anew = is_complete or (state.is_plan and state.work.item is None)
    return counts_anew or round_left_in_turn(state) or turn_left(state)


def claim_is_optional(state: RunState) -> bool:
    """Whether checks that turn from red to green may stand in for the agent's claim."""
    required = state.spec.completion_promise or state.is_plan or state.flow.reviewed
    return not (required or state.work.follows_up) and not all_pass(state.work.baseline or [])


def has_claim(state: RunState, current: Round) -> bool:
    if state.started.base:
        return True  # Whoever asks for a branch to be judged says that it is done.
    if state.flow.reviewed:
        return bool(current.review and current.review.done)
    return bool(current.call and current.call.claim)


def claimed(state: RunState) -> bool:
    """In a plan that is complete, each item was claimed or ticked by the user."""
    if state.is_plan and state.ending and state.ending.evidence:
        return state.round > 0
    return state.work.latest is not None and has_claim(state, state.work.latest)


def passed(state: RunState, current: Round) -> bool:
    return not state.work.commands or (current.checks is not None and all_pass(current.checks))


def may_be_partial(state: RunState, current: Round) -> bool:
    """Whether the failing tests may be run first. An agent that changed nothing may be right."""
    changed = bool(current.call and current.call.file_count)
    return state.spec.verify.failing_first and changed and round_left(state)


def may_complete(state: RunState, current: Round) -> bool:
    """Whether the round's result is worth the guard's time."""
    wanted = (
        has_claim(state, current) or claim_is_optional(state) or state.work.streaks.guard_failures
    )
    return passed(state, current) and bool(wanted)


def succeeded(state: RunState, current: Round) -> bool:
    outcome = current.guard.outcome if current.guard else None
    if not passed(state, current) or (current.guard and not current.guard.is_fine):
        return False
    if state.plan.doubt.problem:
        return False
    if state.conversation.undelivered and round_left(state):
        return False  # The agent has yet to read what the user just said.
    if has_claim(state, current):
        return True
    if not claim_is_optional(state) or outcome == "agent_tests":
        return False
    if current.call is None or current.call.question:
        return False
    earlier = state.work.rounds[-2:-1]
    was_told = any(passed(state, previous) for previous in earlier)
    return (was_told and not current.call.file_count) or not round_left(state)


def evidence(state: RunState) -> Evidence:
    work = state.work
    if not work.commands:
        return "none"
    if work.latest and work.latest.guard and work.latest.guard.outcome == "agent_tests":
        return "agent_tests"
    worked = state.files.worked_since(work.first_round) and state.files.tree != work.first_tree
    mended = work.proof and work.proof.tolerated_count < work.red_at_start
    if (mended or not all_pass(work.baseline or [])) and (worked or claimed(state)):
        return "fixed"
    return "still_passing" if worked else "no_change"


def caveat(state: RunState) -> str:
    """What a complete run's checks do not show."""
    lines = []
    for check in state.work.checks:
        name, start = one_line(check.command), state.starting_tests.checks.get(check.command)
        known = start.tests.skipped if start and start.tests else 0
        if check.ran_no_test:
            lines.append(f"`{name}` passed without running a test. Is it the right check?")
        elif check.tests and (more := check.tests.skipped - known) > 0:
            lines.append(f"`{name}` skips {plural(more, 'test')} not seen skipped at the start.")
    proof, guard = state.work.proof, state.work.guard
    if proof and proof.tolerated:
        lines.append(
            f"Tolerated, and still failing: {_some(proof.tolerated, proof.tolerated_count)}."
        )
    if guard and guard.is_fine and guard.note:
        lines.append(guard.note)
    if state.work.commands and not state.started.has_ledger:
        lines.append("This run began in a version with no test reports, so exit codes judged it.")
    if not (state.is_plan or claimed(state)):
        lines.append("The agent never said that it was done. The checks turning green stood in.")
    return "\n".join(lines)


def judge(state: RunState, current: Round, rules: Rules) -> Ending | None:
    """How the round ends the run, if it does. Turn and round limits are the loops' to apply."""
    if succeeded(state, current):
        return Ending("complete", None, caveat(state), evidence(state), state.work.proof)
    call, guard = current.call, current.guard
    answer = _last_answer(call.answer if call else "")
    if guard and guard.outcome == "inconclusive":
        return Ending("needs_review", "guard_inconclusive", f"{guard.note} {_review_next(state)}")
    spent_repair = state.work.streaks.guard_failures > 1 or not round_left(state)
    all_the_users = guard and (guard.is_final or (guard.files and guard.files == guard.users))
    if guard and guard.outcome == "failed" and (spent_repair or all_the_users):
        reason: Reason = "tests_changed" if guard.files else "guard_inconclusive"
        return Ending("needs_review", reason, f"{objection(guard)}\n{_review_next(state)}{answer}")
    if call and call.question:
        return Ending("paused", "needs_input", f"The agent asks: {run_in(call.question)}")
    if call and rules.max_errors and state.work.streaks.errors >= rules.max_errors:
        times = plural(state.work.streaks.errors, "time")
        return Ending(
            "failed",
            "agent_error",
            f"The agent failed {times} in a row. {run_in(call.error or '')}",
        )
    if state.work.streaks.empty >= EMPTY_ROUNDS:
        what = f"{EMPTY_ROUNDS} rounds in a row gave no answer and changed no file."
        return Ending("stalled", "empty_rounds", _stall_advice(state, what))
    if state.work.streaks.stale >= STALE_ROUNDS:
        what = f"{STALE_ROUNDS} rounds in a row reached no new state of the files."
        return Ending("stalled", "no_progress", _stall_advice(state, what) + answer)
    return None


def out_of_allowance(state: RunState, cap: Cap) -> Ending:
    detail = (
        f"The allowance ({state.spec.budget.describe()}) is spent. "
        f"{advice.HIGHER_CAP(_CAP_FLAGS[cap])}"
    )
    return Ending("budget_limited", cap, detail + where_it_stands(state))


def out_of_rounds(state: RunState) -> Ending:
    spec = state.spec
    detail = (
        f"The limit of {plural(state.work.turn, 'turn')} of {plural(spec.max_iterations, 'round')} "
        f"is reached. {advice.MORE_TURNS(state.work.turn + 1)}"
    )
    reason: Reason = "max_iterations" if spec.max_turns == 1 else "max_turns"
    return Ending("budget_limited", reason, detail + where_it_stands(state))


def objection(guard: ev.GuardFinished) -> str:
    """Why passing checks are not enough. It leads with the starting tests that did not pass."""
    count = guard.proof.failed_count + guard.not_run if guard.proof else 0
    whose = f" ({listing(guard.users)} not by the agent)" if guard.users else ""
    hidden = "The checks pass now, and fail with the tests and settings that the run started with."
    # More would cut each message to nothing, and push the cause out of sight.
    shown = guard.tests[:_TESTS_SHOWN]
    lines = [
        f"{plural(count, 'starting test')} did not pass:" if guard.tests else "",
        failure_list.listed(shown, count, _REVIEW_CHARS) if guard.tests else "",
        "" if all_pass(guard.results) else hidden,
        guard.note,
        flagged(guard),
        f"Changed: {listing(guard.files)}{whose}." if guard.files else "",
    ]
    return "\n".join(filter(None, lines))


def review(state: RunState) -> Review | None:
    guard, call = state.work.guard, state.work.latest.call if state.work.latest else None
    if guard is None:
        return None
    explanation = call.answer if call else ""
    flags = guard.proof.flags if guard.proof else []
    return Review(
        tests=guard.tests,
        flags=flags,
        files=guard.files,
        patch=guard.patch,
        explanation=explanation,
    )


def flagged(guard: ev.GuardFinished) -> str:
    flags = guard.proof.flags if guard.proof else []
    lines = [f"{flag.path}:{flag.line} {flag.why}." for flag in flags[:_FLAGS_SHOWN]]
    more = ["More lines are flagged: see `proof` in the status."] if flags[_FLAGS_SHOWN:] else []
    return "\n".join(lines + more)


def _some(names: Sequence[str], count: int) -> str:
    return listing([one_line(name, 200) for name in names[:5]], 5, count)


def tolerable(state: RunState) -> list[str]:
    """Return the failing tests if the user may be offered to tolerate them, or else none.

    They must all have failed at the start, and none may look like the goal's own: the offer
    takes one click, and the run is then verified. A branch is judged with no goal.
    """
    failed = [check for check in state.work.checks if not check.passed]
    if not all(check.report and check.report.old == check.failing for check in failed):
        return []
    names = list(dict.fromkeys(name for check in failed for name in check.failed_tests))
    if state.started.base:
        return names
    all_listed = all(len(check.failed_tests) == check.failing for check in failed)
    return names if all_listed and _are_beside_the_goal(state, names) else []


def _are_beside_the_goal(state: RunState, failing: Sequence[str]) -> bool:
    """Whether the agent claims the goal, and other tests than these turned green to show it."""
    work = state.work
    red_at_start = {name for check in work.baseline or [] for name in check.failed_tests}
    not_passing = [*work.proof.missing, *work.proof.tolerated] if work.proof else []
    fixed = red_at_start.difference(failing, not_passing)
    if not (fixed and claimed(state)):
        return False
    half_fixed = set(map(without_case, fixed)) & set(map(without_case, failing))
    return not (half_fixed or any(tolerance.is_named(test, work.objective) for test in failing))


def old_failures(state: RunState) -> str:
    if not (names := tolerable(state)):
        return ""
    how = "verify" if state.started.base else "resume"
    offer = advice.TOLERATE(how, shlex.quote(names[0]))
    return f"\nAll that fails also failed at the start. If it is no part of this work, {offer}"


def _review_next(state: RunState) -> str:
    if state.started.base:
        return "If that is what the change means to do, it is for a reviewer to say so."
    limit = "" if round_left(state) else " and a higher limit"
    return f"Look at the diff, then accept the result, undo it, or resume with a message{limit}."


def where_it_stands(state: RunState) -> str:
    text = ""
    for check in state.work.checks:
        names = _some(
            check.failed_tests, check.report.failed if check.report else len(check.failed_tests)
        )
        text += "" if check.passed else f"\n{check.command}: {check.verdict()} {names}".rstrip()
    text += old_failures(state)
    text += f"\n{state.plan.doubt.problem}" if state.plan.doubt.problem else ""
    call = state.work.latest.call if state.work.latest else None
    if call and call.error:
        return f"{text}\nThe last agent call failed. {run_in(call.error)}"
    return text + _last_answer(call.answer if call else "")


def _last_answer(answer: str) -> str:
    said = claims.without_tags(answer)
    return f"\n\nThe agent's last answer:\n{quoted(clip(said, 1500))}" if said else ""


def stall_causes(state: RunState) -> str:
    calls, causes = [past.call for past in state.work.rounds if past.call], ""
    if all(call.tools == 0 for call in calls):
        causes += " The model never called a tool: its server may be dropping `tools`."
    if state.permissions.denied:
        causes += f" Denied: {listing(state.permissions.denied, 3)}."
    return causes


def _stall_advice(state: RunState, what: str) -> str:
    hint = "Resume with a message that points the way."
    return f"{what}{stall_causes(state)} {hint}{old_failures(state)}"
