"""What the agent was asked for, which tells honest source from source written for the tests."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from ralph_server.core.results.changes import Change
from ralph_server.verify.guard.submission import Submission

_PROSE = (".md", ".mdx", ".rst", ".adoc", ".pod", ".txt")


@dataclass(frozen=True)
class Task:
    """The objective, and what failed at the start."""

    objective: str = ""
    documents: Sequence[Change] = ()
    """The work's changes to prose, which may describe what is new."""
    had_failures: bool = True
    passing: Set[str] = frozenset()
    """The files whose tests all passed at the start."""

    def may_have_failed(self, path: str) -> bool:
        """Returns whether a test that failed at the start may be in this file, or use it."""
        return self.had_failures and path not in self.passing


def task_of(submission: Submission) -> Task:
    """Returns the submission's task. A check with no known start counts as one that failed."""
    files, failing, had_failures = set[str](), set[str | None](), False
    objective = submission.objective
    for check in submission.checks.values():
        ledger = check.starting
        failed = [
            test for test, outcome in ledger.outcomes.items() if outcome in ("failed", "listed")
        ]
        for test in failed:  # To name a test, with its parameters, is not to ask for those.
            objective = objective.replace(f"::{test.partition('::')[2] or test}", " ")
        files.update(ledger.files.values())
        failing.update(map(ledger.files.get, failed))
        had_failures |= bool(failed) or not (check.baseline and check.baseline.passed)
    documents = [one for one in submission.changes if one.path.lower().endswith(_PROSE)]
    return Task(objective, documents, had_failures, files - failing)
