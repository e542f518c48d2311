"""Recording that a run is alive, so that its time and spend survive a kill."""

import anyio

from ralph_server.core.run import events as ev
from ralph_server.host.processes import awake
from ralph_server.runner.run import Run

SECONDS = 30
WAITING_SECONDS = 300
"""While the run only waits, so that the machine is seldom woken."""


async def beat(run: Run) -> None:
    """Go on until cancelled. A run that lasts also keeps the machine awake."""
    await anyio.sleep(SECONDS)
    with awake.keep_awake():
        while True:
            run.emit(ev.Heartbeat(unreported=run.shared.unreported))
            with anyio.move_on_after(WAITING_SECONDS):
                await run.rest(SECONDS)
