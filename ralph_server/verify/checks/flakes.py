"""Finding flaky tests in the runs of the checks that are made anyway."""

from collections.abc import Iterable

from ralph_server.verify.checks.check_run import CheckRun


class Flakes:
    """Remembers which tests have failed on the files as they are, to see if they pass on them."""

    def __init__(self) -> None:
        self._files: object = None
        self._failed: dict[str, set[str]] = {}
        """By command."""

    def mark(self, files: object, runs: Iterable[CheckRun]) -> None:
        """Mark as flaky, in the ledgers of these runs, the tests that failed on these files before.

        `files` is any value that is equal for equal files, such as a tree. None is equal to none.
        A test that fails only apart from the others is not flaky, so a partial run is left out. Nor
        is a file that failed to load, as it may have lacked a package that is installed by now.
        """
        if files is None or files != self._files:
            self._files, self._failed = files, {}
        for run in runs:
            ledger, failed = run.ledger, self._failed.setdefault(run.result.command, set())
            ledger.flaky |= {test for test in failed if ledger.outcomes.get(test) == "passed"}
            if not ledger.partial:
                failed |= {*ledger.having("failed", "tolerated"), *ledger.hanging} - ledger.unloaded

    def would_mark(self, files: object, runs: Iterable[CheckRun]) -> bool:
        """Return whether a test passes in these runs that failed on these files before."""
        return files == self._files and any(
            run.ledger.outcomes.get(test) == "passed"
            for run in runs
            for test in self._failed.get(run.result.command, ())
        )

    def note_output(self, files: object) -> None:
        """Note that the files are these now, through nothing but what the checks wrote."""
        self._files = files
