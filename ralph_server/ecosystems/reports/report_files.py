"""Looking for the report files that one run of a check wrote. Most checks write none, so this
keeps to plain strings and single system calls."""

import itertools
import os
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ralph_server.ecosystems.reports.reporter import Attachment, BadReport, Record
from ralph_server.host.fs.files import written_at

_CLOCK_SKEW_SECONDS = 60


def is_fresh(path: str, started: float) -> bool:
    """Whether the file was written since `started`, and is not dated in the future."""
    try:
        info = os.stat(path)
    except OSError:
        return False
    latest = time.time() + _CLOCK_SKEW_SECONDS
    return stat.S_ISREG(info.st_mode) and started <= written_at(info) and info.st_mtime <= latest


def holds(folder: str, *names: str) -> bool:
    """Whether it has any of them."""
    return any(os.access(f"{folder}/{name}", os.F_OK) for name in names)


def subfolders(folder: str) -> list[str]:
    """Returns the names of its folders, without links, which may lead to another checkout."""
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.name for entry in entries if entry.is_dir(follow_symlinks=False))
    except OSError:
        return []


def collect_named(attachment: Attachment, lines: Sequence[str]) -> Iterator[Iterable[Record]]:
    """Yields one report for the JUnit XML that this run wrote and --verify-report names."""
    found = (path for glob in attachment.report_globs for path in _matches(attachment, glob))
    fresh = {os.path.realpath(p): p for p in found if is_fresh(p, attachment.started)}
    if fresh:
        from ralph_server.ecosystems.reports import junit

        workdir = str(attachment.workdir)
        files = [(path, junit.PrintedPaths(workdir)) for path in sorted(fresh.values())]
        yield itertools.chain(junit.report("junit", workdir, files), [{"kind": "end"}])


def _matches(attachment: Attachment, glob: str) -> list[str]:
    """Unlike the glob module, pathlib does not follow links round in circles."""
    pattern = Path(f"{glob}/*.xml" if glob.endswith(("/", "**")) else glob)
    base = attachment.workdir / pattern.anchor
    try:
        return [str(path) for path in base.glob(str(pattern.relative_to(pattern.anchor)))]
    except (ValueError, IndexError) as error:
        raise BadReport(f"Correct the glob in --verify-report {glob}: {error}.") from None
