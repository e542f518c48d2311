"""The reviewer's part of a round in the rlar flow."""

from ralph_server.core.agent import prompts
from ralph_server.core.base.text import clip
from ralph_server.core.run import answers
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.host.snapshots import diffs
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.runner.agent.caller import AgentCaller
from ralph_server.runner.files.tracker import Tracker

PATCH_CHARS = 60_000
NOTES_CHARS = 8_000


async def ask(reviewer: AgentCaller, tracker: Tracker) -> tuple[ev.Reviewed, Ending | None]:
    """Record and return a review, with an ending if the reviewer cannot work at all."""
    run = tracker.run
    run.emit(ev.PhaseChanged(phase="review"))
    await tracker.snapshot()
    prompt = prompts.reviewer_prompt(run.state, run.redact(await _patch(tracker)))
    tracker.open_review()
    outcome = await reviewer.ask(lambda new: prompt)
    done, notes = answers.read_review(outcome.reply.text)
    if outcome.error:
        notes = f"The review failed. {outcome.error}"
    # A command agent cannot be made read-only, and the checks have not seen what it changed.
    if await tracker.snapshot():
        done, notes = False, f"Files changed during the review, so it is no approval.\n{notes}"
    return run.emit(ev.Reviewed(done=done, notes=clip(notes, NOTES_CHARS))), outcome.fatal


async def _patch(tracker: Tracker) -> str:
    state, store = tracker.run.state, tracker.store
    try:
        (changes,) = await store.changes([(state.work.first_tree or "", state.files.tree or "")])
        return await diffs.patch(store, changes, PATCH_CHARS)
    except SnapshotError:
        return "The starting files are no longer stored; read the workspace."
