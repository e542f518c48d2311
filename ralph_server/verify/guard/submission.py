"""What the guard is asked to judge."""

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass

from ralph_server.core.results.changes import Change
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.verify.checks.check import Check
from ralph_server.verify.checks.check_run import CheckRun
from ralph_server.verify.guard.protection import Protection


@dataclass(frozen=True, kw_only=True)
class Submission:
    """Two trees, and checks that pass on the second. The workdir holds the second."""

    store: SnapshotStore
    start: str
    """The tree that holds the starting tests."""
    tree: str
    changes: Sequence[Change]
    """From the one to the other, without files that are no part of the work, such as a plan."""
    checks: Mapping[str, Check]
    """By command."""
    runs: Mapping[str, CheckRun]
    """What each check gave on `tree`."""
    protection: Protection
    objective: str = ""
    prove: bool = False
    """Also run the new tests on the starting source."""
    is_judged_again: bool = False
    """The starting tests are run once more later, as at a plan's end."""
    rewritten: Collection[str] = ()
    """Files whose version in `start` is the user's, saved after the baseline was taken."""
    proposed: Collection[str] = ()
    """Starting test files that an agent wrote for this very work."""
    passed_before: Set[str] = frozenset()
    """Tests that passed until the proposed ones broke their build."""
