"""The `/goal` line. It is typed by people, so it is not shell syntax: an apostrophe or a
backslash is just text."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.text import one_line
from ralph_server.service.input.flags import (
    FLAGS,
    ITEM,
    RESUME_FLAGS,
    Argument,
    CommandFlag,
    names_of,
    read_flags,
)

VERBS = ("status", "pause", "resume", "clear", "accept")
_VERB_FLAGS = {"resume": RESUME_FLAGS, "accept": (ITEM,), "skip": (ITEM,)}
_CLOSERS = {'"': '"”', "'": "'’", "“": '”"“', "‘": "’'", "„": "“”"}
_DASHES = "—–"
_PREFIX = re.compile(r"\s*(/goal(?=\s|$))?\s*", re.I)
_WORD_START = re.compile(r"(?<!\S)\S|(?<=\()[\"“`]")
_FLAG = re.compile(rf"(--|-|[{_DASHES}])([A-Za-z][\w-]*)(?=[\s=]|$)")
_QUOTED_SPAN = re.compile(r""""[^"]*"|“[^“”]*”|```[^`]*```|`[^`]+`|'[^'\n]*'(?!\w)|‘[^‘’\n]*’""")


@dataclass(frozen=True)
class Line:
    """What a `/goal` line asks for."""

    verb: str
    """"start", "skip", or one of VERBS."""
    fields: dict[str, Any] = field(default_factory=dict)


def parse(line: str) -> Line:
    """Return the verb of a `/goal` line, and the fields that it sets."""
    text = _PREFIX.sub("", line, count=1).rstrip()
    if not text or text.lower() in VERBS:
        return Line(text.lower() or "status")
    first, *more = text.split(maxsplit=1)
    flags = _VERB_FLAGS.get(first.lower())
    if flags and more and _flag_at(more[0], 0, flags):
        return Line(first.lower(), _without_strays(*read_flags(list(_words(more[0])), flags)))
    if flags is RESUME_FLAGS and more[0].isdecimal():
        raise Refusal(f"To go on with more turns, write: /goal resume --max-turns {more[0][:9]}")
    return Line("start", fields_of(text, FLAGS, "objective"))


def fields_of(text: str, flags: Collection[CommandFlag], field: str) -> dict[str, Any]:
    """What the flags set, and in `field` the words that stand before them."""
    words, end = _objective(text)
    fields, loose = read_flags(list(_words(text[end:])), flags)
    if not words:
        words, loose = " ".join(loose), []
    return _without_strays(fields, loose) | ({field: words} if words else {})


def _without_strays(fields: dict[str, Any], loose: list[str]) -> dict[str, Any]:
    if loose:
        raise Refusal(
            f"{one_line(loose[0], 60)!r} belongs to no flag. Put the objective first, and quote a "
            'value that has spaces: --verify "make test".'
        )
    return fields


def _flag_at(text: str, at: int, flags: Collection[CommandFlag] = FLAGS) -> bool:
    """Any `--word` is a flag. Prose has dashes too, so other forms must be known names."""
    found = _FLAG.match(text, at)
    if found is None:
        return False
    name = found[0] if found[1] == "-" else f"--{found[2]}"
    # A typed dash before a hyphenated word is a mistyped flag, not a turn of phrase.
    return found[1] == "--" or name in names_of(flags) or (found[1] != "-" and "-" in found[2])


def _objective(text: str) -> tuple[str, int]:
    if quoted := _quoted(text, 0):
        after = len(text) - len(text[quoted[1] :].lstrip())
        if after == len(text) or _flag_at(text, after):
            return quoted
    at = 0
    while start := _WORD_START.search(text, at):
        if _flag_at(text, start.start()):
            return text[: start.start()].rstrip(), start.start()
        span = _QUOTED_SPAN.match(text, start.start(), start.start() + 10_000)
        at = span.end() if span else start.end()
    return text, len(text)


def _quoted(text: str, at: int) -> tuple[str, int] | None:
    """The text inside the quotes that open at `at`, and where they end."""
    closers = _CLOSERS.get(text[at : at + 1])
    if closers is None:
        return None
    # First with \" as an escape; failing that without, for a path that ends in a backslash.
    for lookbehind in (r"(?<!\\)", ""):
        if end := re.compile(rf"{lookbehind}[{closers}](?=\s|$)").search(text, at + 1):
            return text[at + 1 : end.start()].replace(f"\\{text[at]}", text[at]), end.end()
    return None


def _words(text: str) -> Iterator[Argument]:
    at = 0
    while found := re.compile(r"\S+").search(text, at):
        word, start, at = found[0], found.start(), found.end()
        name = ""
        if flag := _FLAG.match(text, start):
            name = f"--{flag[2]}" if flag[1] in _DASHES else flag[0]
            if text[flag.end() : flag.end() + 1] != "=":
                yield Argument(name)
                continue
            name, start, word = f"{name}=", flag.end() + 1, text[flag.end() + 1 : at]
        if quoted := _quoted(text, start):
            word, at = quoted
        elif word[:1] in _CLOSERS:
            raise Refusal(f"The quote that opens at {one_line(text[start:], 40)} is not closed.")
        yield Argument(name + word, quoted=bool(quoted) and not name)
