"""Running Rust's test harness. Results come from its --logfile, where no test prints; only the
messages come from its output."""

import os
import re
from collections import deque
from collections.abc import Callable, Sequence

from ralph_server.ecosystems.wrappers import child
from ralph_server.ecosystems.wrappers.report import BinaryReport

MARK = b"Write logs to the specified file"
"""From the harness's help, so it is in every binary that takes --logfile."""
_WARNING = b"warning: `--logfile` is deprecated"
_OUTCOMES = {"ok": "passed", "failed": "failed", "ignored": "skipped"}
_PANIC = re.compile(r"thread '(.{0,500})'(?: \(\d+\))? panicked at (.{1,1000}):(\d+):\d+:$")
_SECTION = re.compile(r"---- (.+) stdout ----$")
_KEPT_LINES = 200


def can_log(arguments: Sequence[str]) -> bool:
    """Whether the harness runs tests with these arguments, and has no log file yet."""
    others = {"--logfile", "--list", "--help", "-h", "--bench"}
    return not others.intersection(word.partition("=")[0] for word in arguments)


class HarnessRun:
    """One run of the harness, with the outcomes and messages that it gave."""

    def __init__(self, report: BinaryReport, on_result: Callable[[str, str], None]) -> None:
        self.outcomes: dict[str, str] = {}
        self.summed_up = False
        self.last_lines: deque[str] = deque(maxlen=_KEPT_LINES)
        self._report, self._on_result = report, on_result
        self._log, self._rest = b"", b""
        self._notes: dict[str, str] = {}
        self._sections: dict[str, deque[str]] = {}
        self._section: deque[str] | None = None
        self._captured = False
        self._source, end = os.pipe()
        os.set_inheritable(end, True)
        # A pipe, as rustdoc starts the harness twice and each would empty a file.
        self.option = f"--logfile=/dev/fd/{end}"

    def run(self, argv: Sequence[str]) -> int:
        """Runs the command, which must hold `option`, and returns its exit code."""
        return child.run(argv, self._report.env, self._output, {self._source: self._logged})

    def failure(self, name: str) -> dict[str, object]:
        """Its message, and its place as the compiler names files."""
        alone = self.last_lines if len(self.outcomes) == 1 else ()
        return read_failure(list(self._sections.get(name) or alone), self._notes.get(name, ""))

    def _logged(self, chunk: bytes) -> bytes:
        self._log += chunk
        if self._log.endswith(b"\n"):
            text, self._log = self._log.decode(errors="replace"), b""
            for entry in re.split(r"\n(?=(?:ok|failed|ignored):? )", text[:-1]):
                word, _, name = entry.partition(" ")
                if word.endswith(":"):
                    note, _, name = name.rpartition(" ")
                    self._notes[name] = note
                if outcome := _OUTCOMES.get(word.rstrip(":")):
                    self.outcomes[name] = outcome
                    self._on_result(name, outcome)
        return b""

    def _output(self, chunk: bytes) -> bytes:
        shown = chunk.replace(_WARNING, b"")
        *lines, rest = (self._rest + (shown if chunk else b"\n")).split(b"\n")
        self._rest = rest[:2_000]
        for line in lines:
            self._line(line[:2_000].decode(errors="replace"))
        return shown

    def _line(self, line: str) -> None:
        if section := _SECTION.match(line):
            self._section = self._sections[section[1]] = deque(maxlen=_KEPT_LINES)
            self._captured = True
            return
        if line in ("failures:", "successes:") or line.startswith("test result: "):
            self.summed_up |= line.startswith("test result: ")
            self._section, self._captured = None, False
        elif line.startswith("error: could not compile"):
            self._report.echoed(line)
        elif not self._captured and (panic := _PANIC.search(line)):
            # With --nocapture, only the thread's name tells whose panic this is.
            self._section = self._sections[panic[1]] = deque(maxlen=_KEPT_LINES)
        elif line.startswith(("stack backtrace:", "note: run with `RUST_BACKTRACE")):
            self._section = self._section if self._captured and line[0] == "n" else None
        self.last_lines.append(line)
        if self._section is not None:
            self._section.append(line)


def read_failure(lines: Sequence[str], note: str = "") -> dict[str, object]:
    """Returns a failure's message, and its place if it was a panic."""
    for index, line in reversed(list(enumerate(lines))):
        if panic := _PANIC.search(line):
            message = "\n".join(lines[index + 1 : index + 13])
            message = re.split(r"\n(?:\n|note: |stack backtrace:|test |FAILED)", message)[0]
            return {"message": note or message, "path": panic[2], "line": int(panic[3])}
    printed = [line for line in lines if line.strip()]
    errors = [line for line in printed if line.lower().startswith(("error", "fatal"))]
    return {"message": note or "\n".join(errors[:1] or printed[-3:])}
