"""jest, vitest and mocha. A test's name is `file > describe > title`, as far as it is printed."""

import re

from ralph_server.core.results.checks import Tally
from ralph_server.ecosystems.languages.node.stacks import js_message, js_place, js_stack
from ralph_server.ecosystems.output.lines import (
    Location,
    Printout,
    ToolFindings,
    finding,
    first_of_users,
    worded_tally,
)

_FILE = r"\.[cm]?[jt]sx?"
_JEST_FILE = rf" ?(PASS|FAIL) +(.+?{_FILE})(?: \(.*\))?$"
_TALLY = (
    r"Tests: .*\b\d+ total$"
    r"| +Tests  (?:no tests$|\d+ [a-z].* \(\d+\)$)"
    r"|No (?:tests|test files) found, exiting"
)
_JEST_NOTICES = ("Console", "Cannot log after", "Validation Warning", "Deprecation Warning")


def read_vitest(output: Printout) -> ToolFindings:
    """Takes the failures out of vitest's output."""
    if not output.matches(r" Test Files  |⎯+ Failed "):
        return ToolFindings([])
    header = rf" FAIL  +(?:\|[^|]*\| +)?((.+?{_FILE})(?: > .*)?)(?: \[ .* \])?$"
    findings = []
    shared: list[str] = []
    # Tests that fail alike are listed together, above one copy of the error.
    for match, body in reversed(output.take(header, r"⎯| Test Files  ")):
        shared = body or shared
        frames = (line[3:] for line in shared[:200] if line.startswith(" ❯ "))
        places = (js_place(f if f.startswith(match[2]) else f.rpartition(" ")[2]) for f in frames)
        at = first_of_users(filter(None, places)) or Location(match[2])
        findings.append(finding(js_message(shared), at, match[1]))
    tests = output.total(r" +Tests  (?:(\d{1,9}) failed)?")
    others = output.total(r"⎯+ Failed Suites (\d{1,9}) | +Errors  (\d{1,9}) error")
    return ToolFindings(findings[::-1], (tests or 0) + (others or 0))


def read_jest(output: Printout) -> ToolFindings:
    """Takes the failures out of jest's output."""
    if not output.matches(rf"Test Suites: |{_JEST_FILE}"):
        return ToolFindings([])
    # With many files, jest prints each failure again at the end.
    found = {}
    file, unloaded = "", set()
    for match, body in output.take(rf"{_JEST_FILE}|  ● (.+)", r"Test Suites: |Summary of all"):
        if match[2]:
            file = match[2]
        elif not match[3].startswith(_JEST_NOTICES):
            titles = match[3].split(" › ")
            if titles == ["Test suite failed to run"]:
                titles = []
                unloaded.add(file)
            name = " > ".join(filter(None, [file, *titles]))
            at = js_stack(body) or (Location(file) if file else None)
            found[name, at] = finding(js_message(body), at, name)
    tests = output.total(r"Tests: +(?:(\d{1,9}) failed)?")
    return ToolFindings(list(found.values()), None if tests is None else tests + len(unloaded))


def read_mocha(output: Printout) -> ToolFindings:
    """Takes the failures out of mocha's output."""
    if not output.matches(r"  \d+ passing \("):
        return ToolFindings([])
    findings = []
    for match, taken in output.take(r"  \d+\) (.+)", r"  \d+ passing \("):
        body = _up_to_end_of_stack(taken)
        output.lines += taken[len(body) :]
        lines = [match[1], *body]
        # The run's own list of titles has the same numbers, but no colon and no stack.
        last = next((n for n, line in enumerate(lines[:10]) if line.endswith(":")), None)
        if last is not None and any(re.match(r"\s+(?:at |\w*Error)", line) for line in body):
            name = " > ".join(line.strip() for line in lines[: last + 1]).removesuffix(":")
            findings.append(finding(js_message(lines[last + 1 :]), js_stack(body), name))
    return ToolFindings(findings, output.total(r"  (\d{1,9}) failing$") or 0)


def tally_jest_and_vitest(output: Printout) -> list[Tally]:
    """Returns the counts in their summaries."""
    return worded_tally(output, _TALLY)


def tally_mocha(output: Printout) -> list[Tally]:
    """Returns the counts in mocha's summary."""
    passed = output.total(r"  (\d{1,9}) passing \(")
    failed, pending = (output.total(rf"  (\d{{1,9}}) {word}$") for word in ("failing", "pending"))
    return [] if passed is None else [Tally(ran=passed + (failed or 0), skipped=pending or 0)]


def _up_to_end_of_stack(lines: list[str]) -> list[str]:
    """Nothing marks the end of mocha's last failure, and another tool's output may follow."""
    frames = [line.startswith("      at ") for line in lines]
    ends = (n for n in range(1, len(lines)) if frames[n - 1] and not frames[n])
    return lines[: next(ends, None)]
