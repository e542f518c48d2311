"""What the agent programs have in common: how a prompt is put to them."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from ralph_server.core.agent.ports import Call, Listener, Reply, SessionContext, Trouble
from ralph_server.core.base.text import clip
from ralph_server.core.settings.agent_ref import AgentRef
from ralph_server.host.settings import agent_files

_GO_ON = "The connection to the model was interrupted. Go on with my last request."
_ABRIDGED = "Complete the task that was given in full just before this goal. Abridged, it is:\n\n"
_GOAL_CHARACTERS = 3_900


class ProgramSession(ABC):
    """A `Session` with an agent program, which is started anew for each call."""

    def __init__(self, ref: AgentRef, context: SessionContext) -> None:
        self._ref = ref
        self._context = context
        self._conversation = context.conversation

    async def send(self, call: Call, listener: Listener) -> Reply:
        """Make one call, and on a retry only say "go on".

        Each repeat of a prompt takes up more of the context window. Leaving it out needs proof that
        it arrived, which trouble from the provider is and a crash is not.
        """
        receipt = self._context.folder / "prompt-arrived"
        arrived = call.retry and self._keeps_prompts() and receipt.exists()
        if not arrived:
            receipt.unlink(missing_ok=True)
        text = _encodable(call.prompt)
        # Agents run a message that starts with a slash as a command of their own, such as /clear.
        text = f"Task:\n\n{text}" if text.lstrip().startswith("/") else text
        if self._conversation is None:
            instructions = map(self._context.redact, quoted(self._unread_instructions()))
            text = "\n\n".join([*instructions, text])
        try:
            return await self._send(call, _GO_ON if arrived else text, listener)
        except Trouble as trouble:
            if trouble.kind in ("rate_limit", "dropped", "unreachable"):
                with contextlib.suppress(OSError):
                    receipt.touch()
            raise

    async def close(self) -> None:  # noqa: B027
        """Do nothing, as each call ends its own processes."""

    @abstractmethod
    async def _send(self, call: Call, message: str, listener: Listener) -> Reply:
        """Make the call, with `message` as the user's message."""

    def _unread_instructions(self) -> list[Path]:
        """Return the instruction files that the program does not read, to begin a conversation."""
        return []

    def _keeps_prompts(self) -> bool:
        return bool(self._conversation)


def objective(call: Call) -> str:
    """Return the prompt if it can serve as a goal, else a goal that refers back to it."""
    text = _encodable(call.prompt)
    # A single word could be taken for a subcommand, as in "/goal clear".
    if len(text) <= _GOAL_CHARACTERS and len(text.split()) > 1:
        return text
    return _ABRIDGED + clip(text, _GOAL_CHARACTERS - len(_ABRIDGED))


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def instruction_files(workdir: Path, name: str) -> list[Path]:
    """Return the files of that name from the repository's root down to the workdir, except a link
    that leads out of the repository."""
    folders = (agent_files.repository_folders(workdir) or [workdir])[::-1]
    root = folders[0].resolve()
    paths = [folder / name for folder in folders]
    return [path for path in paths if path.is_file() and path.resolve().is_relative_to(root)]


def first_instruction_files(workdir: Path, *names: str) -> list[Path]:
    """Return the instruction files of the first of these names that has any."""
    return next(filter(None, (instruction_files(workdir, name) for name in names)), [])


def quoted(files: Sequence[Path]) -> list[str]:
    """Return the text of each instruction file, under its path."""
    return [f"Instructions from {path}:\n\n{path.read_text('utf-8', 'replace')}" for path in files]
