"""Bringing a run's work together with what has changed beside it."""

from typing import Literal, NamedTuple

from pydantic import Field

from ralph_server.core.base.text import plural
from ralph_server.core.base.wire import Wire
from ralph_server.core.results.changes import Change

Conflict = Literal[
    "markers", "deleted_by_work", "deleted_by_base", "unmergeable", "renamed", "displaced"
]
"""How a file conflicts. With `markers` it holds both versions of the lines. A `renamed` one has a
name that only one side gave it, and a `displaced` one a name that git made up. Any other holds the
version that was not deleted, or else the base's."""
USERS_LABEL, WORK_LABEL = "your files", "the run's work"
"""What the first and the last line of a conflict in uncommitted files say."""


class Merge(Wire):
    """The two sides of a `sync`, or of an `apply` whose conflicts an agent settles."""

    source: str
    """The run whose work it is."""
    branch: str
    """That run's branch."""
    base: str
    """What the work is merged with, in words: a branch's name, or the user's files."""
    base_commit: str | None = None
    """null for an apply."""
    old_base: str | None = None
    """If the base was amended or rebased: its commit that the branch has, and it no longer does."""
    work: str
    """The commit at the tip of `branch`. For an apply: the snapshot of the run's files."""
    commits: int = 0
    """How many of the base's the branch lacks."""
    changes: list[Change] = Field(default_factory=list)
    """For an apply: the work, in the snapshot store of `source`."""
    new_tests: list[str] = Field(default_factory=list)
    """With `fixed_tests`: those that showed the run's goal."""
    fixed_tests: list[str] = Field(default_factory=list)
    was_reviewed: bool = False
    """The user has accepted or approved changes that the run made to its starting tests."""

    @property
    def is_sync(self) -> bool:
        """Whether the result is a merge commit on `branch`."""
        return self.base_commit is not None

    @property
    def last_marker(self) -> str:
        """The label on the line that ends each conflict."""
        return self.work if self.is_sync else WORK_LABEL


class Standing(NamedTuple):
    """How a run's branch stands to the branch that the run started from."""

    onto: str
    behind: int
    is_merged: bool

    def phrase(self) -> str:
        """Return it in a few words, or nothing if there is nothing to tell."""
        if self.is_merged:
            return f"merged into {self.onto}"
        return f"{plural(self.behind, 'commit')} behind {self.onto}" if self.behind else ""
