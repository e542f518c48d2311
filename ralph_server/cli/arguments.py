"""A subcommand's arguments, read by the same table of flags as a `/goal` line."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ralph_server.cli.main import HelpWanted
from ralph_server.core.base.errors import Refusal
from ralph_server.service.input.flags import WORKSPACE, Flag, Word, read_flags
from ralph_server.service.input.resolve import with_budget_file

JSON = Flag(("--json",), "json", "", "print the result as JSON on stdout")
RUN_ID = Flag(("--run",), "runId", "ID", "a run other than the workspace's latest")
WHICH = (WORKSPACE, RUN_ID, JSON)
_HELP = Flag(("--help", "-h"), "help", "", "show this")


def read(
    name: str, words: Sequence[str], flags: Sequence[Flag], text: str | None = None
) -> dict[str, Any]:
    """The flags as fields. Other words are joined into the field `text`, if there is one."""
    split = words.index("--") if "--" in words else len(words)
    marked = [Word(word, quoted=at > split) for at, word in enumerate(words) if at != split]
    fields, loose = read_flags(marked, [*flags, _HELP])
    if "help" in fields:
        raise HelpWanted(name, text or "", flags)
    if loose and not text:
        raise Refusal(f"{name} does not take {loose[0][:60]!r}. See ralph-server {name} --help.")
    if loose and text:
        fields[text] = " ".join(loose)
    return with_budget_file(fields, Path.cwd())
