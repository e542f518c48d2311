"""Starting the process that takes a run over."""

import os

import anyio.to_thread

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.host.processes.successor import Successor
from ralph_server.host.storage import places
from ralph_server.runner.agent.preflight import Backends
from ralph_server.runner.run import Run
from ralph_server.service.detached.order import Order


async def start_successor(run: Run, backends: Backends, *, has_begun: bool) -> Successor:
    """Return a process that shares the run's lock, and waits to take the run over."""
    keys = {name: value for name, value in os.environ.items() if name.endswith("_API_KEY")}
    env = {name: value for name, value in os.environ.items() if name not in keys}
    if env.get("RALPH_SERVER_STATE_DIR"):  # It may be relative to this process's folder.
        env["RALPH_SERVER_STATE_DIR"] = str(places.state_dir())
    order = Order(
        folder=str(run.folder),
        workdir=str(run.workdir),
        keys=keys,
        has_agent=backends.worker is not None,
        names_tokens="tokens" in backends.given_caps,
        has_begun=has_begun,
    )
    log = run.folder / "detached.log"
    try:
        return await anyio.to_thread.run_sync(Successor, __package__, order, env, log)
    except OSError as error:
        message = f"The run could not be detached, as its new process did not start: {error}."
        raise Refusal(message, Code.WRONG_STATE) from None
