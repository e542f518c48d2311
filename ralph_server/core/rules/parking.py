"""A plan's parked items: which endings park one, when going on is waste, and what the user is
then asked to do."""

from ralph_server.core.base import advice
from ralph_server.core.base.text import clip, one_line, plural, quoted, run_in
from ralph_server.core.results.checks import CheckSummary
from ralph_server.core.rules import claims, verdict
from ralph_server.core.run.ending import Ending, Reason
from ralph_server.core.run.parked import Parked, ParkedFor
from ralph_server.core.state.items import parked_items, reopened_items
from ralph_server.core.state.run import RunState
from ralph_server.core.view import needs

FAILURES_IN_A_ROW = 3
_TOLD = 20
_ANSWER_CHARS = 600
_FAILING: dict[Reason | None, str] = {
    "max_turns": "It ran out of turns.",
    "max_iterations": "It ran out of rounds.",
    "no_progress": "Its rounds reached no new state of the files.",
    "empty_rounds": "Its rounds gave no answer and changed no file.",
}


def parked_by(state: RunState, ending: Ending, title: str) -> Parked | None:
    """None if the ending is the whole run's."""
    work, asked = state.work, state.permissions.asked
    call = work.latest.call if work.latest else None

    def parked(kind: ParkedFor, why: str) -> Parked:
        return Parked(title=title, kind=kind, state=ending.state, reason=ending.reason, why=why)

    if ending.state == "needs_review" and work.guard:
        said = clip(claims.without_tags(call.answer), _ANSWER_CHARS) if call else ""
        explained = f"\nThe agent says:\n{quoted(said)}" if said else ""
        found = parked("review", verdict.objection(work.guard) + explained)
        return found.model_copy(update={"review": verdict.review(state)})
    if ending.reason == "needs_input" and asked:
        found = parked("permission", f"The agent asked to {asked.title}, and got no answer.")
        return found.model_copy(update={"allow": asked.allow})
    if ending.reason == "needs_input" and call and call.question:
        found = parked("question", f"The agent asks: {run_in(call.question)}")
        return found.model_copy(update={"question": call.question})
    own = state.plan.checks.get(work.item.id or "") if work.item else None
    unfound = [check.command for check in work.checks if check.lacks_program]
    if ending.reason == "check_error" and own in unfound and own not in state.spec.verify.commands:
        return parked(
            "failing",
            f"Its check `{one_line(own or '')}` names a program that is not on PATH. "
            "Install that, or correct the check in the plan.",
        )
    if ending.reason in _FAILING:
        denied = verdict.stall_causes(state) if ending.state == "stalled" else ""
        return parked("failing", _FAILING[ending.reason] + denied + verdict.where_it_stands(state))
    return None


def waste(state: RunState, upcoming: list[str]) -> str:
    """Why the next item, whose checks are `upcoming`, is not worth trying. Empty if it is."""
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


def first(state: RunState, kind: ParkedFor) -> tuple[str, Parked] | None:
    return next((pair for pair in parked_items(state).items() if pair[1].kind == kind), None)


def ending(state: RunState, stopped: str = "") -> Ending:
    """For a run that has nothing left to do but its parked items."""
    lead = first(state, "question") or first(state, "review")
    parked = lead[1] if lead else next(iter(state.plan.parked.values()))
    detail = "\n".join(filter(None, (stopped, told(state))))
    return Ending(parked.state, parked.reason, detail, for_parked=True)


def ended_for_parked(state: RunState) -> bool:
    """The first release did not record this, but ended as its first blocked item had."""
    ending = state.ending
    return bool(ending and state.plan.parked and (ending.for_parked or ending.reason in _FAILING))


def told(state: RunState) -> str:
    plan, parked = state.plan, parked_items(state)
    done = len(plan.done.intersection(plan.required).difference(reopened_items(state)))
    lines = [f"{done} of {plural(len(plan.required), 'item')} done. Parked: {len(parked)}."]
    for need in needs.of_items(state)[:_TOLD]:
        lines += ["", f"* {one_line(need.title)}", *(f"  {x}" for x in need.why.splitlines() if x)]
        item = need.item or ""
        steps = needs.item_steps(state, item, parked[item])
        lines += [f"  $ {step.command}" for step in steps if step.command]
    if (more := len(parked) - _TOLD) > 0:
        lines += ["", f"{more} more are {advice.MORE_PARKED()}"]
    return "\n".join(lines)


def _opaque_failures(results: list[CheckSummary]) -> set[str]:
    return {result.command for result in results if not (result.passed or result.report)}
