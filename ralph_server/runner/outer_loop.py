"""The outer loop: whether the session goes on with another turn."""

from ralph_server.core.rules import verdict
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.runner.round import InnerLoop


async def pursue(loop: InnerLoop) -> Ending:
    return await loop.prepare() or await take_turns(loop)


async def take_turns(loop: InnerLoop) -> Ending:
    state = loop.state
    # After a stop in the very last round, its work has yet to be judged.
    unjudged = None if verdict.round_left(state) else state.work.latest
    if unjudged and (ending := await loop.conclude(unjudged)):
        return ending
    while True:
        if ending := await loop.turn() or loop.allowance_spent():
            return ending
        if not verdict.turn_left(state):
            return verdict.out_of_rounds(state)
        loop.run.emit(ev.TurnStarted(turn=state.work.turn + 1))
