"""pytest: the short summary names the tests, and the sections above it say where and why."""

import re
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

from ralph_server.core.results.checks import Finding, Tally
from ralph_server.ecosystems.languages.python.tracebacks import python_frame, traceback
from ralph_server.ecosystems.output.lines import (
    CUT,
    Location,
    Printout,
    ToolFindings,
    finding,
    first_of_users,
    place,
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


@dataclass
class _Session:
    blocks: list[tuple[str, list[str]]] = field(default_factory=list)
    entries: list[re.Match[str]] = field(default_factory=list)
    untitled: list[str] = field(default_factory=list)
    """Under --tb=line the failures have no titles."""


def read(output: Printout) -> ToolFindings:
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


def tally(output: Printout) -> list[Tally]:
    """Returns the counts in pytest's summaries."""
    return worded_tally(output, _TALLY)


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
        if at := place(frame[1], frame[2]) if frame else python_frame(line):
            frames.append(at)
        if line[:2] in ("E", "E "):
            errors = errors if previous[:2] in ("E", "E ") else []
            errors.append(line[1:].strip())
        previous = line
    if not errors and "Expected:" in body:
        errors = [" ".join(body[body.index("Expected:") :][:4])]
    if errors and errors[0].startswith("File "):
        errors = [line for line in errors if _EXCEPTION.match(line)]
    message = errors[0] if errors else traceback(body)[0]
    return message, first_of_users(reversed(frames)), first_of_users(frames)
