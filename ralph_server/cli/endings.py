"""How the terminal leaves the user: where a plan stands, and what to type next."""

import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ralph_server.core.base.text import inert, one_line
from ralph_server.core.state.items import ItemState
from ralph_server.core.view.requests import ItemInfo
from ralph_server.core.view.status import Status, next_commands

_LISTED = 30
_MARKS: dict[ItemState, str] = {
    "done": "x",
    "active": ">",
    "parked": "!",
    "skipped": "-",
    "open": " ",
}


def progress(items: Sequence[ItemInfo]) -> str:
    """In a long plan, the list begins just before the first item that is not done."""
    if not items:
        return ""
    counts = Counter(item.state for item in items)
    tally = ", ".join(f"{counts[state]} {state}" for state in _MARKS if counts[state])
    first = next((at for at, item in enumerate(items) if item.state != "done"), len(items))
    start = max(min(first - 2, len(items) - _LISTED), 0)
    shown = items[start : start + _LISTED]
    lines = [f"  [{_MARKS[item.state]}] {one_line(item.title, 90)}" for item in shown]
    more = [f"  and {len(items) - len(shown)} more"] * (len(items) > len(shown))
    return "\n".join([f"Plan: {tally}.", *lines, *more])


def what_next(status: Status) -> str:
    first, *others = next_commands(status) or [""]
    # Every other command names its run, and so works in any folder.
    if first.startswith("ralph-server run ") and Path(status.workspace) != Path.cwd():
        first = inert(f"cd {shlex.quote(status.workspace)} && {first}")
    return "\n".join([f"Next: {first}", *(f"  or: {other}" for other in others)]) if first else ""
