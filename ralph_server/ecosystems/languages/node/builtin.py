"""`node --test`, with the TAP reporter and with the spec reporter."""

import re
from collections.abc import Iterable
from itertools import takewhile

from ralph_server.core.results.checks import Finding, Tally
from ralph_server.ecosystems.languages.node.stacks import js_message, js_place, js_stack
from ralph_server.ecosystems.output.lines import (
    Location,
    Printout,
    ToolFindings,
    finding,
    first_of_users,
)

_TAP = r"( *)(?:# Subtest: (.*)|(not )?ok \d+(?: -)? ?(.*))"
_SPEC = r"( *)✖ (.+) \([\d.]+ms\)$"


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
        declared = js_place("".join(fields.get("location", [])))
        thrown = first_of_users(filter(None, map(js_place, fields.get("stack", []))))
        message = js_message(fields.get("error") or fields.get("message") or [title])
        findings.append(_failure(message, list(titles.values())[-10:], declared, thrown))
    return ToolFindings(findings, output.total(r"# (?:fail|cancelled) +(\d{1,9})$"))


def read_spec(output: Printout) -> ToolFindings:
    """Takes the failures out of the spec reporter's output."""
    total = output.total(r"ℹ (?:fail|cancelled) (\d{1,9})$")
    findings = []
    for match, body in output.take(r"test at (.+:\d+:\d+)$", r"[^\s✖]"):
        if body and (title := re.match(_SPEC, body[0])):
            declared = js_place(match[1])
            findings.append(_failure(js_message(body[1:]), [title[2]], declared, js_stack(body)))
    # The list at the end repeats these, and says which file each is in.
    as_they_ran = output.take(_SPEC, r"\S|\s*[✔▶﹣]")
    if not findings:
        findings = [
            _failure(js_message(body), [match[2]], None, js_stack(body))
            for match, body in as_they_ran
            if body
        ]
    return ToolFindings(findings, total)


def tally(output: Printout) -> list[Tally]:
    """Returns the counts in the summary."""
    ran = output.total(r"[#ℹ] (?:pass|fail|cancelled) +(\d{1,9})$")
    skipped = output.total(r"[#ℹ] (?:skipped|skip|todo) +(\d{1,9})$")
    return [] if ran is None else [Tally(ran=ran, skipped=skipped or 0)]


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
