"""Running a real test runner as a check would, to see what its reporter tells."""

import time

import anyio

from ralph_server.ecosystems.reports.reporter import Wishes
from ralph_server.runner.files import workdir
from ralph_server.verify.checks.reporters import CommandRunner


def observe(folder, command, report_globs=(), **wishes):
    observer = CommandRunner(workdir.environment(folder), 300, report_globs)
    wishes.setdefault("since", time.time())
    return anyio.run(observer.observe, command, Wishes(str(folder), **wishes))


def outcomes(folder, command, **wishes):
    """By test id. The report must be sound."""
    seen = observe(folder, command, **wishes)
    assert seen.reports, seen.output
    assert not seen.reports.ledger.problems, seen.output
    return seen.reports.ledger.outcomes
