"""The worker's part of a round: its prompt, its call, and what its answer says."""

from collections.abc import Awaitable, Callable

from ralph_server.core.agent import prompts
from ralph_server.core.base.text import clip
from ralph_server.core.results.checks import all_pass
from ralph_server.core.run import answers
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.state.agent import NOTES_CHARS
from ralph_server.runner.agent import mirror
from ralph_server.runner.agent.caller import AgentCaller
from ralph_server.runner.agent.permissions.commands import allowed_note

AfterCall = Callable[[str], Awaitable[bool]]
"""Gets the whole answer, before the snapshot. A true result is a claim."""
ANSWER_CHARS = 8_000
_WHY_CHARS = 1_500
_DESCRIPTION_CHARS = 4_000


async def call(
    worker: AgentCaller, after_call: AfterCall
) -> tuple[ev.AgentFinished, Ending | None]:
    """Call the agent. Return its answer without a snapshot, and an ending if it cannot go on."""
    run, state = worker.run, worker.run.state

    def write(new: bool) -> str:
        return prompts.worker_prompt(state, new_conversation=new, allowed=allowed_note(state))

    with mirror.shown(run):
        outcome = await worker.ask(write)
    whole = run.redact(outcome.reply.text)
    answer, notes = answers.take_tag(whole, "notes", prompt=outcome.prompt)
    answer, why = answers.take_tag(answer, "why", prompt=outcome.prompt)
    description = None
    if state.spec.commit:
        answer, description = answers.take_tag(answer, "commit", prompt=outcome.prompt)
    claim = outcome.reply.goal_met or answers.is_claim(
        answer,
        objective=state.work.objective,
        prompt=outcome.prompt,
        promise=state.spec.completion_promise,
    )
    # A program that failed is believed only where the checks can show that it did something.
    if outcome.error and not (claim and not all_pass(state.work.baseline or [])):
        whole, answer, claim, why, description = "", "", False, None, None
    claim |= await after_call(whole)
    question = answers.question_in(answer, prompt=outcome.prompt)
    finished = ev.AgentFinished(
        tree="",
        answer=clip(answer.strip(), ANSWER_CHARS),
        claim=claim,
        question=question and clip(question, ANSWER_CHARS),
        notes=notes and clip(notes, NOTES_CHARS),
        why=why and clip(why, _WHY_CHARS),
        description=description and description[:_DESCRIPTION_CHARS],
        error=outcome.error,
        interrupted=outcome.interrupted,
        tools=outcome.tools if state.work.conversation.id else None,
    )
    return finished, outcome.fatal
