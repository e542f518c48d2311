"""What is checked out in a repository."""

from typing import Literal

from ralph_server.core.base.wire import Wire

Operation = Literal["merge", "rebase"]


class Head(Wire):
    """A repository's HEAD."""

    commit: str | None
    """null before the first commit."""
    branch: str | None
    """null if HEAD is detached."""
    operation: Operation | None = None
    """What git is in the middle of."""


class History(Wire):
    """What a repository had when a run began. It tells commits from elsewhere from the run's."""

    branches: list[str]
    reflog: str
    """A digest of the newest entry in HEAD's reflog."""
