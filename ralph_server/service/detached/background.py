"""Driving a run with no editor or terminal. Its prompts are answered through its inbox."""

import contextlib
import logging
import signal
import sys
import time
from pathlib import Path

import anyio

from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.host.processes import reaper, signals
from ralph_server.host.storage.lock import WorkspaceLock
from ralph_server.runner import outer_loop, recovery, secrets
from ralph_server.runner.agent.preflight import Backends, choose_backends, without_agent
from ralph_server.runner.run import Run
from ralph_server.service.detached.order import WHO, Order
from ralph_server.service.frontend import Unattended
from ralph_server.service.service import open_service

_ENDED = Ending.of(
    "paused", "crashed", "Its process was told to end, as at a shutdown. Resume to go on."
)


class _Nobody(Unattended):
    """Leaves each permission prompt open for whoever attaches."""

    async def ask(self, asked: ev.PermissionAsked) -> None:
        await anyio.sleep_forever()


def drive(order: Order, lock: WorkspaceLock, *, was_killed: bool) -> None:
    """Take a run to its end. `was_killed` is about the process that drove it until now."""
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    if was_killed and sys.platform != "win32":
        reaper.reap(order["predecessor"], None, set())  # Its agent may still be writing.

    async def work() -> None:
        with contextlib.closing(lock):
            run = await Run.reopen(Path(order["folder"]), "terminal")
            if run.state.ending or not run.state.detached:
                run.close()
                return
            signals.on_stop(lambda number: _stop(run, number))
            backends = await _prepare(run, order, was_killed=was_killed)
            async with open_service(_Nobody(run.state.project, WHO, can_ask=True)) as service:
                service.take_over(run, lock, backends)
                await service.finished()
                await service.notifier.finished()

    anyio.run(work)


def _stop(run: Run, number: int) -> None:
    if number != getattr(signal, "SIGHUP", None):
        run.stop(_ENDED)


async def _prepare(run: Run, order: Order, *, was_killed: bool) -> Backends:
    """Make a run ready to go on, and return its agents. If that fails, the run is stopped."""
    try:
        if order["has_begun"]:  # A wait leaves no event, so the journal may be hours behind.
            run.start_clock(time.monotonic() - order["clock_zero"])
        if was_killed:
            await recovery.after_kill(run, is_late=False)
        if order["has_begun"]:
            run.record(ev.HandedOver(after_kill=was_killed))
        spec = secrets.real_spec(run.state)
        if not order["has_agent"]:
            return without_agent(spec)
        return await choose_backends(spec, names_tokens=order["names_tokens"])
    except Exception as error:
        run.stop(outer_loop.failure_of(run, error))
        return Backends(None, None, [])
