"""Finding out whether a sandbox can be made on this machine."""

import sys
from pathlib import Path

from ralph_server.core.base.policy import Policy
from ralph_server.core.base.text import one_line
from ralph_server.host.processes import programs
from ralph_server.host.processes.capture import Capture
from ralph_server.host.processes.environment import LocalEnvironment
from ralph_server.host.sandbox import bubblewrap

_SECONDS = 30


async def obstacle() -> str | None:
    """Return how to get a sandbox, if a trial shows that there is none here."""
    if sys.platform != "linux":
        return "There is one only on Linux, which includes WSL 2 and virtual machines."
    if not programs.find(bubblewrap.PROGRAM):
        return "To get one, install the system package bubblewrap."
    said, fenced = Capture(1000), LocalEnvironment(Path("/"), policy=Policy())
    try:
        if await fenced.run("exit 0", stdout=said.feed, timeout=_SECONDS) == 0:
            return None
        cause = one_line(said.text(), 200) or "no answer"
    except OSError as error:
        cause = str(error)
    return f"To get one, allow user namespaces for bubblewrap, which failed ({cause})."
