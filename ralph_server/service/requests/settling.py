"""Answering, accepting and skipping an item while its run is active."""

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.text import listing, one_line
from ralph_server.core.run import events as ev
from ralph_server.core.state.run import RunState
from ralph_server.core.view.requests import ResumeParams
from ralph_server.host.storage.inbox import Message
from ralph_server.runner.run import Run
from ralph_server.service.input import item_names
from ralph_server.service.requests import acceptance, resumption


def resume_message(state: RunState, params: ResumeParams) -> Message | None:
    """Return a resume as a message to an active run, if it is about one of the items."""
    item = params.item and item_names.item_of(state, params.item)
    item = item or (params.message and resumption.only_asker(state))
    if not item:
        return None
    if others := [*params.settings().keys() - {"allow", "detach"}, *["fresh"] * params.fresh]:
        message = f"The run is active, so this cannot change: {listing(others)}. Pause it first."
        raise Refusal(message, Code.WRONG_STATE)
    return Message("resume", params.message or "", item, params.settings().get("allow", ()))


def event_for(run: Run, message: Message) -> ev.ItemsAnswered | ev.ItemDecided:
    """Return the event that settles an item, or refuse if the item is past that."""
    state, item = run.state, message.about
    title = one_line(state.titles.get(item, item))
    if not run.takes_answers:
        raise Refusal("The run is about to stop. Ask again once it has.", Code.WRONG_STATE)
    if message.verb in ("accept", "skip"):
        decision: ev.Decision = "accept" if message.verb == "accept" else "skip"
        acceptance.require_decidable(state, item, decision)
        return ev.ItemDecided(id=item, decision=decision)
    if item not in state.plan.parked and item not in state.plan.skipped:
        why = "is done" if item in state.plan.done else "is not parked. To tell it more, steer"
        raise Refusal(f"item: {title} {why}.", Code.WRONG_STATE)
    answers = {item: message.text} if message.text else {}
    return ev.ItemsAnswered(items=[item], answers=answers, allow=[*message.allow])
