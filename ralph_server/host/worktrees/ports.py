"""Ten ports for each worktree, so that the servers which two goals start do not collide."""

import errno
import socket
from collections.abc import Collection, Sequence
from pathlib import Path

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.hints import Advice
from ralph_server.host.storage import places

COUNT = 10
# Above the ports that tools choose by habit, and below those that systems hand out.
FIRST_PORTS: Sequence[int] = range(20_000, 32_000, COUNT)


def choose(root: Path, taken: Collection[int]) -> int:
    """Return the first of ten free ports. The search starts at a place that depends on the folder,
    since another user's worktrees hold ports that `taken` does not show."""
    start = int(places.key_of(root), 16) % len(FIRST_PORTS)
    for first in [*FIRST_PORTS[start:], *FIRST_PORTS[:start]]:
        if first not in taken and not any(map(_is_in_use, range(first, first + COUNT))):
            return first
    raise Refusal(
        f"No {COUNT} ports in a row are free from {FIRST_PORTS[0]} to "
        f"{FIRST_PORTS[-1] + COUNT - 1}.",
        Code.BUSY,
        hint=Advice.DISCARD_WORKTREES(),
    )


def _is_in_use(port: int) -> bool:
    for family, address in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
        try:
            with socket.socket(family) as trial:
                trial.bind((address, port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return True
    return False
