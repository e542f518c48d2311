"""What a run is waiting for the user to settle."""

from pydantic import computed_field

from ralph_server.core.base.hints import Advice, Fact, Front, as_facts, worded
from ralph_server.core.base.text import inert, listing, one_line, plural, run_in
from ralph_server.core.base.wire import Wire
from ralph_server.core.results.review import Review
from ralph_server.core.rules import explanations, parking, tests_first
from ralph_server.core.run import answers
from ralph_server.core.run.ending import Ending, Parked, ParkedFor
from ralph_server.core.state.items import parked_items, reopened_items
from ralph_server.core.state.run import RunState
from ralph_server.core.view.next_steps import NextSteps
from ralph_server.core.view.step import Step

_LISTED = 50
_IN_DETAIL = 20
_ORDER: tuple[ParkedFor, ...] = ("question", "review", "permission", "failing")


class Need(Wire):
    """A question, a review or a permission, or an item that is parked for failing."""

    item: str | None
    """The parked item's id. null if the run as a whole is waiting."""
    title: str
    """The item's, or the run's."""
    kind: ParkedFor
    why: str
    question: str | None = None
    allow: str | None = None
    """For a permission: what to add to `allow`."""
    review: Review | None = None
    """Left out while the run is active. `ralph/review` has it."""
    steps: list[Step]
    """The ways to settle it."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def said(self) -> str:
        """For a review: the agent's last answer, without its closing tag."""
        return answers.without_tags(self.review.explanation) if self.review else ""


def needs_of(state: RunState, front: Front) -> list[Need]:
    """Return a run's needs, the quickest first."""
    if state.cleared:
        return []
    return [*filter(None, [_of_run(state, front)]), *_of_items(state, front)]


def ending_for_parked(state: RunState, why_early: str = "") -> Ending:
    """Return the ending of a run that can do nothing more about its parked items."""
    lead, listed = parking.lead(state), parked_list(state)
    return Ending(lead.state, lead.reason, as_facts(why_early), for_parked=True, parked_list=listed)


def parked_list(state: RunState) -> list[Fact]:
    """Return a plan's progress, then each parked item with the commands that settle it."""
    if not (parked := _in_order(state)):
        return []
    required = state.plan.required
    done = len(state.plan.done.intersection(required).difference(reopened_items(state)))
    facts = [Fact(f"{done} of {plural(len(required), 'item')} done. Parked: {len(parked)}.")]
    if accepted := [why.title for why in state.plan.accepted.values()]:
        facts.append(Fact(f"Accepted, and to land when the run goes on: {listing(accepted)}."))
    for item, why in parked[:_IN_DETAIL]:
        facts.append(Fact(f"\n* {one_line(why.title)}"))
        facts += [Fact(_indented(fact.text), fact.hint) for fact in why.facts]
        commands = (step.command for step in _item_steps(state, item, why) if step.command)
        facts += [Fact("", Advice.TYPE_COMMAND(command)) for command in commands]
    if (more := len(parked) - _IN_DETAIL) > 0:
        facts.append(Fact(f"\n{more} more are", Advice.SEE_REPORT()))
    return facts


def _indented(text: str) -> str:
    return "\n".join(f"  {line}" for line in inert(text).splitlines() if line)


def _in_order(state: RunState) -> list[tuple[str, Parked]]:
    return sorted(parked_items(state).items(), key=lambda pair: _ORDER.index(pair[1].kind))


def _of_items(state: RunState, front: Front) -> list[Need]:
    return [
        Need(
            item=item,
            title=parked.title,
            kind=parked.kind,
            why=inert(worded(parked.facts, front)),
            question=parked.question,
            allow=parked.allow,
            review=parked.review if state.ending else None,
            steps=_item_steps(state, item, parked),
        )
        for item, parked in _in_order(state)[:_LISTED]
    ]


def _item_steps(state: RunState, item: str, parked: Parked) -> list[Step]:
    steps = NextSteps(state, item)
    match parked.kind:
        case "question":
            return steps.for_question()
        case "review":
            return steps.for_review(parked.review)
        case "permission":
            return steps.for_permission(parked.allow)
        case "failing":
            return steps.for_failure(of_check=parked.reason == "check_error")


def question(state: RunState) -> str | None:
    """Return what the agent asked as the run stopped."""
    ending, call = state.ending, state.work.latest_call
    is_open = ending and ending.reason == "needs_input" and not state.files.is_undone
    return call.question if call and is_open else None


def _of_run(state: RunState, front: Front) -> Need | None:
    ending, steps, guard = state.ending, NextSteps(state), state.work.guard

    def need(kind: ParkedFor, why: str, offered: list[Step], **more: object) -> Need:
        fields = {"item": None, "title": state.title, "kind": kind, "why": inert(why)}
        return Need.model_validate({**fields, "steps": offered, **more})

    if ending is None:
        if (asked := state.permissions.asked) is None:
            return None
        who = f"The agent of {asked.job}" if asked.job else "The agent"
        return need("permission", f"{who} asks to {asked.title}.", steps.for_prompt(asked.id))
    if ending.for_parked or state.files.is_undone:
        return None
    if ending.reason == "tests_proposed":
        why = worded(ending.facts[:-1], front)
        return need("review", why, steps.for_proposed_tests(), review=tests_first.review(state))
    if ending.state == "needs_review":
        proposed = tests_first.review(state)
        review = proposed or explanations.review(state.work)
        why = worded(ending.facts, front) if proposed else explanations.why_review(state)
        offered = steps.for_review(review, guard.users if guard else ())
        return need("review", why, offered, review=review)
    if ending.reason == "needs_input" and (asked := state.permissions.unanswered):
        why = f"The agent asked to {asked.title}, and got no answer."
        return need("permission", why, steps.for_permission(asked.allow), allow=asked.allow)
    if text := question(state):
        why = f"The agent asks: {run_in(text)}"
        return need("question", why, steps.for_question(), question=text)
    return None
