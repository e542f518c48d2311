"""The start of a detached run's process. Its starter waits until the lock is shared, so little is
imported before that."""

import gc
import importlib
import json
import os
import sys
from pathlib import Path

from ralph_server.host.storage.lock import WorkspaceLock
from ralph_server.service.detached.order import WHO, Order


def main() -> None:
    """Share the workdir's lock, wait until the run is handed over, and drive it to its end."""
    if sys.platform != "win32" and os.fork():
        os._exit(0)  # An editor that kills its server's descendants then finds none.
    importlib.import_module("filelock")  # While the starter still prepares the run.
    if not (line := sys.stdin.buffer.readline()):
        return
    order: Order = json.loads(line)
    os.environ.update(order["keys"])
    lock = WorkspaceLock(Path(order["workdir"]), of_successor=True)
    lock.share(WHO)
    log = os.open(
        Path(order["folder"], "detached.log"), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600
    )
    print(os.getpid(), flush=True)
    os.dup2(log, 1)
    os.dup2(log, 2)

    gc.disable()  # Loading makes many objects, and next to no garbage.
    from ralph_server.service.detached import background

    gc.freeze()
    gc.enable()
    background.drive(order, lock, was_killed=not sys.stdin.buffer.read())


if __name__ == "__main__":
    main()
