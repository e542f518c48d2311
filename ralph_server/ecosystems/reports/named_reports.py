"""The JUnit XML files that the user names with --verify-report."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ralph_server.ecosystems.reports import report_files
from ralph_server.ecosystems.reports.reporter import Attachment, BadReport, Record


def collect(attachment: Attachment, lines: Sequence[str]) -> Iterator[Iterable[Record]]:
    """Yields one report for all the named files that this run of the check wrote."""
    found = (path for glob in attachment.report_globs for path in _matches(attachment, glob))
    fresh = {os.path.realpath(p): p for p in found if report_files.is_fresh(p, attachment.started)}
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
