"""Which shell commands the user has allowed: the checks, and the `allow` entries."""

import shlex
from collections.abc import Sequence

from ralph_server.core.base import shell


def is_listed(command: str, entries: Sequence[str]) -> bool:
    """Exactly as the user wrote one of them, whatever is in it."""
    return _trimmed(command) in map(_trimmed, entries)


def has_prefix(words: list[shell.Word], prefixes: Sequence[str]) -> bool:
    """Whether one command starts with the whole words of one of them."""
    given = shell.texts(words)
    return any(prefix and given[: len(prefix)] == prefix for prefix in map(_words, prefixes))


def _trimmed(command: str) -> str:
    return command.strip().removesuffix(" 2>&1")


def _words(prefix: str) -> list[str]:
    """An entry with an operator stands only for itself."""
    try:
        return [] if shell.may_have_operator(prefix.strip()) else shlex.split(prefix)
    except ValueError:
        return []
