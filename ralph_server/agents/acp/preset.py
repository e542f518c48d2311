"""What is known about one ACP agent beyond the protocol.

ACP reports neither running token counts nor why a model call failed. A preset gets them from
the agent by other means. This base class is the agent of which nothing more is known.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Protocol

from ralph_server.core.agent.ports import (
    Action,
    Features,
    Listener,
    Reply,
    SessionContext,
    Trouble,
    TroubleKind,
)
from ralph_server.core.settings.agent_ref import AgentRef


class Goal(Protocol):
    """One call to an agent's own goal feature, which ACP does not reach."""

    conversation: str | None

    def __init__(
        self, ref: AgentRef, context: SessionContext, conversation: str | None
    ) -> None: ...

    async def pursue(self, text: str, objective: str, listener: Listener) -> Reply: ...


class Preset:
    """One instance serves one process."""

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
    goal: type[Goal] | None = None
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

    @classmethod
    def features(cls, ref: AgentRef) -> Features:
        return Features(conversation=True, goal=False, tokens=False, dollars=False)

    @property
    def title(self) -> str:
        return Path(self.ref.argv[0]).name

    @property
    def argv(self) -> Sequence[str]:
        return self.ref.argv

    @property
    def env(self) -> Mapping[str, str]:
        return {}

    async def attach(self, conversation: str) -> None:
        """The conversation is open, and nothing has been sent to it yet."""

    async def follow(self, listener: Listener) -> Trouble | None:
        """Report usage and waits until the turn ends, and return why it failed if it did."""
        return None

    def thought(self, text: str, listener: Listener) -> None:
        """Thoughts are not shown, but an agent may give notices in that form."""

    async def explain(self, tool_call_id: str) -> Action | None:
        """What a tool call that the agent asks about, but never announced, would do."""
        return None

    async def detach(self) -> None:
        """Release what `attach` took."""

    def unfamiliar(self, what: str) -> Trouble:
        plain = json.dumps({"acp": self.argv[:2]})
        return Trouble(
            "error",
            f"This version of {self.title} {what}, so its usage cannot be counted. To run it "
            f"uncounted, give the agent as {plain}.",
        )
