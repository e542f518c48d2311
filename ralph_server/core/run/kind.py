"""What a run is for."""

from enum import StrEnum, auto


class RunKind(StrEnum):
    """What a run is for. Each kind has a driver in `runner`."""

    GOAL = auto()
    """An agent works on one objective."""
    PLAN = auto()
    """An agent works through the items of a task file."""
    DRAFT = auto()
    """An agent writes a plan, and nothing else."""
    VERIFY = auto()
    """A branch is held to the tests that it started with."""
    APPLY = auto()
    """A worktree's work is merged into the workspace, and checked there."""
    MERGE = auto()
    """Another run's work is merged with what has changed beside it, in a worktree of its own. An
    agent settles what conflicts or fails."""

    @property
    def has_agent(self) -> bool:
        """Whether an agent does the work, so that the run can be steered and resumed."""
        return self in (RunKind.GOAL, RunKind.PLAN, RunKind.DRAFT, RunKind.MERGE)
