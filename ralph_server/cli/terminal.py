"""The terminal as the service's front end."""

import asyncio
import contextlib
import os
import sys
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

import anyio

from ralph_server.cli import answers, wording
from ralph_server.cli.display import Display
from ralph_server.core.base.hints import Front
from ralph_server.core.base.text import inert, one_line, quoted, spelled_out
from ralph_server.core.results.checks import CheckResult
from ralph_server.core.run import events as ev
from ralph_server.core.run.kind import RunKind
from ralph_server.core.state.run import RunState
from ralph_server.core.view import log_lines
from ralph_server.service.frontend import View
from ralph_server.service.input.resolve import ALLOW
from ralph_server.service.service import Service, open_service

Result = TypeVar("Result")
_LAST_LINES = 3
_STILL_HERE = "This round ends here first. Ctrl-C moves the run at once, and cuts its call short.\n"
_ANSWERS: dict[str, ev.Answer] = {"yes, once": "once", "always in this run": "run", "no": "deny"}


class Terminal:
    """A front end that asks on stdin and stderr, and shows events on its `display`, if any."""

    who = "A terminal"
    front: Front = "terminal"
    can_detach = True

    def __init__(self, *, trust: bool = False) -> None:
        self.can_ask = bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())
        self.can_offer = self.can_ask
        self.display: Display | None = None
        self._trust = trust
        self._keyboard = _Keyboard()

    def default_workspace(self) -> Path:
        """Return the current folder."""
        return Path.cwd()

    async def settings(self, workspace: Path) -> dict[str, Any]:
        """Return no settings, since a terminal has only flags."""
        return {}

    async def choose(
        self, question: str, choices: Sequence[str], title: str = "", *, default: str | None = None
    ) -> str | None:
        """Ask until a choice's number or start is typed. Return None if nobody can answer."""
        if self._trust and ALLOW in choices:
            return ALLOW
        rows = [f"[{at}] {choice}" for at, choice in enumerate(choices, 1)]
        prompt = f"{'  '.join(rows)}? "
        if default:
            question = "\n  ".join([question, *rows])
            prompt = f"Which? Enter is {choices.index(default) + 1}: "
        return await self._read(
            question, prompt, lambda t: answers.choice(t.lower(), choices, default)
        )

    async def pick(self, question: str, names: Sequence[str]) -> list[str] | None:
        """Ask until some numbers, "all" or "none" are typed. Return None if nobody can answer."""
        rows = [f"[{at}] {spelled_out(name)}" for at, name in enumerate(names, 1)]
        prompt = "Numbers such as 1 3-5, all, or none? Enter is all: "
        listed = "\n  ".join([question, *rows])
        return await self._read(listed, prompt, lambda typed: answers.picked(typed.lower(), names))

    async def text(self, question: str, proposed: str = "") -> str | None:
        """Ask for a line. A bare Enter is `proposed`, if any. Return None if nobody can answer."""
        question += f". Enter is: {proposed}" if proposed else ":"
        return await self._read(question, "> ", lambda typed: typed or proposed or None)

    async def _read(
        self, question: str, prompt: str, meaning: Callable[[str], Result | None]
    ) -> Result | None:
        if not self.can_ask:
            return None
        async with self.display.paused() if self.display else contextlib.nullcontext():
            _drop_type_ahead()
            print(inert(question), file=sys.stderr)
            while line := await self._keyboard.prompt(inert(prompt)):
                if (answer := meaning(line.strip())) is not None:
                    return answer
        return None

    async def ask(self, asked: ev.PermissionAsked) -> ev.Answer | None:
        """Ask for a permission. Without jobs, the log has just said what for."""
        question = f"{asked.job} asks to {asked.title}. Allow it?" if asked.job else "Allow it?"
        return _ANSWERS.get(await self.choose(question, list(_ANSWERS)) or "")

    def observe(self, view: View, event: ev.Event) -> None:
        """Log an event, and update the status line."""
        # The report that `verify` prints tells how it ended.
        if view.state.kind is RunKind.VERIFY and isinstance(event, ev.RunEnded):
            return
        if self.display:
            self.display.log(log_text(event))
            if isinstance(event, ev.Detached) and _has_call(view.state):
                self.display.log(_STILL_HERE)
            if self.display.is_live and view.state.ending is None:
                status = view.status()
                self.display.status(status.summary, map(wording.of_job, status.jobs))


def log_text(event: ev.Event) -> str:
    """Return an event as a terminal's log shows it."""
    if isinstance(event, ev.RunEnded) and _summary_would_repeat(event):
        return f"{inert(event.detail)}\n" if event.detail else ""
    if isinstance(event, ev.ChecksFinished):
        return log_lines.with_job(event, "".join(map(_check_text, event.results)))
    return log_lines.describe(event, "terminal")


def _has_call(state: RunState) -> bool:
    return state.work.call_is_open or bool(state.jobs.open)


def _check_text(result: CheckResult) -> str:
    """Return a check's lines. A failure that names no test gets the end of its output."""
    lines = [inert(line) for line in log_lines.check_lines(result) if line]
    if not (result.passed or result.failed_tests):
        output = [line for line in inert(result.output).splitlines() if line.strip()]
        lines += [quoted(one_line(line, 200)) for line in output[-_LAST_LINES:]]
    return "".join(f"{line}\n" for line in lines)


def _summary_would_repeat(ended: ev.RunEnded) -> bool:
    """The summary goes to stdout. Where that shows with the log, only a long ending needs both."""
    is_short = ended.state == "complete" or ended.reason == "user" or not ended.detail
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


class _Keyboard:
    """Reads on a thread of its own, so that an unanswered prompt cannot hold up the exit."""

    def __init__(self) -> None:
        self._line: Future[str] | None = None

    async def prompt(self, text: str) -> str:
        """Return the next line. A read that an earlier prompt left open serves this one."""
        print(text, end="", file=sys.stderr, flush=True)
        if self._line is None or self._line.done():
            self._line = Future()
            self._line.set_running_or_notify_cancel()  # So it outlasts a prompt that is cancelled.
            threading.Thread(target=self._read, args=[self._line], daemon=True).start()
        line = ""
        try:
            return (line := await asyncio.wrap_future(self._line))
        finally:
            if not line:  # No Enter has ended the prompt's line.
                with contextlib.suppress(OSError):
                    print(file=sys.stderr)

    @staticmethod
    def _read(line: Future[str]) -> None:
        with contextlib.suppress(OSError):
            line.set_result(os.read(sys.stdin.fileno(), 4096).decode(errors="replace"))


def with_service(terminal: Terminal, work: Callable[[Service], Awaitable[Result]]) -> Result:
    """Run `work` with a service for this terminal, and return its result."""

    async def main() -> Result:
        async with open_service(terminal) as service:
            return await work(service)

    return anyio.run(main)
