"""Fitting a call's prompt to what agent programs accept."""

from ralph_server.core.ports import Call
from ralph_server.core.text import clip

_GO_ON = "The connection to the model was interrupted. Go on with my last request."
_ABRIDGED = "Complete the task that was given in full just before this goal. Abridged, it is:\n\n"
_GOAL_CHARACTERS = 3_900


def message(call: Call, reopened: bool) -> str:
    """What to send as the user's message."""
    if call.retry and reopened:
        return _GO_ON  # Each repeat of the prompt would take up more of the context window.
    text = _encodable(call.prompt)
    # Agents run a message that starts with a slash as a command of their own, such as /clear.
    return f"Task:\n\n{text}" if text.lstrip().startswith("/") else text


def goal(call: Call) -> str:
    """The prompt if it can serve as a goal as it is, else a goal that refers back to it."""
    text = _encodable(call.prompt)
    # A single word could be taken for a subcommand, as in "/goal clear".
    if len(text) <= _GOAL_CHARACTERS and len(text.split()) > 1:
        return text
    return _ABRIDGED + clip(text, _GOAL_CHARACTERS - len(_ABRIDGED))


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
