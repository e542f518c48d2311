"""Putting what an agent program does in the user's terms."""

import os
import re
import shlex
from pathlib import Path

from ralph_server.core.ports import Action
from ralph_server.core.text import one_line

# Only a shell in a system folder: a program of the same name elsewhere could do anything.
_SHELL = re.compile(r"((/usr|/usr/local|/opt/homebrew)?/bin/)?(ba|z|da)?sh")


def bare(command: str) -> str:
    """`x` for `bash -lc x`; any other command as it is."""
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    match words:
        case [shell, "-lc" | "-c", script] if _SHELL.fullmatch(shell):
            return script
    return command


def title(action: Action, workspace: Path) -> str:
    subject = action.subject.replace(f"{workspace}{os.sep}", "")
    return one_line(f"Run {subject}" if action.kind == "command" else subject)
