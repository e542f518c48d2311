"""How many tests a check ran, and how many it skipped, by its runners' own summaries."""

import re

from ralph_server.core.checks import Tally
from ralph_server.core.findings.output import Output

# pytest, jest, vitest and cargo: numbers, each followed by a word.
_SUMMARY = (
    r"(?:=+ )?\d+ (?:x?passed|x?failed|skipped|deselected)(?:, \d+ [a-z ]+)* in [\d.]+s\b"
    r"|(?:=+ )?no tests ran in "
    r"|Tests: .*\b\d+ total$"
    r"| +Tests  (?:no tests$|\d+ [a-z].* \(\d+\)$)"
    r"|No (?:tests|test files) found, exiting"
    r"|test result: .*"
)
_RAN = r"\b(\d{1,9}) (?:passed|failed|xpassed)\b"
_SKIPPED = r"\b(\d{1,9}) (?:skipped|xfailed|ignored|todo)\b"


def read(output: Output) -> Tally | None:
    found = [*_worded(output), *_unittest(output), *_mocha(output), *_node(output), *_go(output)]
    if not found:
        return None
    return Tally(ran=sum(ran for ran, _ in found), skipped=sum(skipped for _, skipped in found))


def _worded(output: Output) -> list[tuple[int, int]]:
    lines = [match[0] for match in output.matches(_SUMMARY)]
    return [(_sum(_RAN, line), _sum(_SKIPPED, line)) for line in lines]


def _unittest(output: Output) -> list[tuple[int, int]]:
    total = output.total(r"Ran (\d{1,9}) tests? in [\d.]+s$")
    if total is None:
        return []
    verdicts = " ".join(match[1] for match in output.matches(r"(?:OK|FAILED) \((.*)\)$"))
    skipped = _sum(r"(?:skipped|expected failures)=(\d{1,9})", verdicts)
    return [(max(total - skipped, 0), skipped)]


def _mocha(output: Output) -> list[tuple[int, int]]:
    passed = output.total(r"  (\d{1,9}) passing \(")
    failed, pending = (output.total(rf"  (\d{{1,9}}) {word}$") for word in ("failing", "pending"))
    return [] if passed is None else [(passed + (failed or 0), pending or 0)]


def _node(output: Output) -> list[tuple[int, int]]:
    ran = output.total(r"[#ℹ] (?:pass|fail|cancelled) +(\d{1,9})$")
    skipped = output.total(r"[#ℹ] (?:skipped|skip|todo) +(\d{1,9})$")
    return [] if ran is None else [(ran, skipped or 0)]


def _go(output: Output) -> list[tuple[int, int]]:
    """go reports on packages, so one that ran any test counts as one."""
    packages = output.matches(r"(?:ok  |FAIL|\?   )\t\S+\t(.+)")
    return [(int("[no test" not in match[1]), 0) for match in packages]


def _sum(pattern: str, text: str) -> int:
    return sum(map(int, re.findall(pattern, text)))
