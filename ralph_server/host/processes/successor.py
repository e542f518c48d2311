"""A process that outlives this one, to take over its work.

It is sent one line of JSON, and answers with its pid once it is ready. It then waits for the end
of its input, which comes when this process hands over, or dies.
"""

import contextlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil

from ralph_server.host.processes import process


class Successor:
    """A process that stands by. Whoever starts one must `hand_over` to it or `dismiss` it."""

    def __init__(
        self, module: str, order: Mapping[str, Any], env: Mapping[str, str], log: Path
    ) -> None:
        """Start a module, and block until it is ready. Raises OSError if it never is."""
        started = process.start_detached(module, env, log)
        assert started.stdin
        assert started.stdout
        self._input = started.stdin
        try:
            with started.stdout:
                line = json.dumps({**order, "predecessor": process.owner()})
                self._input.write(f"{line}\n".encode())
                self._input.flush()
                self._process = psutil.Process(int(started.stdout.readline()))
        except (OSError, ValueError, psutil.Error):
            self._end_input()
            raise OSError(f"it ended at once, and {log} may say why") from None

    def hand_over(self) -> None:
        """Tell it to go on. The byte says that this process has left things in order."""
        with contextlib.suppress(OSError):
            os.write(self._input.fileno(), b".")
        self._end_input()

    def dismiss(self) -> None:
        """End it, before it has done anything."""
        with contextlib.suppress(psutil.Error):
            self._process.kill()
        self._end_input()

    def _end_input(self) -> None:
        with contextlib.suppress(OSError):
            self._input.close()
