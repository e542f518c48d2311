"""What is known about one ACP agent beyond the protocol.

ACP reports neither running token counts nor why a model call failed. A preset gets them from
the agent by other means. This base class is the agent of which nothing more is known.
"""

import contextlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from ralph_server.agents.channel import Message
from ralph_server.core.agent.ports import (
    Action,
    Features,
    Listener,
    SessionContext,
    Trouble,
    TroubleKind,
)
from ralph_server.core.settings.agent_ref import AgentRef

POLL_SECONDS = 0.1


class Preset:
    """How to start and follow one ACP agent. One instance serves one process."""

    login = "Log in to the agent, or check its key."
    meters_itself = False
    """It reports usage in `follow`, so the protocol's figure would count it twice."""
    model_in_argv = False
    """Otherwise the model is chosen among the session's options."""
    command_in_title = False
    """The title of a call that runs a command is that command, whole."""
    rolls_back = False
    """It takes a cancelled turn out of the conversation, and a prompt that got no answer. A
    conversation with nothing left in it cannot be reopened, so `follow` names it, not the start."""
    stops: ClassVar[dict[str, TroubleKind]] = {"refusal": "refused", "cancelled": "error"}
    """The reasons for the end of a turn that are trouble."""
    refused_tools: Sequence[str] = ()
    read_only_modes: Sequence[str] = ("read-only", "plan", "ask")
    """A reviewer gets the first of these that the agent offers."""

    def __init__(self, ref: AgentRef, context: SessionContext) -> None:
        self.ref = ref
        self.context = context
        self.turn_is_over = False
        """By the protocol's account."""

    @staticmethod
    def features(model: str | None) -> Features:
        """Return what the agent can do with the model, as the user names it."""
        return Features(conversation=True, goal=False, tokens=False, dollars=None)

    @property
    def title(self) -> str:
        """The agent's name in messages."""
        return Path(self.ref.argv[0]).name

    @property
    def argv(self) -> Sequence[str]:
        """The command that starts the agent."""
        return self.ref.argv

    @property
    def env(self) -> Mapping[str, str]:
        """The variables that its process gets on top of the run's."""
        return {}

    @staticmethod
    def unread_instructions(context: SessionContext) -> list[Path]:
        """Return the project's instruction files that the agent does not read by itself."""
        return []

    async def attach(self, conversation: str) -> None:
        """Prepare to follow a conversation that is open, before anything is sent to it."""

    async def follow(self, listener: Listener) -> Trouble | None:
        """Report usage and waits until the turn ends, and return why it failed if it did."""
        return None

    def thought(self, text: str, listener: Listener) -> None:
        """Report any notice that the agent gives as a thought. Thoughts are not shown."""

    async def explain(self, tool_call_id: str) -> Action | None:
        """Return what a tool call that the agent asks about, but never announced, would do."""
        return None

    async def detach(self) -> None:
        """Release what `attach` took."""

    def unfamiliar(self, what: str) -> Trouble:
        """Return the trouble for a version of the agent that does not work as expected."""
        plain = json.dumps({"acp": self.argv[:2]})
        return Trouble(
            "error",
            f"This version of {self.title} {what}, so its usage cannot be counted. To run it "
            f"uncounted, give the agent as {plain}.",
        )


class Logs:
    """The logs that an agent program writes, with one JSON object per line."""

    def __init__(self, folder: Path, *patterns: str) -> None:
        self._folder = folder
        self._patterns = patterns
        self._offsets: dict[Path, int] = {}

    def skip_to_end(self) -> None:
        """Treat all that is logged so far as read."""
        self._offsets = {log: log.stat().st_size for log in self._files()}

    def new_records(self) -> list[Message]:
        """Return the whole lines that were added since the last call."""
        records = []
        for log in self._files():
            with contextlib.suppress(OSError), log.open("rb") as file:
                file.seek(self._offsets.setdefault(log, 0))
                while (line := file.readline()).endswith(b"\n"):
                    self._offsets[log] += len(line)
                    with contextlib.suppress(ValueError):
                        records.append(json.loads(line))
        return [record for record in records if isinstance(record, dict)]

    def _files(self) -> list[Path]:
        return [log for pattern in self._patterns for log in self._folder.glob(pattern)]
