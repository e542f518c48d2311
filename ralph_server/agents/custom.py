"""An agent, or a team of them, written in Python."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol, runtime_checkable

from ralph_server.agents.registry import PlainBackend
from ralph_server.core.agent.ports import Call, Features, Listener, Reply, SessionContext, Trouble
from ralph_server.core.run.spend import Usage


@dataclass(frozen=True)
class AgentRequest:
    """What a custom agent is asked to do in one round."""

    prompt: str
    """The task, the memory of earlier rounds and the latest failures."""
    workspace: Path
    round: int
    new_conversation: bool
    """Forget earlier requests: true in the first round, and in every round of fresh_context."""


@dataclass(frozen=True)
class AgentReply:
    """A custom agent's answer, and what it used."""

    answer: str
    done: bool = False
    """A claim, as if the answer ended on the promise."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    dollars: float | None = None


@runtime_checkable
class CustomAgent(Protocol):
    """An agent that you write in Python."""

    async def run(self, request: AgentRequest) -> str | AgentReply:
        """Work on the files in `request.workspace`. An exception is a failed round."""


def custom_backend(agent: CustomAgent) -> PlainBackend:
    """Return the backend for a `CustomAgent`."""
    features = Features(conversation=False, goal=False, tokens=True, dollars=None)
    return PlainBackend(features, partial(CustomSession, agent))


@dataclass
class CustomSession:
    """A `Session` with a `CustomAgent`."""

    agent: CustomAgent
    context: SessionContext
    is_new: bool = True

    async def send(self, call: Call, listener: Listener) -> Reply:
        request = AgentRequest(call.prompt, self.context.workdir, call.round, self.is_new)
        self.is_new = False
        try:
            given = await self.agent.run(request)
        except Trouble:
            raise
        except Exception as error:
            raise Trouble("error", f"{type(error).__name__}: {error}") from error
        reply = given if isinstance(given, AgentReply) else AgentReply(given or "")
        listener.text(reply.answer)
        listener.usage(Usage.model_validate(reply, from_attributes=True))
        return Reply(reply.answer, reply.done)

    async def close(self) -> None:
        """Do nothing, as the agent is its owner's to close."""
