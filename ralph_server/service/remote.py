"""Reaching a run that another editor or terminal drives."""

from collections.abc import Awaitable, Callable

import anyio

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.state.run import RunState
from ralph_server.core.view.status import Status
from ralph_server.host.storage.inbox import Inbox, Message
from ralph_server.service.stored_runs import folder_of

PATIENCE_SECONDS = 15
_LOOK_SECONDS = 0.02
_OWN_AGENT = "A run's own agent and checks may not pause, steer, answer, accept or attach to it."


def refuse_own_agent(state: RunState, status: Status) -> None:
    """Refuse a request that comes from the run's own agent or checks."""
    if status.holder and Inbox(folder_of(state)).is_own_driver:
        raise Refusal(_OWN_AGENT, Code.WRONG_STATE)


async def send(state: RunState, message: Message, look: Callable[[], Awaitable[Status]]) -> bool:
    """Deliver a message, and wait for a pause. Return False if the run ended before reading it."""
    status, inbox = await look(), Inbox(folder_of(state))
    refuse_own_agent(state, status)
    if not (holder := status.holder):
        return False
    if not inbox.is_open:
        raise Refusal(f"{holder} is running this goal, and takes no messages.", Code.BUSY)
    posted = inbox.post(message)
    try:
        with anyio.fail_after(PATIENCE_SECONDS):
            while status.holder and (posted.exists() or message.verb == "pause"):
                await anyio.sleep(_LOOK_SECONDS)
                status = await look()
        inbox.raise_any_refusal(posted)
        return not posted.exists()
    except TimeoutError:
        what = "has not stopped yet" if not posted.exists() else "did not take the message"
        raise Refusal(f"{holder} is running this goal, and {what}.", Code.BUSY) from None
    finally:
        posted.unlink(missing_ok=True)
