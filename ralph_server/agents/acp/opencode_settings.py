"""The settings that opencode gets for one process, beside the user's own."""

import json
from pathlib import Path

from ralph_server.agents import repository
from ralph_server.agents.channel import Message
from ralph_server.core.agent.ports import SessionContext, Trouble

_INLINE = "OPENCODE_CONFIG_CONTENT"
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "CONTEXT.md")
# It matches `bash`, but is a key of its own, so it does not replace the user's rules for `bash`.
_COMMANDS = "bash*"


def variables(context: SessionContext) -> dict[str, str]:
    """Return the variables that make opencode ask, and ignore the repository's settings.

    It has no trust dialog, so a cloned repository could allow itself any command, start MCP servers
    and send the model calls elsewhere. No switch keeps it from loading the repository's plugins.
    """
    settings = _users_inline(context)
    settings.setdefault("instructions", []).extend(_instructions(context.workdir))
    settings.setdefault("experimental", {}).setdefault("continue_loop_on_deny", True)
    if not context.unattended:
        # The last rule that matches wins. One that is also named in `tools` is put first, so it
        # decides only where none of the user's does.
        settings.setdefault("tools", {})[_COMMANDS] = False
        if isinstance(action := settings.get("permission"), str):
            settings["permission"] = {"*": action}
        settings.setdefault("permission", {})[_COMMANDS] = "ask"
    return {_INLINE: json.dumps(settings), "OPENCODE_DISABLE_PROJECT_CONFIG": "1"}


def _users_inline(context: SessionContext) -> Message:
    try:
        return dict(json.loads(context.environment.variables.get(_INLINE) or "{}"))
    except (TypeError, ValueError) as error:
        advice = f"{_INLINE} must be a JSON object, with no comments or trailing commas."
        trouble = Trouble("error", advice)
        trouble.hopeless = True
        raise trouble from error


def _instructions(workdir: Path) -> list[str]:
    """Return the files that opencode would read: all those of the first name that is found."""
    folders = repository.instruction_folders(workdir)
    for name in _INSTRUCTIONS:
        if found := [str(folder / name) for folder in folders if (folder / name).is_file()]:
            return found
    return []
