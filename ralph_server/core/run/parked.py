"""Why an item of a plan waits for the user."""

from typing import Literal

from pydantic import computed_field

from ralph_server.core.base.hints import Fact, worded
from ralph_server.core.base.wire import Wire
from ralph_server.core.results.review import Review
from ralph_server.core.run.ending import Reason, State

ParkedFor = Literal["question", "review", "permission", "failing"]


class Parked(Wire):
    """An item that waits for the user, and why."""

    title: str
    kind: ParkedFor
    state: State
    """With `reason`: how a goal that is no plan would have ended here."""
    reason: Reason | None = None
    facts: list[Fact]
    question: str | None = None
    allow: str | None = None
    """The `allow` entry that would grant the permission."""
    review: Review | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def why(self) -> str:
        """The facts, in a terminal's words."""
        return worded(self.facts, "terminal")
