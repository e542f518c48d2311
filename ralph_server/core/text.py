"""Bounding text, and making it safe to show."""

import re
from collections.abc import Sequence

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
    gap = "\n[... cut ...]\n"
    head = (limit - len(gap)) // 3
    return text[:head] + gap + text[len(text) - (limit - len(gap) - head) :]


def one_line(text: str, limit: int = 120) -> str:
    line = " ".join(inert(text[: limit * 8]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listing(names: Sequence[str], limit: int = 8) -> str:
    shown = ", ".join(names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit} more"
