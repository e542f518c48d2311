"""Fitting a call's prompt to what agent programs accept."""

import contextlib
from collections.abc import Iterator

from ralph_server.core.agent.ports import Call, SessionContext, Trouble
from ralph_server.core.base.text import clip

_GO_ON = "The connection to the model was interrupted. Go on with my last request."
_ABRIDGED = "Complete the task that was given in full just before this goal. Abridged, it is:\n\n"
_GOAL_CHARACTERS = 3_900


@contextlib.contextmanager
def message(call: Call, context: SessionContext, *, reopened: bool) -> Iterator[str]:
    """What to send as the user's message, for the call that the block makes.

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


def goal(call: Call) -> str:
    """The prompt if it can serve as a goal as it is, else a goal that refers back to it."""
    text = _encodable(call.prompt)
    # A single word could be taken for a subcommand, as in "/goal clear".
    if len(text) <= _GOAL_CHARACTERS and len(text.split()) > 1:
        return text
    return _ABRIDGED + clip(text, _GOAL_CHARACTERS - len(_ABRIDGED))


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
