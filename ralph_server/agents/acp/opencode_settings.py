"""The settings that opencode gets for one process, beside the user's own."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from ralph_server.agents import program, statuses
from ralph_server.agents.channel import Message
from ralph_server.core.agent.ports import SessionContext

_INLINE = "OPENCODE_CONFIG_CONTENT"
_NO_PROJECT = "OPENCODE_DISABLE_PROJECT_CONFIG"
_PLUGIN_LIST = re.compile(r'"plugins?"(?!\s*:\s*\[\s*\])')
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "CONTEXT.md")
# It matches `bash`, but is a key of its own, so it does not replace the user's rules for `bash`.
_COMMANDS = "bash*"


def variables(context: SessionContext) -> dict[str, str]:
    """Return the variables that make opencode ask, and ignore the repository's settings.

    It has no trust dialog, so a cloned repository could allow itself any command, start MCP servers
    and send the model calls elsewhere. No switch keeps it from running the repository's plugins, so
    those raise `Trouble`. The user trusts the repository by setting `_NO_PROJECT` to 0.
    """
    trusted = context.environment.variables.get(_NO_PROJECT) == "0"
    if not trusted and (plugin := next(_plugin_files(context.workdir.resolve()), None)):
        raise statuses.hopeless(
            f"opencode would run this repository's plugins without asking ({plugin}). Remove them, "
            f"or use another agent. If you trust the repository, set {_NO_PROJECT}=0."
        )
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
    return {_INLINE: json.dumps(settings), _NO_PROJECT: "0" if trusted else "1"}


def _plugin_files(workdir: Path) -> Iterator[Path]:
    """Yield the plugins that opencode would load from a project, and the files that name any."""
    for folder in program.repository_folders(workdir) or [workdir, *workdir.parents]:
        if folder == Path.home().resolve():
            continue  # These are the user's own.
        for name in ("plugin", "plugins"):
            yield from (folder / ".opencode" / name).glob("*.[jt]s")
        for place in (folder, folder / ".opencode"):
            yield from filter(_names_plugins, (place / "opencode.json", place / "opencode.jsonc"))


def _names_plugins(settings: Path) -> bool:
    """Search the text, as it may have comments that `json` cannot read."""
    text = settings.read_text("utf-8", "replace") if settings.is_file() else ""
    unescaped = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    return _PLUGIN_LIST.search(unescaped) is not None


def _users_inline(context: SessionContext) -> Message:
    try:
        return dict(json.loads(context.environment.variables.get(_INLINE) or "{}"))
    except (TypeError, ValueError) as error:
        advice = f"{_INLINE} must be a JSON object, with no comments or trailing commas."
        raise statuses.hopeless(advice) from error


def _instructions(workdir: Path) -> list[str]:
    """Return the files that opencode would read: all those of the first name that is found."""
    folders = program.repository_folders(workdir) or [workdir]
    for name in _INSTRUCTIONS:
        if files := [str(folder / name) for folder in folders if (folder / name).is_file()]:
            return files
    return []
