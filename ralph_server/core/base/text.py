"""Bounding text, and making it safe to show."""

import re
from collections.abc import Sequence

TROUBLE_WORDS = ("error", "fail", "fatal", "panic", "exception")
MARGIN = "  | "
_GAP = "\n[... cut ...]\n"
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    """Drop what a terminal would obey: escape sequences, controls and direction overrides."""
    return _CONTROLS.sub("", _ESCAPES.sub("", text.replace("\r\n", "\n").replace("\r", "\n")))


def spelled_out(text: str) -> str:
    """Show controls as escapes, for text that the user approves and so must see all of."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text).replace("\n", " ⏎ ")


def clip(text: str, limit: int) -> str:
    """Keep the head and the tail, where tools put the first error and the summary."""
    if len(text) <= limit:
        return text
    head = (limit - len(_GAP)) // 3
    return text[:head] + _GAP + text[len(text) - (limit - len(_GAP) - head) :]


def clip_log(text: str, limit: int) -> str:
    """Like `clip`, but lines in the middle that speak of an error are kept too."""
    if len(text) <= limit:
        return text
    head, room, kept = limit // 4, limit // 4, []
    for line in text[head : len(text) - limit // 2].split("\n"):
        if any(word in line.lower() for word in TROUBLE_WORDS) and len(line[:300]) < room:
            kept.append(line[:300])
            room -= len(line[:300]) + 1
    if not kept:
        return clip(text, limit)
    middle = _GAP.join(["", "\n".join(kept), ""])
    return text[:head] + middle + text[len(text) - max(limit - head - len(middle), 0) :]


def one_line(text: str, limit: int = 120) -> str:
    """Return the text as one inert line of at most `limit` characters."""
    line = " ".join(inert(text[: limit * 8]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def plural(count: int, noun: str) -> str:
    """Return a count with its noun, such as "2 files"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listing(names: Sequence[str], limit: int = 8, count: int | None = None) -> str:
    """Return the first names on one line. `count` is their total, if not all are given."""
    shown = ", ".join(map(spelled_out, names[:limit]))
    more = (count or len(names)) - len(names[:limit])
    return f"{shown} and {more} more" if more > 0 else shown


def quoted(text: str) -> str:
    """Put another program's words behind a margin, so that they cannot pass for the server's."""
    return "\n".join(MARGIN + line for line in inert(text).splitlines())


def run_in(text: str) -> str:
    """Return another program's words to end a sentence of ours. Further lines are quoted."""
    first, _, rest = inert(text).strip().partition("\n")
    return f"{first}\n{quoted(rest)}" if rest else first
