"""A run's log on a stream: with a live status line on a terminal, plain lines anywhere else."""

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from rich.live import Live

_STYLES = {
    "== ": "bold",
    "-- ": "bold",
    "  > ": "dim",
    "Check passed": "green",
    "Check ": "red",
    "Complete, verified": "bold green",
    "Warning": "yellow",
}


class Display:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._partial = ""
        self._live: Live | None = None
        if stream.isatty() and os.environ.get("TERM") != "dumb":
            from rich import console, live, spinner

            self._spinner = spinner.Spinner("dots")
            screen = console.Console(file=stream, soft_wrap=True)
            self._live = live.Live(
                self._spinner, console=screen, transient=True, redirect_stdout=False
            )

    @property
    def is_live(self) -> bool:
        return self._live is not None

    def log(self, text: str, *, quoted: bool = False) -> None:
        """`text` is inert. The agent's is `quoted`, so that it cannot pass for ours."""
        if self._partial and text and not quoted:
            self.log("\n", quoted=True)
        *lines, self._partial = (self._partial + text).split("\n")
        for line in lines:
            self._line(f"  | {line}" if quoted else line)

    def status(self, summary: str) -> None:
        if self._live:
            from rich.text import Text

            self._spinner.update(text=Text(summary, no_wrap=True, overflow="ellipsis"))
            self._live.start()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Give the line to a question."""
        live, self._live = self._live, None
        if live:
            live.stop()
        try:
            yield
        finally:
            self._live = live

    def close(self) -> None:
        if self._live:
            with contextlib.suppress(OSError):
                self._live.stop()

    def _line(self, line: str) -> None:
        # A closed terminal or pipe must not stop the run from ending in good order.
        with contextlib.suppress(OSError):
            if self._live is None:
                print(line, file=self._stream, flush=True)
                return
            style = next(
                (style for start, style in _STYLES.items() if line.startswith(start)), None
            )
            self._live.console.print(line, style=style, markup=False, highlight=False, emoji=False)
