"""Writing one binary's report. `reports/reporter.py` has the format."""

import contextlib
import json
import os
import re
import time
import zlib
from collections.abc import Iterable

from ralph_server.ecosystems.wrappers.command import ECHOED


def is_wanted() -> bool:
    """Whether to report: a check started this runner, and no test did."""
    folder = os.environ.get("RALPH_REPORTS", "")
    return os.path.isdir(folder) and os.environ.get("RALPH_REPORTING") != folder


class BinaryReport:
    """Writes the records of one test binary, and knows the wishes."""

    def __init__(self) -> None:
        self.folder = os.environ["RALPH_REPORTS"]
        self.env = {**os.environ, "RALPH_REPORTING": self.folder}
        with open(os.path.join(self.folder, "wishes.json"), "rb") as file:
            wishes = json.load(file)
        self.workdir = os.path.realpath(wishes["workdir"])
        self.go_on: bool = wishes["go_on"]
        self.survey: bool = self.go_on or wishes["survey"]
        self.tolerate: str | None = wishes["tolerate"]
        self.failed: set[str] = set()
        self._only: list[str] | None = wishes["only"]
        self._name = f"{time.time_ns()}-{os.getpid()}.jsonl"

    def start(self, runner: str, variant: str) -> None:
        """Writes the first record."""
        partial = self._only is not None
        variables = {name: zlib.crc32(os.fsencode(text)) for name, text in os.environ.items()}
        given = {"variant": variant, "variables": variables}
        self._write(kind="start", runner=runner, tolerates=True, partial=partial, **given)

    def test(self, test: str, outcome: str, **details: object) -> None:
        """Writes a test's outcome."""
        if outcome == "failed":
            self.failed.add(test)
        self._write(kind="test", id=test, outcome=outcome, **details)

    def running(self, test: str) -> None:
        """Writes that a test has begun."""
        self._write(kind="running", id=test)

    def end(self) -> None:
        """Writes the last record."""
        self._write(kind="end")

    def echoed(self, line: str) -> None:
        """Notes a line that a test printed and that looks like the toolchain's."""
        self._append(ECHOED, line.rstrip())

    def tolerates(self, test: str) -> bool:
        """Whether this test may fail."""
        return self.tolerate is not None and bool(re.search(self.tolerate, test))

    def tolerates_all(self) -> bool:
        """Whether some tests failed, and all of those may."""
        return bool(self.failed) and all(map(self.tolerates, self.failed))

    def asks_for(self, files: Iterable[str | None]) -> bool:
        """Whether `only` leaves any of these files' tests to be run."""
        return self._only is None or any(
            os.path.relpath(file, self.workdir) in self._only for file in files if file
        )

    def asks_within(self, folder: str) -> bool:
        """Whether `only` leaves any test in this folder to be run."""
        inside = os.path.join(os.path.realpath(folder), "")
        return self._only is None or any(
            os.path.join(self.workdir, file).startswith(inside) for file in self._only
        )

    def _write(self, **record: object) -> None:
        self._append(self._name, json.dumps(record))

    def _append(self, name: str, line: str) -> None:
        path = os.path.join(self.folder, name)
        with contextlib.suppress(OSError), open(path, "ab") as file:
            file.write(line.encode(errors="replace") + b"\n")
