"""A check to run, and what its tests are held to."""

from collections.abc import Set
from dataclasses import dataclass, field

from ralph_server.core.results.checks import CheckSummary
from ralph_server.core.results.ledger import Ledger


@dataclass(frozen=True)
class Check:
    """One of the user's commands, with what it gave at the start and what may go on failing."""

    command: str
    baseline: CheckSummary | None = None
    """Its result with the starting tests, if that is known."""
    starting: Ledger = field(default_factory=Ledger)
    """What it reported then. Empty if that is not known."""
    tolerate: str | None = None
    """A regular expression for the ids of the tests that may fail."""
    is_lenient: bool = False
    """It asks only that no test gets worse, as the run's checks do of one item in a plan."""
    excuses_exit: bool = False
    """It exited with an error before the work began, so its tests alone judge it."""
    flaky: Set[str] = frozenset()
    """The tests that the run has found to be flaky."""
