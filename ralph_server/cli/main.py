"""The `ralph-server` command. Subcommands import what they need, so `serve` starts fast."""

import gc
import importlib
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

from ralph_server.core.base.errors import Refusal
from ralph_server.version import __version__

if TYPE_CHECKING:
    from ralph_server.service.input.flags import CommandFlag

REFUSED = 2
# name: (the module that has a function of that name, summary)
COMMANDS = {
    "run": ("runs", "work on a goal until its checks pass"),
    "init": ("runs", "write the checks and old failures into ralph-server.toml"),
    "resume": ("runs", "go on with a run that has stopped"),
    "plan": ("runs", "have the agent turn a goal into a checklist"),
    "pause": ("control", "pause a run, wherever it was started"),
    "detach": ("attachment", "have a run go on when its editor or terminal closes"),
    "attach": ("attachment", "follow a run, and answer its prompts"),
    "steer": ("control", "tell a run's agent something"),
    "verify": ("runs", "check that a branch passes the tests it started with"),
    "status": ("inspection", "show where a run stands"),
    "report": ("inspection", "print a run's result as Markdown"),
    "log": ("inspection", "show what a run has done"),
    "diff": ("inspection", "show what a run or a round changed"),
    "undo": ("inspection", "take rounds back"),
    "recheck": ("runs", "judge a stopped run's files again, with no agent"),
    "accept": ("control", "accept a run, or an item, that needs review"),
    "skip": ("control", "drop an item of a plan"),
    "answer": ("control", "answer a permission prompt, wherever the run was started"),
    "sync": ("shipping", "merge newer commits into a run's branch, and judge it again"),
    "apply": ("shipping", "merge a worktree's work into the workspace"),
    "discard": ("shipping", "remove a worktree, and keep its branch"),
    "doctor": ("doctor", "show which agents can be used here"),
    "demo": ("demo", "watch a goal get verified, with no key or network"),
    "sample": ("demo", "write the small project that the guides use"),
    "serve": ("main", "speak the Language Server Protocol on stdio"),
    "nvim-path": ("main", "print the folder of the Neovim plugin"),
}


class HelpWanted(Exception):
    """A command was given --help. The manual's list of commands is made from these too."""

    def __init__(self, name: str, operand: str = "", flags: Sequence["CommandFlag"] = ()) -> None:
        self.name, self.flags = name, flags
        self.usage = f"{name} {operand.upper()}".strip()

    def __str__(self) -> str:
        rows = [f"  {', '.join(f.names) + ' ' + f.value:<30} {f.about}" for f in self.flags]
        usage = f"Usage: ralph-server {self.usage}{' [flags]' if rows else ''}"
        return "\n\n".join(filter(None, (usage, COMMANDS[self.name][1], "\n".join(rows))))


def serve(words: Sequence[str]) -> int:
    """Run the language server. The flags that editors add are ignored."""
    stray = [w for w in words if w != "--stdio" and not w.startswith("--clientProcessId")]
    _require_none("serve", stray)
    from ralph_server.lsp import main

    return main.serve()


def nvim_path(words: Sequence[str]) -> int:
    """Print the folder of the Neovim plugin."""
    _require_none("nvim-path", words)
    print(os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "nvim"))
    return 0


def _require_none(name: str, words: Sequence[str]) -> None:
    if {"-h", "--help"} & set(words):
        raise HelpWanted(name)
    if words:
        raise Refusal(f"{name} does not take {words[0]}.")


def run_command(name: str, words: Sequence[str]) -> int:
    """Import a command, run it, and return its exit code."""
    gc.disable()  # Loading makes many objects, and next to no garbage.
    module = importlib.import_module(f"ralph_server.cli.{COMMANDS[name][0]}")
    gc.freeze()
    gc.enable()
    return int(getattr(module, name.replace("-", "_"))(words))


def _dispatch(words: Sequence[str]) -> int:
    name = words[0] if words else "--help"
    if name in ("--version", "-V"):
        print(f"ralph-server {__version__}")
        return 0
    if name in ("-h", "--help", "help"):
        print("Usage: ralph-server COMMAND [--help]\n")
        print("\n".join(f"  {command:<10} {row[1]}" for command, row in COMMANDS.items()))
        print('\nFor example: ralph-server run "fix the failing tests" --verify "pytest -q"')
        return 0
    if name not in COMMANDS:
        from ralph_server.core.base.wire import nearest

        raise Refusal(f"There is no command {name}. {nearest(name, COMMANDS)}")
    try:
        return run_command(name, words[1:])
    except HelpWanted as wanted:
        print(wanted)
        return 0


def main() -> NoReturn:
    """Run the command line and exit. A refusal is one line on stderr."""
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
        from ralph_server.host.secrets.redactor import mask_message
        from ralph_server.host.storage.places import storage_refusal

        refusal = storage_refusal(error) if isinstance(error, OSError) else error
        print(f"ralph-server: {inert(mask_message(str(refusal)))}", file=sys.stderr)
        code = REFUSED
    gc.freeze()  # Or the exit would search every object for garbage, several times.
    sys.exit(code)
