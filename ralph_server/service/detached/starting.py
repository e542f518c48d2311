"""Starting the process that takes a run over."""

import contextlib
import os
import time
from collections.abc import Iterator

import anyio.to_thread

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.host.processes.successor import Successor
from ralph_server.host.storage import places
from ralph_server.runner.agent.preflight import Backends
from ralph_server.runner.run import Run
from ralph_server.service.detached.order import Order


@contextlib.contextmanager
def started_early(*, is_wanted: bool) -> Iterator[Successor | None]:
    """Yield a successor that loads while its run is prepared. If the block fails, it ends."""
    early = None
    with contextlib.suppress(OSError):  # `ready_successor` tries again, and says why not.
        early = _start() if is_wanted else None
    try:
        yield early
    except BaseException:
        if early:
            early.dismiss()
        raise


async def ready_successor(
    run: Run, backends: Backends, early: Successor | None, *, has_begun: bool
) -> Successor:
    """Return a process that shares the run's lock, and waits to take the run over."""
    order = Order(
        folder=str(run.folder),
        workdir=str(run.workdir),
        keys=_keys(),
        has_agent=backends.worker is not None,
        names_tokens="tokens" in backends.given_caps,
        has_begun=has_begun,
        clock_zero=time.monotonic() - run.seconds(),
    )
    try:
        successor = early or _start()
        await anyio.to_thread.run_sync(successor.instruct, order)
    except OSError as error:
        message = f"The run could not be detached, as its new process did not start: {error}."
        raise Refusal(message, Code.WRONG_STATE) from None
    return successor


def _start() -> Successor:
    keys = _keys()
    env = {name: value for name, value in os.environ.items() if name not in keys}
    if env.get("RALPH_SERVER_STATE_DIR"):  # It may be relative to this process's folder.
        env["RALPH_SERVER_STATE_DIR"] = str(places.state_dir())
    return Successor(__package__, env)


def _keys() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.endswith("_API_KEY")}
