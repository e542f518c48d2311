"""The `ralph-server` command. Subcommands import what they need, so `serve` starts fast."""

import importlib
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

from ralph_server.core.base.errors import Refusal
from ralph_server.version import __version__

if TYPE_CHECKING:
    from ralph_server.service.input.flags import Flag

REFUSED = 2
# name: (module, function, summary)
COMMANDS = {
    "run": ("runs", "run", "work on a goal until its checks pass"),
    "resume": ("runs", "resume", "go on with a run that has stopped"),
    "plan": ("runs", "plan", "have the agent turn a goal into a checklist"),
    "pause": ("control", "pause", "pause a run, wherever it was started"),
    "steer": ("control", "steer", "tell a run's agent something"),
    "verify": ("runs", "verify", "check that a branch passes the tests it started with"),
    "status": ("inspection", "status", "show where a run stands"),
    "report": ("inspection", "report", "print a run's result as Markdown"),
    "log": ("inspection", "log", "show what a run has done"),
    "diff": ("inspection", "diff", "show what a run or a round changed"),
    "undo": ("inspection", "undo", "take rounds back"),
    "accept": ("control", "accept", "accept a run, or an item, that needs review"),
    "skip": ("control", "skip", "drop an item of a plan"),
    "apply": ("worktrees", "apply", "merge a worktree's work into the workspace"),
    "discard": ("worktrees", "discard", "remove a worktree, and keep its branch"),
    "doctor": ("doctor", "doctor", "show which agents can be used here"),
    "demo": ("demo", "demo", "watch a goal get verified, with no key or network"),
    "sample": ("sample", "sample", "write the small project that the guides use"),
    "serve": ("main", "serve", "speak the Language Server Protocol on stdio"),
    "nvim-path": ("main", "nvim_path", "print the folder of the Neovim plugin"),
}


class HelpWanted(Exception):
    """A command was given --help. The manual's list of commands is made from these too."""

    def __init__(self, name: str, operand: str = "", flags: Sequence["Flag"] = ()) -> None:
        self.name, self.flags = name, flags
        self.usage = f"{name} {operand.upper()}".strip()

    def __str__(self) -> str:
        rows = [f"  {', '.join(f.names) + ' ' + f.value:<30} {f.about}" for f in self.flags]
        usage = f"Usage: ralph-server {self.usage}{' [flags]' * bool(rows)}"
        return "\n\n".join(filter(None, (usage, COMMANDS[self.name][2], "\n".join(rows))))


def serve(words: Sequence[str]) -> int:
    if stray := [w for w in words if w != "--stdio" and not w.startswith("--clientProcessId")]:
        return _no_arguments("serve", stray)
    from ralph_server.lsp import main

    return main.serve()


def nvim_path(words: Sequence[str]) -> int:
    if words:
        return _no_arguments("nvim-path", words)
    print(os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "nvim"))
    return 0


def _no_arguments(name: str, words: Sequence[str]) -> int:
    if not {"-h", "--help"} & set(words):
        raise Refusal(f"{name} does not take {words[0]}.")
    raise HelpWanted(name)


def call(name: str, words: Sequence[str]) -> int:
    module, function, _ = COMMANDS[name]
    return int(getattr(importlib.import_module(f"ralph_server.cli.{module}"), function)(words))


def _dispatch(words: Sequence[str]) -> int:
    name = words[0] if words else "--help"
    if name in ("--version", "-V"):
        print(f"ralph-server {__version__}")
        return 0
    if name in ("-h", "--help", "help"):
        print("Usage: ralph-server COMMAND [--help]\n")
        print("\n".join(f"  {command:<10} {row[2]}" for command, row in COMMANDS.items()))
        print('\nFor example: ralph-server run "fix the failing tests" --verify "pytest -q"')
        return 0
    if name not in COMMANDS:
        from ralph_server.core.base.wire import nearest

        raise Refusal(f"There is no command {name}. {nearest(name, COMMANDS)}")
    try:
        return call(name, words[1:])
    except HelpWanted as wanted:
        print(wanted)
        return 0


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            # Into a pipe or a file, Windows would write a code page that lacks most letters.
            reconfigure(encoding="utf-8" if sys.platform == "win32" else None, errors="replace")
    try:
        code = _dispatch(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 141
    except (Refusal, OSError) as error:
        from ralph_server.core.base.text import inert
        from ralph_server.host.secrets import Redactor
        from ralph_server.host.storage.places import storage_refusal

        refusal = storage_refusal(error) if isinstance(error, OSError) else error
        print(f"ralph-server: {inert(Redactor()(str(refusal)))}", file=sys.stderr)
        code = REFUSED
    sys.exit(code)
