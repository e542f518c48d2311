"""What the service needs from its front end: an editor, a terminal or a Python program."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ralph_server.core.base.hints import Front
from ralph_server.core.run import events as ev
from ralph_server.core.state.run import RunState
from ralph_server.core.view.status import Status


class View(Protocol):
    """A run, whether this process or another is driving it."""

    @property
    def state(self) -> RunState:
        """The run as its journal tells it."""

    def status(self) -> Status:
        """Return the run as clients see it."""


class Frontend(Protocol):
    """An editor, a terminal or a program."""

    who: str
    """How others are told who holds a workspace."""
    front: Front
    """Whose words its hints are in."""
    can_ask: bool
    """Whether there is a user to put a permission prompt to."""
    can_offer: bool
    """Whether a question that a run can do without is sure to reach a user."""
    can_detach: bool
    """Whether its runs could go on in another process. A program's hold its own objects."""

    def default_workspace(self) -> Path:
        """Return the workspace of a request that names none."""

    async def settings(self, workspace: Path) -> dict[str, Any] | None:
        """The editor's settings, as a partial spec. None if it was asked and did not answer."""

    async def choose(
        self, question: str, choices: Sequence[str], title: str = "", *, default: str | None = None
    ) -> str | None:
        """Ask the user to choose, and return None if nobody chose. The last choice declines.

        `title` is the question in short, for a dialog. `default` is what a bare Enter or a yes
        means. Make it the first choice, which is where an editor's dialog starts.
        """

    async def pick(self, question: str, names: Sequence[str]) -> list[str] | None:
        """Ask the user to pick any number of names. Return None if nobody answered."""

    async def ask(self, asked: ev.PermissionAsked) -> ev.Answer | None:
        """Ask the user for a permission. Return None if the prompt was dismissed."""

    def observe(self, view: View, event: ev.Event) -> None:
        """Show a run's next event."""


@dataclass
class Unattended:
    """A front end with no settings, nobody to ask and nothing to show."""

    workspace: Path
    who: str
    front: Front = "terminal"
    can_ask: bool = False
    can_offer: bool = False
    can_detach: bool = False

    def default_workspace(self) -> Path:
        return self.workspace

    async def settings(self, workspace: Path) -> dict[str, Any]:
        return {}

    async def choose(
        self, question: str, choices: Sequence[str], title: str = "", *, default: str | None = None
    ) -> None: ...

    async def pick(self, question: str, names: Sequence[str]) -> None: ...

    async def ask(self, asked: ev.PermissionAsked) -> None: ...

    def observe(self, view: View, event: ev.Event) -> None: ...
