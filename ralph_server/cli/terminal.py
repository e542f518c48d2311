"""The terminal as the front of the outer loop."""

import asyncio
import contextlib
import os
import sys
import threading
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import anyio

from ralph_server.cli.display import Display
from ralph_server.core.base.hints import Front
from ralph_server.core.base.text import inert, one_line, quoted
from ralph_server.core.results.checks import CheckResult
from ralph_server.core.run import events as ev
from ralph_server.core.run.kind import RunKind
from ralph_server.core.view import log_lines
from ralph_server.service.frontend import View
from ralph_server.service.input.resolve import ALLOW
from ralph_server.service.service import GoalService, open_service

Result = TypeVar("Result")
_LAST_LINES = 3
_ANSWERS: dict[str, ev.Answer] = {"yes, once": "once", "always in this run": "run", "no": "deny"}


class Terminal:
    who = "A terminal"
    front: Front = "terminal"

    def __init__(self, *, trust: bool = False) -> None:
        self.can_ask = bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())
        self.display: Display | None = None
        self._trust = trust

    def default_workspace(self) -> Path:
        return Path.cwd()

    async def settings(self, workspace: Path) -> dict[str, Any]:
        return {}

    async def choose(self, question: str, choices: Sequence[str]) -> str | None:
        if self._trust and ALLOW in choices:
            return ALLOW
        if not self.can_ask:
            return None
        menu = "  ".join(f"[{at}] {choice}" for at, choice in enumerate(choices, 1))
        async with self.display.paused() if self.display else contextlib.nullcontext():
            _drop_type_ahead()
            print(inert(question), file=sys.stderr)
            while True:
                print(f"{menu}? ", end="", file=sys.stderr, flush=True)
                line = ""
                try:
                    line = await _read_line()
                finally:
                    if not line:  # No Enter has ended the prompt's line.
                        with contextlib.suppress(OSError):
                            print(file=sys.stderr)
                if not line:
                    return None
                typed = line.strip().lower()
                for at, choice in enumerate(choices, 1):
                    if typed == str(at) or (typed and choice.lower().startswith(typed)):
                        return choice

    async def ask(self, asked: ev.PermissionAsked) -> ev.Answer | None:
        return _ANSWERS.get(await self.choose("Allow it?", list(_ANSWERS)) or "")

    def observe(self, view: View, event: ev.Event) -> None:
        # The report that `verify` prints tells how it ended.
        if view.state.kind is RunKind.VERIFY and isinstance(event, ev.RunEnded):
            return
        if self.display:
            text = log_lines.describe(event, self.front)
            if isinstance(event, ev.RunEnded) and _summary_would_repeat(event):
                text = text.partition("\n")[2]
            if isinstance(event, ev.ChecksFinished):
                text = "".join(map(_with_its_last_words, event.results))
            self.display.log(text)
            if self.display.is_live and view.state.ending is None:
                self.display.status(view.status().summary)


def _with_its_last_words(result: CheckResult) -> str:
    """A failure that names no test would otherwise show no cause. Editors have a link to it."""
    lines = [inert(line) for line in log_lines.check_lines(result) if line]
    if not (result.passed or result.failed_tests):
        said = [line for line in inert(result.output).splitlines() if line.strip()]
        lines += [quoted(one_line(line, 200)) for line in said[-_LAST_LINES:]]
    return "".join(f"{line}\n" for line in lines)


def _summary_would_repeat(ended: ev.RunEnded) -> bool:
    """The summary goes to stdout. Where that shows with the log, only a long ending needs both."""
    is_short = ended.state == "complete" or ended.reason == "user" or not ended.facts
    try:
        return is_short and os.path.sameopenfile(1, 2)
    except OSError:
        return False


def _drop_type_ahead() -> None:
    """What was typed before a question is no answer to it."""
    if sys.platform != "win32":
        import termios

        with contextlib.suppress(termios.error):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)


async def _read_line() -> str:
    """On a thread of its own, so that a prompt nobody answers cannot hold up the exit."""
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[str] = asyncio.Queue()

    def read() -> None:
        with contextlib.suppress(OSError, RuntimeError):
            typed = os.read(sys.stdin.fileno(), 1024).decode(errors="replace")
            loop.call_soon_threadsafe(lines.put_nowait, typed)

    threading.Thread(target=read, daemon=True).start()
    return await lines.get()


def with_goals(terminal: Terminal, work: Callable[[GoalService], Awaitable[Result]]) -> Result:
    async def main() -> Result:
        async with open_service(terminal) as service:
            return await work(service)

    return anyio.run(main)
