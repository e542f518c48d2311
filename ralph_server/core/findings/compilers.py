"""Compilers, linters and type checkers, which report places and not tests."""

import re
from itertools import pairwise

from ralph_server.core.checks import Finding
from ralph_server.core.findings.output import (
    Output,
    Report,
    finding,
    first_of_users,
    js_stack,
    place,
    traceback,
)

# A folder's name may have spaces, but so has any sentence: only a path with a slash may.
_PATH = r"(?:[A-Za-z]:)?(?:[^\s:\"'(|]++|[^\s:\"'(|/\\]*+[/\\][^:\"'(|]++)"
_FILE = re.compile(r"\.[A-Za-z]\w*$|[/\\][\w-]+$|file$")
_LOCATED = re.compile(
    rf" {{0,2}}({_PATH})(?::(\d{{1,9}})(?::(\d{{1,9}}))?(?::\d+:\d+)?(?::| -)"
    r"|\((\d{1,9}),(\d{1,9})\):) (.+)"
)
_ARROW = re.compile(r" *--> ((?:[A-Za-z]:)?[^:]+):(\d{1,9}):(\d{1,9})$")
_ASIDE = re.compile(r"(?i)(?:warning|note|help|info|information|hint)\b(?::|\[| TS)| ")
_ERROR = re.compile(r"(?:fatal )?error\b")
_ESLINT = re.compile(r" +(\d{1,9}):(\d{1,9}) +(error|warning) +(.+)")
_TOTAL = (
    r"Found (\d{1,9}) errors?(?:\.| in )|Found \d+ errors? \(\d+ fixed, (\d{1,9}) remaining"
    r"|(\d{1,9}) files? would be reformatted|All checks passed!|Success: no issues found"
)


def read_eslint(output: Output) -> Report:
    total = output.total(r"✖ \d+ problems? \((\d{1,9}) errors?")
    strict = bool(output.matches("ESLint found too many warnings"))
    findings = []
    file = ""
    for line in output.lines:
        if not (match := _ESLINT.match(line)):
            file = file if line.startswith(" ") else line if _FILE.search(line) else ""
        elif file and (strict or match[3] == "error"):
            findings.append(finding(match[4], place(file, match[1], match[2])))
    return Report(findings, total)


def read(output: Output) -> Report:
    """`file:line:col: message` and its kin, and rustc's and ruff's message above an arrow."""
    found = {}
    for above, line in pairwise(["", *output.lines]):
        if (arrow := _ARROW.match(line)) and not _ASIDE.match(above):
            message, at = above, place(*arrow.groups())
        elif match := _located(line):
            message, at = match[6], place(match[1], match[2] or match[4], match[3] or match[5])
            if _ASIDE.match(message) or not (at.column or _ERROR.match(message)):
                continue
        else:
            continue
        # cargo repeats an error for each target that has the file.
        found[message, at] = finding(message.removeprefix("error: ").replace(" [*]", ""), at)
    return Report(list(found.values()), output.total(_TOTAL))


def read_hints(output: Output) -> list[Finding]:
    """For output that names no failure: a crash's place, or whatever else has one."""
    lines = output.lines
    message, at = traceback(lines)
    if at:
        return [finding(message, at)]
    located = [match for match in map(_located, lines) if match]
    if errors := [line[1:] for line in lines if line.startswith("E   ")]:
        # pytest could not load a conftest.py.
        at = first_of_users(place(match[1], match[2]) for match in reversed(located))
        return [finding(errors[-1], at)] if at else []
    if (thrown := output.matches(r"\w*Error\b.*")) and (at := js_stack(lines)):
        return [finding(thrown[0][0], at)]
    return [
        finding(match[6], place(match[1], match[2] or match[4], match[3] or match[5]))
        for match in located
        if not match[6].startswith("note:")
    ]


def _located(line: str) -> re.Match[str] | None:
    match = _LOCATED.match(line.removeprefix("vet: "))
    return match if match and _FILE.search(match[1]) else None
