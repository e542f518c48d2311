"""Putting what an agent program does in the user's terms."""

import os
import shlex
import shutil
from pathlib import Path

from ralph_server.core.ports import Action
from ralph_server.core.text import one_line

_SHELLS = ("bash", "zsh", "sh", "dash")
_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin")


def bare(command: str) -> str:
    """`x` for `bash -lc x`; any other command as it is."""
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    match words:
        case [shell, "-lc" | "-c", script] if _is_shell(shell):
            return script
    return command


def _is_shell(program: str) -> bool:
    """Only the system's or the user's: another program of the same name could do anything."""
    folder, name = os.path.split(program)
    own = (os.environ.get("SHELL"), shutil.which(name))
    return name in _SHELLS and (folder in _SYSTEM_FOLDERS or program in own)


def title(action: Action, workspace: Path) -> str:
    subject = action.subject.replace(f"{workspace}{os.sep}", "")
    return one_line(f"Run {subject}" if action.kind == "command" else subject)
