"""A process that outlives this one, to take over its work.

It is sent one line of JSON, and answers with its pid once it is ready. It then waits for the end
of its input, which comes when this process hands over, or dies. Sent nothing, it just ends.
"""

import contextlib
import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ralph_server.host.processes import process

if TYPE_CHECKING:
    import psutil


class Successor:
    """A process that stands by. Whoever starts one must `hand_over` to it or `dismiss` it."""

    def __init__(self, module: str, env: Mapping[str, str]) -> None:
        """Start a module. Raises OSError if it cannot start."""
        started = process.start_detached(module, env)
        assert started.stdin
        assert started.stdout
        self._input, self._output = started.stdin, started.stdout
        self._process: psutil.Process | None = None

    def instruct(self, order: Mapping[str, Any]) -> None:
        """Send the order, and block until the process is ready. Raises OSError if it never is."""
        import psutil

        with contextlib.suppress(OSError):  # One that has ended may have said why.
            self._input.write(
                json.dumps({**order, "predecessor": process.owner()}).encode() + b"\n"
            )
            self._input.flush()
        said = b"it ended at once"
        for said in map(bytes.strip, self._output):
            if said.isdigit():
                with contextlib.suppress(psutil.Error):
                    self._process = psutil.Process(int(said))
                    return
        self._close()
        raise OSError(said.decode(errors="replace"))

    def hand_over(self) -> None:
        """Tell it to go on. The byte says that this process has left things in order."""
        with contextlib.suppress(OSError):
            os.write(self._input.fileno(), b".")
        self._close()

    def dismiss(self) -> None:
        """End it, before it has done anything."""
        if self._process:
            import psutil

            with contextlib.suppress(psutil.Error):
                self._process.kill()
        self._close()

    def _close(self) -> None:
        self._output.close()
        with contextlib.suppress(OSError):
            self._input.close()
