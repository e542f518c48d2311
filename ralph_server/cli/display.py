"""A run's log on a stream: with a live status line on a terminal, plain lines anywhere else."""

import contextlib
import os
import re
from collections.abc import AsyncIterator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, TextIO

import anyio.to_thread

if TYPE_CHECKING:
    from rich.console import Console
    from rich.live import Live

_JOB = re.compile(r"^\[[^]]+\] ")
_STYLES = {
    "== ": "bold",
    "-- ": "bold",
    "  > ": "dim",
    "Check passed": "green",
    "Check ": "red",
    "Complete, verified": "bold green",
    "Warning": "yellow",
}


class Display(contextlib.AbstractContextManager["Display"]):
    """Writes a log to a stream, until its `with` block ends."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._partial = ""
        # A reader that stalls, such as a pager, must not stall the run's deadlines with it.
        self._writer = ThreadPoolExecutor(1)
        self._asking = False
        self._held: list[str] = []
        """What other jobs have logged while a question is open."""
        self._live: Live | None = None
        self.is_live = stream.isatty() and os.environ.get("TERM") != "dumb"
        if self.is_live:
            from rich import console, spinner

            self._spinner = spinner.Spinner("dots")
            self._live = _new_live(console.Console(file=stream, soft_wrap=True))

    def __exit__(self, *exception: object) -> None:
        self.close()

    def log(self, text: str) -> None:
        """Add to the log. `text` must be inert, and may end in mid-line."""
        *lines, self._partial = (self._partial + text).split("\n")
        for line in lines:
            self._writer.submit(self._held.append if self._asking else self._line, line)

    def status(self, summary: str, jobs: Iterable[str] = ()) -> None:
        """Set the status line, if there is one, and a line below it for each job."""
        if self._live:
            from rich.console import Group
            from rich.text import Text

            lines = [Text(line, no_wrap=True, overflow="ellipsis") for line in (summary, *jobs)]
            self._spinner.update(text=lines[0])
            self._live.update(Group(self._spinner, *lines[1:]))
            if not self._asking:
                self._writer.submit(self._live.start)

    @contextlib.asynccontextmanager
    async def paused(self) -> AsyncIterator[None]:
        """Hide the status line while a question is asked."""
        self._asking = True
        try:
            await anyio.to_thread.run_sync(self.close, abandon_on_cancel=True)
            yield
        finally:
            self._asking = False
            if old := self._live:  # Started again, it would erase as many lines as it last took.
                self._writer.submit(old.stop)
                self._live = _new_live(old.console)
            self._writer.submit(self._release)

    def close(self) -> None:
        """Take the status line away, and wait until everything is written."""
        with contextlib.suppress(OSError):
            self._writer.submit(self._live.stop if self._live else self._stream.flush).result()

    def _release(self) -> None:
        while self._held:
            self._line(self._held.pop(0))

    def _line(self, line: str) -> None:
        # A closed terminal or pipe must not stop the run from ending in good order.
        with contextlib.suppress(OSError):
            if self._live is None:
                print(line, file=self._stream, flush=True)
                return
            from rich.text import Text

            text = _JOB.sub("", line)
            style = next((_STYLES[start] for start in _STYLES if text.startswith(start)), None)
            # A style that is given to `print` would colour the live lines too.
            self._live.console.print(Text(line, style=style or ""))


def _new_live(screen: "Console") -> "Live":
    from rich.live import Live

    return Live(console=screen, transient=True, redirect_stdout=False)
