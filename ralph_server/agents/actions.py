"""Putting what an agent program does in the user's terms."""

import os
import re
import shlex
from pathlib import Path

from ralph_server.core.agent.ports import Action
from ralph_server.core.base.text import one_line
from ralph_server.host.processes import programs

_SHELLS = ("bash", "zsh", "sh", "dash")
_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin")
_POWERSHELLS = {
    "powershell": ("SYSTEMROOT", r"System32\WindowsPowerShell\v1.0"),
    "pwsh": ("PROGRAMFILES", r"PowerShell\7"),
}
# Codex begins a PowerShell script with this line, which older releases have without the `try`.
_UTF8_LINE = (
    r"^(?:try \{ )?\[Console\]::OutputEncoding=\[System\.Text\.Encoding\]::UTF8"
    r"(?:;| \} catch \{\})\n"
)


def bare(command: str) -> str:
    """Return `x` for `bash -lc x`, or on Windows for `pwsh -Command x`, else the command itself."""
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    match words:
        case [shell, "-lc" | "-c", script] if _is_shell(shell):
            return script
        case [shell, *options, "-Command", script] if _is_powershell(shell, options):
            return re.sub(_UTF8_LINE, "", script)
    return command


def _is_shell(program: str) -> bool:
    """Only the system's or the user's: another program of the same name could do anything."""
    folder, name = os.path.split(program)
    own = (os.environ.get("SHELL"), programs.find(name))
    return name in _SHELLS and (folder in _SYSTEM_FOLDERS or program in own)


def _is_powershell(program: str, options: list[str]) -> bool:
    """Only on Windows, as elsewhere its script would be judged as a POSIX shell's."""
    name = os.path.basename(program).lower().removesuffix(".exe")
    if os.name != "nt" or name not in _POWERSHELLS or set(options) - {"-NoLogo", "-NoProfile"}:
        return False
    variable, folder = _POWERSHELLS[name]
    usual = os.path.join(os.environ.get(variable, os.sep), folder, f"{name}.exe")
    own = (name, f"{name}.exe", usual, programs.find(name))
    return os.path.normcase(program) in map(os.path.normcase, filter(None, own))


def title(action: Action, workspace: Path) -> str:
    """Return one line that shows the action, with paths relative to the workspace."""
    subject = action.subject.replace(f"{workspace}{os.sep}", "")
    return one_line(f"Run {subject}" if action.kind == "command" else subject)
