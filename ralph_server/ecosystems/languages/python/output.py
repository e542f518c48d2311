"""What pytest and unittest, and so Django's test command, print, and Python's tracebacks.

pytest's short summary names the tests, and the sections above it say where and why.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from ralph_server.core.results.checks import Finding, Tally
from ralph_server.ecosystems.output.compilers import split_place
from ralph_server.ecosystems.output.lines import (
    CUT,
    Location,
    Printout,
    ToolFindings,
    finding,
    first_of_users,
    place,
    sum_of,
    worded_tally,
)

_CUT = re.compile(CUT)
_SECTION = re.compile(r"={3,} ([A-Za-z ]+) ={3,}$")
_TOTALS = re.compile(
    r"(?:=+ )?((?:\d{1,9} [a-z]+(?: [a-z]+)?, )*+\d{1,9} [a-z]+(?: [a-z]+)??) in [\d.]+ ?s"
)
_TITLE = re.compile(r"_+ (?!_ )(.+) _+$")
_PHASE = re.compile(r"^(?:ERROR (?:at \w+ of|collecting)|\[doctest\]) ")
_SUBTEST = re.compile(r"^([\w.]+) [(\[].*")
_ENTRY = re.compile(
    r"(?:SUB)?(FAILED|ERROR)(?:[(\[].{0,100}?[)\]])? "
    r"([^:]+?\.\w+(?:::[^\[ ]+(?:\[.*?\])?)?)(?: - (.*))?$"
)
_FRAME = re.compile(r"((?:[A-Za-z]:)?[^\s:>][^:]*+):(\d{1,9}):(?: (.*))?$")
_EXCEPTION = re.compile(r"[\w.]*(?:Error|Exception)\b")
_TALLY = (
    r"(?:=+ )?\d+ (?:x?passed|x?failed|skipped|deselected)(?:, \d+ [a-z ]+)* in [\d.]+s\b"
    r"|(?:=+ )?no tests ran in "
)
_REPORTS = ("FAILURES", "ERRORS")
_SUMMARY = "short test summary info"

_PYTHON_FRAME = re.compile(r'(?:E )?\s+File "([^"]+)", line (\d{1,9})')


@dataclass
class _Session:
    blocks: list[tuple[str, list[str]]] = field(default_factory=list)
    entries: list[re.Match[str]] = field(default_factory=list)
    untitled: list[str] = field(default_factory=list)
    """Under --tb=line the failures have no titles."""


def read_pytest(output: Printout) -> ToolFindings:
    """Takes the failures out of pytest's output."""
    if not output.matches(rf"{_TOTALS.pattern}|={{3,}} (?:FAILURES|ERRORS|{_SUMMARY}) ="):
        return ToolFindings([])
    sessions = [_Session()]
    totals: list[int] = []
    kept: list[str] = []
    section, body = "", kept
    for line in output.lines:
        session = sessions[-1]
        if summary := _TOTALS.match(line):
            totals.append(sum(map(int, re.findall(r"(\d+) (?:failed|error)", summary[1]))))
            sessions.append(_Session())
            section, body = "", kept
        elif heading := _SECTION.match(line):
            section = heading[1]
            # Under -qq no totals end the summary, so another tool's output may follow it.
            body = {"FAILURES": session.untitled, _SUMMARY: kept}.get(section, [])
        elif _CUT.match(line):
            # What follows is the rest of some section, if pytest had started at all.
            section, body = _SUMMARY if section == _SUMMARY else "FAILURES", [] if section else kept
            kept.append(line)
        elif section in _REPORTS and (title := _TITLE.match(line)):
            body = []
            session.blocks.append((_SUBTEST.sub(r"\1", _PHASE.sub("", title[1])), body))
        elif (entry := _ENTRY.match(line)) and (section == _SUMMARY or _cut_off(section, entry)):
            session.entries.append(entry)
        else:
            body.append(line)
    output.lines = kept
    findings = [found for session in sessions for found in _findings(session)]
    # Subtests and phases of one test get a section each, so only pytest's own total is a count.
    total = sum(totals) if totals else None
    return ToolFindings(findings[:total] if total else findings, total)


def _cut_off(section: str, entry: re.Match[str]) -> bool:
    """Whether this is a line of a short summary whose heading was lost."""
    return section in _REPORTS and "::" in entry[2]


def _findings(session: _Session) -> list[Finding]:
    waiting: dict[str, deque[list[str]]] = defaultdict(deque)
    for title, body in session.blocks:
        waiting[title].append(body)
    listed = Counter(_title(entry[2]) for entry in session.entries)
    complete = {title for title, count in listed.items() if len(waiting[title]) == count}
    lines = deque(filter(None, map(_FRAME.match, _crash_lines(session))))
    if len(lines) != sum(entry[1] == "FAILED" for entry in session.entries):
        lines.clear()
    findings = []
    for entry in session.entries:
        name, message, at = entry[2], entry[3] or "", None
        file, bodies = name.partition("::")[0], waiting[_title(name)]
        # Two files can have a test of one name, and a cut can have taken either's section.
        if bodies and (_title(name) in complete or any(file in line for line in bodies[0][:60])):
            explained, at, _ = _explain(bodies.popleft())
            message = explained or message
        elif lines and entry[1] == "FAILED":
            crash = lines.popleft()
            message, at = crash[3] or message, first_of_users([place(crash[1], crash[2])])
        findings.append(finding(message, at or Location(file), name))
    for title, bodies in waiting.items():
        for body in bodies:
            message, at, outermost = _explain(body)
            findings.append(finding(message or title, at, _node_id(title, outermost)))
    return findings


def _crash_lines(session: _Session) -> list[str]:
    """Absolute paths, which tells them from most of what the tests printed."""
    return [line for line in session.untitled if re.match(r"/|[A-Za-z]:\\", line)]


def _title(node_id: str) -> str:
    names, bracket, case = node_id.partition("[")
    return (names.partition("::")[2].replace("::", ".") or names) + bracket + case


def _node_id(title: str, outermost: Location | None) -> str | None:
    if title.endswith(".py"):
        return title
    if not outermost:
        return None
    names, bracket, case = title.partition("[")
    return f"{outermost.path}::{names.replace('.', '::')}{bracket}{case}"


def _explain(body: list[str]) -> tuple[str, Location | None, Location | None]:
    """A failure's message, and the innermost and outermost of the user's frames."""
    frames: list[Location] = []
    errors: list[str] = []
    previous = ""
    for count, line in enumerate(body):
        if re.match("-+ Captured ", line):
            body = body[:count]
            break
        frame = None if line.startswith("E ") else _FRAME.match(line)
        if at := place(frame[1], frame[2]) if frame else _python_frame(line):
            frames.append(at)
        if line[:2] in ("E", "E "):
            errors = errors if previous[:2] in ("E", "E ") else []
            errors.append(line[1:].strip())
        previous = line
    if not errors and "Expected:" in body:
        errors = [" ".join(body[body.index("Expected:") :][:4])]
    if errors and errors[0].startswith("File "):
        errors = [line for line in errors if _EXCEPTION.match(line)]
    message = errors[0] if errors else _traceback(body)[0]
    return message, first_of_users(reversed(frames)), first_of_users(frames)


def read_unittest(output: Printout) -> ToolFindings:
    """Takes the failures out of unittest's output."""
    header = r"(?:FAIL|ERROR|UNEXPECTED SUCCESS): ([\w.]+) \(([\w.<>]+)\)"
    findings = []
    for match, body in output.take(header, r"={70}$|Ran \d+ tests? in "):
        method, owner = match.groups()
        # Before Python 3.11 the brackets hold only the class.
        name = owner if owner.endswith(f".{method}") else f"{owner}.{method}"
        message, at = _traceback([line for line in body if line.strip("-")])
        findings.append(finding(message, at, name.removeprefix("unittest.loader._FailedTest.")))
    if not output.matches(r"Ran \d+ tests? in "):
        return ToolFindings(findings)
    total = output.total(r"FAILED \((?:failures=(\d{1,9}))?(?:, )?(?:errors=(\d{1,9}))?")
    return ToolFindings(findings, total or 0)


def tally(output: Printout) -> list[Tally]:
    """Returns the counts in the summaries of pytest and of unittest."""
    found = worded_tally(output, _TALLY)
    if (total := output.total(r"Ran (\d{1,9}) tests? in [\d.]+s$")) is not None:
        verdicts = " ".join(match[1] for match in output.matches(r"(?:OK|FAILED) \((.*)\)$"))
        skipped = sum_of(r"(?:skipped|expected failures)=(\d{1,9})", verdicts)
        found.append(Tally(ran=max(total - skipped, 0), skipped=skipped))
    return found


def _python_frame(line: str) -> Location | None:
    """Returns the place that a line of a traceback names."""
    match = _PYTHON_FRAME.match(line)
    return place(match[1], match[2]) if match else None


def _traceback(lines: Sequence[str]) -> tuple[str, Location | None]:
    """The exception that a Python traceback ends in, and the innermost of the user's frames."""
    frames = [(n, at) for n, line in enumerate(lines) if (at := _python_frame(line))]
    after = lines[frames[-1][0] + 1 :] if frames else lines
    message = next((line for line in after if not line.startswith(" ")), "")
    return message, first_of_users(at for _, at in reversed(frames))


def read_crash(output: Printout) -> list[Finding] | None:
    """Returns the exception that ended a Python program, if the output has one."""
    message, at = _traceback(output.lines)
    if at:
        return [finding(message, at)]
    if errors := [line[1:] for line in output.lines if line.startswith("E   ")]:
        # pytest could not load a conftest.py.
        frames = filter(None, map(split_place, reversed(output.lines)))
        at = first_of_users(Location(at.path, at.line) for _, at in frames)
        return [finding(errors[-1], at)] if at else []
    return None
