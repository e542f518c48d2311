"""Running one command with every reporter attached, and gathering their reports."""

import dataclasses
import functools
import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ralph_server.core.agent.ports import Environment
from ralph_server.core.base.text import TROUBLE_WORDS, inert
from ralph_server.ecosystems import table
from ralph_server.ecosystems.reports.reporter import FOLDER_VARIABLE, Attachment, Wishes
from ralph_server.host.processes.capture import Capture, LineFilter
from ralph_server.host.secrets.redactor import Redactor
from ralph_server.host.threads import computed
from ralph_server.verify.checks.hidden_exits import WatchedLine

if TYPE_CHECKING:
    from ralph_server.ecosystems.reports.reader import Reports

_REPORTERS = table.every(lambda row: row.results.reporters)
_LINES = "\n(?:{})".format("|".join(r.lines for r in _REPORTERS if r.lines) or "(?!)")
_STOPPED = {pattern for reporter in _REPORTERS for pattern in reporter.stopped_it}
_LINES_BYTES = 64 * 1024**2
_KEPT_BYTES = 2 * 1024**2


@dataclass
class RawResult:
    """What a command gave, before its output is read."""

    exit_code: int | None
    """None if the time ran out. In place of 0, a failure's that a pipe or a loop dropped."""
    seconds: float
    output: str
    reports: "Reports | None" = None
    """None if no runner reported."""
    detached: bool = False
    """A reporter stopped the command, so it was run again with none."""
    started: float = 0
    """With reports: when the command began, by the clock that dates files."""
    longer: Capture | None = None
    """More of the output, to be kept for the user, if `output` is cut."""


@dataclass(frozen=True)
class CommandRunner:
    """Runs commands in one environment, under one time limit."""

    environment: Environment
    timeout: float
    report_globs: Sequence[str] = ()
    redact: Redactor = dataclasses.field(default_factory=Redactor)

    async def observe(self, command: str | Sequence[str], wishes: Wishes) -> RawResult:
        # Outside the state folder, as a check may run in a sandbox that can write nowhere else.
        """Run a command with reporters attached, or without them if they keep it from starting."""
        folder = Path(tempfile.mkdtemp(prefix="ralph-reports-"))
        try:
            attachment = self._attach(folder, wishes)
            sieve = LineFilter(_LINES, _LINES_BYTES)
            attached = self.environment.with_variables(attachment.variables)
            raw = await self._run(attached, command, sieve)
            if raw.exit_code is not None and _blames_a_reporter(raw.output):
                bare = await self.run_bare(command)
                # A check may print such words for reasons of its own.
                if not _blames_a_reporter(bare.output):
                    return dataclasses.replace(bare, detached=True)
            raw.started = attachment.started
            raw.reports = await computed(_gather, attachment, sieve, self.redact.mask)
            if raw.reports and raw.exit_code is None:
                raw.reports.ledger.timed_out = True
                raw.reports.ledger.hanging = raw.reports.running
            return raw
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    async def run_bare(self, command: str | Sequence[str]) -> RawResult:
        """Run a command with no reporter."""
        return await self._run(self.environment, command, None)

    def _attach(self, folder: Path, wishes: Wishes) -> Attachment:
        (folder / "wishes.json").write_text(json.dumps(wishes.for_reporters()))
        variables = {**self.environment.variables, FOLDER_VARIABLE: str(folder)}
        # File times lag the clock, so the start is a file's time too.
        started = (folder / "wishes.json").stat().st_mtime
        workdir = self.environment.workdir
        attachment = Attachment(folder, workdir, wishes, variables, started, self.report_globs)
        for reporter in _REPORTERS:
            if reporter.attach:
                variables.update(reporter.attach(attachment))
        return attachment

    async def _run(
        self, environment: Environment, command: str | Sequence[str], sieve: LineFilter | None
    ) -> RawResult:
        capture, start = Capture(words=TROUBLE_WORDS), time.monotonic()
        longer = Capture(_KEPT_BYTES)

        def feed(chunk: bytes) -> None:
            capture.feed(chunk)
            longer.feed(chunk)
            if sieve:
                sieve.feed(chunk)

        real = self.redact.restore(command) if isinstance(command, str) else command
        code = await self._exit_code(environment, real, feed)
        self.redact.refresh()  # The command may have written an env file.
        seconds, output = round(time.monotonic() - start, 3), inert(capture.text()).strip()
        return RawResult(code, seconds, output, longer=longer if capture.is_cut else None)

    async def _exit_code(
        self, environment: Environment, command: str | Sequence[str], feed: Callable[[bytes], None]
    ) -> int | None:
        line = WatchedLine(command) if isinstance(command, str) else None
        if not (line and line.wraps):
            return await environment.run(command, stdout=feed, timeout=self.timeout)
        with tempfile.TemporaryDirectory(prefix="ralph-reports-") as folder:
            file = Path(folder, "exits")
            code = await environment.run(line.noting_in(file), stdout=feed, timeout=self.timeout)
            hidden = line.first_failure(file) if code == 0 else None
        if hidden is None:
            return code
        feed(f"\n{self.redact.mask(hidden.describe())}\n".encode())
        return hidden.code


def _blames_a_reporter(output: str) -> bool:
    return any(re.search(pattern, output) for pattern in _STOPPED)


def _gather(
    attachment: Attachment, sieve: LineFilter, redact: Callable[[str], str]
) -> "Reports | None":
    from ralph_server.ecosystems.reports.reader import Reports

    reports = Reports(attachment.wishes, redact)
    if not os.path.isdir(attachment.folder):
        reports.ledger.problems.append(f"The check deleted {attachment.folder}, with its reports.")
    reports.read_folder(attachment.folder)
    for reporter in _REPORTERS:
        if collect := reporter.collect:
            reports.read(functools.partial(collect, attachment, sieve.lines))
    if sieve.is_full:
        reports.ledger.problems.append(
            "The test results in the output are over the limit of 64 MB."
        )
    return reports if reports.calls or reports.ledger.problems else None
