"""Reading what reporters wrote into a ledger. `reporter.py` has the format."""

import functools
import itertools
import json
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, get_args

from ralph_server.core.base.text import inert, one_line
from ralph_server.core.results.checks import Finding
from ralph_server.core.results.ledger import Ledger, Outcome
from ralph_server.ecosystems.reports.reporter import LEFT_OUT, BadReport, Record, Wishes
from ralph_server.ecosystems.reports.retries import Setup
from ralph_server.host.threads import READ_BYTES

_SENTENCES = 10
MAX_TESTS = 1_000_000
MAX_RECORD_BYTES = 4 * 1024**2
MAX_REPORT_BYTES = 1024**3
_MOST_RUNNING = 50
_ID_CHARS = 1_000
_MESSAGE_CHARS = 1_000
_PASSES_ELSEWHERE = "It passes in another call of the runner."
_OUTCOMES: dict[str, Outcome] = {outcome: outcome for outcome in get_args(Outcome)}


@dataclass(frozen=True)
class Rerun:
    """How to start a runner alone. It holds the check's variables, so it is never stored."""

    argv: Sequence[str]
    cwd: str
    env: Mapping[str, str] = field(repr=False)


@dataclass
class RunnerCall:
    """One call of a test runner that reported."""

    runner: str
    tolerates: bool = False
    rerun: Rerun | None = None
    files: set[str] = field(default_factory=set)
    tolerated: bool = False
    """One of its tests failed, and may."""
    unfinished: set[str] = field(default_factory=set)
    built_in: str | None = None
    """The build folder whose programs it ran."""
    setup: Setup = field(default_factory=Setup)

    @property
    def stopped_early(self) -> bool:
        """Whether a test that it listed got no result."""
        return bool(self.unfinished)

    def is_like(self, other: "RunnerCall") -> bool:
        """Whether the other is the same call, in another run of the check."""
        ways = [call.rerun and (call.rerun.argv, call.rerun.cwd) for call in (self, other)]
        return self.runner == other.runner and ways[0] == ways[1]

    def without(self, gone: Collection[Path]) -> "RunnerCall | None":
        """Returns the call with no word that names these files. None if it named no other test."""
        if self.rerun is None:
            return None
        paths = {
            w: Path(os.path.normpath(os.path.join(self.rerun.cwd, w))) for w in self.rerun.argv
        }
        argv = [word for word in self.rerun.argv if paths[word] not in gone]
        if len(argv) < len(self.rerun.argv) and len(self.files) <= len(self.rerun.argv) - len(argv):
            return None
        return replace(self, rerun=replace(self.rerun, argv=argv))


class Reports:
    """The reports of one run of a check."""

    def __init__(self, wishes: Wishes, redact: Callable[[str], str]) -> None:
        self._wishes, self._redact = wishes, redact
        self.ledger = Ledger(asked_for=frozenset(wishes.only or ()))
        self.calls: list[RunnerCall] = []
        self.outside: set[str] = set()
        self._roots = {
            f"{root}{os.sep}" for root in (wishes.workdir, Path(wishes.workdir).resolve())
        }
        self._tolerated = None if wishes.tolerate is None else re.compile(wishes.tolerate)
        self._unstable = re.compile(wishes.unstable())
        self._paths: dict[str, str] = {}
        self._failed_in: dict[str, list[Setup]] = {}
        """By test, the calls in which it failed and that no retry has made good."""
        self.running: list[str] = []
        """The tests, or else the files, that had begun and not ended when their runner stopped."""

    def empty(self) -> "Reports":
        """Returns reports with the same wishes and nothing read."""
        return Reports(self._wishes, self._redact)

    def add(self, alone: "Reports", setup: Setup) -> None:
        """Takes in a runner that was called alone. A failure under another setup stands."""
        for test in self._failed_in.keys() & alone.ledger.outcomes.keys():
            if alone.ledger.outcomes[test] == "passed" and not self._is_made_good(test, setup):
                alone.ledger.outcomes[test] = "listed"
        for test in alone.ledger.having("failed", "tolerated"):
            self._failed_in.setdefault(test, []).append(setup)
        self.ledger.add(alone.ledger)

    def read_folder(self, folder: Path) -> None:
        """Reads each report that was written into the folder."""
        for path in sorted(folder.glob("*.jsonl")):
            self.read(functools.partial(list, [_records(path)]))

    def read(self, collect: Callable[[], Iterable[Iterable[Record]]]) -> None:
        """Reads these reports. What is wrong with one is noted as a problem, beside its tests."""
        try:
            for records in collect():
                self._read(iter(records))
        except BadReport as error:
            self._note(self.ledger.problems, str(error))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OSError):
            self._note(self.ledger.problems, "A test runner's report is damaged.")

    def _read(self, records: Iterator[Record]) -> None:
        start = next(records, None)
        if start is None:
            raise BadReport("A test runner's report is empty.")
        rerun = start.get("rerun")
        call = RunnerCall(
            one_line(start["runner"], 40), bool(start.get("tolerates")), rerun and Rerun(**rerun)
        )
        call.built_in = start.get("built_in")
        self.calls.append(call)
        self.ledger.runners.add(call.runner)
        self.ledger.partial |= bool(start.get("partial"))
        ids = _Ids(self._unstable)
        given = rerun or {"env": start.get("variables", {})}
        call.setup = Setup(start.get("variant"), **given)
        ended = False
        running: dict[str, None] = {}
        for record in records:
            kind = record["kind"]
            if kind == "test":
                self._enter(call, ids.of(self._redact(record["id"])), record)
                running.pop(record["id"], None)
                running.pop(record.get("file", ""), None)
            elif kind == "running":
                running[record["id"]] = None
            elif kind == "outside":
                self.outside.update(map(os.fspath, record["paths"]))
            elif kind == "doubt":
                self._note(self.ledger.doubts, one_line(record["message"], 300))
            ended |= kind == "end"
        call.unfinished = set(itertools.islice(call.unfinished, 1))  # To free its memory.
        self.running += (ids.of(self._redact(test)) for test in _innermost(running))
        if not ended:
            self._note(self.ledger.problems, f"{call.runner} was cut off before its report ended.")

    def _enter(self, call: RunnerCall, test: str, record: Record) -> None:
        ledger, outcome = self.ledger, _OUTCOMES[record["outcome"]]
        if len(ledger.outcomes) >= MAX_TESTS:
            raise BadReport(f"The report has over {MAX_TESTS:,} tests, which is the limit.")
        if file := self._relative(record.get("file")):
            ledger.files[test] = file
            call.files.add(file)
            if record.get("inline"):
                ledger.inline.add(file)
        (call.unfinished.add if outcome == "listed" else call.unfinished.discard)(test)
        if outcome == "passed" and not self._is_made_good(test, call.setup):
            return
        found = None
        if outcome in ("failed", "tolerated"):
            self._failed_in.setdefault(test, []).append(call.setup)
            outcome = "tolerated" if self._tolerated and self._tolerated.search(test) else "failed"
            call.tolerated |= outcome == "tolerated"
            found = self._finding(test, record)
        elif outcome in ("skipped", "expected_failure"):
            cause = self._relative(record.get("path"))
            if cause not in (None, file):
                ledger.skipped_by[test] = cause
        if record.get("unloaded"):
            ledger.unloaded.add(test)
        ledger.enter(test, outcome, found)

    def _is_made_good(self, test: str, setup: Setup) -> bool:
        """Notes a pass, and returns whether each earlier failure of the test is now retried."""
        if test not in self._failed_in:
            return True
        file = os.path.normpath(os.path.join(self._wishes.workdir, self.ledger.files.get(test, "")))
        left = [
            earlier for earlier in self._failed_in.pop(test) if not setup.retries(earlier, file)
        ]
        if not left:
            return True
        self._failed_in[test] = left
        found, how = self.ledger.findings.get(test), self._redact(left[-1].beside(setup))
        if found and _PASSES_ELSEWHERE not in found.message:
            how = f" This call differs in: {one_line(how)}" if how else ""
            message = f"{found.message}\n{_PASSES_ELSEWHERE}{how}"
            self.ledger.findings[test] = found.model_copy(update={"message": message})
        return False

    def _finding(self, test: str, record: Record) -> Finding:
        redacted = self._redact(record.get("message", ""))
        message = inert(redacted[:_MESSAGE_CHARS]).strip() or "failed"
        path = self._relative(record.get("path"))
        line = (record.get("line") or None) if path else None
        return Finding(
            message=message, name=test, path=path or self.ledger.files.get(test), line=line
        )

    def _relative(self, path: str | None) -> str | None:
        if not path:
            return None
        if path not in self._paths:
            whole = os.path.normpath(path)
            root = next((root for root in self._roots if whole.startswith(root)), "")
            self._paths[path] = sys.intern(whole[len(root) :].replace(os.sep, "/"))
        return self._paths[path]

    @staticmethod
    def _note(sentences: list[str], sentence: str) -> None:
        if sentence in sentences:
            return
        if len(sentences) < _SENTENCES:
            sentences.append(sentence)
        else:
            more = int(sentences.pop().split()[1]) if len(sentences) > _SENTENCES else 0
            sentences.append(f"And {more + 1} more.")


class _Ids:
    """Ids without what differs from run to run. Those that become equal are numbered."""

    def __init__(self, unstable: re.Pattern[str]) -> None:
        self._unstable = unstable
        self._changed: dict[str, str] = {}
        self._times: Counter[str] = Counter()

    def of(self, given: str) -> str:
        if known := self._changed.get(given):
            return known
        plain = self._unstable.sub(LEFT_OUT, given[:_ID_CHARS])
        if not plain.isprintable():
            # As a space, a tab would give this test the id of one whose title has a space there.
            plain = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in plain)
        if plain != given:
            self._times[plain] += 1
            plain += f" #{times}" if (times := self._times[plain]) > 1 else ""
            self._changed[given] = plain
        return sys.intern(plain)


def _innermost(running: Collection[str]) -> list[str]:
    """Leave out the files and tests that only wait for a test inside them."""
    tests = list(itertools.islice(running, _MOST_RUNNING))
    return [t for t in tests if not any(other.startswith((f"{t}::", f"{t}/")) for other in tests)]


def _records(path: Path) -> Iterator[Any]:
    if not path.is_file() or path.stat().st_size > MAX_REPORT_BYTES:
        raise BadReport("A test runner's report is no file, or is over the limit of 1 GB.")
    with path.open("rb", READ_BYTES) as file:
        while line := file.readline(MAX_RECORD_BYTES):
            if line.endswith(b"\n"):
                yield json.loads(line.decode(errors="replace"))
            elif len(line) == MAX_RECORD_BYTES:
                raise BadReport("A test runner's report has an entry over the limit of 4 MB.")
