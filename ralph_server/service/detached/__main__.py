"""The start of a detached run's process. Its starter waits until the lock is shared, so little is
imported before that."""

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
    order: Order = json.loads(sys.stdin.buffer.readline())
    os.environ.update(order["keys"])
    lock = WorkspaceLock(Path(order["workdir"]), of_successor=True)
    lock.share(WHO)
    print(os.getpid(), flush=True)
    os.dup2(2, 1)

    from ralph_server.service.detached import background

    background.drive(order, lock, was_killed=not sys.stdin.buffer.read())


if __name__ == "__main__":
    main()
