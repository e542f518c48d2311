"""What goes on beside an active run: a heartbeat, and messages from other processes."""

import anyio
from anyio.abc import TaskGroup

from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import PAUSED
from ralph_server.host.processes import awake
from ralph_server.host.storage.inbox import Inbox
from ralph_server.runner.run import Run

HEARTBEAT_SECONDS = 30
_INBOX_SECONDS = 0.2


def start(run: Run, tasks: TaskGroup) -> None:
    """Start the tasks. They end when the group is cancelled."""
    tasks.start_soon(_beat, run)
    Inbox(run.folder).open()
    tasks.start_soon(_read_inbox, run)


async def _beat(run: Run) -> None:
    await anyio.sleep(HEARTBEAT_SECONDS)
    with awake.keep_awake():
        while True:
            run.emit(ev.Heartbeat(unreported=run.estimate))
            await anyio.sleep(HEARTBEAT_SECONDS)


async def _read_inbox(run: Run) -> None:
    inbox = Inbox(run.folder)
    while True:
        await anyio.sleep(_INBOX_SECONDS)
        for message in inbox.take():
            if message.verb == "pause":
                run.stop(PAUSED)
            else:
                run.emit(ev.Steered(message=message.text))
