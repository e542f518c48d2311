"""A plan's parked items: which endings park one, and when going on is a waste."""

import functools

from ralph_server.core.base.hints import as_facts
from ralph_server.core.base.text import clip, listing, one_line, quoted, run_in
from ralph_server.core.results.checks import CheckSummary
from ralph_server.core.rules import explanations, tests_first
from ralph_server.core.run import answers
from ralph_server.core.run.ending import Ending, Parked, ParkedFor, Reason
from ralph_server.core.run.plan import Plan
from ralph_server.core.state.items import parked_items
from ralph_server.core.state.run import RunState

FAILURES_IN_A_ROW = 3
_ANSWER_CHARS = 600
_WAITING_SHOWN = 10
_FAILING: dict[Reason | None, str] = {
    "max_turns": "It ran out of turns.",
    "max_iterations": "It ran out of rounds.",
    "no_progress": "Its rounds reached no new state of the files.",
    "empty_rounds": "Its rounds gave no answer and changed no file.",
}


def parked_by(state: RunState, ending: Ending, title: str) -> Parked | None:
    """Return why an ending parks the item in hand, or None if it ends the whole run."""
    work, asked = state.work, state.permissions.asked
    call = work.latest_call
    parked = functools.partial(Parked, title=title, state=ending.state, reason=ending.reason)
    if ending.state == "needs_review" and tests_first.is_writing(state):
        return parked(kind="review", facts=[*ending.facts], review=tests_first.review(state))
    if ending.state == "needs_review":
        review = explanations.review(work)
        said = clip(answers.without_tags(review.explanation), _ANSWER_CHARS) if review else ""
        explained = f"The agent says:\n{quoted(said)}" if said else ""
        why = as_facts(explanations.why_review(state), explained)
        return parked(kind="review", facts=why, review=review)
    if ending.reason == "needs_input" and asked:
        why = as_facts(f"The agent asked to {asked.title}, and got no answer.")
        return parked(kind="permission", facts=why, allow=asked.allow)
    if ending.reason == "needs_input" and call and call.question:
        why = as_facts(f"The agent asks: {run_in(call.question)}")
        return parked(kind="question", facts=why, question=call.question)
    own = state.plan.checks.get(work.item.id or "") if work.item else None
    unfound = [check.command for check in work.checks if check.lacks_program]
    if ending.reason == "check_error" and own in unfound and own not in state.spec.verify.commands:
        why = as_facts(
            f"Its check `{one_line(own or '')}` names a program that is not on PATH. "
            "Install that, or correct the check in the plan."
        )
        return parked(kind="failing", facts=why)
    if ending.reason in _FAILING:
        denied = explanations.stall_causes(state) if ending.state == "stalled" else ""
        why = as_facts(_FAILING[ending.reason] + denied, *explanations.unfinished(state))
        return parked(kind="failing", facts=why)
    return None


def why_stop_early(state: RunState, upcoming: list[str]) -> str:
    """Return why the next item, whose checks are `upcoming`, is not worth trying, if it is not."""
    plan, work = state.plan, state.work
    if plan.failing_in_a_row >= FAILURES_IN_A_ROW:
        return (
            f"The run stopped early, as {FAILURES_IN_A_ROW} items in a row failed. A bare resume "
            "tries those first. To reach the other items, resume just one of them, or skip one."
        )
    if plan.failing_in_a_row and plan.in_place:
        both = _opaque_failures(work.baseline or []) & _opaque_failures([*work.checks])
        for command in filter(both.__contains__, upcoming):
            return (
                f"The run stopped early. `{one_line(command)}` failed before and after the last "
                "item, and has no report of each test, so no item can be done until it passes."
            )
    return ""


def what_waits(state: RunState, plan: Plan) -> str:
    """Return a line for each open item that has not begun for want of another, naming that one."""
    known = state.plan
    undone = {item.id: f"“{one_line(item.title, 60)}”" for item in plan.items if not item.done}
    lines = [
        f"{undone[item.id]} waits for {listing(needs, 3)}."
        for item in plan.required
        if not (item.done or item.id in known.parked or item.id in known.skipped)
        and (needs := [undone[other] for other in item.depends_on if other in undone])
    ]
    more = [f"{len(lines) - _WAITING_SHOWN} more items wait."] if lines[_WAITING_SHOWN:] else []
    return "\n".join([*lines[:_WAITING_SHOWN], *more])


def first(state: RunState, kind: ParkedFor) -> tuple[str, Parked] | None:
    """Return the id of the first item that is parked for this, and why."""
    return next((pair for pair in parked_items(state).items() if pair[1].kind == kind), None)


def lead(state: RunState) -> Parked:
    """Return the parked item whose state and reason become those of the run that it stops."""
    asking = first(state, "question") or first(state, "review")
    return asking[1] if asking else next(iter(state.plan.parked.values()))


def _opaque_failures(results: list[CheckSummary]) -> set[str]:
    return {result.command for result in results if not (result.passed or result.report)}
