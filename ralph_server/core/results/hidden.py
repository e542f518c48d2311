"""How the hidden tests fared. It holds names and counts, since all of it may reach the agent."""

from pydantic import Field

from ralph_server.core.base.text import listing, one_line, plural
from ralph_server.core.base.wire import Wire

_NAMED = 20


class HiddenTests(Wire):
    """What the checks gave with the hidden tests laid over the work."""

    passed: int = 0
    """The hidden tests that pass."""
    total: int = 0
    """The hidden tests that were reported. A file that cannot be loaded counts as one."""
    failed: list[str] = Field(default_factory=list)
    """The first 100 failing tests, without their parameters. A check stands in if it names none."""
    failed_count: int = 0

    def counts(self) -> str:
        """Return how they fare, such as "all 12 hidden tests pass"."""
        if self.passed < self.total or not self.total:
            return f"{self.passed} of {plural(self.total, 'hidden test')} pass"
        return f"all {self.total} hidden tests pass" if self.total > 1 else "1 hidden test passes"

    def objection(self) -> str:
        """Return what fails."""
        names = [one_line(name, 200) for name in self.failed[:_NAMED]]
        more = f", and {self.failed_count - _NAMED} more" if self.failed_count > _NAMED else ""
        return f"With the hidden tests, these fail: {listing(names, _NAMED)}{more}."
