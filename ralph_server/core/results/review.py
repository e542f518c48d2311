"""What the user is shown of work that needs review."""

from typing import Any

from pydantic import Field, model_validator

from ralph_server.core.base.wire import Wire
from ralph_server.core.results.checks import Finding
from ralph_server.core.results.proof import Flag

_LISTED_FILES = 200


class Review(Wire):
    """Why a run, or an item of its plan, needs review."""

    tests: list[Finding] = Field(default_factory=list)
    """The first 100 starting tests that fail, are missing or were removed, with the reasons."""
    test_count: int = 0
    """How many there are in all."""
    counts: str = ""
    """How the starting tests fare, such as "3 of 5 starting tests pass, 2 failed"."""
    flags: list[Flag] = Field(default_factory=list)
    """New source lines that seem to serve the tests and not the task."""
    files: list[str]
    """The first 200 protected files that changed."""
    file_count: int = 0
    """How many there are in all."""
    patch: str
    """A unified diff of those files and the flagged ones. If it is cut, it says so."""
    explanation: str
    """What the agent has said of the work, over its rounds."""

    @model_validator(mode="before")
    @classmethod
    def _cut_and_counted(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and isinstance(files := given.get("files"), list)):
            return given
        # A review that is read back has been cut, and its own count wins.
        return {"file_count": len(files), **given, "files": files[:_LISTED_FILES]}
