"""What Node's test runners and ESLint print, and JavaScript's errors with their stacks.

A test's name is `file > describe > title`, as far as it is printed.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from ralph_server.core.results.checks import Finding, Tally
from ralph_server.ecosystems.output.compilers import FILE
from ralph_server.ecosystems.output.lines import (
    Location,
    Printout,
    ToolFindings,
    finding,
    first_of_users,
    place,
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

_TAP = r"( *)(?:# Subtest: (.*)|(not )?ok \d+(?: -)? ?(.*))"
_SPEC = r"( *)✖ (.+) \([\d.]+ms\)$"

_PROBLEM = re.compile(r" +(\d{1,9}):(\d{1,9}) +(error|warning) +(.+)")

_JS_FRAME = re.compile(r"((?:file://)?(?:[A-Za-z]:)?[^:]++):(\d{1,9}):(\d{1,9})\)?(?: \{)?$")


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
        places = (_place(f if f.startswith(match[2]) else f.rpartition(" ")[2]) for f in frames)
        at = first_of_users(filter(None, places)) or Location(match[2])
        findings.append(finding(_message(shared), at, match[1]))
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
            at = _stack(body) or (Location(file) if file else None)
            found[name, at] = finding(_message(body), at, name)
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
            findings.append(finding(_message(lines[last + 1 :]), _stack(body), name))
    return ToolFindings(findings, output.total(r"  (\d{1,9}) failing$") or 0)


def _up_to_end_of_stack(lines: list[str]) -> list[str]:
    """Nothing marks the end of mocha's last failure, and another tool's output may follow."""
    frames = [line.startswith("      at ") for line in lines]
    ends = (n for n in range(1, len(lines)) if frames[n - 1] and not frames[n])
    return lines[: next(ends, None)]


def read_tap(output: Printout) -> ToolFindings:
    """Takes the failures out of TAP output."""
    if not output.matches(r"TAP version \d|\s*not ok \d|1\.\.\d+$"):
        return ToolFindings([])
    findings = []
    titles: dict[int, str] = {}
    for match, body in output.take(_TAP, r"\S"):
        depth = len(match[1])
        titles = {above: title for above, title in titles.items() if above < depth}
        titles[depth] = title = re.sub(r"\\([#\\])", r"\1", match[2] or match[4] or "")
        if not match[3] or re.search(r"(?i) # (?:todo|skip)", match[4]):
            continue
        fields = _fields(body)
        if fields.get("failureType") == ["subtestsFailed"]:
            continue
        declared = _place("".join(fields.get("location", [])))
        thrown = first_of_users(filter(None, map(_place, fields.get("stack", []))))
        message = _message(fields.get("error") or fields.get("message") or [title])
        findings.append(_failure(message, list(titles.values())[-10:], declared, thrown))
    return ToolFindings(findings, output.total(r"# (?:fail|cancelled) +(\d{1,9})$"))


def read_spec(output: Printout) -> ToolFindings:
    """Takes the failures out of the spec reporter's output."""
    total = output.total(r"ℹ (?:fail|cancelled) (\d{1,9})$")
    findings = []
    for match, body in output.take(r"test at (.+:\d+:\d+)$", r"[^\s✖]"):
        if body and (title := re.match(_SPEC, body[0])):
            declared = _place(match[1])
            findings.append(_failure(_message(body[1:]), [title[2]], declared, _stack(body)))
    # The list at the end repeats these, and says which file each is in.
    as_they_ran = output.take(_SPEC, r"\S|\s*[✔▶﹣]")
    if not findings:
        findings = [
            _failure(_message(body), [match[2]], None, _stack(body))
            for match, body in as_they_ran
            if body
        ]
    return ToolFindings(findings, total)


def tally(output: Printout) -> list[Tally]:
    """Returns the counts in the summaries of jest and vitest, of mocha, and of `node --test`."""
    found = worded_tally(output, _TALLY)
    if (passed := output.total(r"  (\d{1,9}) passing \(")) is not None:
        failed = output.total(r"  (\d{1,9}) failing$") or 0
        pending = output.total(r"  (\d{1,9}) pending$") or 0
        found.append(Tally(ran=passed + failed, skipped=pending))
    if (ran := output.total(r"[#ℹ] (?:pass|fail|cancelled) +(\d{1,9})$")) is not None:
        skipped = output.total(r"[#ℹ] (?:skipped|skip|todo) +(\d{1,9})$") or 0
        found.append(Tally(ran=ran, skipped=skipped))
    return found


def _failure(
    message: str, titles: Iterable[str], declared: Location | None, thrown: Location | None
) -> Finding:
    files = [declared.path] if declared else []
    # A file that fails to load is reported as a test with its path for a title.
    name = " > ".join([*files, *(title for title in titles if not title.endswith(tuple(files)))])
    return finding(message, thrown or declared, name)


def _fields(body: list[str]) -> dict[str, list[str]]:
    """The top keys of a TAP result's YAML, each with its lines."""
    fields: dict[str, list[str]] = {}
    indent = len(body[0]) - len(body[0].lstrip()) if body else 0
    lines: list[str] = []
    for line in takewhile(lambda line: line[indent:] != "...", body):
        if key := re.match(r"(\w+): ?(.*)", line[indent:]):
            value = key[2][1:-1] if key[2].startswith(("'", '"', "`")) else key[2]
            lines = fields[key[1]] = [] if value in ("|-", "|", "") else [value]
        else:
            lines.append(line.strip())
    return fields


def read_eslint(output: Printout) -> ToolFindings:
    """Reads ESLint's errors, and the warnings too if they failed the check."""
    total = output.total(r"✖ \d+ problems? \((\d{1,9}) errors?")
    strict = bool(output.matches("ESLint found too many warnings"))
    findings = []
    file = ""
    for line in output.lines:
        if not (match := _PROBLEM.match(line)):
            file = file if line.startswith(" ") else line if FILE.search(line) else ""
        elif file and (strict or match[3] == "error"):
            findings.append(finding(match[4], place(file, match[1], match[2])))
    return ToolFindings(findings, total)


def _place(text: str) -> Location | None:
    """The place in `file:1:2` or `function (file:1:2)`."""
    match = _JS_FRAME.match(text.partition(" (")[2] or text.removeprefix("async "))
    return place(match[1].removeprefix("file://"), match[2], match[3]) if match else None


def _stack(lines: Iterable[str]) -> Location | None:
    """Returns the innermost place in a stack that is in no library."""
    frames = (line.lstrip()[3:] for line in lines if line.lstrip().startswith("at "))
    return first_of_users(filter(None, map(_place, frames)))


def _message(lines: Sequence[str]) -> str:
    """The first line, with the values that an assertion prints under it."""
    first, *rest = [line.strip() for line in lines[:6]] or [""]
    values = [line for line in rest if line.startswith(("Expected", "Received"))]
    if first.endswith(":") and rest and not rest[0].startswith(("at ", "+ ")):
        values = rest[:1]
    return " ".join([first, *values])


def read_crash(output: Printout) -> list[Finding] | None:
    """Returns the error that ended a Node program, if the output has one."""
    if (thrown := output.matches(r"\w*Error\b.*")) and (at := _stack(output.lines)):
        return [finding(thrown[0][0], at)]
    return None
