"""What the agent programs have in common: their backend, and how a prompt is put to them."""

import contextlib
import functools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from ralph_server.core.agent.ports import Call, Features, Listener, Reply, SessionContext, Trouble
from ralph_server.core.base.text import clip
from ralph_server.core.settings.agent_ref import AgentRef

_GO_ON = "The connection to the model was interrupted. Go on with my last request."
_ABRIDGED = "Complete the task that was given in full just before this goal. Abridged, it is:\n\n"
_GOAL_CHARACTERS = 3_900


class ProgramSession(ABC):
    """A `Session` with an agent program, which is started anew for each call."""

    def __init__(self, ref: AgentRef, context: SessionContext) -> None:
        self._ref = ref
        self._context = context
        self._conversation = context.conversation

    @staticmethod
    @abstractmethod
    def features(ref: AgentRef) -> Features:
        """Return what the program can do with this model. May load the price list."""

    @staticmethod
    async def preflight(ref: AgentRef) -> list[str]:
        return []

    @abstractmethod
    async def send(self, call: Call, listener: Listener) -> Reply: ...

    async def close(self) -> None:  # noqa: B027
        """Do nothing, as each call ends its own processes."""


class ProgramBackend:
    """The `Backend` for one kind of `ProgramSession`."""

    def __init__(self, ref: AgentRef, kind: type[ProgramSession]) -> None:
        self._ref = ref
        self._kind = kind

    @functools.cached_property
    def features(self) -> Features:
        return self._kind.features(self._ref)

    async def preflight(self) -> list[str]:
        return await self._kind.preflight(self._ref)

    def session(self, context: SessionContext) -> ProgramSession:
        return self._kind(self._ref, context)


@contextlib.contextmanager
def message(call: Call, context: SessionContext, *, reopened: bool) -> Iterator[str]:
    """Yield what to send as the user's message, for the call that the block makes.

    Each repeat of a prompt takes up more of the context window, so a retry only says "go on".
    That needs proof that the prompt arrived, which trouble from the provider is and a crash is not.
    """
    receipt = context.folder / "prompt-arrived"
    arrived = call.retry and reopened and receipt.exists()
    if not arrived:
        receipt.unlink(missing_ok=True)
    text = _encodable(call.prompt)
    # Agents run a message that starts with a slash as a command of their own, such as /clear.
    text = f"Task:\n\n{text}" if text.lstrip().startswith("/") else text
    try:
        yield _GO_ON if arrived else text
    except Trouble as trouble:
        if trouble.kind in ("rate_limit", "dropped", "unreachable"):
            with contextlib.suppress(OSError):
                receipt.touch()
        raise


def objective(call: Call) -> str:
    """Return the prompt if it can serve as a goal, else a goal that refers back to it."""
    text = _encodable(call.prompt)
    # A single word could be taken for a subcommand, as in "/goal clear".
    if len(text) <= _GOAL_CHARACTERS and len(text.split()) > 1:
        return text
    return _ABRIDGED + clip(text, _GOAL_CHARACTERS - len(_ABRIDGED))


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def repository_folders(workdir: Path) -> list[Path] | None:
    """Return the workdir and its parents up to git's root, nearest first. None outside git."""
    chain = [workdir, *workdir.parents]
    root = next((folder for folder in chain if (folder / ".git").exists()), None)
    return chain[: chain.index(root) + 1] if root else None
