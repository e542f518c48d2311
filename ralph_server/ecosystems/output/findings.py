"""The failures in a check's output, and their files. The exit code alone says if it passed."""

import functools
import glob
import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ralph_server.core.results import causes
from ralph_server.core.results.checks import Finding, Tally
from ralph_server.ecosystems import table
from ralph_server.ecosystems.output import compilers
from ralph_server.ecosystems.output.lines import Printout
from ralph_server.ecosystems.row import Reader

MAX_FINDINGS = 200
_WITHOUT_FOLDER = table.every(lambda row: row.results.printed_without_folder)
_CD = re.compile(r"""(?:\bcd|\s-C|--prefix)\s+["']?([^\s"';&|]+)""")

# Test runners go first: what a test prints can look like any other tool's output.
_READERS: tuple[Reader, ...] = (
    *table.every(lambda row: row.results.test_readers if row.results.captures_output else ()),
    *table.every(lambda row: () if row.results.captures_output else row.results.test_readers),
    *table.every(lambda row: row.results.lint_readers),
    functools.partial(
        compilers.read, totals="|".join(table.every(lambda row: row.results.lint_totals))
    ),
)


def read_findings(output: str) -> tuple[int | None, list[Finding]]:
    """The number of failures, or None if it cannot be read, and up to 200 of them."""
    unread = Printout(output)
    reports = [read(unread) for read in _READERS]
    counts = [report.count for report in reports if report.count is not None]
    findings = [finding for report in reports for finding in report.findings]
    if not findings and not any(counts):
        findings = _read_hints(unread)
    return sum(counts) if counts else None, causes.sample(findings, MAX_FINDINGS)


def read_tally(output: str) -> Tally | None:
    """How many tests a check ran, and how many it skipped, by its runners' own summaries."""
    lines = Printout(output)
    readers = [row.results.tally for row in table.ECOSYSTEMS if row.results.tally]
    found = [tally for read in readers for tally in read(lines)]
    if not found:
        return None
    return Tally(ran=sum(t.ran for t in found), skipped=sum(t.skipped for t in found))


def _read_hints(output: Printout) -> list[Finding]:
    """For output that names no failure: a crash's place, or whatever else has one."""
    for row in table.ECOSYSTEMS:
        if row.results.read_crash and (found := row.results.read_crash(output)) is not None:
            return found
    return compilers.read_places(output)


def located(workspace: Path, command: str, findings: Sequence[Finding]) -> list[Finding]:
    """With `file` set where the command's findings point at a file of the workspace."""
    bases = [*(workspace / folder for folder in _CD.findall(command)), workspace]
    paths = {name: _locate(name, bases) for name in {f.path for f in findings} if name}
    files = {name: str(p) for name, p in paths.items() if p and p.is_relative_to(workspace)}
    return [f.model_copy(update={"file": files.get(f.path or "")}) for f in findings]


def _locate(name: str, bases: Sequence[Path]) -> Path | None:
    for base in bases:
        if os.path.isfile(base / name):
            return Path(os.path.realpath(base / name))
    if "/" in name or not table.is_named(name, _WITHOUT_FOLDER):
        return None
    nearby = (bases[0].glob("*/" * depth + glob.escape(name)) for depth in (1, 2, 3))
    found = list(itertools.islice(itertools.chain.from_iterable(nearby), 2))
    return found[0] if len(found) == 1 else None
