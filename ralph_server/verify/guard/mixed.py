"""Files that hold both tests, or their settings, and things that the agent is free to change."""

import contextlib
from collections.abc import Mapping

from ralph_server.ecosystems import table
from ralph_server.ecosystems.row import Merger
from ralph_server.host.fs import textfile
from ralph_server.host.processes.isolation import reading

_MERGERS = table.every(lambda row: row.files.mergers.items())


def is_mixed(path: str) -> bool:
    """Return whether every file of this name has both protected and free parts."""
    return _merger(path) is not None


def inline_tests(path: str, text: str) -> Mapping[str, str]:
    """Return the body of each test inside a source file, by its name."""
    row = table.row_of(path)
    with reading(path):
        return row.source.inline_tests(text) if row and row.source.inline_tests else {}


def with_starting_tests(path: str, original: bytes, current: bytes) -> bytes:
    """Return today's file with the original's tests and settings, or the original if unreadable."""
    row = table.row_of(path)
    merge = _merger(path) or (row.source.restore_inline if row else None)
    if merge is None:
        return original
    try:
        today = _decoded(current)
        merged = merge(_decoded(original).text, today.text)
        return current if merged is None else today.encode(merged)
    except (ValueError, RecursionError):
        return original


def _decoded(data: bytes) -> textfile.Decoded:
    # Source code may hold control characters, for which a detector would call it binary.
    with contextlib.suppress(UnicodeDecodeError):
        return textfile.Decoded(data.decode("utf-8-sig"))
    return textfile.decode(data)


def _merger(path: str) -> Merger | None:
    return next((merge for glob, merge in _MERGERS if table.is_named(path, (glob,))), None)
