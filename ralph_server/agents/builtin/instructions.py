"""What the agent itself says to the model."""

import sys

from ralph_server.agents.builtin.tools.workspace import ToolError, Workspace
from ralph_server.core.base.text import clip
from ralph_server.host.secrets.masking import MASK

_AGENTS_LIMIT = 32_000

_WORKER = f"""\
You are a coding agent, working unattended on a project in the current folder. Do the task with \
your tools: text in your answer changes no file. Read a file before you change it, keep changes \
to what the task needs, and follow the project's conventions. If a command is denied, carry on \
without it. {MASK} stands for a secret that you cannot see: leave such lines as they are. When \
you have finished, answer without a tool call and say briefly what you did."""

_REVIEWER = """\
You are reviewing a project in the current folder. Your tools can read it but not change it. \
When you have seen enough, answer without a tool call, in the form that you are asked for."""

GOAL = """

The task is a goal: you will be asked to go on until you call goal_met. Call it only once all of \
the goal is met. If only the user can unblock you, end your answer with the line \
<blocked>your question</blocked>."""

GO_ON = "The goal is still open. Take the next step, or call goal_met if all of it is met."
CUT_OFF = "Your answer was cut off at the length limit. Go on, and be brief."
WRITTEN_CALL = """\
You wrote a call to {name} as text, so it did not run. Make it as a real tool call, in the format \
given with the list of tools. If you meant no call, give your final answer again without it."""


def system_prompt(workspace: Workspace, read_only: bool) -> str:
    """Return the worker's or the reviewer's system prompt, with the project's AGENTS.md."""
    shell = "cmd.exe" if sys.platform == "win32" else "/bin/sh"
    prompt = _REVIEWER if read_only else f"{_WORKER} Commands run in {shell} on {sys.platform}."
    try:
        notes = workspace.redact(workspace.read(workspace.locate("AGENTS.md")).text).strip()
    except (ToolError, OSError):
        return prompt
    return f"{prompt}\n\nThe project's AGENTS.md:\n\n{clip(notes, _AGENTS_LIMIT)}"
