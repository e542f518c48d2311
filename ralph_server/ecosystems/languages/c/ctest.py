"""ctest's results: from its output, which has every call, or else from its log, which has the last
call in each build folder even if the output was silenced or piped away."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ralph_server.core.results.ledger import Outcome
from ralph_server.ecosystems.output.lines import first_of_users, place
from ralph_server.ecosystems.reports import report_files
from ralph_server.ecosystems.reports.reporter import Attachment, BadReport, Record

_LOGS = "Testing/Temporary"
_LOG = f"{_LOGS}/LastTest.log"
_MAX_LOG_BYTES = 256 * 1024**2
_LINE_CHARS = 2_000
_KEPT_LINES = 30
_PROJECT, _LOG_NAMED = "Test project ", "Output from these tests are in: "
_BUILD_FOLDERS = ("build", "_build", ".build", "out", "cmake-build")
_RESULT = (
    r" *(?:\d+/(\d+) +)?Test +#(\d+): (.+?) \.*"
    r"(?:   Passed +[\d.]+ sec|((?:Subprocess \w+|Child \w+)?\*\*\*.*?)(?: +[\d.]+ sec)?)$"
)
_PLACE = r"(?<![^\s(\"'\[])([^\s:()\"'\[][^:()\"'\[\n]{0,300}\.(?:c|cc|cpp|cxx|h|hpp))[:(](\d{1,9})"
_TROUBLE = r"(?i)fail|assert|error|expect"


@dataclass
class _Test:
    name: str
    outcome: Outcome = "listed"
    verdict: str = ""
    output: list[str] = field(default_factory=list)
    """What it printed from the first sign of trouble on, or else last."""
    troubled: bool = False


@dataclass
class _Call:
    folder: str
    tests: dict[int, _Test] = field(default_factory=dict)
    """By number."""
    running: dict[int, str] = field(default_factory=dict)
    """The names of those that have started and have no result, by number."""
    ended: bool = False


def collect(attachment: Attachment, lines: Sequence[str]) -> Iterator[Iterable[Record]]:
    """Yields a report for each call of ctest that the check made."""
    workdir, started = str(attachment.workdir), attachment.started
    printed = _printed(lines)
    folders = [
        *(call.folder for call in printed),
        *(line[len(_LOG_NAMED) : -len(_LOG) - 1] for line in lines if line.startswith(_LOG_NAMED)),
        *_build_folders(workdir, 3),
    ]
    fresh = {os.path.realpath(f) for f in folders if report_files.is_fresh(f"{f}/{_LOG}", started)}
    logs = {folder: _logged(folder, started) for folder in sorted(fresh)}
    for call in {call.folder: call for call in printed}.values():
        if log := logs.pop(call.folder, None):
            _complete(call, log)
    for call in (*printed, *logs.values()):
        if call.tests or call.running:
            yield _report(call, workdir)


def _build_folders(folder: str, depth: int) -> Iterator[str]:
    """The usual ones, such as build, build/debug, out/build/PRESET and PROJECT/build."""
    yield folder
    for name in report_files.subfolders(folder) if depth else ():
        inner = f"{folder}/{name}"
        leads_on = name.startswith(_BUILD_FOLDERS) or (
            depth == 3 and report_files.holds(inner, "CMakeLists.txt")
        )
        yield from _build_folders(inner, depth - 1 if leads_on else 0)


def _printed(lines: Sequence[str]) -> list[_Call]:
    calls: list[_Call] = []
    for line in lines:
        if line.startswith(_PROJECT):
            calls.append(_Call(os.path.realpath(line[len(_PROJECT) :].replace("\0", ""))))
        elif calls and (start := re.match(r" +Start +(\d{1,9}): (.+)", line)):
            calls[-1].running[int(start[1])] = start[2]
        elif calls and (result := re.match(_RESULT, line)):
            total, number, name, verdict = result.groups()
            outcome: Outcome = "failed" if verdict else "passed"
            if verdict in ("***Skipped", "***Not Run (Disabled)"):
                outcome = "skipped"
            reason = " ".join((verdict or "").replace("***", " ").split())
            calls[-1].tests[int(number)] = _Test(name, outcome, reason.removesuffix(" Exception:"))
            calls[-1].running.pop(int(number), None)
            calls[-1].ended |= len(calls[-1].tests) == int(total or 0)
    return calls


def _complete(call: _Call, log: _Call) -> None:
    """Adds what the tests printed, and those whose lines were filtered out."""
    if not call.ended and log.tests.keys() - call.tests.keys():
        call.tests, call.ended = log.tests | call.tests, log.ended
    for number in call.tests.keys() & log.tests.keys():
        call.tests[number].output = log.tests[number].output


def _logged(folder: str, started: float) -> _Call:
    call, test, in_output = _Call(folder), _Test(""), False
    for line in _lines_of(f"{folder}/{_LOG}"):
        if in_output:
            in_output = not line.endswith("<end of output>")
            if in_output:
                _keep_line(test, line)
        elif heading := re.match(r"(\d{1,9})/\d+ Test: (.*)", line):
            test = call.tests[int(heading[1])] = _Test(heading[2])
        elif line in ("Test Passed.", "Test Pass Reason:"):
            test.outcome, test.output = "passed", test.output[:1]
        elif line in ("Test Failed.", "Test Fail Reason:"):
            test.outcome, test.verdict = "failed", "Failed"
        else:
            in_output = line == "Output:"
            call.ended |= line.startswith("End testing: ")
    # The log says "Test Passed." of a test that was skipped or could not start.
    lists: dict[str, Outcome] = {"Disabled": "skipped", "Failed": "failed"}
    for name, outcome in lists.items():
        path = f"{folder}/{_LOGS}/LastTests{name}.log"
        for line in _lines_of(path) if report_files.is_fresh(path, started) else ():
            number, _, title = line.partition(":")
            known = call.tests.get(int(number)) if number.isdecimal() else None
            if known and known.name == title:
                known.outcome, known.verdict = outcome, known.verdict or "Not Run"
    return call


def _keep_line(test: _Test, line: str) -> None:
    if not line.strip("- "):
        return
    if not test.troubled:
        test.troubled = bool(re.search(_TROUBLE, line))
        del test.output[: None if test.troubled else -4]
    if len(test.output) < _KEPT_LINES:
        test.output.append(line[:300])


def _lines_of(path: str) -> Iterator[str]:
    if os.path.getsize(path) > _MAX_LOG_BYTES:
        raise BadReport(f"ctest's log {path} is over the limit of 256 MB.")
    with open(path, encoding="utf-8", errors="replace") as file:
        while line := file.readline(_LINE_CHARS):
            yield line.rstrip("\n")


def _report(call: _Call, workdir: str) -> Iterator[Record]:
    yield {"kind": "start", "runner": "ctest", "variant": call.folder, "built_in": call.folder}
    times: Counter[str] = Counter()
    for _, test in sorted(call.tests.items()):
        times[test.name] += 1
        name = test.name if times[test.name] == 1 else f"{test.name} #{times[test.name]}"
        record = {"kind": "test", "id": f"ctest::{name}", "outcome": test.outcome}
        yield record | _failure(test, workdir) if test.outcome == "failed" else record
    yield from ({"kind": "running", "id": f"ctest::{name}"} for name in call.running.values())
    if call.ended:
        yield {"kind": "end"}


def _failure(test: _Test, workdir: str) -> dict[str, Any]:
    output = [line.replace(os.path.join(workdir, ""), "") for line in test.output]
    verdict = [] if output and test.verdict == "Failed" else [test.verdict]
    places = (place(*found) for line in output for found in re.findall(_PLACE, line))
    at = first_of_users(at for at in places if os.path.isfile(os.path.join(workdir, at.path)))
    details = {"message": "\n".join([*verdict, *output[:8]])}
    return details | ({"path": at.path, "line": at.line} if at else {})
